"""Preparation by the services, with the real search at a low effort."""

import os

import psutil
import pytest

from helpers.assertions import wait_until
from helpers.preparations import build_duel_files
from helpers.stack import Stack
from maproom.client.preparations import is_preparing
from maproom.pretrained import shipped_model
from maproom.v1.preparation_pb2 import Preparation

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("preparation")]
TIMEOUT_S = 240  # a background worker gets only the processor time that nothing else uses


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    options = "--no-console", "--preparation-effort", "0.02", "--advice-deadline-s", "6"
    with Stack(tmp_path_factory.mktemp("preparation") / "data", *options) as stack:
        yield stack


def wait_until_prepared(client, *matchup):
    wait_until(lambda: not is_preparing(client.preparation(*matchup)), TIMEOUT_S)
    return client.preparation(*matchup)


def suspend_worker(stack):
    """Wait for a background worker, and return it suspended."""

    def find_worker():
        for process in psutil.Process(stack.process.pid).children(recursive=True):
            try:
                if os.sched_getscheduler(process.pid) == os.SCHED_IDLE:
                    process.suspend()
                    return process
            except (ProcessLookupError, psutil.NoSuchProcess):
                continue
        return None

    return wait_until(find_worker)


def test_adding_a_scenario_prepares_each_side(client):
    client.add_scenario(build_duel_files(4))
    for side in ("blue", "red"):
        assert wait_until_prepared(client, "duel-4", side).state == Preparation.STATE_READY


def test_a_class_gets_advice_during_its_one_preparation_which_outlives_its_worker(stack, client):
    members = client.start_class("shared", ["ann", "bob"], "tank-duel", opponent="rush")
    worker = suspend_worker(stack)
    exercises = [client.exercise(member.user.exercise) for member in members]
    try:
        turns = [exercise.next_turn() for exercise in exercises]
        unfinished = list(filter(is_preparing, client.preparations()))
    finally:
        worker.kill()
    assert [(entry.scenario_name, entry.opponent) for entry in unfinished] == [
        ("tank-duel", "rush")
    ]
    for turn in turns:
        assert turn.advice.why.endswith("while this matchup is being prepared.")
        assert (turn.preparation.state, turn.advice.warnings) == (Preparation.STATE_RUNNING, [])
    expected_text = wait_until_prepared(client, "tank-duel", "", "rush").text
    for exercise, turn in zip(exercises, turns, strict=True):
        exercise.approve(turn.advice.options[0])
        assert exercise.next_turn().advice.why == expected_text


def test_a_preparation_outlives_the_service_that_runs_it(stack, client):
    wait_until(lambda: not any(map(is_preparing, client.preparations())), TIMEOUT_S)
    client.add_scenario(build_duel_files(11))
    worker = suspend_worker(stack)
    stack.signal("forecast")
    worker.resume()
    assert wait_until_prepared(client, "duel-11", "blue").state == Preparation.STATE_READY
    worker.wait(TIMEOUT_S)


def test_a_seeded_play_is_prepared_from_its_first_turn_and_after_a_restart(stack, client, tmp_path):
    file = tmp_path / "duel.json"
    file.write_bytes(build_duel_files(5)["duel.json"])
    hashes = set()
    for _ in range(2):
        result = stack.cli("play", file, "--approve-all", "--seed", 3)
        record = client.exercise(result["exercise"]).record()
        assert all(entry.advice.prepared for entry in record if entry.HasField("advice"))
        hashes.add(result["final_hash"])
        stack.signal("decision")
        stack.wait_until_ready()
    assert len(hashes) == 1


def test_play_prepares_its_opponent_and_then_the_advice_against_it(stack, client):
    client.add_scenario(build_duel_files(4))
    result = stack.cli("play", "duel-4", "--approve-all", "--opponent", "robust")
    record = client.exercise(result["exercise"]).record()
    assert record[0].start.opponent == "robust"
    assert all(entry.advice.prepared for entry in record if entry.HasField("advice"))


def test_a_command_and_the_services_weigh_a_scenarios_model_alike(stack, client, tmp_path):
    file = tmp_path / "duel.json"
    file.write_bytes(build_duel_files(6)["duel.json"])
    client.add_model(shipped_model("hex").read_bytes() + b"\x32\x01x", "local")
    stack.cli("models", "activate", "local", "--for-scenario", file)
    arguments = "prepare", file, "--side", "blue", "--opponent", "ambush"
    (on_server,) = stack.cli(*arguments, "--on-server")["matchups"]
    for stored_file in stack.data.glob("preparations/*/*.json"):
        stored_file.unlink()
    (local,) = stack.cli(*arguments)["matchups"]
    assert "local v1" in on_server["text"]
    assert local == on_server | {"text": on_server["text"].replace("shipped-hex v1", "shipped-hex")}
