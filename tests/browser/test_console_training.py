"""The console's training and league pages in a real browser."""

import pytest
from playwright.sync_api import expect

from helpers.accessibility import assert_accessible
from helpers.assertions import expect_error
from helpers.console_input import get_button, open_console, type_text
from helpers.exercises import approve_all


@pytest.mark.database_independent
def test_an_operator_controls_a_job_from_the_training_page(page, stack):
    open_console(page, stack, "page=training")
    type_text(page, "Settings", "games=64, minibatch=64")
    type_text(page, "Name of the model", "from-page")
    get_button(page, "Start training").click()
    expect(page.locator("img[src^='data:image/svg']")).to_be_visible(timeout=90_000)
    expect(page.get_by_text("left,")).to_be_visible()
    get_button(page, "Stop").click()
    expect(get_button(page, "Resume")).to_be_visible()
    expect(page.get_by_text("Started by owner. It is stopped by owner.")).to_be_visible()
    expect(page.get_by_text("left,")).to_be_hidden()
    assert_accessible(page)
    assert dict(stack.client.jobs()[0].request.settings) == {"games": "64", "minibatch": "64"}


@pytest.mark.database_independent
def test_the_league_page_leads_from_the_standings_to_an_exercise_against_a_member(page, stack):
    options = "--steps", 2_000, "--rounds", 2, "--games", 4, "--frozen", "shipped-hex"
    options += "--set", "games=16", "--set", "muon=false"
    job = stack.cli("league", "start", "tank-duel", "--name", "cup", *options)
    open_console(page, stack, "page=leagues")
    expect(page.get_by_text("Round 2 of 2 on tank-duel")).to_be_visible(timeout=180_000)
    expect(page.get_by_role("cell", name="shipped-hex v1.onnx").first).to_be_visible()
    expect(page.get_by_text("Started by owner.")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("tab", name="Pay-off table").click()
    expect(page.get_by_role("columnheader", name="guest-1")).to_be_visible()
    page.get_by_role("tab", name="Lineage and play").click()
    assert stack.cli("jobs", "watch", job["id"])["state"] == "finished"
    get_button(page, "Play against it").click()
    expect(get_button(page, "Approve")).to_be_visible(timeout=60_000)
    exercise = stack.client.exercises(limit=1)[0]
    (model,) = (model for model in stack.client.models() if model.name.startswith("cup-main."))
    assert (exercise.opponent, exercise.opponent_sha256) == (f"{model.name} v1", model.sha256)
    assert stack.client.enlist(job["id"], model.name.removeprefix("cup-")) == exercise.opponent
    assert approve_all(stack.client.exercise(exercise.id)).exercise.result
    assert "plays air" in str(expect_error(stack.client.start, "tank-duel", opponent="shipped-air"))
