"""Overlays and the last turn's replay, under real keys, clicks and taps."""

import re

import pytest
from playwright.sync_api import expect

from helpers.accessibility import assert_accessible
from helpers.board_input import locate_on_map, open_exercise, open_legend, touch_map, wait_for_turn
from helpers.console_input import get_button
from helpers.exercises import approve_all
from helpers.overlays import read_hex_raster, to_point
from maproom.reports.review import render_report
from maproom.v1.overlay_pb2 import Trace

pytestmark = pytest.mark.database_independent


def get_heading(page, panel_name):
    return page.get_by_role("region", name=panel_name, exact=True).get_by_role("status")


def capture_map(page):
    """Return the canvas's content once the pending frame has been drawn."""
    script = """async (canvas) => {
      await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      return canvas.toDataURL();
    }"""
    return page.locator("canvas.map").evaluate(script)


def test_an_overlay_follows_the_keyboard_cursor_until_it_is_pinned(page, stack):
    page.emulate_media(color_scheme="dark")
    exercise = open_exercise(page, stack, "tank-duel")
    unit = exercise.turn().situation.units[0]
    column, row = int(unit.x), int(unit.y)
    origin = to_point(column, row)
    page.mouse.move(*locate_on_map(page, exercise, origin.x, origin.y))
    page.keyboard.press("c")
    heading = get_heading(page, "Overlay")
    expect(heading).to_contain_text(f"({column}, {row})")
    page.keyboard.press("ArrowRight")
    expect(heading).to_contain_text(f"({column + 1}, {row})")
    page.keyboard.press("p")
    page.keyboard.press("ArrowRight")
    overlay = exercise.get_overlay("hit", at=to_point(column + 1, row))
    percentage = read_hex_raster(overlay.raster, (128, 128), "values")[row, column + 2]
    expect(page.locator(".readout")).to_contain_text(f"Hit: {percentage}% to hit")
    expect(heading).to_have_text(overlay.title)
    expect(page.locator(".overlay-panel .samples span")).to_have_count(len(overlay.classes))
    assert_accessible(page)


def test_an_overlay_is_chosen_and_read_by_touch(page, stack):
    exercise = open_exercise(page, stack, "air-raid")

    def tap(x, y):
        with touch_map(page, (x, y)):
            pass

    box = get_button(page, "Radar").bounding_box()
    tap(box["x"] + 9, box["y"] + 9)
    expect(get_heading(page, "Overlay")).to_have_text(exercise.get_overlay("radar").title)
    tap(*locate_on_map(page, exercise, 20, -20))
    expect(page.locator(".readout")).to_contain_text(re.compile(r"Radar: (\d radar|early)"))
    page.keyboard.press(".")
    next_target = exercise.get_overlay("radar").targets[1]
    expect(get_heading(page, "Overlay")).to_contain_text(f"against one {next_target}")


def test_the_last_turn_is_drawn_and_replayed_until_the_next_verdict(page, stack):
    exercise = open_exercise(page, stack, "skirmish", 2)
    (replay,) = exercise.get_last_turns().turns
    expect(open_legend(page)).to_contain_text("our move")
    drawn_map = capture_map(page)
    page.keyboard.press("l")
    assert capture_map(page) != drawn_map
    panel = page.get_by_role("region", name="Replay")
    for number, step in enumerate(replay.steps, 1):
        page.keyboard.press("]")
        heading = f"Turn 1: {step.title} ({number} of {len(replay.steps)})"
        expect(panel.get_by_role("status")).to_have_text(heading)
        expect(panel.get_by_role("listitem")).to_have_text([item.text for item in step.incidents])
    assert_accessible(page)
    get_button(page, "Approve").click()
    wait_for_turn(page, 3)
    expect(panel).to_be_hidden()
    get_button(page, "Replay").click()
    expect(panel.get_by_role("status")).to_contain_text("Turn 2")


def test_the_exported_review_replays_incoming_fire(page, stack, tmp_path):
    exercise = stack.client.start("tank-duel", 3)
    approve_all(exercise)
    frame, incident = next(
        (frame, incident)
        for frame in exercise.replay()
        for step in frame.steps[:1]
        for incident in step.incidents
        if any(trace.kind == Trace.KIND_ENEMY_FIRE for trace in incident.traces)
    )
    report_path = tmp_path / "review.html"
    report_path.write_bytes(render_report(exercise, 0)[0])
    page.goto(stack.link)  # the fixture expects a request to the console
    page.goto(report_path.as_uri())
    page.get_by_role("slider").focus()
    for _ in range(frame.turn):
        page.keyboard.press("ArrowRight")
    expect(open_legend(page)).to_contain_text("enemy fire")
    get_button(page, "Steps").click()
    expect(page.get_by_role("region", name="Replay")).to_contain_text(incident.text)
