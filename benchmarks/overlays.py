"""Measures the overlays and the replay in headless Chromium, in the turn with the most contacts.

A latency runs from a key or a mouse movement until the result has been painted.
"""

import argparse

from browser import open_board, open_browser, print_latencies
from stack import run_stack

OVERLAY_KEYS = {
    "sight": "v",
    "radar": "v",
    "reach": "r",
    "engagement": "r",
    "danger": "d",
    "hit": "c",
}
START_TIMER_SCRIPT = """(board, selector) => {
  const panel = board.querySelector(selector);
  const read = () => panel.dataset.query ?? panel.dataset.step;
  const before = read();
  let inputMs;
  for (const type of ["pointermove", "keydown"])
    addEventListener(type, (event) => (inputMs = event.timeStamp), { capture: true, once: true });
  const isDone = () => !panel.hidden && read() !== before;
  window.latency = waitForPaint(board, isDone).then((endMs) => endMs - inputMs);
}"""


def start_in_contact(client, scenario):
    """Return an exercise that waits in the turn in which a trial run had most enemies in sight."""
    contact_counts = {}
    trial = client.start(scenario, seed=1)
    for turn in trial.decisions():
        contacts = turn.situation.contacts
        contact_counts[turn.exercise.turn] = sum(not contact.age_turns for contact in contacts)
        trial.approve(turn.advice.options[0])
    selected_turn = max(contact_counts, key=contact_counts.get)
    print(f"{scenario}, turn {selected_turn}, {contact_counts[selected_turn]} tracks in sight")
    exercise = client.start(scenario, seed=1)
    while (turn := exercise.next_turn()).exercise.turn < selected_turn:
        exercise.approve(turn.advice.options[0])
    return exercise


def time_input(page, selector, send_input, *arguments):
    page.locator(".board").evaluate(START_TIMER_SCRIPT, selector)
    send_input(*arguments)
    return page.evaluate("window.latency")


def measure_overlays(page, names, repeat_count):
    """Time switching to each overlay, selecting the next unit, and moving the cursor."""
    box = page.locator("canvas.map").bounding_box()
    latencies_ms = {name: [] for name in names}
    for index in range(repeat_count):
        for name in names:
            samples = latencies_ms[name]
            samples.append(
                time_input(page, ".overlay-panel", page.keyboard.press, OVERLAY_KEYS[name])
            )
            samples.append(time_input(page, ".overlay-panel", page.keyboard.press, "n"))
            if page.get_by_role("button", name="Pin", exact=True).count():
                x = box["x"] + box["width"] * (0.3 + 0.4 * (index % 2))
                y = box["y"] + box["height"] * (0.3 if name == "sight" else 0.6)
                samples.append(time_input(page, ".overlay-panel", page.mouse.move, x, y))
    for name, samples in latencies_ms.items():
        print_latencies(f"  {name}", samples)


def measure_replay(page, repeat_count):
    """The first step also loads the earlier turn's map."""
    latencies_ms = [time_input(page, ".turn-player", page.keyboard.press, "]")]
    for index in range(2 * repeat_count):
        latencies_ms.append(time_input(page, ".turn-player", page.keyboard.press, "]["[index % 2]))
    print(f"  replay, first step: {latencies_ms[0]:.0f} ms")
    print_latencies("  replay, later steps", latencies_ms[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=["jungle", "air-saturation"])
    parser.add_argument("--repeats", type=int, default=15)
    arguments = parser.parse_args()
    with run_stack() as stack, open_browser() as browser:
        for scenario in arguments.scenarios:
            exercise = start_in_contact(stack.client, scenario)
            url = stack.create_console_url(f"exercise={exercise.id}")
            page = open_board(browser, url, 1920, 1080)
            page.locator('.options[data-final="true"]').wait_for()  # the odds no longer use a core
            names = [kind.name for kind in exercise.list_overlays()]
            measure_overlays(page, names, arguments.repeats)
            measure_replay(page, arguments.repeats)
            page.close()


if __name__ == "__main__":
    main()
