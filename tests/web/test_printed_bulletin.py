import re

import coarsefit as cf
from tests.support import EXAMPLES


def test_the_example_prints_its_main_part_on_two_pages(browser, tmp_path):
    cf.run(EXAMPLES / "bulletin" / "bulletin.toml").save(tmp_path / "b.html")
    with browser.new_page() as page:
        page.goto((tmp_path / "b.html").as_uri())
        page.evaluate("document.querySelector('.back').remove()")
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 2
