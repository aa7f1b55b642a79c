"""The whole lesson, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.lesson import RIGHT, answer, expect_markers, route, switch


@pytest.fixture
def page(visit):
    return visit("workshop", reduced_motion="reduce")


def test_the_right_answers_in_both_modes(page):
    answer(page, "5/8", "55/64").to_contain_text("needs the right routes")
    route(page, "count")
    for spelling in ("5/8", " 0.625 ", ".625", "0,625", "10 / 16"):
        answer(page, spelling, "55/64").to_have_text(RIGHT)
    switch(page, "alarm")
    expect_markers(page, 2, 6)
    route(page, "alarm")
    answer(page, "1/2", "0.75").to_have_text(RIGHT)


def test_a_wrong_route_gets_a_reason(page):
    route(page, "count")
    page.click("#route-10-2")
    expect(page.locator("#notice")).to_contain_text("10 holds one success")
    expect(page.locator('#flows [data-right="false"]')).to_have_count(1)
    answer(page, "5/8", "55/64").to_contain_text("Look again at 10")


def test_probing_shows_exact_figures_and_submits_nothing(page):
    likelihood = expect(page.locator("#likelihood"))
    likelihood.to_have_text("6.10351563e-5")
    before = page.get_attribute("#curve .probe-dot", "cx")
    page.click("#probe-up")
    expect(page.locator("#chances .decimal")).to_have_text(
        ["0.14062500", "0.46875000", "0.39062500"]
    )
    expect(page.locator("#likelihood-fraction")).to_have_text(f"= 7119140625/{2**46}")
    assert float(page.get_attribute("#curve .probe-dot", "cx")) > float(before)
    page.fill("#probe", "0")
    likelihood.to_have_text("0")
    switch(page, "alarm")
    for eighths, text in (("4", "0.01112366"), ("6", "0.00265209")):
        page.fill("#probe", eighths)
        likelihood.to_have_text(text)
    expect(page.locator("#feedback")).to_be_empty()


def test_each_mistake_is_named(page):
    answer(page, "6/16", "0.5").to_contain_text("exactly one success")
    answer(page, "3/4", "0.5").to_contain_text("alarm frequency for the trial rate")
    answer(page, "3/5", "0.5").to_contain_text("multiplies the pairs")
    answer(page, "5/8", f"{5**4 * 3**2}/{8**6}").to_contain_text("multiplies the pairs")
    answer(page, "11/18", "0.5").to_contain_text("posterior")
    answer(page, "5/8", "3/4").to_contain_text("share of pools that did alarm")
    switch(page, "alarm")
    answer(page, "5/8", "0.5").to_contain_text("erased split")
    page.click("#move-1-0")
    answer(page, "5/8", "0.5").to_contain_text("not yet")
    expect(page.locator("#feedback")).not_to_contain_text("erased split")


def test_the_tolerance_on_both_sides(page):
    route(page, "count")
    for estimate, alarm in (("0.625001", "0.859374"), ("0.624999", "0.859376")):
        answer(page, estimate, alarm).to_have_text(RIGHT)
    for estimate in ("0.6250011", "0.6249989"):
        answer(page, estimate, "55/64").to_contain_text("estimate is close, but")
    for alarm in ("0.8593761", "0.8593739"):
        answer(page, "5/8", alarm).to_contain_text("within 0.000001")


def test_both_boundaries_and_the_markers_are_conserved(page):
    switch(page, "alarm")
    route(page, "alarm")
    for button, markers, best in (("#move-1-0", (8, 0), "0"), ("#move-0-1", (0, 8), "1")):
        for _ in range(10):
            page.click(button, force=True)
            assert page.locator(".marker").count() == 8
        expect_markers(page, *markers)
        page.fill("#probe", str(8 * int(best)))
        expect(page.locator("#likelihood")).to_have_text("1.00000000")
        answer(page, best, best).to_have_text(RIGHT)


def test_an_unreadable_answer_gets_a_kind_message_and_loses_nothing(page):
    route(page, "count")
    for text, message in (
        ("1/0", "0 below the line"),
        ("abc", "does not read"),
        ("62.5", "type 62.5%"),
        ("1e999999999", "does not read"),
        ("1.2", "from 0 to 1"),
    ):
        answer(page, text, "55/64")
        expect(page.locator("#estimate-error")).to_contain_text(message)
        assert (page.input_value("#estimate"), page.input_value("#alarm")) == (text, "55/64")
    answer(page, "5/8", "55/64").to_have_text(RIGHT)


@pytest.mark.parametrize("change", ["#move-2-1", "[data-mode=alarm]", "#reset"])
def test_each_change_clears_the_answers(page, change):
    page.click("#hint")
    answer(page, "1/3", "1/3").to_contain_text("not yet")
    page.click(change)
    for cleared in ("#feedback", "#estimate", "#alarm", "#hints"):
        expect(page.locator(cleared)).to_be_empty()


def test_the_merge_is_one_way_and_reset_starts_again(page):
    page.click("#move-0-1")
    switch(page, "alarm")
    expect_markers(page, 1, 7)
    switch(page, "count")
    expect(page.locator("#notice")).to_contain_text("new example")
    expect_markers(page, 3, 4, 1)
    route(page, "count")
    page.click("#reset")
    expect_markers(page, 2, 2, 4)
    expect(page.locator(".token")).to_have_count(0)


def test_hints_come_one_at_a_time(page):
    for given in (1, 2, 3, 4, 4):
        page.click("#hint", force=True)
        expect(page.locator("#hints li")).to_have_count(given)


def test_replies_that_arrive_out_of_order_are_ignored(page):
    route(page, "count")
    # Aborting would hide the race, so every reply is made to arrive: the last one first.
    page.evaluate("""() => {
        const send = fetch;
        window.held = [];
        window.fetch = (path, { signal, ...rest }) =>
            new Promise((done) => held.push(() => send(path, rest).then(done)));
    }""")
    answer(page, "5/8", "55/64")
    for button in ("#move-2-1", "#move-2-1", "[data-mode=alarm]", "#move-1-0"):
        page.click(button)
    page.evaluate(
        "async () => "
        "{ for (const release of held.reverse()) { await release(); "
        "await new Promise((done) => setTimeout(done, 30)); } }"
    )
    expect_markers(page, 3, 3, 2)
    expect(page.locator("#likelihood-fraction")).to_have_text("= 1/8192")
    expect(page.locator("#feedback")).to_be_empty()


def test_by_keyboard_alone(page):
    def reach(name):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == name:
                return
        pytest.fail(f"Tab never reaches {name}")

    for name in ("route-00-0", "route-01-1", "route-10-1", "route-11-2", "move-2-1"):
        reach(name)
        page.keyboard.press("Enter")
    page.keyboard.press("Space")
    reach("estimate")
    page.keyboard.type("1/2")
    reach("alarm")
    page.keyboard.type("3/4\n")
    expect(page.get_by_role("status").filter(has_text=RIGHT)).to_be_visible()


def test_by_touch_on_a_phone(visit):
    page = visit("workshop", viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    route(page, "count", "tap")
    page.tap("#move-0-1")
    answer(page, "11/16", "231/256").to_have_text(RIGHT)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("path", ["workshop", "analyze"])
def test_every_control_has_a_label(visit, path):
    script = """[...document.querySelectorAll("input, select, button")]
        .filter((c) => !(c.labels.length || c.ariaLabel || c.tagName === "BUTTON" && c.textContent))
        .map((c) => c.outerHTML)"""
    assert visit(path).evaluate(script) == []


def test_more_people_give_a_sharper_likelihood(page):
    rows = expect(page.locator("#people-table tbody tr"))
    rows.to_contain_text(
        ["0.21819940-10.00804847", "0.13981901-25.02012118", "0.09930021-50.04024235"]
    )
    page.fill("#share", "1/2")
    page.fill("#people-1", "2")
    rows.to_contain_text(["0.50000000-1.38629436"])
    page.fill("#people-1", "0")
    expect(page.locator("#people-error")).to_contain_text("whole number")


def test_the_sandbox(page):
    page.click("[data-routing=count]")
    expect(page.locator("#sandbox-kept")).to_have_text("100.0%")
    page.select_option('[data-pattern="11"]', "A")
    expect(page.locator("#sandbox-explanation")).to_contain_text("tied maxima")
    expect(page.locator("#sandbox-curve .probe-dot")).to_have_count(2)
    page.select_option("#sandbox-size", "4")
    expect(page.locator("#patterns select")).to_have_count(16)
    page.fill("#sandbox-pools", "0")
    expect(page.locator("#sandbox-estimate")).to_have_text("no unique estimate")


def test_each_box_is_judged_on_its_own(page):
    answer(page, "6/16", "").to_contain_text("exactly one success")
    expect(page.locator("#alarm-error")).to_be_empty()
    answer(page, "5/8", "").to_contain_text("The estimate is right.Then give the alarm")
    answer(page, "3/4", "abc").to_contain_text("alarm frequency for the trial rate")
    expect(page.locator("#alarm-error")).to_contain_text("does not read")
    answer(page, "", "55/64").to_contain_text("The alarm probability is right.Now give the")
    answer(page, "1/0", "3/4").to_contain_text("share of pools that did alarm")
    answer(page, "", "").to_be_empty()
    expect(page.locator("#estimate-error")).to_contain_text("still empty")


def test_a_mistake_is_named_only_for_the_answer_that_it_gives(page):
    # A product of the pairs is nearly 0 at such estimates, but so is many another answer.
    for estimate in ("0", "0.01"):
        answer(page, estimate, "0").to_contain_text("not yet")
        expect(page.locator("#feedback")).not_to_contain_text("multiplies")
    answer(page, "none", "").to_contain_text("does have a maximum")
    for button in ["#move-2-1"] * 4 + ["#move-1-0"] * 6:
        page.click(button)
    answer(page, "0.01", "").to_contain_text("not yet")
    expect(page.locator("#feedback")).not_to_contain_text("derivative")
    # (1 - p)^16 slopes at its maximum, and is level only at p = 1.
    for estimate in ("none", "1"):
        answer(page, estimate, "").to_contain_text("derivative is not zero")
    switch(page, "alarm")
    for _ in range(8):
        page.click("#move-0-1")
    # (1 - (1 - p)^2)^8 is level at its maximum.
    answer(page, "none", "").to_contain_text("does have a maximum")


def test_a_refused_entry_is_marked_and_leaves_no_stale_figures(page):
    for box, text, error, results in (
        ("#share", "10", "type 10%", "#people-table, #people .chart"),
        ("#people-2", "5,001", "from 1 to 5,000", "#people-table, #people .chart"),
        ("#sandbox-rate", "25", "type 25%", "#sandbox-estimate, #sandbox-curve"),
        ("#sandbox-pools", "", "still empty", "#sandbox-estimate, #sandbox-curve"),
    ):
        shown = expect(page.locator(results).locator("visible=true"))
        shown.not_to_have_count(0)
        before = page.input_value(box)
        page.fill(box, text)
        expect(page.locator(f"#{page.get_attribute(box, 'aria-describedby')}")).to_contain_text(
            error
        )
        expect(page.locator(box)).to_have_attribute("aria-invalid", "true")
        shown.to_have_count(0)
        page.fill(box, before)


def test_a_rounded_number_of_positives_is_explained(page):
    page.fill("#share", "25%")
    expect(page.locator("#people-rounding")).to_have_text(
        "25% of 50 is 12.5, which is rounded to 13 positive, so that maximum is at 0.26."
    )
    page.fill("#people-2", "40")
    expect(page.locator("#people-rounding")).to_be_empty()


def test_thousands_are_read_as_people_write_them(page):
    for text, people in (("5,000", "5000"), ("4.000", "4000"), ("3 000", "3000"), ("20.0", "20")):
        page.fill("#people-1", text)
        expect(page.locator("#people-table td").first).to_have_text(people)
    page.fill("#people-1", "1,5")
    expect(page.locator("#people-error")).to_contain_text("whole number")
    page.fill("#sandbox-rate", "0")
    page.fill("#sandbox-pools", "10,000")
    expect(page.locator("#sandbox-seen")).to_contain_text("10000")


def test_two_peaks_are_two_ranges_and_a_tie_gets_its_true_reason(page):
    page.select_option("#sandbox-size", "3")
    for pattern in ("011", "111"):
        page.select_option(f'[data-pattern="{pattern}"]', "A")
    page.fill("#sandbox-rate", "0")
    explanation = expect(page.locator("#sandbox-explanation"))
    explanation.to_contain_text("every pool is 111. Both patterns go to A.")
    explanation.not_to_contain_text("Swapping")
    expect(page.locator("#sandbox-interval")).to_have_text(re.compile(r"^0 to \S+, or \S+ to 1$"))
    expect(page.locator("#sandbox-curve .area")).to_have_count(2)


def test_each_pool_size_keeps_its_hand_made_routing(page):
    page.select_option('[data-pattern="01"]', "E")
    page.select_option("#sandbox-size", "3")
    page.select_option('[data-pattern="101"]', "D")
    page.select_option("#sandbox-size", "2")
    expect(page.locator('[data-pattern="01"]')).to_have_value("E")
    page.click("[data-routing=count]")
    expect(page.locator('[data-pattern="01"]')).to_have_value("B")
    page.select_option("#sandbox-size", "3")
    expect(page.locator('[data-pattern="101"]')).to_have_value("D")
