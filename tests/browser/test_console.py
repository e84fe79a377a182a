"""Verdicts, map clicks, uploads and outages on the exercise page, in a real browser."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from helpers.board_input import (
    choose_menu_item,
    choose_option,
    click_hex,
    click_map,
    get_map_view,
    get_plan_id,
    open_exercise,
    open_legend,
    wait_for_new_plan,
    wait_until_idle,
)
from helpers.console_input import (
    get_button,
    get_console_url,
    get_drop_down,
    select_option,
    type_text,
)
from helpers.exercises import approve_all
from maproom.games.loading import resolve_scenario_path
from maproom.v1.record_pb2 import Verdict

pytestmark = pytest.mark.database_independent


def assert_turn_after_next_action(page, exercise, expected_turn):
    """Actions are sent in order, so a verdict that was sent before this pin has been applied."""
    wait_until_idle(page)
    page.get_by_label("Pin Tank 1").click()
    wait_until_idle(page)
    assert exercise.turn().exercise.turn == expected_turn


def test_a_commander_plays_air_raid_from_the_link_to_a_win(page, stack):
    page.goto(stack.link)
    select_option(page, "Scenario", "air-raid")
    expect(get_drop_down(page, "Opponent")).to_be_hidden()
    type_text(page, "Seed", "2")
    page.keyboard.press("Tab")
    get_button(page, "Start exercise").click()
    expect(page.get_by_text("All 10 services healthy").first).to_be_visible()
    approved_ids = []
    while plan_id := get_plan_id(page):
        if len(approved_ids) == 8:
            expect(
                page.get_by_label("Allocation").get_by_text("to destroy it").first
            ).to_be_visible()
            page.get_by_role("button", name="Threats").click()
            expect(page.get_by_label("Threats").get_by_text("km out").first).to_be_visible()
            expect(page.get_by_label("Last turn")).to_contain_text("your command was applied")
        get_button(page, "Approve").click()
        approved_ids.append(plan_id)
        expect(
            page.locator(f'.plan:not([data-plan="{plan_id}"]):not([data-plan=""]), .result').first
        ).to_be_visible()
    expect(page.get_by_text("You won")).to_be_visible()
    exercise = stack.client.exercise(re.search(r"exercise=(\w+)", page.url)[1])
    assert [
        entry.verdict.recommendation_id for entry in exercise.record() if entry.verdict.user
    ] == approved_ids
    assert exercise.turn().seed == 2


def test_approving_after_a_reload_sends_the_edited_plan(page, stack):
    exercise = open_exercise(page, stack, "air-raid", turn=8)
    recommended_id = get_plan_id(page)
    original_order = page.get_by_label("Order of L1").input_value()
    expected = "Radar silent" if original_order != "Radar silent" else "Radar on, no fire"
    choose_option(page.get_by_label("Order of L1"), expected)
    wait_for_new_plan(page, recommended_id)
    edited_id = get_plan_id(page)
    page.wait_for_url(f"**plan={edited_id}")
    page.reload()
    expect(page.get_by_label("Order of L1")).to_have_value(expected)
    assert get_plan_id(page) == edited_id
    get_button(page, "Approve").click()
    wait_for_new_plan(page, edited_id)
    turn = exercise.next_turn()
    assert (turn.last_verdict.kind, turn.last_verdict.recommendation_id) == (
        Verdict.KIND_EDITED,
        edited_id,
    )
    assert turn.situation.units[0].radar_on == (expected != "Radar silent")


def test_a_rejection_names_the_displayed_plan(page, stack):
    exercise = open_exercise(page, stack, "air-raid", turn=8)
    first, *_, second = next(exercise.estimates()).options
    page.get_by_label("Plans").locator(f'[data-key="{second.id}"]').get_by_role("button").click()
    wait_for_new_plan(page, first.id)
    get_button(page, "Reject").click()
    wait_for_new_plan(page, second.id)
    verdict = exercise.next_turn().last_verdict
    assert (verdict.kind, verdict.recommendation_id) == (Verdict.KIND_REJECTED, second.id)


def test_a_click_on_a_stale_page_approves_nothing(page, stack):
    exercise = open_exercise(page, stack, "tank-duel")
    stale_plan_id = get_plan_id(page)
    console = next(
        child
        for child in psutil.Process(stack.process.pid).children()
        if "maproom.console.launch" in child.cmdline()
    )
    with stack.frozen(console.pid):  # so that the page cannot learn of the next turn first
        exercise.approve(stale_plan_id)
        exercise.next_turn()
        get_button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("is not open")
    assert exercise.turn().exercise.turn == 1


def test_a_press_that_began_on_one_plan_does_not_approve_the_next(page, stack):
    exercise = open_exercise(page, stack, "tank-duel", turn=1)
    first = get_plan_id(page)
    get_button(page, "Approve").hover()
    page.mouse.down()
    exercise.approve(first)
    wait_for_new_plan(page, first)
    expect(get_button(page, "Approve")).to_be_enabled()
    page.mouse.up()
    assert_turn_after_next_action(page, exercise, 2)


def test_a_double_click_approves_one_turn(page, stack):
    exercise = open_exercise(page, stack, "tank-duel", turn=1)
    get_button(page, "Approve").hover()
    page.mouse.down()
    page.mouse.up()
    page.locator('.plan[data-turn="2"]').wait_for()
    wait_until_idle(page)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert_turn_after_next_action(page, exercise, 2)


def test_a_click_on_a_panned_hex_map_orders_a_move(page, stack):
    exercise = open_exercise(page, stack, "jungle")
    get_button(page, "Fit the map").click()
    fitted = get_map_view(page, exercise)
    get_button(page, "Zoom in").click()
    box = page.locator("canvas.map").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 350, box["y"] + 200, steps=5)
    page.mouse.up()
    view = get_map_view(page, exercise)
    assert (view["scale"], view["x"]) == pytest.approx(
        (1.5 * fitted["scale"], fitted["x"] - 250 / view["scale"])
    )

    unit = exercise.turn().situation.units[0]
    page.get_by_label("Allocation").get_by_text("Tank 1", exact=True).click()
    click_hex(page, exercise, int(unit.x), int(unit.y) + 20)
    choose_menu_item(page, "Move towards")
    expect(page.get_by_label("Movement of Tank 1")).to_have_value(
        f"Move to ({unit.x:.0f}, {unit.y + 20:.0f})"
    )
    get_button(page, "Approve").click()
    page.locator('.plan[data-turn="1"]').wait_for()
    assert exercise.next_turn().situation.units[0].y > unit.y
    page.reload()
    expect(get_button(page, "Approve")).to_be_enabled()
    assert get_map_view(page, exercise) == view


def test_clicking_a_unit_then_a_contact_orders_fire_only_in_range(page, stack):
    exercise = open_exercise(page, stack, "air-raid", turn=9)
    situation = exercise.turn().situation
    unit = situation.units[4]
    distant_contact = max(situation.contacts, key=lambda contact: -abs(contact.y - 70))
    click_map(page, exercise, unit.x, -unit.y)
    click_map(page, exercise, distant_contact.x, -distant_contact.y)
    engage_item = page.get_by_role("menuitem", name="Engage")
    expect(engage_item).to_be_disabled()
    expect(engage_item).to_contain_text("S1 is too far from its target")
    page.keyboard.press("Escape")
    page.keyboard.press("f")
    expect(page.get_by_role("alert")).to_contain_text("S1 is too far from its target")
    unit = situation.units[1]
    click_map(page, exercise, unit.x, -unit.y)
    click_map(page, exercise, distant_contact.x, -distant_contact.y)
    choose_menu_item(page, "Engage")
    expect(page.get_by_label("Order of L2")).to_have_value(
        re.compile(rf"Engage T{distant_contact.id} ")
    )


def test_markup_in_an_uploaded_scenario_is_shown_as_text(page, stack):
    markup = "<img src=//x.test/a> ![b](//x.test/b)"
    text = re.sub("generate: .*", "file: land.csv", resolve_scenario_path("tank-duel").read_text())
    text = text.replace("name: tank-duel", f"name: '{markup}'").replace(
        "count: 2", "name: <b>Cat</b>"
    )
    terrain_csv = "\n".join(["open;jungle 20;" * 33] * 51)

    def upload_files(**files):
        page.goto(stack.link)
        page.get_by_role("tab", name="Add a scenario").click()
        payloads = [
            {"name": name, "mimeType": "text/plain", "buffer": content.encode()}
            for name, content in files.items()
        ]
        page.locator("input[type=file]").set_input_files(payloads)
        expect(page.get_by_role("button", name=re.compile("^Remove "))).to_have_count(len(files))
        get_button(page, "Check and add").click()

    upload_files(**{"duel.yaml": text, "land.csv": terrain_csv.replace("open", "opne", 1)})
    expect(
        page.get_by_text(re.compile("land.csv, line 1, cell 1:.*did you mean 'open'"))
    ).to_be_visible()
    upload_files(**{"duel.yaml": text, "land.csv": terrain_csv})
    expect(page.get_by_text("Added <img src=//x.test/a> ![b](//x.test/b).")).to_be_visible()
    legend = open_legend(page)
    expect(legend).to_contain_text("jungle")
    expect(legend).not_to_contain_text("town")
    page.get_by_role("tab", name="New exercise").click()
    get_button(page, "Start exercise").click()
    expect(page.get_by_label("Allocation").get_by_text("<b>Cat</b>")).to_be_visible()
    expect(page.get_by_text(f"{markup}, as blue")).to_be_visible()
    expect(page.locator(".notes")).to_contain_text(markup)


def test_a_service_that_is_down_is_named_on_the_page(page, stack):
    exercise = open_exercise(page, stack, "air-raid")
    with stack.frozen(pid := stack.pid("inference")):
        expect(page.get_by_text("Down: inference")).to_be_visible()
        get_button(page, "Approve").click()
        expect(page.get_by_role("alert")).to_contain_text("The model's advice is missing")
        psutil.Process(pid).kill()
        page.goto(f"{stack.link}&page=models")
        expect(page.get_by_role("alert")).to_contain_text("Waiting, because")
    expect(page.get_by_text("Latest swaps")).to_be_visible()
    page.goto(f"{stack.link}&exercise={exercise.id}")
    approve_all(exercise)
    expect(page.locator(".result")).to_be_visible()


def test_without_the_token_the_console_shows_nothing(page, stack):
    exercise = stack.client.start("air-raid")
    page.goto(f"{get_console_url(stack)}?exercise={exercise.id}")
    expect(page.get_by_label("Token", exact=True)).to_be_visible()
    expect(page.locator(".board")).to_have_count(0)
