"""The optional hex rules under real keys and clicks."""

import pytest
from playwright.sync_api import expect

from helpers.board_input import (
    choose_menu_item,
    click_hex,
    get_plan_id,
    open_exercise,
    open_legend,
    wait_until_idle,
)
from helpers.console_input import get_button
from helpers.exercises import approve_all
from helpers.teaching_scenario import BLUE_BRIEFING, add_scenario

pytestmark = pytest.mark.database_independent


def test_smoke_is_ordered_with_the_mouse_and_aimed_with_the_keyboard(page, stack):
    exercise = open_exercise(page, stack, add_scenario(stack.client))
    fire_menu = page.get_by_label("Fire of Alpha")
    click_hex(page, exercise, 1, 2)
    click_hex(page, exercise, 1, 4, button="right")  # Bravo's hex, which must not select it
    choose_menu_item(page, "Lay smoke")
    expect(fire_menu).to_have_value("Smoke on (1, 4), mortar")
    click_hex(page, exercise, 5, 3)
    choose_menu_item(page, "Lay smoke")
    expect(fire_menu).to_have_value("Smoke on (5, 3), mortar")
    fire_menu.focus()
    for expected_hex in ("(6, 3)", "(6, 4)"):  # the column's menu, and then the row's
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowDown")
        expect(fire_menu).to_have_value(f"Smoke on {expected_hex}, mortar")
    expect(open_legend(page)).to_contain_text("proposed smoke")
    page.keyboard.press("Escape")  # closes the legend
    wait_until_idle(page)
    get_button(page, "Approve").click()
    expect(page.locator(".news")).to_contain_text("Alpha laid smoke.")
    page.locator("canvas.map").focus()
    page.keyboard.press("Escape")
    click_hex(page, exercise, 7, 4)
    expect(page.locator(".readout")).to_contain_text("Smoke: it blocks sight")
    click_hex(page, exercise, 8, 4)
    expect(page.locator(".readout")).not_to_contain_text("Smoke")


def test_fire_at_a_hex_is_ordered_with_the_keyboard_alone(page, stack):
    exercise = open_exercise(page, stack, add_scenario(stack.client))
    page.get_by_label("Fire of Alpha").focus()
    page.keyboard.press("h")  # selects the next choice that begins with this letter
    expect(page.get_by_label("Target column of Alpha")).to_be_visible()
    wait_until_idle(page)
    order = exercise.board(get_plan_id(page)).board.rows[0].order
    assert order.action == "fire"
    expect(page.get_by_label("Target column of Alpha")).to_have_value(f"column {order.x}")
    expect(page.get_by_label("Target row of Alpha")).to_have_value(f"row {order.y}")


def test_the_briefing_stays_available_and_the_result_says_why(page, stack):
    exercise = open_exercise(page, stack, add_scenario(stack.client))
    goals = page.get_by_label("Goals")
    expect(page.get_by_text(BLUE_BRIEFING)).to_be_visible()
    expect(goals).to_contain_text("2 of your units leave by the east edge")
    get_button(page, "Approve").click()
    expect(goals).to_be_hidden()
    page.get_by_text("Briefing and goals").click()
    expect(goals).to_be_visible()
    approve_all(exercise)
    expect(page.locator(".end")).to_have_text("The enemy owned Farm after the last turn.")
    get_button(page, "Review").click()
    expect(page.locator(".analysis .end")).to_have_text("The enemy owned Farm after the last turn.")
