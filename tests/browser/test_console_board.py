"""The exercise screen under real keys and clicks: focus, edits, sector turns and scores."""

import csv
import io
import re

import pytest
import yaml
from playwright.sync_api import expect

from helpers.board_input import (
    choose_menu_item,
    choose_option,
    click_map,
    get_map_view,
    get_plan_id,
    get_row,
    open_exercise,
    wait_for_new_plan,
    wait_until_idle,
)
from helpers.console_input import (
    get_button,
    type_text,
)
from helpers.exercises import approve_all
from helpers.games import read_scenario_data
from maproom.client import instructions
from maproom.reports.records import export_orders_csv

pytestmark = pytest.mark.database_independent


def test_typing_a_note_is_not_interrupted_before_its_verdict(page, stack):
    exercise = open_exercise(page, stack, "tank-duel")
    note = page.get_by_label("Note")
    type_text(page, "Note", "r and c")  # Streamlit's shortcuts for Rerun and Clear cache
    exercise.instruct(instructions.pause())
    expect(page.get_by_text("Waiting for the instructor")).to_be_visible()
    page.keyboard.type(", paused")
    exercise.instruct(instructions.resume())
    exercise.approve(exercise.next_turn().advice.options[0])
    expect(page.locator(".plan")).to_have_attribute("data-turn", "1")
    page.keyboard.type(", next turn!")
    page.keyboard.press("Backspace")
    expect(note).to_have_value("r and c, paused, next turn")
    page.reload()
    expect(note).to_have_value("r and c, paused, next turn")
    get_button(page, "Approve").click()
    expect(note).to_have_value("")
    assert exercise.turn().last_verdict.note == "r and c, paused, next turn"


def test_the_board_is_operable_by_keyboard(page, stack):
    exercise = open_exercise(page, stack, "tank-duel")
    page.locator("canvas.map").click(position={"x": 5, "y": 5})
    view = get_map_view(page, exercise)
    page.keyboard.press("Control+ArrowRight")
    assert get_map_view(page, exercise)["x"] == pytest.approx(view["x"] + 60 / view["scale"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # on Zoom in
    assert get_map_view(page, exercise)["scale"] == pytest.approx(1.5 * view["scale"])

    get_row(page, 1).get_by_text("Tank 1", exact=True).click()
    expect(get_row(page, 1)).to_have_class("selected")
    page.keyboard.press("Escape")
    expect(get_row(page, 1)).not_to_have_class("selected")

    page.get_by_label("Note").click()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    for turn, key in enumerate(("Enter", "Space"), 1):
        wait_until_idle(page)
        expect(get_button(page, "Approve")).to_be_focused()
        page.keyboard.press(key)
        expect(page.locator(".plan")).to_have_attribute("data-turn", str(turn))

    wait_until_idle(page)
    page.keyboard.down("Space")
    exercise.approve(get_plan_id(page))
    expect(page.locator(".plan")).to_have_attribute("data-turn", "3")
    wait_until_idle(page)
    page.keyboard.up("Space")  # the press began on the plan of turn 2
    page.get_by_label("Pin Tank 1").click()
    wait_until_idle(page)
    assert exercise.turn().exercise.turn == 3


def test_menu_key_presses_are_queued_while_a_request_is_pending(page, stack):
    exercise = open_exercise(page, stack, "air-raid", 9)
    menu = page.get_by_label("Sector of L1")
    page.get_by_label("Pin L1").click()
    page.keyboard.press("Shift+Tab")
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    wait_until_idle(page)
    expect(menu).to_have_value("Turn +60°")
    expect(page.get_by_label("Pin L1")).to_be_focused()
    expect(page.get_by_label("Pin L1")).not_to_be_checked()
    assert exercise.board(get_plan_id(page)).board.rows[0].order.turn_deg == 60


def test_edits_survive_constraint_changes(page, stack):
    exercise = open_exercise(page, stack, "air-raid", 9)
    shot = next(order for order in exercise.turn().advice.options[0].orders if order.target)
    shooter = get_row(page, shot.unit)
    choose_option(page.get_by_label("Order of S8"), "Hold")
    choose_option(shooter.get_by_label("Sector of"), "Turn -30°")
    for _ in range(2):
        page.get_by_label("Pin S8").click()
        wait_until_idle(page)
        expect(shooter.get_by_label("Sector of")).to_have_value("Turn -30°")
    page.get_by_role("button", name="Threats").click()
    page.get_by_label(f"Forbid T{shot.target} ").click()
    get_button(page, "Orders").click()
    expect(shooter).to_contain_text(f"Your fire at T{shot.target} is withheld")
    expect(shooter.locator("option:disabled")).to_contain_text(f"Engage T{shot.target} ")
    expect(page.get_by_label("Order of S8")).to_have_value("Hold")
    expect(page.locator(".edited")).to_have_count(2)

    page.get_by_role("button", name="(recommended)").click()
    expect(page.locator(".edited")).to_have_count(0)
    get_button(page, "Stay silent").click()
    wait_until_idle(page)
    page.get_by_label("Pin L1").click()
    get_button(page, "Other edit").click()
    expect(page.locator(".edited")).to_have_count(2)


def test_a_click_on_empty_airspace_orders_the_displayed_sector_turn(page, stack):
    exercise = open_exercise(page, stack, "air-raid", 3)
    unit = exercise.turn().situation.units[-1]
    click_map(page, exercise, unit.x, -unit.y)
    click_map(page, exercise, unit.x + 40, -unit.y)  # due east
    turn_deg = round((90 - unit.sector_deg + 180) % 360 - 180)
    choose_menu_item(page, "Turn the sector")
    expect(page.get_by_label("Sector of S8")).to_have_value(f"Turn {turn_deg:+}°")
    expect(page.get_by_label("Sector of S8")).to_be_in_viewport()
    expect(get_row(page, unit.id)).to_contain_text("Its sector faces 090° from the next turn.")
    edited_id = get_plan_id(page)
    get_button(page, "Approve").click()
    wait_for_new_plan(page, edited_id)
    assert exercise.turn().last_verdict.command.orders[-1].turn_deg == turn_deg


def test_numbers_are_not_rounded_by_the_browser(page, stack):
    seed = 4_611_686_018_427_387_847  # not representable as a JavaScript number
    data = read_scenario_data("tank-duel") | {"name": "fractions", "max_turns": 2}
    data["sides"]["blue"]["head_start"] = 18.5
    data["sides"]["red"]["head_start"] = 0.125  # a tie at two decimals
    scenario = stack.client.add_scenario({"a.yaml": yaml.safe_dump(data).encode()}).scenario
    exercise = open_exercise(page, stack, scenario.hash, seed=seed)
    expect(page.locator(".plan-head")).to_contain_text("Score 18.5 to 0.12")
    approve_all(exercise)
    expect(page.locator(".result")).to_have_text("You won, 18.5 to 0.12")
    expect(page.locator(".notes")).to_contain_text(f"Seed {seed}.")
    get_button(page, "Review").click()
    expect(page.locator(".transport")).to_contain_text("Turn 0, score 18.5 to 0.12")
    expect(page.locator(".analysis h2")).to_have_text(re.compile(r"turns, 18\.5 to 0\.12$"))
    rows = csv.DictReader(io.StringIO(export_orders_csv(exercise).decode("utf-8-sig")))
    scores = {(row["score"], row["enemy_score"]) for row in rows if row["side"] == "blue"}
    assert scores == {("18.5", "0.12")}
