"""An owner turns learning on, and promotes what the real learner has made."""

from playwright.sync_api import expect

from tests.support.console import card, figure
from tests.support.learning import Learning, write_imported
from tests.support.server import wait_until

PHONE = {"width": 390, "height": 720}


def test_an_owner_turns_learning_on_and_promotes_a_version_that_is_ready(
    server, admin, owner, monitor, add_model, visit
):
    model = Learning(server, add_model("audits_per_day = 100000", 1, write_imported))
    model.api = admin
    console = visit(f"learning/{model.model}", owner)
    page = console.page
    console.click("Turn on…")
    console.confirm("Turn on")
    console.sees("No learner is running")
    page.get_by_label("New labels for each training").fill("100")
    console.click("Save…")
    expect(console.dialog).to_contain_text("learning.every_labels: 100, in place of 500")
    console.confirm("Save")
    console.sees("0 of 100 new labels")
    assert model.settings()["learning"] == {"every_labels": 100, "promote": "ask", "recipe": "light"}

    model.traffic(120, good_from=3)
    model.learn()
    model.trial(90, good_from=3)
    model.learn()
    reader = visit(f"quality/{model.model}", monitor, viewport=PHONE, color_scheme="dark")
    reader.page.get_by_role("link", name="See what it has learnt").click()
    trainings = card(reader, "Trainings")
    expect(trainings).to_contain_text("Version 2Waits for an owner")
    expect(trainings).to_contain_text("Recalibrated on 120 labelled decisions")
    expect(figure(reader, "Sent to people")).to_contain_text("100%")  # Every accepted decision is audited.
    expect(reader.page.locator("main").get_by_role("button")).to_have_count(0)
    expect(reader.page.locator("main")).not_to_contain_text("No learner is running")
    reader.check_usable()

    page.reload()
    console.click("Promote version 2…")
    expect(console.dialog).to_contain_text("Version 2 has passed the learner\u2019s gate")
    console.confirm("Promote")
    console.sees("Version 2 is served.")
    console.check_usable()
    model.learn()
    wait_until(lambda: admin.get(f"/v1/models/{model.model}/comparison").is_success)  # The worker has the new shadow.
    console.go(f"versions/{model.model}")
    expect(card(console, "Shadow: version 1")).to_contain_text("This shadow is the old version")
    expect(page.get_by_role("button", name="Roll back to the shadow…")).to_be_visible()

    console.go(f"learning/{model.model}")
    console.sees("Watched for a rollback")
    expect(page.locator("text.promotion")).to_have_text("v2")
    console.click("Turn off…")
    console.confirm("Turn off")
    console.sees("Learning is off for this model.")
    assert (model.settings()["learning"], model.settings()["version"]) == (None, 2)
