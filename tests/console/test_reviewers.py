"""Reviewers' error rates on the Quality page, and making a known answer. The verdicts are simulated."""

from playwright.sync_api import expect

from tests.support.console import UNSURE, card

SURE, CARELESS = [9, "gold"], "<b>Cy</b>"


def judge(api, model, reviewer, wrong, limit=30):
    """The known answers are all "bad", and this reviewer is wrong on some of them."""
    for case in api.claim(model, reviewer, limit=limit):
        api.act(case, "resolve", label="good" if -wrong <= case["instance"]["amount"] < 0 else "bad")


def test_the_careless_stand_out_and_nobody_is_rated_on_a_handful_of_cases(api, add_model, visit):
    model = add_model("known_answer_rate = 1\nconfirm_audits = true", audit_rate=1)
    known = {"instances": [[-i, "gold"] for i in range(1, 16)], "labels": ["bad"] * 15, "known_answers": True}
    api.call("POST", f"/v1/models/{model}/examples", known)
    for reviewer, wrong, limit in (("Ann", 0, 16), (CARELESS, 12, 16), ("New", 15, 3)):
        api.predict(model, [UNSURE])
        judge(api, model, reviewer, wrong, limit)
    api.predict(model, [SURE, [-9, "gold"]])
    judge(api, model, "Ann", 0)

    console = visit(f"quality/{model}")
    rows = card(console, "Reviewers").locator("tbody tr")
    expect(rows.nth(0)).to_contain_text(f"{CARELESS}Often wrong")
    expect(rows.nth(0)).to_contain_text("80.0%51.9% to 95.7%12 of 15 known answers")
    expect(rows.nth(0)).to_contain_text("×12")
    expect(rows.filter(has_text="New")).to_contain_text("Too few to say3 of 3 known answers")
    expect(rows.locator(".pill")).to_have_count(1)
    console.sees(f"as often as the other reviewers: {CARELESS}.")
    console.sees("1 audit disagreed with the model and got no second opinion yet")
    expect(card(console, "What is known of errors")).to_contain_text("Reviewers are wrong in 44.1% of verdicts")
    console.check_usable()


def test_an_admin_makes_a_known_answer_once_the_case_is_settled(api, add_model, visit):
    model = add_model()
    (decision,) = api.predict(model, [UNSURE])
    console = visit(f"decisions/{decision['id']}")
    console.page.get_by_label("Label").select_option("bad")
    expect(console.page.get_by_role("button", name="Make it a known answer")).to_have_count(0)
    console.click("Settle it")
    console.click("Make it a known answer")
    console.sees("It is a known answer now")
    (example,) = api.read(f"/v1/models/{model}/examples")["examples"]
    assert (example["decision"], example["label"], example["known_answer"]) == (decision["id"], "bad", True)
