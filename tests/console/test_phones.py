"""The console on a phone, upright and sideways."""

import base64
import io
from functools import partial

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.bundles import write_scores
from tests.support.console import UNSURE

UPRIGHT, SIDEWAYS = {"width": 390, "height": 720}, {"width": 720, "height": 390}
TOUCH = {"has_touch": True, "is_mobile": True}
CLASSES = [f"Billing and payments / Refund of a duplicate charge on a card / reason {i}" for i in range(60)]
MESSAGE = "I was charged twice for the same order, and nobody answers."
# How many of the elements are wholly on the screen, with nothing over them.
IN_VIEW = """(elements) => elements.filter((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const corners = [[left + 3, top + 3], [right - 3, bottom - 3]];
    return corners.every((at) => element.contains(document.elementFromPoint(...at)));
}).length"""


def test_an_admin_sees_every_section_and_each_reviewers_error_rate_without_scrolling_sideways(api, add_model, visit):
    model = add_model("known_answer_rate = 1")
    known = {"instances": [[-1, "gold"]], "labels": ["bad"], "known_answers": True}
    api.call("POST", f"/v1/models/{model}/examples", known)
    api.predict(model, [UNSURE] * 12)
    for i in range(12):
        api.act(api.claim(model, f"reviewer-{i}@support.example.org")[0], "resolve", label="bad")
    console = visit("decisions", viewport=UPRIGHT, **TOUCH)
    page = console.page
    for name in ("Sections", "Status"):
        links = page.get_by_role("navigation", name=name).get_by_role("link")
        expect(links.nth(5)).to_be_attached()
        assert links.evaluate_all(IN_VIEW) == links.count()

    console.go(f"quality/{model}")
    rates = page.get_by_text("Too few to say")
    expect(rates).to_have_count(12)
    page.set_viewport_size(UPRIGHT | {"height": page.evaluate("document.documentElement.scrollHeight")})
    assert rates.evaluate_all(IN_VIEW) == 12


def test_a_picture_in_a_list_opens_at_full_size_and_rows_stack(api, add_model, visit):
    Image.linear_gradient("L").resize((400, 2000)).save(file := io.BytesIO(), "PNG")
    image = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    messages = [{"from": "customer@example.com", "at": "2026-03-01T10:15:00Z", "text": MESSAGE}] * 2
    model = add_model()
    api.predict(model, [UNSURE], context=[{"messages": messages, "attachments": [{"image": image}]}])
    console = visit(f"review/{model}", viewport=UPRIGHT, **TOUCH)
    console.has_open(MESSAGE)
    page = console.page
    assert page.get_by_text(MESSAGE).evaluate_all(IN_VIEW) == 2
    console.check_usable()

    page.locator(".context img").tap()
    size = page.get_by_role("dialog").get_by_role("img").bounding_box()
    assert (size["width"], size["height"]) == (400, 2000)
    console.check_usable()
    page.get_by_role("button", name="Close").tap()
    expect(page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.parametrize("viewport", [UPRIGHT, SIDEWAYS], ids=["upright", "sideways"])
def test_the_case_and_many_long_classes_are_both_in_view(api, add_model, visit, viewport):
    model = add_model(write=partial(write_scores, classes=CLASSES))
    api.predict(model, [[1 / 60] * 60] * 2, context=[{"text": MESSAGE * 3}] * 2)
    console = visit(f"review/{model}", viewport=viewport, **TOUCH)
    console.has_open(MESSAGE)
    page = console.page
    assert page.get_by_text(MESSAGE).evaluate_all(IN_VIEW) == 1
    assert page.get_by_role("option").evaluate_all(IN_VIEW) >= 4
    assert page.locator(".actions button").evaluate_all(IN_VIEW) == 2
    console.check_usable()

    page.get_by_role("option").last.tap()
    label = page.locator(".toast strong")
    expect(label).to_have_text(CLASSES[-1])
    assert label.evaluate("(it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight + 1")


@pytest.mark.parametrize(("viewport", "classes"), [(UPRIGHT, "ab"), (UPRIGHT, "0123456789"), (SIDEWAYS, "0123456789")])
def test_the_verdict_buttons_are_not_cut_off(api, add_model, visit, viewport, classes):
    model = add_model(write=partial(write_scores, classes=list(classes)))
    api.predict(model, [[1 / len(classes)] * len(classes)], context=[{"text": MESSAGE}])
    console = visit(f"review/{model}", viewport=viewport, **TOUCH)
    console.has_open(MESSAGE)
    assert console.page.locator(".choices").evaluate("(it) => it.scrollHeight - it.clientHeight") == 0
