"""An owner turns live control on, and sees the promise."""

from playwright.sync_api import expect

from tests.support.console import card


def test_an_owner_turns_live_control_on_and_the_quality_page_draws_the_promise(admin, owner, add_model, visit):
    model = add_model("policy = { max_error_rate = 0.1 }", audit_rate=0.1)
    console = visit(f"policy/{model}", owner)
    card(console, "Live control").get_by_role("button", name="Turn on…").click()
    expect(console.dialog).to_contain_text("More cases may go to people")
    console.dialog.get_by_role("button", name="Turn on").click()
    link = console.page.get_by_role("link", name="See the promise")
    expect(link).to_be_visible()

    for _ in range(3):
        admin.predict(model, [[9, "gold"]] * 100)
    link.click()
    promise = card(console, "Live promise")
    expect(promise).to_contain_text("Blind Too few audits are being answered")
    expect(promise).to_contain_text("wrong labels are at most 10% of the accepted decisions")
    expect(promise.locator(".figure", has_text="Allowed by the bound")).to_contain_text("30In 300 accepted decisions")
    expect(promise).to_contain_text("Class “good”")
    promise.get_by_role("group", name="Sent to people").press("ArrowLeft")
    expect(promise.get_by_role("status").last).to_contain_text("10.0% to people")
    console.check_usable()
