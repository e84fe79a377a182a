"""What a release stored opens in every later one. Add a sample per format; never regenerate one.

Each holds a data directory and scenario files. From format 2 on it also has an external exercise, a
user, and (in format 2) a backup of the same data. Format 3 adds an instructed exercise between two
commanders in a class, and a branch of it. Format 4 adds a class with a commander's token, an
exercise started with an idempotency key, and a comparison's trials, which a migration drops.
"""

import zipfile

import pytest

from helpers.exercises import approve_all, list_entries
from helpers.paths import ROOT
from helpers.stack import Stack
from maproom.client import connect
from maproom.games.loading import load_game
from maproom.v1.decision_pb2 import Turn

SAMPLE_DIRECTORY = ROOT / "tests" / "stored"
parametrize_samples = pytest.mark.parametrize(
    "sample", sorted(SAMPLE_DIRECTORY.glob("*.zip")), ids=lambda path: path.stem
)


def extract_sample(sample, directory):
    with zipfile.ZipFile(sample) as archive:
        archive.extractall(directory)


def check_finished_exercise(exercise):
    assert exercise.verify().ok
    assert exercise.turn().exercise.end_text
    assert any(frame.steps for frame in exercise.replay())
    assert exercise.record()[-1].report.state_hash == exercise.turn().final_hash
    verdicts = list_entries(exercise, "verdict")
    verdict = next(verdict for verdict in verdicts if verdict.idempotency_key)
    assert exercise.approve(verdict.recommendation_id, verdict.idempotency_key) == verdict


def check_unfinished_exercise(exercise):
    assert exercise.next_turn().phase == Turn.PHASE_DECIDING
    approve_all(exercise)
    assert exercise.verify().ok


def check_models(client):
    (stored_model,) = (model for model in client.models() if model.name == "kept")
    assert stored_model.active
    assert client.roll_back(stored_model.game).name == f"shipped-{stored_model.game}"
    assert not any(model.scenarios for model in client.models())


def check_class_exercise(client, exercise_id):
    assert client.exercise(exercise_id).verify().replayed
    review = client.exercise(exercise_id, "red").review(0)
    marks = {mark.text for turn in review.turns for mark in turn.marks}
    assert {"owner briefed red: Go north.", "owner: A note"} < marks
    (branch_id,) = (summary.id for summary in client.exercises() if summary.parent == exercise_id)
    assert len(client.exercise(branch_id, "red").next_turn().situation.units) == 3
    assert client.exercise(branch_id).verify().ok


def check_external_exercise(stack, simulator_directory):
    files = {"depot.yaml": (simulator_directory / "depot.yaml").read_bytes()}
    with (
        connect(stack.gateway, (simulator_directory / "token").read_text()) as simulator,
        simulator.attach("depot", files, run="stored") as link,
    ):
        assert link.next_turn == 3
        assert link.receive().command.turn == 2
        assert stack.client.exercise(link.exercise).verify().ok


def check_keyed_class(stack, token):
    (member,) = stack.client.exercises(class_name="solo")
    commander = connect(stack.gateway, token)
    assert commander.whoami().exercise == member.id
    assert commander.exercise(member.id).turn().exercise.side == member.side
    name = commander.whoami().name
    (joined,) = stack.client.start_class("later", [name], "tank-duel", reuse_accounts=True)
    assigned_ids = [assigned.summary.id for assigned in commander.list_assignments()]
    assert assigned_ids == [joined.user.exercise, member.id]
    assert stack.client.list_audit_events(method="StartClass").events
    (keyed,) = stack.client.exercises(class_name="keyed")
    repeat = stack.client.start("tank-duel", 1, class_name="keyed", idempotency_key="stored")
    assert repeat.id == keyed.id


def check_contents(stack, sample_directory):
    client = stack.client
    unfinished, finished = (
        client.exercise(summary.id)
        for summary in client.exercises()
        if not (summary.simulator or summary.rival_side or summary.class_name)
    )
    check_finished_exercise(finished)
    check_unfinished_exercise(unfinished)
    check_models(client)
    assert [job.request.model_name for job in client.jobs()] == ["stopped"]
    assert "valley" in [scenario.name for scenario in client.scenarios()]
    for summary in client.exercises(class_name="stored"):
        check_class_exercise(client, summary.id)
    if (sample_directory / "external" / "token").exists():
        check_external_exercise(stack, sample_directory / "external")
    if (token_file := sample_directory / "commander-token").exists():
        check_keyed_class(stack, token_file.read_text())


@parametrize_samples
def test_a_stored_data_directory_opens_with_all_its_contents(sample, tmp_path):
    extract_sample(sample, tmp_path)
    with Stack(tmp_path / "data", "--no-console") as stack:
        check_contents(stack, tmp_path)
        assert bool(stack.client.exercises(class_name="stored")) == (sample.stem >= "format-3")


@parametrize_samples
def test_stored_scenario_files_load(sample, tmp_path):
    extract_sample(sample, tmp_path)
    assert [load_game(file).name for file in sorted(tmp_path.glob("*.yaml"))] == ["air", "hex"]


def test_a_stored_backup_restores_all_its_contents(databases, tmp_path):
    extract_sample(SAMPLE_DIRECTORY / "format-2.zip", tmp_path)
    with Stack(tmp_path / "empty", "--no-console", database=databases.new()) as stack:
        stack.client.restore(tmp_path / "backup.zip", restore_tokens=True)
        check_contents(stack, tmp_path)
