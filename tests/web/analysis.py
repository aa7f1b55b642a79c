"""The analysis page, as a user works it."""

import base64
import re
from pathlib import Path

from playwright.sync_api import expect

SHEETS = Path(__file__).with_name("sheets")
CHECKS = "**/api/analyze/report"
FLAG_OR_LIBRARY = re.compile(
    r"(?<![\w-])--[a-z]|COL=|calamine|polars|parquet|\bcf\.", re.IGNORECASE
)


class Analysis:
    def __init__(self, page):
        self.page = page
        # The checks that follow a fit would only hold up the next step. One test waits for them.
        page.route(CHECKS, lambda route: route.fulfill(json={"sections": []}))
        self.prompt = page.locator("#prompt")
        self.sentence = page.locator("#understood .sentence")
        self.results = page.locator("#results")
        self.table = page.locator("#main-result table").first
        self.settle()

    def settle(self):
        self.page.wait_for_selector('#check[aria-busy="false"]', state="attached")

    def control(self, name):
        return self.page.locator(f'[name="{name}"]')

    def start(self, task):
        self.page.click(f'[data-task="{task}"]')
        self.settle()

    def upload(self, *paths, into="#file"):
        self.page.evaluate("document.querySelector('#check').ariaBusy = true")
        self.page.set_input_files(into, paths)
        self.settle()

    def choose(self, values):
        for name, value in values.items():
            control = self.control(name)
            tag = control.evaluate(
                "(node) => (node.closest('details')?.setAttribute('open', ''), node.type)"
            )
            if isinstance(value, Path):
                self.upload(value, into=f'[name="{name}"]')
            elif tag == "checkbox":
                control.set_checked(value)
            elif tag == "text":
                control.fill(value)
            else:
                control.select_option(value)
                self.settle()
        self.settle()

    def answer(self, label):
        self.page.locator("#check").get_by_role("button", name=label).click()
        self.settle()

    def confirm(self):
        expect(self.prompt).to_be_empty()
        self.page.click("#go")
        expect(self.results).to_be_visible()

    def download(self, suffix):
        """The name and the content of the file."""
        if self.page.context.browser.browser_type.name == "firefox":
            return self._handed_to_firefox(suffix)
        with self.page.expect_download() as event:
            self.page.click(f'[data-download="{suffix}"]')
        return event.value.suggested_filename, Path(event.value.path()).read_bytes()

    def _handed_to_firefox(self, suffix):
        """Playwright is not told of Firefox's downloads, so take the file as it is handed over."""
        name, address = self.page.evaluate(
            """(suffix) => new Promise((resolve) => {
              const reader = new FileReader();
              URL.createObjectURL = (blob) => (reader.readAsDataURL(blob), "#");
              HTMLAnchorElement.prototype.click = function () {
                reader.onload = () => resolve([this.download, reader.result]);
              };
              document.querySelector(`[data-download="${suffix}"]`).click();
            })""",
            suffix,
        )
        return name, base64.b64decode(address.partition(",")[2])

    def words(self):
        """All that the page says outside the command's box, with every group unfolded."""
        parts = self.page.locator("main > :not(#results), #results > :not(#command-card)")
        return " ".join(parts.all_text_contents())
