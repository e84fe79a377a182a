"""Measures one commander's page in headless Chromium: input latency and frame rate.

A latency runs from the release of the mouse button or key until the result has been painted.
"""

import argparse
from collections import defaultdict

from browser import open_board, open_browser, print_latencies, wait_until_idle
from stack import run_stack

HEX_SIZES_PX = (12, 24, 32, 48, 96)
START_TIMER_SCRIPT = """(board, attribute) => {
  const read = () => ({
    selection: board.querySelector("tr.selected")?.dataset.unit,
    menu: board.querySelector(".order-menu").hidden,
    ...board.querySelector(".plan").dataset,
  })[attribute];
  const before = read();
  let inputMs;
  for (const type of ["pointerup", "keydown"])
    addEventListener(type, (event) => (inputMs = event.timeStamp), { capture: true, once: true });
  window.latency = waitForPaint(board, () => read() !== before).then((endMs) => endMs - inputMs);
}"""
# The page's position of a unit that is not selected, after bringing it into view.
LOCATE_UNIT_SCRIPT = """(canvas) => {
  const { map, selectedUnits } = canvas.getRootNode().board;
  map.openView();
  const { x, y } = map.layOutMarkers().findLast(
    ({ marker }) => marker.unit && !marker.faded && !selectedUnits.includes(marker.unit));
  const { left, top } = canvas.getBoundingClientRect();
  return [left + x, top + y];
}"""
# One wheel step or arrow key per frame, so that every frame is redrawn. A pan covers new ground.
FRAME_RATE_SCRIPT = """async (canvas, [scale, isZooming]) => {
  const { map } = canvas.getRootNode().board;
  const { top_left: from, bottom_right: to } = map.scene;
  map.setView((from.x + to.x) / 2, (from.y + to.y) / 2, scale);
  const frameCount = 120;
  const startMs = performance.now();
  for (let frame = 0; frame < frameCount; frame++) {
    const key = ["ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown"][Math.floor(frame / 15) % 4];
    const deltaY = frame % 8 < 4 ? -20 : 20;
    canvas.dispatchEvent(isZooming
      ? new WheelEvent("wheel", { deltaY, clientX: 400, clientY: 400 })
      : new KeyboardEvent("keydown", { key, ctrlKey: true }));
    await new Promise(requestAnimationFrame);
  }
  return (1000 * frameCount) / (performance.now() - startMs);
}"""


def measure_latencies(page, turn_count):
    """In each turn: select a unit, send a whole type somewhere, undo that, and approve."""
    canvas = page.locator("canvas.map")
    latencies_ms = defaultdict(list)

    def time_input(name, attribute, send_input, *arguments, **options):
        page.locator(".board").evaluate(START_TIMER_SCRIPT, attribute)
        send_input(*arguments, **options)
        latencies_ms[name].append(page.evaluate("window.latency"))

    for _ in range(turn_count):
        page.keyboard.press("Escape")
        x, y = canvas.evaluate(LOCATE_UNIT_SCRIPT)
        time_input("selection", "selection", page.mouse.click, x, y)
        page.keyboard.press("Shift+a")
        time_input("menu", "menu", page.mouse.click, x + 120, y - 60, button="right")
        time_input("edit", "plan", page.keyboard.press, "Enter")
        wait_until_idle(page)
        time_input("undo", "plan", page.keyboard.press, "Control+z")
        wait_until_idle(page)
        time_input("next turn", "turn", page.keyboard.press, "Control+Enter")
        wait_until_idle(page)
    for name, values in latencies_ms.items():
        print_latencies(name, values)


def measure_frame_rates(page):
    canvas = page.locator("canvas.map")
    for hex_px in HEX_SIZES_PX:
        pan_fps = canvas.evaluate(FRAME_RATE_SCRIPT, [hex_px, False])
        zoom_fps = canvas.evaluate(FRAME_RATE_SCRIPT, [hex_px, True])
        print(f"at a scale of {hex_px} px: {pan_fps:.0f} frames/s panning, {zoom_fps:.0f} zooming")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", default="jungle")
    parser.add_argument("--turns", type=int, default=15)
    arguments = parser.parse_args()
    with run_stack() as stack, open_browser() as browser:
        exercise = stack.client.start(arguments.scenario, seed=1)
        page = open_board(browser, stack.create_console_url(f"exercise={exercise.id}"), 1920, 1080)
        measure_latencies(page, arguments.turns)
        page.locator('.options[data-final="true"]').wait_for()  # the odds no longer use a core
        measure_frame_rates(page)


if __name__ == "__main__":
    main()
