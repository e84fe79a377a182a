"""Odds, the instructor, classes, the review and sweeps, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from helpers.board_input import wait_until_idle
from helpers.console_input import (
    get_button,
    get_console_url,
    get_drop_down,
    replace_text,
    select_option,
    type_text,
)
from helpers.exercises import approve_all, start_at_turn
from maproom.client import instructions

pytestmark = pytest.mark.database_independent
MARKUP = "<img src=//x.test/a> **bold**"


def test_a_commander_sends_a_constrained_plan_after_comparing_odds(page, stack):
    exercise = start_at_turn(stack.client, "air-raid", 9)
    page.goto(f"{stack.link}&exercise={exercise.id}")
    expect(page.locator(".options")).to_have_attribute("data-final", "true")
    rows = page.get_by_label("Plans").locator("tbody tr")
    recommended = exercise.turn().advice.options[0]
    expect(rows).to_have_count(4)
    expect(rows.first).to_contain_text(f"{exercise.odds().odds.plans[0].win.value:.0%}")
    expect(page.get_by_label("About the odds")).to_contain_text("cannot be told apart")
    expect(page.locator(".plan")).to_have_attribute("data-plan", recommended.id)

    target = next(order.target for order in recommended.orders if order.target)
    page.get_by_role("button", name="Threats").click()
    page.get_by_role("checkbox", name=re.compile(f"Forbid T{target} ")).click()
    get_button(page, "Orders").click()
    expect(rows.last).to_contain_text(re.compile(r"Your edit\d+%"))
    page.get_by_role("checkbox", name="Pin L1").click()
    wait_until_idle(page)
    expect(page.get_by_role("checkbox", name="Pin L1")).to_be_checked()
    type_text(page, "Note", MARKUP)
    get_button(page, "Approve").click()
    expect(page.get_by_label("Note")).to_have_value("")
    verdict = exercise.turn().last_verdict
    assert verdict.note == MARKUP
    assert target not in {order.target for order in verdict.command.orders}


def test_an_instructor_runs_an_exercise_for_a_commander_who_decides_first(page, browser, stack):
    instructor = stack.user("instructor")
    console_url = get_console_url(stack)
    exercise = instructor.start("tank-duel", seed=3, opponent="commander")
    page.goto(f"{console_url}?token={instructor.token}&exercise={exercise.id}")
    expect(page.locator("canvas.map")).to_have_count(2)
    page.get_by_role("tab", name="Mode").click()
    select_option(page, "Mode", "decide-first")
    get_button(page, "Set the mode").click()
    expect(page.get_by_text("red (decide-first): turn 0")).to_be_visible()
    page.get_by_role("tab", name="Brief").click()
    type_text(page, "Briefing", MARKUP)
    get_button(page, "Send the briefing").click()
    expect(page.get_by_text("briefed").first).to_be_visible()
    page.get_by_role("tab", name="Inject").click()
    get_button(page, "Send reinforcements").click()
    expect(page.get_by_text("sent in 1").first).to_be_visible()
    page.get_by_role("tab", name="Commanders").click()
    type_text(page, "Name", f"Blue {exercise.id}")
    page.keyboard.press("Tab")
    get_button(page, "Add the commander").click()

    commander_page = browser.new_page(viewport={"width": 1366, "height": 768})
    commander_page.goto(page.locator("code").inner_text())
    expect(commander_page.get_by_label("Mode")).to_have_text("decide-first")
    expect(commander_page.get_by_label("From the instructor")).to_have_text(f"Instructor: {MARKUP}")
    expect(commander_page.get_by_role("alert")).to_contain_text("You get 1 unit of the type tank")
    expect(commander_page.get_by_label("Plans")).not_to_contain_text("Expert")
    page.get_by_role("tab", name="Time").click()
    get_button(page, "Pause").click()
    expect(commander_page.get_by_text("Waiting for the instructor")).to_be_visible()
    exercise.instruct(instructions.clock(600))
    get_button(page, "Resume").click()
    expect(commander_page.get_by_role("timer")).to_contain_text(re.compile(r"\d:\d\d left"))
    get_button(commander_page, "Enter my plan").click()
    expect(commander_page.get_by_label("Plans")).to_contain_text("Expert")
    expect(get_button(commander_page, "Your plan")).to_have_attribute("aria-pressed", "true")
    get_button(commander_page, "Approve").click()
    expect(commander_page.get_by_text("Waiting for the other commander")).to_be_visible()
    exercise.instruct(instructions.mode("automatic", "red", until=()))
    expect(commander_page.get_by_label("Allocation")).to_contain_text("Reserve tank")
    commander_page.close()


def test_the_exported_report_behaves_like_the_review_page(page, stack, tmp_path):
    exercise = start_at_turn(stack.client, "tank-duel", 3)
    exercise.reject(exercise.turn().advice.options[0], note=MARKUP)
    approve_all(exercise)

    def check_review():
        expect(page.get_by_role("img", name="Chance of winning by turn")).to_be_visible()
        expect(page.get_by_label("Notes and instructions")).to_contain_text(MARKUP)
        page.get_by_label("Overrides").get_by_label("Go to turn 3").click()
        expect(page.get_by_label("Orders", exact=True)).to_have_text("Every unit held.")
        get_button(page, "As red saw it").click()
        expect(page.get_by_label("Orders", exact=True)).to_contain_text("Tank 1: ")
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Orders", exact=True)).to_have_text("Every unit held.")
        expect(get_button(page, "As blue saw it")).to_be_focused()
        page.get_by_role("slider", name="Turn").press("ArrowRight")
        expect(page.locator(".detail")).to_contain_text(re.compile(r"Turn 4\..*luck"))

    page.goto(f"{stack.link}&exercise={exercise.id}")
    get_button(page, "Review").click()
    check_review()
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        get_button(page, "Report (HTML)").click()
    download.value.save_as(tmp_path / "review.html")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Branch").click()
    type_text(page, "From turn", "3")
    get_button(page, "Start the branch").click()
    expect(page.get_by_text(f"from turn 3 of {exercise.id}")).to_be_visible()
    expect(get_button(page, "Approve")).to_be_enabled()
    page.goto((tmp_path / "review.html").as_uri())
    check_review()


def test_starting_a_class_lists_every_commander(page, stack):
    page.goto(f"{stack.link}&page=classes")
    type_text(page, "Name of the class", "Monday")
    type_text(page, "Commanders, one to a line", "Monday one\n\n Monday two ")
    get_button(page, "Start an exercise for each").click()
    expect(page.locator("code")).to_contain_text(re.compile(r"one\s.*=mr_.*\nMonday two\s.*=mr_"))
    expect(page.locator(".listing tr")).to_have_count(3)
    expect(page.locator(".listing")).to_contain_text("Monday two")


def test_a_sweep_over_a_wildcard_parameter_is_charted(page, stack):
    page.goto(f"{stack.link}&page=analysis")
    select_option(page, "Scenario", "air-raid")
    expect(get_drop_down(page, "Opponent")).to_be_hidden()
    replace_text(get_drop_down(page, "Parameter"), "unit_types.*.ammo")
    page.keyboard.press("Enter")
    # During the rerun, the previous parameter's field can stand beside the new one.
    expect(page.locator('input[aria-label="Values"][value="0.5, 0.75, 1"]')).to_be_visible()
    expect(page.get_by_label("Values", exact=True)).to_have_count(1)
    type_text(page, "Values", "2; 40")
    page.keyboard.press("Tab")
    get_button(page, "Run the sweep").click()
    expect(page.locator(".listing")).to_contain_text(re.compile(r"20\.0%.*40(99|100)\.\d%"))
    expect(page.locator("img[src^='data:image/svg']")).to_be_visible()
