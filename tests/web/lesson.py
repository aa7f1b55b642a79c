"""What a learner does in the workshop's first exercise."""

import re

from playwright.sync_api import expect

ROUTES = {"count": (0, 1, 1, 2), "alarm": (0, 1, 1, 1)}
RIGHT = re.compile(r"^Right\.")


def route(page, mode, how="click"):
    for pair, cell in zip(("00", "01", "10", "11"), ROUTES[mode], strict=True):
        getattr(page, how)(f"#route-{pair}-{cell}")


def answer(page, estimate, alarm):
    page.fill("#estimate", estimate)
    page.fill("#alarm", alarm)
    page.press("#alarm", "Enter")
    return expect(page.locator("#feedback"))


def switch(page, mode):
    page.click(f"[data-mode={mode}]")
    expect(page.locator(".cell")).to_have_count(len(set(ROUTES[mode])))


def expect_markers(page, *counts):
    expect(page.locator(".cell .pools")).to_have_text(list(map(str, counts)))
    assert [cell.locator(".marker").count() for cell in page.locator(".cell").all()] == list(counts)
