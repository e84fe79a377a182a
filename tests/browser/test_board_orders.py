"""Selecting units and giving orders on the commander's page, by mouse, touch and keyboard."""

import re

import pytest
from playwright.sync_api import expect

from helpers.assertions import wait_until
from helpers.board_input import (
    choose_menu_item,
    click_hex,
    drag_map,
    expect_selection,
    get_map_view,
    get_plan_id,
    get_row,
    locate_on_map,
    open_exercise,
    touch_map,
    wait_for_new_plan,
    wait_for_turn,
    wait_until_idle,
)
from helpers.console_input import get_button, type_text
from helpers.exercises import list_entries
from helpers.hex_games import build_group
from helpers.teaching_scenario import add_scenario
from maproom.games.hex.maps.grid import compute_hex_centre

pytestmark = pytest.mark.database_independent
COUNT_CLICKS_SCRIPT = """() => {
  window.clickCount = 0;
  addEventListener("pointerdown", () => clickCount++, { capture: true });
}"""
FIVE_TURN_HEX = (52, 79)  # from the tanks' start in `jungle`, with seed 3


def open_stacked_exercise(page, stack):
    """Alpha (unit 1) and Bravo (2) share the hex (2, 2), and Charlie (3) is at (5, 5)."""
    positions = {"Alpha": (2, 2), "Bravo": (2, 2), "Charlie": (5, 5)}
    units = [build_group(*position, name=name) for name, position in positions.items()]
    scenario = add_scenario(stack.client, units, name="stack", max_turns=8, rules={})
    return open_exercise(page, stack, scenario)


def list_standing_orders(exercise, plan_id):
    plan = next(option for option in exercise.turn().advice.options if option.id == plan_id)
    return [(order.unit, order.kind) for order in plan.standing_orders]


def test_six_tanks_reach_a_hex_five_turns_away_in_at_most_ten_clicks(page, stack):
    exercise = open_exercise(page, stack, "jungle")
    page.evaluate(COUNT_CLICKS_SCRIPT)
    get_button(page, "tank (6)").click()
    page.locator("canvas.map").hover()
    page.mouse.wheel(0, 500)
    wait_until(lambda: get_map_view(page, exercise)["scale"] < 15)
    click_hex(page, exercise, *FIVE_TURN_HEX)
    choose_menu_item(page, f"Go to {FIVE_TURN_HEX}")
    expect(page.locator(".standing")).to_have_count(6)
    expect(page.locator(".standing").filter(has_text="turn 5").first).to_be_visible()
    for turn in range(1, 6):
        get_button(page, "Approve").click()
        wait_for_turn(page, turn)
    tanks = exercise.turn().situation.units[:6]
    assert [(unit.x, unit.y) for unit in tanks] == [FIVE_TURN_HEX] * 6
    assert page.evaluate("clickCount") <= 10


def test_a_click_selects_the_symbol_under_it_and_orders_nothing(page, stack):
    exercise = open_stacked_exercise(page, stack)
    plan_id = get_plan_id(page)
    for unit_id, offset in ((2, 0.3), (1, -0.3)):  # a stack is drawn side by side
        x, y = compute_hex_centre(2, 2)
        page.mouse.click(*locate_on_map(page, exercise, x + offset, y))
        expect_selection(page, unit_id)
    page.keyboard.down("Shift")
    click_hex(page, exercise, 5, 5)
    expect_selection(page, 1, 3)
    drag_map(page, exercise, compute_hex_centre(0, 1), compute_hex_centre(4, 3))
    page.keyboard.up("Shift")
    expect_selection(page, 1, 2)
    page.mouse.dblclick(*locate_on_map(page, exercise, *compute_hex_centre(5, 5)))
    expect_selection(page, 1, 2, 3)
    click_hex(page, exercise, 9, 3)
    expect(page.get_by_role("menu")).to_contain_text("Go to (9, 3)")
    page.keyboard.press("Escape")
    expect(page.get_by_role("menu")).to_be_hidden()
    assert get_plan_id(page) == plan_id
    assert not [option for option in exercise.turn().advice.options if option.user]


def test_a_standing_order_is_undone_redone_and_cancelled_in_a_later_turn(page, stack):
    exercise = open_stacked_exercise(page, stack)
    recommended_id = get_plan_id(page)
    click_hex(page, exercise, 5, 5)
    click_hex(page, exercise, 2, 2, button="right")
    choose_menu_item(page, "Support Alpha")
    edited_id = get_plan_id(page)
    get_button(page, "Undo").click()
    expect(page.locator(".plan")).to_have_attribute("data-plan", recommended_id)
    page.reload()
    wait_until_idle(page)
    page.keyboard.press("Control+y")
    expect(page.locator(".plan")).to_have_attribute("data-plan", edited_id)
    get_button(page, "Approve").click()
    wait_for_turn(page, 1)
    assert list_standing_orders(exercise, get_plan_id(page)) == [(3, "support")]
    get_row(page, 3).get_by_role("button", name=re.compile("^Cancel Support")).click()
    expect(page.locator(".standing")).to_have_count(0)
    assert list_standing_orders(exercise, get_plan_id(page)) == []


def test_a_whole_game_is_played_by_keyboard_alone(page, stack):
    exercise = open_exercise(page, stack, add_scenario(stack.client))
    press = page.keyboard.press
    press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Lay smoke at the cursor")
    expect(page.get_by_role("dialog")).not_to_contain_text("Guard the sector")
    press("Escape")
    press("a")
    press("Shift+4")
    expect(get_button(page, "Group 4 (2)")).to_be_visible()
    press("Escape")
    expect_selection(page)
    press("4")  # which also moves the cursor to Alpha, at (1, 2)
    press("Space")
    expect_selection(page, 1)
    for key in ("Shift+ArrowRight", "Shift+ArrowRight", "ArrowUp", "g", "s"):
        press(key)
    expect(get_row(page, 1).locator(".standing")).to_have_count(2)
    expect(get_row(page, 1)).to_contain_text("Go to (11, 1)")
    press("q")
    page.keyboard.type("go north")
    for turn in (1, 2, 3):
        wait_until_idle(page)
        press("Control+Enter")
        wait_for_turn(page, turn)
    expect(page.locator(".result")).to_be_visible()
    verdicts = [verdict for verdict in list_entries(exercise, "verdict") if verdict.user == "owner"]
    assert [verdict.note for verdict in verdicts] == ["go north", "", ""]
    assert (verdicts[0].command.orders[0].x, verdicts[0].command.orders[0].y) == (11, 1)


def test_air_units_are_ordered_by_key_and_the_focus_stays(page, stack):
    exercise = open_exercise(page, stack, "air-raid", 9)
    plan_id = get_plan_id(page)
    for key in ("a", "t", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("menuitem").first).to_be_focused()
    page.keyboard.press("g")
    wait_for_new_plan(page, plan_id)
    expect(page.locator("canvas.map")).to_be_focused()
    assert {kind for _, kind in list_standing_orders(exercise, get_plan_id(page))} == {"guard"}

    page.get_by_label("Order of L1").focus()
    wait_until_idle(page)
    page.keyboard.press("Control+Enter")
    wait_for_turn(page, 10)
    expect(page.get_by_label("Order of L1")).to_be_focused()


def test_touch_selects_orders_and_zooms(browser, stack):
    with browser.new_page(viewport={"width": 1024, "height": 768}, has_touch=True) as page:
        exercise = open_stacked_exercise(page, stack)
        page.touchscreen.tap(*locate_on_map(page, exercise, *compute_hex_centre(5, 5)))
        expect_selection(page, 3)
        with touch_map(page, locate_on_map(page, exercise, *compute_hex_centre(2, 2))):
            expect(page.get_by_role("menu")).to_be_visible()  # after a long press
        page.get_by_role("menuitem", name="Also select Bravo").tap()
        expect_selection(page, 2, 3)
        page.touchscreen.tap(*locate_on_map(page, exercise, *compute_hex_centre(9, 3)))
        page.get_by_role("menuitem", name="Go to (9, 3)").first.tap()
        expect(page.locator(".standing")).to_have_count(2)

        scale = get_map_view(page, exercise)["scale"]
        with touch_map(page, (300, 400), (400, 400)) as move_fingers:
            move_fingers((250, 400), (450, 400))
        assert get_map_view(page, exercise)["scale"] == pytest.approx(2 * scale)


def test_a_second_tab_gets_the_note_and_both_drafts_get_odds(browser, stack):
    with browser.new_context() as context:
        first_tab = context.new_page()
        exercise = open_stacked_exercise(first_tab, stack)
        get_button(first_tab, "All (3)").click()
        first_tab.keyboard.press("h")
        expect(first_tab.locator(".standing")).to_have_count(3)
        first_id = get_plan_id(first_tab)
        type_text(first_tab, "Note", "hold first")

        second_tab = context.new_page()
        second_tab.goto(f"{stack.link}&exercise={exercise.id}")
        expect(second_tab.get_by_label("Note")).to_have_value("hold first")
        assert get_plan_id(second_tab) == first_id
        for key in ("Control+z", "a", "i"):
            second_tab.keyboard.press(key)
        for tab in (first_tab, second_tab):
            expect(get_button(tab, "Other edit")).to_be_visible()
            own_row = tab.get_by_label("Plans").locator("tr", has_text="Your edit")
            expect(own_row).to_contain_text("%")
        assert get_plan_id(first_tab) == first_id != get_plan_id(second_tab)

        get_button(first_tab, "All exercises").click()
        expect(get_button(first_tab, "Start exercise")).to_be_visible()
        first_tab.go_back()
        expect(first_tab.get_by_label("Note")).to_have_value("hold first")
        assert get_plan_id(first_tab) == first_id
