"""The invariants of an exercise, through the SDK and real services."""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import yaml

from helpers.assertions import expect_error
from helpers.cli import run_cli, run_cli_error
from helpers.exercises import approve_all, list_entries
from helpers.games import read_scenario_data
from helpers.paths import ROOT
from maproom.arena.match import play_to_end
from maproom.arena.player_registry import load_player
from maproom.client import MaproomError
from maproom.games.loading import load_built_in_game, resolve_scenario_path
from maproom.v1.decision_pb2 import Turn
from maproom.v1.game_pb2 import Order, Outcome
from maproom.v1.record_pb2 import Verdict


def play_until_first_shot(exercise):
    for turn in exercise.decisions():
        if any(order.target for order in turn.advice.options[0].orders):
            return turn
        exercise.approve(turn.advice.options[0])
    raise AssertionError("no recommended plan had an order with a target")


@pytest.mark.parametrize(
    ("scenario", "side", "adviser", "opponent"),
    [
        ("air-raid", "", "expert", ""),
        ("air-saturation", "", "model", ""),
        ("skirmish", "blue", "expert", "random"),
        ("tank-duel", "red", "model", "ambush"),
        ("jungle-contact", "red", "expert", "model"),
        ("sea-hunt", "blue", "expert", "expert"),
    ],
)
def test_the_services_play_the_same_game_as_the_batch(client, scenario, side, adviser, opponent):
    exercise = client.start(scenario, seed=11, side=side, opponent=opponent)
    end = approve_all(exercise, adviser)

    game = load_built_in_game(scenario)
    player_names = [
        adviser if index == game.get_side_index(side) else opponent
        for index in range(len(game.sides))
    ]
    state = game.reset(np.array([11]))
    play_to_end(game, state, [load_player(game, name) for name in player_names])
    assert end.final_hash == hashlib.sha256(game.serialize_state(state, 0)).hexdigest()
    verification = exercise.verify()
    assert (verification.ok, verification.replayed, verification.final_hash) == (
        True,
        True,
        end.final_hash,
    )
    verdicts = list_entries(exercise, "verdict")
    scripted_users = {verdict.user for verdict in verdicts if verdict.kind == Verdict.KIND_SCRIPTED}
    assert scripted_users == {opponent} - {""}


@pytest.fixture(scope="module")
def finished_air_raid(stack):
    stack.wait_until_ready()
    exercise = stack.client.start("air-raid", seed=2)
    approve_all(exercise)
    return exercise


def list_approvals(exercise):
    verdicts = list_entries(exercise, "verdict")
    return [verdict for verdict in verdicts if verdict.kind == Verdict.KIND_APPROVED]


def test_air_raid_asks_for_20_to_40_decisions(finished_air_raid):
    assert 20 <= len(list_approvals(finished_air_raid)) <= 40


def test_the_record_holds_every_turn(client):
    # Turns are skipped only while no radar searches.
    data = read_scenario_data("air-raid") | {"name": "quiet", "expert": {"keep_sector": 0}}
    data["waves"] = data["waves"][:1]
    scenario = client.add_scenario({"a.yaml": yaml.safe_dump(data).encode()}).scenario
    exercise = client.start(scenario.hash, seed=2)
    approve_all(exercise)
    verdicts = list_entries(exercise, "verdict")
    reports = list_entries(exercise, "report")
    approvals = list_approvals(exercise)
    turn_count = exercise.turn().exercise.turn
    assert len(approvals) < len(verdicts) == turn_count == len(reports) - 1
    assert {verdict.user for verdict in approvals} == {"owner"}
    assert {report.outcomes[0].status for report in reports[1:]} == {Outcome.STATUS_APPLIED}


def test_the_record_holds_the_advice_behind_each_verdict(client, finished_air_raid):
    active = next(model for model in client.models() if model.active and model.game == "air")
    all_advice = list_entries(finished_air_raid, "advice")
    for advice, verdict in zip(all_advice, list_approvals(finished_air_raid), strict=True):
        assert verdict.recommendation_id == advice.options[0].id
        assert [proposal.model_sha256 for proposal in advice.proposals] == ["", active.sha256]


def test_the_advice_lists_the_units_on_which_the_advisers_differ(client):
    exercise = client.start("tank-duel", seed=1)
    approve_all(exercise)
    all_advice = list_entries(exercise, "advice")
    assert any(advice.differences for advice in all_advice)
    for advice in all_advice:
        pairs = zip(*(proposal.orders for proposal in advice.proposals), strict=True)
        for pair in pairs:
            for order in pair:
                order.ClearField("reason")
                order.ClearField("rules")
            assert (pair[0] != pair[1]) == (pair[0].unit in advice.differences)


def test_nothing_moves_without_a_verdict(client):
    exercise = client.start("tank-duel", seed=1)
    first_turn = exercise.next_turn()
    approve_all(client.start("tank-duel", seed=1))
    assert exercise.turn() == first_turn


def test_only_one_of_concurrent_verdicts_closes_the_turn(client):
    exercise = client.start("tank-duel", seed=1)
    plan = exercise.next_turn().advice.options[0]

    def try_approve(key):
        try:
            return exercise.approve(plan, key)
        except MaproomError as error:
            assert error.code == grpc.StatusCode.FAILED_PRECONDITION
            return None

    with ThreadPoolExecutor(8) as pool:
        assert len(list(filter(None, pool.map(try_approve, "abcdefgh")))) == 1
    assert exercise.next_turn().exercise.turn == 1


def test_a_closed_turn_accepts_only_a_retry_of_its_verdict(client):
    exercise = client.start("tank-duel", seed=1)
    plan = exercise.next_turn().advice.options[0]
    verdict = exercise.approve(plan, "key")
    assert exercise.next_turn().exercise.turn == 1
    assert exercise.approve(plan, "key") == verdict
    assert "different verdict" in str(expect_error(exercise.reject, plan, "key"))
    assert "is not open" in str(expect_error(exercise.reject, plan))
    assert exercise.turn().exercise.turn == 1


def test_a_rejection_is_a_hold(client):
    exercise = client.start("tank-duel", seed=1)
    before = exercise.next_turn()
    verdict = exercise.reject(before.advice.options[0])
    assert (verdict.kind, list(verdict.command.orders)) == (Verdict.KIND_REJECTED, [])
    assert exercise.next_turn().situation.units == before.situation.units


def test_an_illegal_edit_is_refused(client):
    exercise = client.start("air-raid", seed=1)
    plan = play_until_first_shot(exercise).advice.options[0]
    target = next(order.target for order in plan.orders if order.target)
    order = Order(unit=5, action="engage", target=target, shots=9)
    error = expect_error(exercise.edit, plan, [order])
    assert error.code == grpc.StatusCode.INVALID_ARGUMENT
    assert str(error).startswith("S1 ")


def test_an_edit_is_a_new_plan(client):
    exercise = client.start("air-raid", seed=1)
    turn = play_until_first_shot(exercise)
    plan = turn.advice.options[0]
    shot = next(order for order in plan.orders if order.target)
    edited_plan = exercise.edit(plan, [Order(unit=shot.unit, action="silent")])
    assert exercise.turn().advice.options[0] == plan
    other_orders = [order for order in plan.orders if order != shot]
    assert [order for order in edited_plan.orders if order.unit != shot.unit] == other_orders
    assert exercise.approve(edited_plan).kind == Verdict.KIND_EDITED
    before = turn.situation.units[shot.unit - 1]
    after = exercise.next_turn().situation.units[shot.unit - 1]
    assert (after.radar_on, after.ammo) == (False, before.ammo)


def test_the_seed_is_hidden_until_the_end(client):
    exercise = client.start("skirmish")
    turn = exercise.next_turn()
    assert (turn.seed, turn.final_hash, exercise.verify().final_hash) == (0, "", "")
    assert not turn.situation.contacts
    assert "finish first" in str(expect_error(exercise.record))
    end = approve_all(exercise)
    assert end.phase == Turn.PHASE_ENDED
    assert approve_all(client.start("skirmish", end.seed)).final_hash == end.final_hash


@pytest.mark.parametrize(
    ("tampering", "cause"),
    [
        (
            "UPDATE entries SET body = substr(body, 2) WHERE exercise = :id AND number = 5",
            "entry 5",
        ),
        ("DELETE FROM entries WHERE exercise = :id AND number = 3", "entry 3"),
        ("DELETE FROM entries WHERE exercise = :id AND number > 6", "has 6 entries"),
    ],
)
def test_verify_finds_a_changed_record(stack, tampering, cause):
    result = stack.cli("play", "tank-duel", "--approve-all", "--seed", 4)
    assert stack.cli("verify", result["exercise"])["final_hash"] == result["final_hash"]
    stack.sql("decision", tampering, id=result["exercise"])
    assert cause in run_cli_error("verify", result["exercise"], data=stack.data)


@pytest.fixture
def short_duel_path(tmp_path):
    """A file with the name of the built-in `tank-duel`, and only two turns."""
    path = tmp_path / "short duel.yaml"
    text = resolve_scenario_path("tank-duel").read_text()
    path.write_text(text.replace("max_turns: 40", "max_turns: 2"))
    return path


def test_play_takes_a_scenario_file(stack, short_duel_path):
    result = stack.cli("play", short_duel_path, "--approve-all", "--seed", 1)
    assert (result["turns"], result["degraded_turns"]) == (2, 0)
    assert 0 < result["advice_ms"]["p50"] <= result["advice_ms"]["p99"]


def test_play_prompts_for_each_verdict(stack, short_duel_path):
    assert "Tank 2" in run_cli("play", short_duel_path, data=stack.data, input="y\nn\n").stderr
    exercise = stack.client.exercise(stack.client.exercises()[0].id)
    kinds = [
        verdict.kind for verdict in list_entries(exercise, "verdict") if verdict.user == "owner"
    ]
    assert kinds == [Verdict.KIND_APPROVED, Verdict.KIND_REJECTED]


def test_an_added_scenario_does_not_replace_a_built_in_one(client, short_duel_path):
    client.add_scenario({short_duel_path.name: short_duel_path.read_bytes()})
    assert approve_all(client.start("tank-duel", 1)).exercise.turn > 2


@pytest.mark.database_independent
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["play", "air-rade", "--approve-all"], "did you mean 'air-raid'"),
        (["play", "gone.yaml", "--approve-all"], "neither a file nor a built-in"),
        (["play", "air-raid", "--seed", "-1"], "the seed -1"),
        (["play", "air-raid", "--opponent", "rush"], "takes no opponent"),
        (["verify", "nothing"], "there is no exercise 'nothing'"),
        (["models", "add", "gone.onnx"], "gone.onnx: No such file"),
        (["models", "activate", "nobody"], "there is no model 'nobody'"),
        (["evaluate", "air-raid", "--player", "rush"], "neither an ONNX file nor a player of air"),
        (["up", "--port", "0"], "already up"),
    ],
)
def test_bad_input_is_named_without_a_traceback(stack, arguments, cause):
    assert cause in run_cli_error(*arguments, data=stack.data)


def test_any_character_in_a_name_is_safe_for_the_database(client):
    expected_codes = (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT)
    assert expect_error(client.exercise("a\0b").turn).code in expected_codes
    assert expect_error(client.start, "a\0b").code in expected_codes
    assert expect_error(client.job, "\0").code in expected_codes


def test_any_character_in_an_idempotency_key_is_safe_for_the_database(client):
    exercise = client.start("tank-duel")
    plan = exercise.next_turn().advice.options[0]
    assert exercise.approve(plan, "\0'; --") == exercise.approve(plan, "\0'; --")


def test_a_command_reports_that_no_service_is_running(tmp_path):
    assert "start it with `maproom up`" in run_cli_error("status", data=tmp_path)


def test_the_sdk_example_runs(stack):
    process = run_cli(
        ROOT / "examples" / "command_by_sdk.py", data=stack.data, program=sys.executable
    )
    assert process.stdout == "RESULT_WIN record sound: True\n"
