"""The Quality page's tables of rates by group."""

from playwright.sync_api import expect

from tests.support.console import UNSURE
from tests.support.world import review_all


def test_a_group_that_the_model_fails_is_marked_and_its_name_stays_text(api, add_model, visit):
    model = add_model('group_by = ["region", "plan", "regoin"]', audit_rate=1)
    cases = (
        [("<b>south</b>", "bad", [9, "gold"])] * 8 + [("north", "good", [9, "basic"])] * 20 + [(7, "good", UNSURE)] * 4
    )
    api.predict(model, [case[2] for case in cases], context=[{"region": r, "truth": truth} for r, truth, _ in cases])
    review_all(api, model)
    console = visit(f"quality/{model}")
    rows = console.page.get_by_role("group", name="Rates by region").locator("tbody tr")
    expect(rows.locator("td:first-child")).to_have_text(["north", "<b>south</b>", "7"])
    expect(rows.locator("td:nth-child(3) .moved")).to_have_count(1)
    expect(rows.nth(1).locator("td:nth-child(4) .moved")).to_contain_text("100%")
    expect(rows.nth(0).locator(".moved")).to_have_count(0)
    console.sees("No decision had a value")
    console.check_usable()
