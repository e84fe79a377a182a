"""Sign-in links, signing out and the tab's history, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect

from helpers.assertions import expect_error
from helpers.console_input import get_button, get_console_url, open_console, type_text

pytestmark = pytest.mark.database_independent


def list_history_urls(page):
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")
    return [entry["url"] for entry in history["entries"]]


@pytest.mark.parametrize("parameter", ["token", "code"])
def test_a_sign_in_link_leaves_no_credential_in_the_history(page, stack, parameter):
    user = stack.user("observer")
    credential = user.token if parameter == "token" else user.create_sign_in_code().code
    page.goto(f"{get_console_url(stack)}?{parameter}={credential}&page=classes")
    expect(page.get_by_role("heading", name="Classes")).to_be_visible()
    page.reload()
    get_button(page, "Leagues").click()
    page.wait_for_url("**page=leagues")
    get_button(page, "Sign out").click()
    expect(get_button(page, "Sign in")).to_be_visible()
    assert not [url for url in list_history_urls(page) if credential in url]
    page.go_back()
    page.go_back()
    page.reload()
    expect(get_button(page, "Sign in")).to_be_visible()


def test_signing_out_revokes_the_sign_in_link(page, stack):
    user = stack.user("observer")
    code = user.create_sign_in_code().code
    link = f"{get_console_url(stack)}?code={code}"
    page.goto(link)
    get_button(page, "Sign out").click()
    expect(get_button(page, "Sign in")).to_be_visible()
    assert expect_error(user.redeem_sign_in_code, code).code.name == "UNAUTHENTICATED"
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("has expired. Run `maproom link`")


def test_a_page_from_the_back_forward_cache_is_signed_out_too(browser, stack):
    user = stack.user("observer")
    options = {
        "executable_path": shutil.which("chromium"),
        "args": ["--disable-component-update", "--disable-sync", "--disable-background-networking"],
        "ignore_default_args": ["--disable-back-forward-cache"],
    }
    with browser.browser_type.launch(**options) as caching_browser:
        page = caching_browser.new_page()
        page.add_init_script(
            "addEventListener('pageshow', (e) => e.persisted && (sessionStorage.cached = 1))"
        )
        open_console(page, stack, "page=classes", user.token)
        expect(page.get_by_role("heading", name="Classes")).to_be_visible()
        page.goto(f"{get_console_url(stack)}?page=leagues")
        get_button(page, "Sign out").click()
        expect(get_button(page, "Sign in")).to_be_visible()
        page.evaluate("history.go(-2)")
        page.wait_for_url("**page=classes")
        expect(get_button(page, "Sign in")).to_be_visible()
        assert page.evaluate("sessionStorage.cached")


def test_a_second_enter_does_not_undo_a_sign_in(page, stack):
    user = stack.user("observer")
    page.goto(get_console_url(stack))
    type_text(page, "Token", user.token)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    get_button(page, "Classes").click()
    expect(page.get_by_role("heading", name="Classes")).to_be_visible()
