"""axe-core's check of a page as it now stands."""

from axe_playwright_python.sync_playwright import Axe


def serious_violations(page):
    """Each serious or critical finding as "rule: element". A test asserts that there is none."""
    # A part that is fading in or out would be judged on its passing contrast.
    page.locator('[aria-busy="true"]:visible').first.wait_for(state="detached")
    page.evaluate("document.getAnimations().forEach((animation) => animation.finish())")
    return [
        f"{violation['id']}: {' '.join(node['target'])}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
