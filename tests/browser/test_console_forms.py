"""The console's forms in a real browser: double clicks, changing lists and invalid input."""

import re
import uuid

import pytest
import yaml
from playwright.sync_api import expect

from helpers.accessibility import assert_accessible
from helpers.console_input import (
    click_twice,
    double_click,
    double_click_across_redraw,
    get_button,
    get_drop_down,
    get_textbox,
    open_console,
    select_option,
    type_text,
)
from helpers.exercises import approve_all, list_entries
from helpers.games import build_relabelled_model, read_scenario_data
from maproom.client import connect, instructions
from maproom.client.formatting import format_exercise_title, format_proportion

pytestmark = pytest.mark.database_independent


@pytest.fixture
def unique_name():
    return f"n{uuid.uuid4().hex[:6]}"


@pytest.fixture
def scenario_hashes(client):
    """Hashes by label: of the built-in `tank-duel`, and of a one-turn upload with its name."""
    document = yaml.safe_dump(read_scenario_data("tank-duel") | {"max_turns": 1}, sort_keys=False)
    upload = client.add_scenario({"duel.yaml": document.encode()}).scenario
    built_in = next(
        scenario
        for scenario in client.scenarios()
        if scenario.built_in and scenario.name == "tank-duel"
    )
    return {"tank-duel": built_in.hash, "tank-duel (added)": upload.hash}


def list_exercises_started_by(user):
    return [exercise for exercise in user.exercises() if exercise.user == user.name]


def open_instructor_tab(page, stack, exercise, tab):
    open_console(page, stack, f"exercise={exercise.id}&view=instruct")
    page.get_by_role("tab", name=tab).click()


def redraw_page(page, name):
    """Click the current page's own button, which reloads its lists."""
    get_button(page, name).click()


def test_an_exercise_starts_only_with_a_valid_seed_parsed_exactly(page, stack):
    operator = stack.user("operator")
    seed = 2**62 - 1
    open_console(page, stack, token=operator.token)
    select_option(page, "Scenario", "tank-duel")
    expect(get_drop_down(page, "Opponent")).to_be_visible()
    type_text(page, "Seed", str(2**62 + 1))
    get_button(page, "Start exercise").click()
    expect(page.get_by_role("alert")).to_contain_text("Seed must be an integer from 0 to")
    type_text(page, "Seed", str(seed))
    double_click(page, "Start exercise")
    expect(page.get_by_role("heading", name="Turn 0")).to_be_visible()
    get_button(page, "All exercises").click()
    expect(get_textbox(page, "Seed")).to_have_value("")
    (started,) = list_exercises_started_by(operator)
    assert approve_all(stack.client.exercise(started.id)).seed == seed


def test_a_commander_is_added_once_to_the_exercise_on_screen(page, stack, unique_name):
    displayed = stack.client.start("tank-duel")
    open_console(page, stack, "page=admin")
    expect(get_drop_down(page, "Exercise")).to_have_value(re.compile(displayed.id))
    stack.client.start("tank-duel")
    other_user = stack.user("observer")
    redraw_page(page, "Admin")
    expect(page.get_by_text(f"{other_user.name}: observer")).to_be_visible()
    stack.client.start("tank-duel")
    type_text(page, "Name", unique_name)
    double_click(page, "Add user")
    token = page.locator("code", has_text="mr_").inner_text()
    expect(page.get_by_text(f"Added {unique_name}.")).to_be_visible()
    with connect(stack.gateway, token) as commander:
        assert commander.whoami().exercise == displayed.id


def test_a_second_click_before_a_slow_response_is_deduplicated(page, stack, unique_name):
    open_console(page, stack, "page=admin")
    select_option(page, "Role", "observer")
    expect(page.get_by_text("Watches every exercise")).to_be_visible()
    type_text(page, "Name", unique_name)
    with stack.frozen(stack.pid("gateway")):
        get_button(page, "Add user").click()
        get_button(page, "Add user").click()  # waits until the double-click overlay has gone
    expect(page.get_by_text(f"Added {unique_name}.")).to_be_visible()
    with connect(stack.gateway, page.locator("code", has_text="mr_").inner_text()) as observer:
        assert observer.whoami().name == unique_name


def test_an_exercise_that_has_ended_is_not_replaced_in_the_drop_down(page, stack, scenario_hashes):
    stack.client.start("tank-duel")
    displayed = stack.client.start(scenario_hashes["tank-duel (added)"])
    label = f"{format_exercise_title(displayed.turn().exercise)}, {displayed.id}"
    open_console(page, stack, "page=admin")
    expect(get_drop_down(page, "Exercise")).to_have_value(label)
    approve_all(displayed)
    redraw_page(page, "Admin")
    expect(get_drop_down(page, "Exercise")).to_have_value(f"{label} (no longer available)")
    expect(get_button(page, "Add user")).to_be_disabled()


def test_a_token_stays_until_it_is_dismissed_or_the_user_signs_out(page, stack, unique_name):
    instructor = stack.user("instructor")
    exercise = stack.client.start("tank-duel")
    tokens = page.locator("code", has_text="mr_")
    open_console(page, stack, f"exercise={exercise.id}", instructor.token)
    page.get_by_role("tab", name="Commanders").click()
    for count in (1, 2):
        type_text(page, "Name", f"{unique_name} {count}")
        click_twice(page, "Add the commander")
        expect(tokens).to_have_count(count)
        expect(tokens.last).to_be_in_viewport()
        expect(get_textbox(page, "Name")).to_have_value("")
    second_token = tokens.last.inner_text()
    get_button(page, "All exercises").click()
    expect(get_button(page, "Start exercise")).to_be_visible()
    page.reload()
    get_button(page, "Dismiss").first.dblclick()
    expect(tokens).to_have_text([second_token])
    get_button(page, "Sign out").click()
    type_text(page, "Token", instructor.token)
    assert second_token not in page.evaluate("JSON.stringify(sessionStorage)")
    page.keyboard.press("Enter")
    expect(get_button(page, "Start exercise")).to_be_visible()
    expect(tokens).to_have_count(0)


def test_a_rejected_class_starts_once_after_its_input_is_corrected(page, stack, unique_name):
    taken_name = stack.user("observer").name
    open_console(page, stack, "page=classes")
    type_text(page, "Name of the class", unique_name)
    type_text(page, "Commanders, one to a line", f"{unique_name} a\n{taken_name}")
    get_button(page, "Start an exercise for each").click()
    expect(page.get_by_role("alert")).to_contain_text(taken_name)
    get_textbox(page, "Commanders, one to a line").click()
    page.keyboard.press("Control+End")
    page.keyboard.type(" b")
    click_twice(page, "Start an exercise for each")
    expect(page.locator("code")).to_contain_text(
        re.compile(r" a\s.*#join=mr_.*\n.* b\s.*#join=mr_")
    )
    expect(get_drop_down(page, "Class")).to_have_value(unique_name)
    assert len(stack.client.exercises(class_name=unique_name)) == 2


def test_a_class_plays_the_selected_one_of_two_scenarios_with_one_name(
    page, stack, scenario_hashes, unique_name
):
    open_console(page, stack, "page=classes")
    for index, (label, expected_hash) in enumerate(scenario_hashes.items()):
        name = f"{unique_name}-{index}"
        select_option(page, "Scenario", label)
        type_text(page, "Name of the class", name)
        type_text(page, "Commanders, one to a line", name)
        get_button(page, "Start an exercise for each").click()
        expect(get_drop_down(page, "Class")).to_have_value(name)
        assert stack.client.exercises(class_name=name)[0].scenario_hash == expected_hash


def test_a_sweep_plays_the_selected_one_of_two_scenarios_with_one_name(
    page, stack, scenario_hashes
):
    path = "unit_types.tank.fuel"
    expected_texts = []
    open_console(page, stack, "page=analysis")
    for label, scenario_hash in scenario_hashes.items():
        select_option(page, "Scenario", label)
        run_button = page.locator(
            f"[class*='run-sweep'][class*='{scenario_hash}'][data-stale='false']"
        )
        expect(run_button).to_be_visible()
        select_option(page, "Parameter", path)
        expect(run_button).to_have_class(re.compile("fuel"))
        type_text(page, "Values", "200")
        type_text(page, "Games for each", "20")
        get_button(page, "Run the sweep").click()
        evaluation = stack.client.evaluate(scenario_hash, 20, (path, 200), "expert", "expert")
        expected_texts.append(format_proportion(evaluation.win_rate))
        expect(page.locator(".listing")).to_contain_text(expected_texts[-1])
    assert len(set(expected_texts)) == 2


def test_a_double_click_on_pause_does_not_resume(page, stack):
    exercise = stack.client.start("tank-duel")
    open_instructor_tab(page, stack, exercise, "Time")
    double_click_across_redraw(page, "Pause", get_button(page, "Resume"))
    type_text(page, "Seconds a turn", "600")
    get_button(page, "Set the clock").click()
    expect(page.get_by_text("The clock is 600 s a turn")).to_be_visible()
    assert exercise.turn().conditions.paused


def test_each_double_click_sends_one_reinforcement(page, stack):
    exercise = stack.client.start("tank-duel", seed=1)
    open_instructor_tab(page, stack, exercise, "Inject")
    toasts = page.get_by_test_id("stToast")
    double_click(page, "Send reinforcements")
    expect(toasts.filter(has_text="sent in 1").first).to_be_visible()
    click_twice(page, "Send reinforcements")
    get_button(page, "Resupply").click()
    expect(toasts.filter(has_text="resupplied")).to_be_visible()
    approve_all(exercise)
    counts = [sent.injection.reinforcement.count for sent in list_entries(exercise, "instruction")]
    assert counts == [1, 1, 0]


def test_the_briefing_form_keeps_its_side(page, stack):
    exercise = stack.client.start("tank-duel", opponent="commander")
    open_instructor_tab(page, stack, exercise, "Brief")
    select_option(page, "Side", "red")
    for text in ("first", "second"):
        type_text(page, "Briefing", text)
        click_twice(page, "Send the briefing")
        expect(get_textbox(page, "Briefing")).to_have_value("")
    briefings = {
        side: list(stack.client.exercise(exercise.id, side).turn().conditions.briefings)
        for side in ("blue", "red")
    }
    assert briefings == {"blue": [], "red": ["first", "second"]}


def test_typed_text_survives_a_redraw_by_another_instructor(page, stack):
    exercise = stack.client.start("tank-duel")
    open_instructor_tab(page, stack, exercise, "Brief")
    type_text(page, "Briefing", "hold ")
    exercise.instruct(instructions.pause())
    expect(page.get_by_text("Resume", exact=True)).to_be_attached()
    page.keyboard.type("the bridge")
    expect(get_textbox(page, "Briefing")).to_have_value("hold the bridge")


def test_removing_one_quota_limit_does_not_overwrite_the_other(page, stack):
    operator = stack.user("operator")
    stack.client.set_quota(operator.name, cores=4, jobs=2)
    open_console(page, stack, "page=admin")
    page.locator(f"[class*='st-key-user-{operator.name}']").get_by_text("Quota").click()
    type_text(page, "Most cores at once", "-1")
    get_button(page, "Set the quota").click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    type_text(page, "Most cores at once", "")
    stack.client.set_quota(operator.name, jobs=3)
    get_button(page, "Set the quota").click()
    expect(page.get_by_text(f"{operator.name} has a quota of 3 jobs.")).to_be_visible()


def test_the_model_on_screen_is_shadowed_after_a_newer_one_is_added(
    page, stack, unique_name, shipped_model_afterwards
):
    stack.client.add_model(build_relabelled_model(unique_name), unique_name)
    open_console(page, stack, "page=models")
    expect(get_drop_down(page, "Candidate")).to_have_value(f"{unique_name} v1 (air)")
    stack.client.add_model(build_relabelled_model(f"{unique_name} newer"), f"{unique_name}-newer")
    get_button(page, "Run in shadow").click()
    expect(get_button(page, "Stop shadow")).to_be_visible()
    expect(get_drop_down(page, "Candidate")).to_have_value(f"{unique_name} v1 (air)")
    assert [shadow.model.name for shadow in stack.client.shadows()] == [unique_name]


def test_a_double_click_rolls_back_one_activation(
    page, stack, unique_name, shipped_model_afterwards
):
    for version in (1, 2, 3):
        stack.client.add_model(build_relabelled_model(f"{unique_name} {version}"), unique_name)
        stack.client.activate_model(unique_name, version, force=True, scenarios=["air-raid"])
    open_console(page, stack, "page=models")
    double_click(page, "Roll air back")
    expect(page.get_by_text(f"air: {unique_name} v2 is active")).to_be_visible()
    redrawn = page.get_by_text(f"air: {unique_name} v1 is active")
    double_click_across_redraw(page, "Roll air back", redrawn)
    get_button(page, "Leagues").click()
    page.wait_for_url("**page=leagues")
    assert (unique_name, 1) in [
        (model.name, model.version) for model in stack.client.models() if model.active
    ]


def test_double_clicks_affect_only_the_displayed_job(page, stack, scenario_hashes, unique_name):
    operator = stack.user("operator")
    open_console(page, stack, "page=training", operator.token)
    select_option(page, "Scenario", "tank-duel")
    type_text(page, "Name of the model", unique_name)
    double_click(page, "Start training")
    expect(get_drop_down(page, "Job")).to_have_value(re.compile(f"^{unique_name}"))
    newer_job = stack.client.start_job("tank-duel", f"other-{unique_name}", minutes=5)
    try:
        redraw_page(page, "Training")
        double_click_across_redraw(page, "Stop", get_button(page, "Resume"))
        expect(page.get_by_text(f"It is stopped by {operator.name}")).to_be_visible()
        get_button(page, "Leagues").click()
        page.wait_for_url("**page=leagues")
        (job,) = (job for job in stack.client.jobs() if job.user == operator.name)
        assert job.request.scenario == scenario_hashes["tank-duel"]
        assert job.state == job.STATE_STOPPED
        assert stack.client.job(newer_job.id).state == job.STATE_RUNNING
    finally:
        stack.client.stop_job(newer_job.id)


def test_a_branch_starts_once_after_its_turn_is_corrected(page, stack):
    parent = stack.client.start("tank-duel", seed=1)
    approve_all(parent)
    open_console(page, stack, f"exercise={parent.id}&view=review")
    expect(get_button(page, "Sharpen").first).to_be_enabled()
    page.get_by_role("button", name="Branch").click()
    type_text(page, "From turn", "999")
    get_button(page, "Start the branch").click()
    expect(page.get_by_test_id("stToast")).to_contain_text("From turn must be an integer")
    assert_accessible(page, "aria-dialog-name")
    type_text(page, "From turn", "2")
    double_click(page, "Start the branch")
    expect(get_button(page, "Approve")).to_be_enabled()
    branches = [exercise for exercise in stack.client.exercises() if exercise.parent == parent.id]
    assert [branch.first_turn for branch in branches] == [2]
