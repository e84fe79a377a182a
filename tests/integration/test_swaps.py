"""Changing the active model: comparing, overriding, shadowing and rolling back."""

import json
import os
import signal
import subprocess
import sys

import onnx
import pytest

from helpers.assertions import expect_error, wait_until
from helpers.cli import run_cli_error
from helpers.exercises import approve_all, list_entries
from helpers.games import build_relabelled_model
from helpers.paths import ROOT, import_example
from maproom.games.loading import load_built_in_game
from maproom.games.wire import parse_situation
from maproom.v1.advice_pb2 import Swap

TRIAL_SCENARIOS = ["air-raid"]
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shipped_model_afterwards")]


def build_fragile_model():
    """As good as the shipped model with 12 units or more, and unable to run with fewer."""
    model = onnx.load_from_string(build_relabelled_model("fragile"))
    fragile = onnx.parser.parse_graph("""
        fragile () => (float[?, ?] twelfth_unit) <int64 twelfth_row = {11}> {
            twelfth_unit = Gather<axis = 1>(units, twelfth_row)
        }""")
    for part in ("node", "initializer", "output"):
        getattr(model.graph, part).extend(getattr(fragile, part))
    return model.SerializeToString()


def get_active_name(client):
    return next(model.name for model in client.models() if model.active and model.game == "air")


def test_a_forced_activation_can_be_rolled_back_after_a_restart(stack, client, weak_model):
    added = stack.cli("models", "add", weak_model, "--name", "weak")
    operator = stack.user("operator")
    exercise = client.start("air-raid", seed=1)
    plan = exercise.next_turn().advice.options[0]

    stderr = run_cli_error("models", "activate", "weak", "--scenario", "air-raid", data=stack.data)
    assert "weak v1 is clearly worse than shipped-air v1" in stderr
    assert "gap in points" in stderr
    assert get_active_name(client) == "shipped-air"
    row = operator.compare_model("weak", scenarios=TRIAL_SCENARIOS).rows[-1]
    assert row.candidate.low < row.candidate.value < row.candidate.high < row.current.low
    assert row.difference.value == pytest.approx(row.candidate.value - row.current.value)

    assert (
        operator.activate_model(added["sha256"][:8], force=True, scenarios=TRIAL_SCENARIOS).name
        == "weak"
    )
    exercise.approve(plan)
    turn = exercise.next_turn()
    assert turn.advice.proposals[1].model_sha256 == added["sha256"]
    assert turn.notices[0].startswith(f"{operator.name} activated weak v1 against an objection")

    stack.signal("inference")
    rollback = "models", "rollback", "--game", "air", "--from", "weak v1"
    assert stack.cli(*rollback)["name"] == "shipped-air"
    repeat_error = expect_error(client.roll_back, "air", "weak v1")
    assert "shipped-air v1 is active, not weak v1" in str(repeat_error)
    stack.wait_until_ready()
    approve_all(exercise)
    advised_swaps = [swap for advice in list_entries(exercise, "advice") for swap in advice.swaps]
    assert [(swap.kind, swap.user) for swap in advised_swaps] == [
        (Swap.KIND_OVERRIDE, operator.name),
        (Swap.KIND_ROLLBACK, "owner"),
    ]
    assert client.swaps(2) == advised_swaps[::-1]


def test_the_first_model_of_a_game_cannot_be_rolled_back(client):
    assert "no earlier model" in str(expect_error(client.roll_back, "hex"))


def test_a_shadow_counts_its_agreement_without_changing_advice(stack, client, weak_model):
    def play_with_shadow(name, content):
        client.add_model(content, name)
        stack.cli("models", "shadow", name)
        approve_all(exercise := client.start("air-raid", seed=1))
        entries = list_entries(exercise, "advice")
        assert {advice.proposals[1].model_name for advice in entries} == {"shipped-air v1"}
        # The advisers are also asked in the turns that their advice then lets Maproom skip.
        game = load_built_in_game("air-raid")
        situations = [report.situations[0] for report in list_entries(exercise, "report")]
        turn_count = sum(game.needs_decision(parse_situation(game, item))[0] for item in situations)
        wait_until(lambda: client.shadows()[0].turns == turn_count)
        return stack.cli("models", "list")["shadows"][0]

    twin = play_with_shadow("twin", build_relabelled_model("twin"))
    weak = play_with_shadow("weak", weak_model)
    assert twin["choices"] == weak["choices"] > 100
    assert 0 < weak["agreement"] < 0.9 < twin["agreement"] == 1
    stored = "SELECT shadow FROM shadows"
    wait_until(
        lambda: (
            bytes(stack.sql("inference", stored)[0][0]) == client.shadows()[0].SerializeToString()
        )
    )
    stack.signal("inference")
    assert stack.cli("models", "shadow", "--stop", "air") == weak
    assert not client.shadows()


def test_a_failing_model_is_rolled_back_with_a_notice(client):
    depot = import_example("simulator")
    client.add_model(build_fragile_model(), "fragile")
    client.activate_model("fragile", scenarios=TRIAL_SCENARIOS)
    game = depot.Game(seed=1)
    turns = []
    with client.attach("depot", depot.FILES) as link:
        exercise = client.exercise(link.exercise)
        for turn in range(4):
            game.turn = turn
            link.send(game.situation())
            turns.append(exercise.next_turn())
            if turn == 2:
                wait_until(lambda: get_active_name(client) == "shipped-air")
    assert [len(turn.advice.warnings) for turn in turns] == [1, 1, 1, 0]
    assert (
        "rolled back to shipped-air v1 automatically: fragile v1 failed on 3" in turns[3].notices[1]
    )
    assert client.swaps(1)[0].kind == Swap.KIND_AUTOMATIC_ROLLBACK


def build_slow_model():
    """The shipped model, but with fewer than 4 rows of units it takes minutes."""
    model = onnx.load_from_string(build_relabelled_model("slow"))
    squarings = " ".join(f"m{n + 1} = MatMul(m{n}, m{n})" for n in range(200))
    slow = onnx.parser.parse_graph(f"""
        slow () => (float slow_sum)
        <int64[2] four = {{4, 4}}, int64 wide = {{3000}}, int64 min_size = {{1}}> {{
            rows = Shape<start = 1, end = 2>(units)
            lacking = Sub(four, rows)
            scaled = Mul(lacking, wide)
            size = Max(scaled, min_size)
            m0 = ConstantOfShape(size)
            {squarings}
            slow_sum = ReduceSum<keepdims = 0>(m200)
        }}""")
    for part in ("node", "initializer", "output"):
        getattr(model.graph, part).extend(getattr(slow, part))
    return model.SerializeToString()


@pytest.mark.database_independent
def test_a_model_that_keeps_hanging_the_service_is_rolled_back(stack, client):
    depot = import_example("simulator")
    client.add_model(build_slow_model(), "slow")
    client.activate_model("slow", scenarios=TRIAL_SCENARIOS)
    for _ in range(3):
        stack.wait_until_ready()
        assert get_active_name(client) == "slow"
        pid = stack.pid("inference")
        assert client.advise(depot.Game(seed=1).situation(), depot.FILES).warnings
        os.kill(pid, signal.SIGKILL)  # as the supervisor would in time
    wait_until(lambda: get_active_name(client) == "shipped-air")
    assert "the service died while it was answering" in client.swaps(1)[0].text


def test_a_normal_game_has_no_unfamiliar_input(client):
    approve_all(exercise := client.start("air-raid", seed=1))
    assert not any(advice.proposals[1].unfamiliar for advice in list_entries(exercise, "advice"))


def test_advice_names_an_input_outside_the_training_range(client):
    situation = client.start("air-raid", seed=1).next_turn().situation
    situation.units[0].ammo = 400
    assert client.advise(situation).proposals[1].unfamiliar[0].startswith("units.ammo")


@pytest.mark.database_independent
def test_every_request_is_answered_correctly_during_swaps(databases):
    """The benchmark itself checks each answer against the model that it names."""
    command = [sys.executable, ROOT / "benchmarks" / "swaps.py", "--swaps", "20"]
    environment = os.environ | {"MAPROOM_DATABASE": databases.new()}
    report = json.loads(subprocess.check_output(command, env=environment, timeout=300))
    model_names = [sorted(answers) for answers in report["answers"].values()]
    assert model_names == [["other", "shipped-air"]] * 3
