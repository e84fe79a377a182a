"""Real keyboard and mouse input for the board: its native menus, plan and map."""

from contextlib import contextmanager
from functools import partial

from playwright.sync_api import expect

from helpers.console_input import get_button
from helpers.exercises import start_at_turn
from maproom.games.hex.maps.grid import compute_hex_centre


def open_exercise(page, stack, scenario, turn=0, **options):
    exercise = start_at_turn(stack.client, scenario, turn, **options)
    page.goto(f"{stack.link}&exercise={exercise.id}")
    expect(get_button(page, "Approve")).to_be_enabled()
    return exercise


def choose_option(menu, label):
    """Open a `select` with a click, step to `label` with the arrow keys, and press Enter."""
    labels = menu.locator("option:enabled").all_inner_texts()
    step_count = labels.index(label) - labels.index(menu.input_value())
    menu.click()
    for _ in range(abs(step_count)):
        menu.page.keyboard.press("ArrowDown" if step_count > 0 else "ArrowUp")
    menu.page.keyboard.press("Enter")


def get_plan_id(page):
    return page.locator(".plan").get_attribute("data-plan")


def wait_for_new_plan(page, previous_id):
    # Not `expect`, which builds an accessibility snapshot of the plan at each retry.
    page.locator(f'.plan[data-plan]:not([data-plan="{previous_id}"])').wait_for(state="attached")


def wait_for_turn(page, turn):
    """Wait until `turn` is open for a verdict, or is the last."""
    page.locator(f'.plan[data-turn="{turn}"]:is(:not([data-plan=""]), :has(.result))').wait_for()


def wait_until_idle(page):
    """Wait until the server has answered every action, and the plan can be approved."""
    expect(get_button(page, "Approve")).to_be_enabled()


def get_map_view(page, exercise):
    return page.evaluate(f"JSON.parse(sessionStorage.getItem('maproom-view-{exercise.id}'))")


def locate_on_map(page, exercise, x, y):
    """Return the page coordinates of a scene position."""
    box = page.locator("canvas.map").bounding_box()
    view = get_map_view(page, exercise)
    return (
        box["x"] + box["width"] / 2 + (x - view["x"]) * view["scale"],
        box["y"] + box["height"] / 2 + (y - view["y"]) * view["scale"],
    )


def click_map(page, exercise, x, y, **options):
    page.mouse.click(*locate_on_map(page, exercise, x, y), **options)


def click_hex(page, exercise, column, row, **options):
    click_map(page, exercise, *compute_hex_centre(column, row), **options)


def drag_map(page, exercise, start, end):
    """Drag the mouse between two scene positions."""
    page.mouse.move(*locate_on_map(page, exercise, *start))
    page.mouse.down()
    page.mouse.move(*locate_on_map(page, exercise, *end), steps=3)
    page.mouse.up()


@contextmanager
def touch_map(page, *positions):
    """Hold a finger on each page position in the block, and yield a function that moves them."""
    session = page.context.new_cdp_session(page)

    def dispatch_touch(event_type, *finger_positions):
        points = [{"id": index, "x": x, "y": y} for index, (x, y) in enumerate(finger_positions)]
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})

    dispatch_touch("touchStart", *positions)
    yield partial(dispatch_touch, "touchMove")
    dispatch_touch("touchEnd")


def choose_menu_item(page, label):
    """Click the first entry of the map's menu that has `label`, and wait for the edited plan."""
    plan_id = get_plan_id(page)
    page.get_by_role("menuitem", name=label).first.click()
    wait_for_new_plan(page, plan_id)


def open_legend(page):
    get_button(page, "Show the legend").click()
    return page.get_by_role("group", name="Legend")


def get_row(page, unit_id):
    return page.locator(f'tr[data-unit="{unit_id}"]')


def expect_selection(page, *unit_ids):
    for unit_id in unit_ids:
        expect(get_row(page, unit_id)).to_have_class("selected")
    expect(page.locator("tr.selected")).to_have_count(len(unit_ids))
