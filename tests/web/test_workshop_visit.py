"""A visit outlasts a reload, Back and a restart of the server."""

import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.web.lesson import RIGHT, answer, expect_markers, route, switch

ENTRIES = "[...document.querySelectorAll('input, select')].map((control) => control.value)"


@contextmanager
def serving(port=0, before="pass"):
    """A server of the test's own, which first runs the statement `before`."""
    script = f"{before}; import runpy; runpy.run_module('coarsefit', run_name='__main__')"
    line = [sys.executable, "-c", script, "serve", "--port", str(port), "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[3]
        finally:
            server.terminate()


def test_a_draft_outlasts_a_reload_and_back_but_not_the_tab(visit):
    page = visit("workshop", reduced_motion="reduce")
    page.fill("#share", "25%")
    page.select_option("#sandbox-size", "3")
    page.select_option('[data-pattern="101"]', "D")
    page.click("#sandbox .primary")
    switch(page, "alarm")
    route(page, "alarm")
    page.fill("#probe", "6")
    page.click("#hint")
    answer(page, "1/3", "5/9").to_contain_text("not yet")
    page.wait_for_load_state("networkidle")
    text = page.locator("main").text_content()
    entries = page.evaluate(ENTRIES)

    def leave_and_return():
        page.click(".brand")
        page.go_back()

    for interrupt in (page.reload, leave_and_return):
        interrupt()
        expect(page.locator("main")).to_have_text(text)
        assert page.evaluate(ENTRIES) == entries
    answer(page, "5/8", "").to_contain_text("erased split")
    answer(page, "1/2", "3/4").to_have_text(RIGHT)
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    expect_markers(other_tab, 2, 2, 4)


def test_the_workshop_recovers_when_the_server_is_back(browser):
    with browser.new_context(reduced_motion="reduce") as context:
        page = context.new_page()
        with serving() as address:
            page.goto(address + "workshop")
            expect(page.locator("#likelihood")).to_have_text("6.10351563e-5")
        page.click("#move-2-1")
        page.click("#route-00-0")
        page.click("#hint")
        page.fill("#share", "1/2")
        page.click("[data-routing=count]")
        for message in ("notice", "probe-error", "hint-error", "people-error", "sandbox-error"):
            expect(page.locator(f"#{message}")).to_contain_text("did not answer")
        expect(page.locator(".result:visible")).to_have_count(0)
        with serving(urlsplit(address).port):
            # At p = 1/2 the histogram (2, 3, 3) has the ordered likelihood 2^3 / 2^16.
            expect(page.locator("#likelihood-fraction:visible")).to_have_text("= 1/8192")
            expect(page.locator("#notice")).to_contain_text("Yes: 00")
            expect(page.locator("#people-table:visible")).to_contain_text("-13.86294361")
            expect(page.locator("#sandbox-kept:visible")).to_have_text("100.0%")
            page.click("#hint")
            expect(page.locator("#hints li")).to_have_count(1)
            expect(page.get_by_text("did not answer")).to_have_count(0)


def test_scripts_and_styles_load_where_the_system_calls_them_plain_text(browser):
    suffixes = (".js", ".css", ".html")
    misconfigure = f"import mimetypes; [mimetypes.add_type('text/plain', s) for s in {suffixes}]"
    with serving(before=misconfigure) as address, browser.new_context() as context:
        page = context.new_page()
        page.goto(address + "workshop")
        expect_markers(page, 2, 2, 4)
        expect(page.locator("#stage")).to_have_css("position", "relative")
