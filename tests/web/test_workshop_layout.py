"""Where things are on the workshop's page, and whether everyone can use them."""

import pytest
from playwright.sync_api import expect

from tests.web.accessibility import serious_violations
from tests.web.lesson import RIGHT, answer, expect_markers, route, switch

LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 640}
screens = pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])


def centre(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click_at_edge(page, selector, edge):
    """Click with the control at the very top ("start") or bottom ("end") of the window."""
    page.locator(selector).evaluate("(node, block) => node.scrollIntoView({ block })", edge)
    page.mouse.click(*centre(page, selector))


def expect_in_view(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)
    expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)


@screens
def test_feedback_is_in_view_wherever_the_control_is(visit, screen):
    page = visit("workshop", viewport=screen, reduced_motion="reduce")
    for edge, pair in (("end", "00"), ("start", "01")):
        click_at_edge(page, f"#route-{pair}-2", edge)
        expect_in_view(page, "#notice", f"Not there: {pair}")
    page.fill("#estimate", "6/16")
    click_at_edge(page, "#answer .primary", "end")
    expect_in_view(page, "#feedback", "exactly one success")
    click_at_edge(page, "#hint", "end")
    expect_in_view(page, "#hints li", "A count says")
    click_at_edge(page, "[data-mode=alarm]", "end")
    expect_in_view(page, "#notice", "same eight pools")
    page.fill("#share", "10")
    expect_in_view(page, "#people-error", "10%")


def test_the_sandbox_answers_beside_the_routes_on_a_phone(visit):
    page = visit("workshop", viewport=PHONE)
    page.select_option("#sandbox-size", "4")
    page.locator('[data-pattern="0000"]').evaluate("(node) => node.scrollIntoView()")
    page.select_option('[data-pattern="0000"]', "B")
    expect_in_view(page, "#sandbox-summary", "no unique estimate")


@pytest.mark.parametrize("width", [320, 490, 940, 1280])
def test_nothing_moves_under_the_pointer(visit, width):
    page = visit("workshop", viewport={"width": width, "height": 800})
    top = "document.querySelector('#stage').getBoundingClientRect().top + scrollY"
    tops = {page.evaluate(top)}
    for control, notice in (
        ("#route-11-0", "Not there"),
        ("[data-mode=alarm]", "same eight"),
        ("#route-11-0", "Not there"),
        ("[data-mode=count]", "new example"),
        ("#reset", "first example"),
    ):
        page.click(control)
        expect(page.locator("#notice")).to_contain_text(notice)
        tops.add(page.evaluate(top))
    assert max(tops) - min(tops) < 1
    page.locator("#move-2-1").scroll_into_view_if_needed()
    place = centre(page, "#move-2-1")
    for _ in range(4):
        page.mouse.click(*place)
    expect_markers(page, 2, 6, 0)
    assert centre(page, "#move-2-1") == pytest.approx(place, abs=1)


def test_markers_are_dragged_by_mouse(visit):
    page = visit("workshop", reduced_motion="reduce")
    page.locator(".marker").first.drag_to(page.locator(".cell").last)
    expect_markers(page, 1, 2, 5)
    page.fill("#estimate", "3/4")
    page.locator(".marker").first.scroll_into_view_if_needed()
    home = centre(page, ".marker")
    page.mouse.move(*home)
    page.mouse.down()
    page.mouse.move(5, 5)
    page.mouse.up()
    assert centre(page, ".marker") == home
    expect(page.locator("#estimate")).to_have_value("3/4")


def test_markers_are_dragged_by_touch(visit):
    page = visit("workshop", viewport=PHONE, has_touch=True, is_mobile=True)
    page.locator("#cells").scroll_into_view_if_needed()
    screen = page.context.new_cdp_session(page)
    for kind, places in (
        ("touchStart", [centre(page, ".marker")]),
        ("touchMove", [centre(page, ".cell:nth-child(2)")]),
        ("touchEnd", []),
    ):
        points = [{"x": x, "y": y} for x, y in places]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect_markers(page, 1, 3, 4)


@pytest.mark.parametrize("width", [320, 390])
def test_a_narrow_screen_has_a_clean_layout(visit, width):
    page = visit("workshop", viewport={"width": width, "height": 640}, reduced_motion="reduce")
    overflowing = """[...document.querySelectorAll("html, button, .card, .grid, .pair, .cell")]
        .filter((node) => node.scrollWidth > node.clientWidth + 1)
        .map((node) => node.outerHTML.slice(0, 60))"""
    page.select_option("#sandbox-size", "4")
    page.fill("#people-3", "5000")
    expect(page.locator("#people-table")).to_contain_text("5000")
    for mode in ("count", "alarm"):
        switch(page, mode)
        route(page, mode)
        page.fill("#probe", "5")
        expect(page.locator("#chances")).to_contain_text("9/64")
        assert page.evaluate(overflowing) == []
        assert min(bar.bounding_box()["width"] for bar in page.locator(".bar").all()) > 30


@screens
def test_axe_finds_nothing_serious(visit, screen):
    page = visit("workshop", viewport=screen, reduced_motion="reduce")
    route(page, "count")
    answer(page, "5/8", "55/64").to_have_text(RIGHT)
    assert serious_violations(page) == []
    page.click("#route-00-2")
    page.click("#hint")
    answer(page, "6/16", "abc").to_contain_text("one success")
    page.fill("#share", "10")
    expect(page.locator("#people-error")).not_to_be_empty()
    assert serious_violations(page) == []


def test_axe_finds_a_button_without_a_name(visit):
    page = visit("")
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert serious_violations(page) == ["button-name: button"]
