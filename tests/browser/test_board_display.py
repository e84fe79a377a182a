"""What the commander's page shows: the opening view, labels, waits, the guide and dark mode."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from helpers.accessibility import assert_accessible
from helpers.assertions import wait_until
from helpers.board_input import (
    choose_menu_item,
    click_hex,
    get_plan_id,
    get_row,
    locate_on_map,
    open_exercise,
    open_legend,
    wait_for_turn,
    wait_until_idle,
)
from helpers.console_input import get_button
from helpers.teaching_scenario import add_scenario
from maproom.games.hex.maps.grid import compute_hex_centre

pytestmark = pytest.mark.database_independent
LABEL_BOXES_SCRIPT = "(canvas) => canvas.getRootNode().board.map.labels.boxes"
MEAN_BRIGHTNESS_SCRIPT = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((_, index) => index % 4 === 1).reduce((a, b) => a + b) / (data.length / 4);
}"""

FOG_MASK_SCRIPT = """(canvas) => {
  const { fog, grid } = canvas.getRootNode().board.map.terrain;
  const context = document.createElement("canvas").getContext("2d");
  return Array.from({ length: grid.rows * grid.columns }, (_, cell) => {
    const row = Math.floor(cell / grid.columns);
    const x = (cell % grid.columns) + (row % 2) / 2;
    return context.isPointInPath(fog, x, (row * Math.sqrt(3)) / 2);
  });
}"""


def covers_position(locator, x, y):
    box = locator.bounding_box()
    return 0 <= x - box["x"] <= box["width"] and 0 <= y - box["y"] <= box["height"]


def test_a_small_window_opens_on_the_units_with_most_of_it_for_the_map(page, stack):
    page.set_viewport_size({"width": 1024, "height": 768})
    exercise = open_exercise(page, stack, "jungle")
    get_button(page, "Skip").click()
    box = page.locator("canvas.map").bounding_box()
    assert box["width"] * box["height"] > 1024 * 768 / 2
    positions = [
        locate_on_map(page, exercise, *compute_hex_centre(int(unit.x), int(unit.y)))
        for unit in exercise.turn().situation.units
    ]
    xs, ys = zip(*positions, strict=True)
    assert box["x"] < min(xs) < max(xs) < box["x"] + box["width"]
    assert box["y"] < min(ys) < max(ys) < box["y"] + box["height"]
    assert max(xs) - min(xs) > box["width"] / 4
    expect(page.locator(".plan-head")).to_contain_text("of 60")
    expect(page.get_by_label("Goals")).to_be_in_viewport()
    for entry in open_legend(page).locator("span").all():
        expect(entry).to_be_in_viewport(ratio=1)


def test_a_close_fight_has_separate_labels_and_the_weightiest_orders_first(page, stack):
    exercise = open_exercise(page, stack, "town-defence", 7)
    boxes = page.locator("canvas.map").evaluate(LABEL_BOXES_SCRIPT)
    response = exercise.board(get_plan_id(page))
    living_names = {marker.label for marker in response.board.scene.markers if marker.unit}
    assert living_names <= {box["lines"][0] for box in boxes}
    for first, second in combinations(boxes, 2):
        assert (
            abs(first["x"] - second["x"]) >= first["halfWidth"] + second["halfWidth"]
            or abs(first["y"] - second["y"]) >= first["halfHeight"] + second["halfHeight"]
        )
    rows = page.get_by_label("Allocation").locator("tr").all()
    unit_ids = [int(row.get_attribute("data-unit")) for row in rows]
    assert unit_ids == [priority.unit for priority in response.priorities] != sorted(unit_ids)


def test_the_fog_covers_exactly_the_hexes_that_are_out_of_sight(page, stack):
    exercise = open_exercise(page, stack, "skirmish", 3)
    is_hidden = [not value for value in exercise.board().board.scene.grid.visible]
    assert 0 < sum(is_hidden) < len(is_hidden)
    assert page.locator("canvas.map").evaluate(FOG_MASK_SCRIPT) == is_hidden


def test_the_readout_leaves_the_cursor_uncovered_and_escape_hides_it(page, stack):
    open_exercise(page, stack, "skirmish")
    box = page.locator("canvas.map").bounding_box()
    position = box["x"] + 60, box["y"] + box["height"] - 15
    page.mouse.move(*position)
    readout = page.locator(".readout")
    expect(readout).to_contain_text(" m")
    wait_until(lambda: not covers_position(readout, *position))
    page.keyboard.press("Escape")
    expect(readout).to_be_hidden()


def test_the_menu_opens_clear_of_the_selected_unit(page, stack):
    page.set_viewport_size({"width": 1366, "height": 1000})  # the menu fits below the row
    exercise = open_exercise(page, stack, add_scenario(stack.client))
    click_hex(page, exercise, 1, 2)
    click_hex(page, exercise, 0, 2)
    expect(page.get_by_role("menu")).to_be_visible()
    for column in (0, 1):
        position = locate_on_map(page, exercise, *compute_hex_centre(column, 2))
        assert not covers_position(page.get_by_role("menu"), *position)


def test_sent_orders_are_shown_while_waiting_and_the_focus_returns(page, stack):
    exercise = open_exercise(page, stack, "tank-duel", opponent="commander")
    order_text = exercise.board().board.rows[0].order_text
    page.get_by_label("Movement of Tank 1").focus()
    page.keyboard.press("Control+Enter")
    expect(get_button(page, "Orders sent")).to_be_visible()
    expect(get_row(page, 1)).to_contain_text(order_text)
    rival = stack.client.exercise(exercise.id, "red")
    rival.approve(rival.next_turn().advice.options[0])
    expect(page.get_by_label("Movement of Tank 1")).to_be_focused()


def test_a_searched_plan_is_called_better_only_if_its_odds_agree(page, stack):
    open_exercise(page, stack, "tank-duel")

    def format_options(gain):
        """Return the table's text for two plans, of which the search found the second."""
        estimate = {"value": gain, "low": gain - 0.05, "high": gain + 0.05}
        figures = dict.fromkeys(("win", "gain", "losses", "ammunition"), estimate)
        sources = ("expert", "forecast")
        plans = [figures | {"recommendation_id": name, "tied_with": []} for name in sources]
        data = {"groups": [[{"id": name, "source": name}] for name in sources]}
        script = """(canvas, data) => {
          const { options } = canvas.getRootNode().board.plan;
          options.show(data, "expert", false);
          return options.root.textContent;
        }"""
        return page.locator("canvas.map").evaluate(script, data | {"odds": {"plans": plans}})

    assert "found a better plan" in format_options(0.1)
    assert "found a better plan" not in format_options(-0.01)


def test_skipped_turns_are_explained(page, stack):
    exercise = open_exercise(page, stack, "air-raid", 1)
    (skipped_turns,) = exercise.turn().skipped_turns
    expect(page.get_by_text(skipped_turns.text)).to_be_visible()


def test_the_guide_follows_a_first_turn_and_is_shown_once(page, stack):
    exercise = open_exercise(page, stack, add_scenario(stack.client))
    guide = page.get_by_label("Guide")
    get_button(page, "Next").click()
    expect(guide).to_contain_text("Select one of your units")
    click_hex(page, exercise, 1, 2)
    expect(guide).to_contain_text("choose an order from the menu")
    click_hex(page, exercise, 6, 1)
    choose_menu_item(page, "Go to (6, 1)")
    expect(guide).to_contain_text("chance of winning")
    get_button(page, "Approve").click()
    wait_for_turn(page, 1)
    page.reload()
    wait_until_idle(page)
    expect(guide).to_be_hidden()
    get_button(page, "Help").click()
    get_button(page, "Guide me through a turn").click()
    expect(guide).to_contain_text("1 of 5")


def test_the_board_is_accessible_in_both_colour_schemes(page, stack):
    page.set_viewport_size({"width": 1920, "height": 1080})  # every list is in view
    open_exercise(page, stack, "air-raid", 9)
    canvas = page.locator("canvas.map")
    expect(page.get_by_label("Plans")).to_contain_text("%")
    for key in ("n", "s", "t", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("menu")).to_be_visible()
    assert_accessible(page)
    assert canvas.evaluate(MEAN_BRIGHTNESS_SCRIPT) > 200
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".stApp")).to_have_css("background-color", "rgb(14, 17, 23)")
    assert_accessible(page)
    assert canvas.evaluate(MEAN_BRIGHTNESS_SCRIPT) < 60
    page.keyboard.press("Escape")
    page.keyboard.press("?")
    assert_accessible(page)
