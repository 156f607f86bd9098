"""A text or an image as the case itself."""

from functools import partial

from playwright.sync_api import expect

from tests.support.images import BLUE, encoded, quarters
from tests.support.photos import noisy, write_red_or_blue

MARKUP = '<img src=x onerror="document.title=1"><b>'
ARABIC = "لم تصل بطاقتي الجديدة بعد!"
TO_REVIEW = {"cost": 0}


def test_a_phone_shows_a_photo_upright_and_zooms_it_without_fetching_the_original(api, add_model, visit):
    model = add_model(write=partial(write_red_or_blue, with_text=True))
    sideways = encoded(quarters(1500, 1000).rotate(90, expand=True), "TIFF", orientation=6)  # 6 MB, and no browser's
    api.predict(model, [[sideways, "the caption"]], policy=TO_REVIEW)
    console = visit(None, viewport={"width": 360, "height": 740}, has_touch=True)
    page = console.page
    console.go(f"review/{model}")
    with page.expect_response("**/claim") as claim:
        console.sign_in("r1")
    assert len(claim.value.body()) < 1000
    console.has_open("the caption")
    photo = console.case.get_by_alt_text("photo")
    expect(photo).to_have_js_property("naturalWidth", 1280)
    assert photo.bounding_box()["width"] > photo.bounding_box()["height"]
    expect(console.case.get_by_role("heading")).to_have_text(["photo", "caption"])

    photo.tap()
    large = console.dialog.get_by_role("img")
    expect(large).to_have_js_property("naturalWidth", 1500)
    fitting = large.bounding_box()["width"]
    assert 330 < fitting <= 360
    console.check_usable()
    console.click("Zoom in")
    assert large.bounding_box()["width"] == 1.5 * fitting
    console.press("+", "+", "-")
    assert large.bounding_box()["width"] == 2.25 * fitting
    console.press("0", "1")  # "1" would be a verdict, if the viewer were not open
    touch = console.context.new_cdp_session(page)
    for kind, places in [("touchStart", (160, 200)), ("touchMove", (160, 280)), ("touchEnd", ())]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": 390} for x in places]})
    console.wait_until(lambda: large.bounding_box()["width"] == 3 * fitting)
    console.press("Escape", "1")
    expect(page.locator(".toast")).to_contain_text("red")
    assert page.evaluate("JSON.stringify([localStorage, sessionStorage]).length") < 2000


def test_a_long_text_keeps_its_end_in_view_and_stays_text_in_the_case_and_in_lists(api, add_model, visit):
    model = add_model(write=partial(write_red_or_blue, with_text=True))
    text = f"{MARKUP}\n{ARABIC}\n" + "a word " * 1000 + "in the middle " + "😀 words " * 100_000 + " the very end"
    (decision,) = api.predict(model, [[noisy(BLUE), text]], policy=TO_REVIEW)
    console = visit(f"review/{model}")
    page = console.page
    for part in (MARKUP, ARABIC, "the very end"):
        console.has_open(part)
    shown = console.case.inner_text()
    assert (len(shown) < 5000, "in the middle" in shown, "\ufffd" in shown) == (True, False, False)
    console.click("characters in between")
    console.has_open("in the middle")
    assert page.locator("main b, [onerror]").count() == 0

    console.go(f"decisions?status=pending&model={model}")
    expect(page.locator(".excerpt")).to_contain_text(f"[image] · {MARKUP}")
    console.go(f"decisions/{decision['id']}")
    expect(page.get_by_alt_text("photo")).to_have_js_property("naturalWidth", 100)
    console.check_usable()
