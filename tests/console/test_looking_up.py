"""Finding decisions: by the search box, and in the list of all of them."""

from playwright.sync_api import expect

from tests.support.console import UNSURE

SURE, MARKUP = [9, "gold"], "<b>A&17</b> #1?"


def test_a_decision_is_found_by_its_filters_reference_short_name_and_id(api, add_model, visit):
    model = add_model()
    references = [MARKUP, "twice", "twice", *(f"R-{i}" for i in range(55))]
    first, *_ = api.predict(model, [SURE, UNSURE, *[SURE] * 56], references=references)
    console = visit(f"decisions?model={model}")
    page = console.page
    title, shown = page.get_by_role("heading", level=1), page.locator("tbody .reference")

    def look_up(text):
        page.get_by_label("A decision").fill(text)
        console.press("Enter")

    page.get_by_role("link", name="All decisions").click()
    expect(shown).to_have_text(references[:-51:-1])
    console.click("Show more")
    expect(shown).to_have_text(references[::-1])
    short_name = page.locator("a.id").last.inner_text()
    page.get_by_label("Outcome").select_option("Rejected")
    page.get_by_label("From").fill("2001-02-03T04:05")
    console.click("Apply")
    expect(page.locator("tbody tr")).to_contain_text(["Pending"])
    expect(page.get_by_label("From")).to_have_value("2001-02-03T04:05")
    console.check_usable()

    for text in (MARKUP, short_name, f" case {short_name.upper()}", f'"{first["id"]}"'):
        look_up(text)
        expect(title).to_have_text(f"Case {short_name}")
        console.sees(MARKUP)
        page.locator("a.back").click()
    look_up("twice")
    expect(shown).to_have_text(["twice", "twice"])
    look_up("nonesuch")
    console.sees("No decision matches")
