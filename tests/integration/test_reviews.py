"""The review, its exports, and branches."""

import csv
import json
import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import grpc
import pytest
import yaml
from google.protobuf.json_format import ParseDict
from playwright.sync_api import expect

from helpers.assertions import expect_error
from helpers.cli import run_cli_error
from helpers.console_input import get_button, type_text
from helpers.exercises import approve_all, list_entries, start_at_turn
from helpers.games import make_seeds, read_scenario_data
from maproom.common.errors import InvalidArgumentError
from maproom.games.loading import load_built_in_game
from maproom.v1.game_pb2 import RESULT_WIN, Order
from maproom.v1.record_pb2 import Entry
from maproom.v1.review_pb2 import GetReviewRequest
from maproom.v1.review_pb2_grpc import ReviewServiceStub

pytestmark = [pytest.mark.slow, pytest.mark.database_independent]

NOTE = "=1+1 </script><img src=//x.test/a> é"


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def module_client(stack):
    stack.wait_until_ready()
    return stack.client


@pytest.fixture(scope="module")
def overridden_exercise(module_client):
    """A finished game that followed the expert, except for rejections in turns 21 and 22."""
    exercise = start_at_turn(module_client, "air-saturation", 21, seed=5, source="expert")
    for note in (NOTE, ""):
        exercise.reject(exercise.next_turn().advice.options[0], note=note)
    approve_all(exercise)
    return exercise


@pytest.fixture(scope="module")
def review(overridden_exercise):
    return overridden_exercise.review(96)


def test_the_changes_in_a_review_sum_to_the_result(review):
    turns = [turn for turn in review.turns if turn.HasField("chance")]
    total_change = sum(turn.decision.value + turn.luck for turn in turns)
    expected = float(review.exercise.result == RESULT_WIN)
    assert turns[0].chance.value + total_change == pytest.approx(expected, abs=1e-4)


def test_a_review_lists_the_overrides(review):
    overrides = [turn for turn in review.turns if turn.overridden]
    assert [turn.turn for turn in overrides] == [21, 22]
    assert review.exercise.followed == review.exercise.decisions - 2
    assert any("Hold (advised: Engage" in line for line in overrides[0].changes)


def test_a_costly_override_is_a_turning_point(review):
    overrides = [turn for turn in review.turns if turn.overridden]
    assert sum(turn.effect.value for turn in overrides) < -0.2
    assert overrides[0].effect.high < 0
    assert 21 in review.turning_points


def test_a_review_marks_notable_turns(review):
    kinds = {mark.kind for turn in review.turns for mark in turn.marks}
    assert kinds == {"contact", "loss", "note", "override"}


def test_a_replay_has_a_frame_for_every_turn(overridden_exercise, review):
    turns = [frame.turn for frame in overridden_exercise.replay()]
    assert turns == list(range(review.exercise.turn + 1))


def test_a_call_without_wait_s_blocks_until_the_review_is_ready(stack, client):
    approve_all(exercise := client.start("tank-duel", seed=1))
    request = GetReviewRequest(exercise=exercise.id, playouts=4, wait_s=0)
    with grpc.insecure_channel(stack.gateway) as channel:
        metadata = (("authorization", f"Bearer {stack.token}"),)
        get_review = partial(ReviewServiceStub(channel).GetReview, metadata=metadata)
        polled = get_review(request)
        request.ClearField("wait_s")
        blocked = get_review(request)
    assert (polled.HasField("progress"), polled.HasField("review")) == (True, False)
    assert blocked.review.playouts == 4
    assert blocked.review == exercise.review(4)


def test_a_review_survives_a_restart_of_the_forecast_service(stack, client):
    approve_all(exercise := client.start("tank-duel", seed=1))
    pid = stack.pid("forecast")
    has_progress = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with stack.frozen(pid):
            future = pool.submit(exercise.review, 4, lambda progress: has_progress.set())
            assert has_progress.wait(60)
            os.kill(pid, signal.SIGKILL)
        review = future.result()
    assert (review.playouts, review.failure) == (4, "")


def test_the_console_shows_progress_until_the_odds_arrive(page, stack, client):
    approve_all(exercise := client.start("tank-duel", seed=1))
    with stack.frozen(stack.pid("forecast")):
        page.goto(f"{stack.link}&exercise={exercise.id}&view=review")
        expect(page.get_by_text("Computing the odds: 0%")).to_be_visible()
    expect(page.get_by_role("img", name="Chance of winning by turn")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)


def test_a_double_click_starts_one_branch(page, stack, client):
    approve_all(parent := client.start("tank-duel", seed=1))
    page.goto(f"{stack.link}&exercise={parent.id}&view=review")
    expect(page.get_by_role("img", name="Chance of winning by turn")).to_be_visible(timeout=120_000)
    page.get_by_role("button", name="Branch").click()
    type_text(page, "From turn", "2")
    get_button(page, "Start the branch").dblclick(delay=40)
    expect(get_button(page, "Approve")).to_be_enabled()
    branches = [summary for summary in client.exercises() if summary.parent == parent.id]
    assert [summary.first_turn for summary in branches] == [2]


@pytest.fixture(scope="module")
def export_directory(stack, overridden_exercise, tmp_path_factory):
    directory = tmp_path_factory.mktemp("exports")
    for name in ("r.HTML", "r.csv", "r.jsonl"):
        stack.cli("review", overridden_exercise.id, "--out", directory / name, "--playouts", 4)
    return directory


def test_the_jsonl_export_equals_the_record(export_directory, overridden_exercise):
    lines = (export_directory / "r.jsonl").read_text().splitlines()
    assert [ParseDict(json.loads(line), Entry()) for line in lines] == overridden_exercise.record()


def test_the_csv_export_escapes_a_formula_in_a_note(export_directory):
    rows = read_csv_rows(export_directory / "r.csv")
    notes = [(row["turn"], row["verdict"], row["note"]) for row in rows if row["note"]]
    assert notes == [("21", "rejected", f"'{NOTE}")]


def test_the_csv_export_has_every_shot(export_directory, overridden_exercise):
    rows = read_csv_rows(export_directory / "r.csv")
    verdicts = list_entries(overridden_exercise, "verdict")
    shot_count = sum(order.shots for verdict in verdicts for order in verdict.command.orders)
    assert sum(int(row["shots"] or 0) for row in rows) == shot_count > 0


def test_the_html_export_loads_no_external_resource(export_directory):
    html = (export_directory / "r.HTML").read_text()
    assert "<img" not in html
    assert set(re.findall(r"https?://[\w.]+", html)) == {"http://www.w3.org"}


def test_an_unknown_export_format_is_rejected(stack, overridden_exercise):
    error = run_cli_error("review", overridden_exercise.id, "--out", "r.doc", data=stack.data)
    assert ".html, .csv or .jsonl" in error


@pytest.fixture(scope="module")
def demonstration_file(stack, module_client, tmp_path_factory):
    """The exported record of a tank-duel in which every order was `hide`."""
    exercise = start_at_turn(module_client, "tank-duel", 0)
    for turn in exercise.decisions():
        units = turn.situation.units
        orders = [Order(unit=unit.id, action="hide") for unit in units if unit.health]
        exercise.approve(exercise.edit(turn.advice.options[0], orders))
    path = tmp_path_factory.mktemp("demonstrations") / "game.jsonl"
    stack.cli("review", exercise.id, "--out", path)
    return path


def create_cloning_run(scenario, demonstration_file):
    # Imported here, so that collecting this module does not load torch.
    from maproom.trainer.run.recipe import Recipe
    from maproom.trainer.run.training_run import TrainingRun
    from maproom.trainer.tasks.scenario_task import ScenarioTask

    changes = {"games": 8, "minibatch": 4, "clone_share": 1, "clone_rate": 0.01}
    recipe = Recipe(steps=300, changes=changes, demonstrations=(str(demonstration_file),))
    return TrainingRun([ScenarioTask(load_built_in_game(scenario))], recipe)


def test_a_model_learns_a_commanders_habit_from_the_record(demonstration_file):
    from maproom.trainer.run.actor_player import GreedyPolicy
    from maproom.trainer.tasks.scenario_task import create_player

    run = create_cloning_run("tank-duel", demonstration_file)
    assert {progress.phase for progress in run.iterate_updates()} == {"cloning"}
    game = load_built_in_game("tank-duel")
    player = create_player(game, GreedyPolicy(run.actor, run.spec), ())
    orders = player(game.observe(game.reset(make_seeds(5)), 0), make_seeds(5))
    assert {game.layout.actions[action] for action in orders["action"].flat} == {"hide"}


def test_a_demonstration_of_another_scenario_is_rejected(demonstration_file):
    with pytest.raises(InvalidArgumentError, match="not among the tasks"):
        create_cloning_run("skirmish", demonstration_file)


def test_a_demonstration_that_is_not_a_record_is_rejected(tmp_path):
    path = tmp_path / "game.jsonl"
    path.write_text("turn,side\n")
    with pytest.raises(InvalidArgumentError, match="line 1: this is not a record"):
        create_cloning_run("tank-duel", path)


@pytest.fixture(scope="module", params=["air-raid", "tank-duel"])
def branched(request, stack, module_client):
    """A finished exercise, and a finished branch from its turn 4 with a new seed."""
    parent = start_at_turn(module_client, request.param, 0)
    early_branch_error = expect_error(parent.branch, 0)
    parent_end = approve_all(parent)
    branch_id = stack.cli("exercises", "branch", parent.id, "--turn", 4)["exercise"]
    branch = module_client.exercise(branch_id)
    return SimpleNamespace(
        parent=parent,
        parent_end=parent_end,
        early_branch_error=early_branch_error,
        branch=branch,
        branch_end=approve_all(branch),
    )


def test_an_unfinished_exercise_cannot_be_branched(branched):
    assert "finish the exercise first" in str(branched.early_branch_error)


def test_a_branch_cannot_start_at_the_final_turn(branched):
    error = expect_error(branched.parent.branch, branched.parent_end.exercise.turn)
    assert "choose from 0 to" in str(error)


def test_a_branch_starts_from_its_parents_situation(branched):
    parent_reports = list_entries(branched.parent, "report")
    assert list_entries(branched.branch, "report")[0].situations == parent_reports[4].situations
    summary = branched.branch_end.exercise
    assert (summary.parent, summary.first_turn) == (branched.parent.id, 4)


def test_a_branch_with_a_new_seed_ends_differently(branched):
    assert branched.branch_end.final_hash != branched.parent_end.final_hash


def test_a_branch_with_the_same_seed_ends_as_its_parent(branched):
    for parent, end in (
        (branched.parent, branched.parent_end),
        (branched.branch, branched.branch_end),
    ):
        assert approve_all(parent.branch(4, same_dice=True)).final_hash == end.final_hash


def test_a_branch_is_verified_by_replay(branched):
    result = branched.branch.verify()
    assert (result.ok, result.replayed) == (True, True)


def test_a_branchs_review_starts_at_its_first_turn(branched):
    assert branched.branch.review(0).turns[0].turn == 4


def test_the_exports_escape_a_units_name(stack, client, tmp_path):
    data = read_scenario_data("tank-duel") | {"name": "named", "max_turns": 2}
    data["sides"]["red"]["units"] = [{"type": "tank", "name": NOTE}]
    scenario = client.add_scenario({"a.yaml": yaml.safe_dump(data).encode()}).scenario
    approve_all(exercise := client.start(scenario.hash, 1))
    for name in ("r.html", "r.csv"):
        stack.cli("review", exercise.id, "--out", tmp_path / name, "--playouts", 0)
    names = {(row["side"], row["unit_name"]) for row in read_csv_rows(tmp_path / "r.csv")}
    assert names == {("blue", "Tank 1"), ("blue", "Tank 2"), ("red", f"'{NOTE}")}
    html = (tmp_path / "r.html").read_text()
    assert "x.test" in html
    assert "<img" not in html
