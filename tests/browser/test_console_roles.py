"""Signing in, and the pages of admins and operators, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from helpers.accessibility import assert_accessible
from helpers.assertions import expect_error
from helpers.console_input import get_button, get_console_url, open_console, type_text
from helpers.paths import import_example
from maproom.client import connect

pytestmark = pytest.mark.database_independent


def sign_in(page, stack, token, query=""):
    page.goto(get_console_url(stack) + query)
    type_text(page, "Token", token)
    get_button(page, "Sign in").click()


def test_a_new_commander_has_access_until_revoked(page, browser, stack):
    exercise = stack.client.start("tank-duel", seed=1)
    open_console(page, stack)
    get_button(page, "Admin").click()
    assert "token" not in page.url
    expect(page.get_by_role("combobox", name="Exercise")).to_have_value(re.compile(exercise.id))
    type_text(page, "Name", "blue desk")
    get_button(page, "Add user").click()
    token = page.locator("code", has_text="mr_").inner_text()
    expect(page.get_by_text(f"blue desk: commander of blue in {exercise.id}")).to_be_visible()

    with browser.new_page() as commander_page:
        sign_in(commander_page, stack, "wrong")
        expect(commander_page.get_by_text("the token is missing or wrong")).to_be_visible()
        sign_in(commander_page, stack, token, "?page=admin")
        get_button(commander_page, "Approve").click()
        commander_page.locator('.plan[data-turn="1"]').wait_for()
        assert exercise.turn().last_verdict.user == "blue desk"
        commander_page.reload()
        expect(commander_page.get_by_text("blue desk (commander)")).to_be_visible()
        expect(get_button(commander_page, "All exercises")).to_have_count(0)

        page.get_by_role("button", name="Revoke").last.click()
        get_button(page, "Revoke the token").last.click()
        expect(
            commander_page.get_by_text("the token of blue desk has been revoked")
        ).to_be_visible()
        expect(commander_page.locator(".board")).to_have_count(0)
    assert "revoked" in str(expect_error(connect(stack.gateway, token).whoami))


def test_an_observer_watches_an_external_exercise_read_only(page, stack):
    depot = import_example("simulator")
    game = depot.Game(seed=1)
    with stack.client.attach("depot", depot.FILES) as attachment:
        attachment.send(game.situation())
        sign_in(page, stack, stack.user("observer").token)
        expect(get_button(page, "Admin")).to_have_count(0)
        get_button(page, "Watch").first.click()
        expect(page.get_by_text("depot, as blue, on the simulator depot")).to_be_visible()
        expect(page.get_by_label("Order of West")).to_be_disabled()
        expect(get_button(page, "Approve")).to_be_hidden()
        game.play()
        situation = game.situation()
        situation.units[0].ammo = 400  # more than any training game had
        attachment.send(situation)
        expect(page.get_by_text("The recommendation for turn 0 expired")).to_be_visible()
        expect(
            page.get_by_text("The model was not trained on situations like this")
        ).to_be_visible()
    expect(page.get_by_text("The simulator is not connected")).to_be_visible()
    get_button(page, "Sign out").click()
    expect(get_button(page, "Sign in")).to_be_visible()
    page.reload()
    expect(get_button(page, "Sign in")).to_be_visible()


def test_an_operator_takes_a_model_from_upload_to_rollback(
    page, stack, weak_model, shipped_model_afterwards
):
    operator = stack.user("operator")
    sign_in(page, stack, operator.token, "?page=models")

    def upload_model(name, content):
        page.get_by_role("tab", name="Add a model").click()
        page.locator("input[type=file]").set_input_files(
            {"name": name, "mimeType": "x/y", "buffer": content}
        )
        get_button(page, "Check and add").click()

    upload_model("half.onnx", weak_model.read_bytes()[:500])
    expect(page.get_by_text("is cut short")).to_be_visible()
    page.get_by_role("button", name="Remove half.onnx").click()  # the error has not cleared it
    expect(get_button(page, "Check and add")).to_be_disabled()
    upload_model("by page.onnx", weak_model.read_bytes())
    expect(page.get_by_text("Added by page v1.")).to_be_visible()

    page.get_by_role("tab", name="Swap").click()
    expect(page.get_by_role("combobox", name="Candidate")).to_have_value("by page v1 (air)")
    get_button(page, "Run in shadow").click()
    expect(get_button(page, "Stop shadow")).to_be_visible()
    stack.client.start("air-raid", seed=1).next_turn()
    expect(page.get_by_text("by page v1 has shadowed 1 turn: agreed on")).to_be_visible()

    get_button(page, "Compare with the active model").click()
    expect(page.get_by_text("is clearly worse")).to_be_visible(timeout=120_000)
    expect(get_button(page, "Activate")).to_be_disabled()
    page.get_by_text("Override: activate it all the same").click()
    get_button(page, "Activate").click()
    expect(page.get_by_text("air: by page v1 is active")).to_be_visible()
    expect(page.get_by_text("by page v1 advises on air")).to_be_visible()
    assert_accessible(page)
    get_button(page, "Roll air back").click()
    expect(
        page.get_by_text(f"{operator.name} rolled the model back to shipped-air v1.")
    ).to_be_visible()
