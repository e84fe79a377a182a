"""axe-core finds no serious violation on the console's pages, in light and in dark mode."""

import pytest
from playwright.sync_api import expect

from helpers.accessibility import assert_accessible
from helpers.console_input import get_button, get_console_url, open_console
from helpers.editor_input import NEW_AIR, NEW_HEX, open_editor

pytestmark = pytest.mark.database_independent
BACKGROUND_COLOURS = {"light": "rgb(255, 255, 255)", "dark": "rgb(14, 17, 23)"}


def assert_accessible_in_both_schemes(page):
    """Check every rule in the page's current scheme, and then the contrast in the other."""
    app = page.locator(".stApp")
    expect(app).to_have_attribute("data-test-script-state", "notRunning")
    assert_accessible(page)
    is_dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    scheme = "light" if is_dark else "dark"
    page.emulate_media(color_scheme=scheme)
    expect(app).to_have_css("background-color", BACKGROUND_COLOURS[scheme])
    page.wait_for_function("!document.getAnimations().some((a) => a instanceof CSSTransition)")
    assert_accessible(page, "color-contrast")


def test_the_sign_in_page_and_every_page_of_the_navigation_are_accessible(page, stack):
    page.goto(get_console_url(stack))
    expect(get_button(page, "Sign in")).to_be_visible()
    assert_accessible_in_both_schemes(page)
    open_console(page, stack)
    expect(get_button(page, "Start exercise")).to_be_visible()
    names = page.locator(".st-key-navigation button:visible").all_inner_texts()
    assert {"Models", "Admin"} < set(names)
    for name in names[: names.index("Admin") + 1]:
        get_button(page, name).click()
        expect(get_button(page, name)).to_have_attribute("kind", "secondary")
        assert_accessible_in_both_schemes(page)


@pytest.mark.parametrize("start_button", [NEW_HEX, NEW_AIR])
def test_the_editor_is_accessible(page, stack, start_button):
    open_editor(page, stack, start_button)
    assert_accessible_in_both_schemes(page)
