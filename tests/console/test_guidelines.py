"""Guidelines, from the owner's editor to the case and the history."""

from playwright.sync_api import expect

from tests.support.bundles import write_scores
from tests.support.console import card, change_settings, send_cases

TEXT = """# Claims
- Trust a **receipt**.
- Doubt a [round sum](https://example.org/sums).

<img src=x onerror=alert(1)> ![plan](https://example.org/plan.png) [run](javascript:alert(1))
"""


def test_an_owner_writes_them_a_reviewer_reads_them_and_the_history_keeps_them(api, add_model, visit):
    model = add_model()
    console = visit(f"guidelines/{model}")
    console.page.get_by_role("textbox", name="Guidelines").fill(TEXT)
    console.page.get_by_label("bad").fill("<b>Fraud</b>, or suspected")
    change_settings(api, model, class_notes={"good": "Pay it"})
    console.page.reload()
    expect(card(console, "What reviewers read").locator("strong")).to_have_text("receipt")
    console.check_usable()
    console.allow_failed_requests("409")
    console.click("Save…")
    console.confirm("Save")
    expect(console.dialog).to_contain_text("Note on good added")
    console.confirm("Save anyway")
    console.sees("This is revision 3")

    cases = send_cases(api, model, ["first"])
    console.go(f"review/{model}")
    console.has_open("first")
    guidelines = console.page.locator(".guidelines")
    expect(console.page.locator(".choices button")).to_contain_text(["<b>Fraud</b>, or suspected", "Pay it"])
    expect(guidelines).to_contain_text("<img src=x onerror=alert(1)>")
    assert guidelines.locator("img, b").count() == 0
    links = [link.get_attribute("href") for link in guidelines.get_by_role("link").all()]
    assert links == ["https://example.org/sums", "https://example.org/plan.png"]
    console.check_usable()
    console.page.get_by_label("Search the guidelines").press_sequentially("sum clai")
    expect(guidelines.locator(".guidelines-text")).to_have_text("ClaimsDoubt a round sum.")

    change_settings(api, model, guidelines="Something else")
    console.press("Escape", "2")
    console.let_undo_pass()
    console.wait_until(lambda: api.decision(cases["first"])["label"] == "good")
    console.go(f"decisions/{cases['first']['id']}")
    console.click("revision 3 of the guidelines")
    expect(console.dialog).to_contain_text("Trust a receipt")


def test_the_filter_finds_a_class_by_its_note_after_those_whose_names_match(api, add_model, visit):
    classes = [f"intent {number}" for number in range(10)] + ["swiped card"]
    settings = '[class_notes]\n"intent 3" = "A swiped or stolen card"\n"intent 4" = "A late parcel"'
    model = add_model(settings, write=lambda folder: write_scores(folder, classes))
    cases = send_cases(api, model, ["first"], [1 / 11] * 11)
    console = visit(f"review/{model}", viewport={"width": 390, "height": 800})
    console.has_open("first")
    options, filter = console.page.get_by_role("option"), console.page.get_by_label("Filter the classes")
    filter.fill("swiped")
    expect(options).to_have_text(["swiped card", "intent 3 A swiped or stolen card"])
    expect(console.page.locator(".guidelines dt")).to_have_text(["intent 3"])
    console.check_usable()
    filter.fill("parcel")
    console.press("Enter")
    console.let_undo_pass()
    console.wait_until(lambda: api.decision(cases["first"])["label"] == "intent 4")
