"""Backups, archives and restores of a running stack."""

import os
import signal
import sqlite3
import subprocess
import threading
import time
import uuid
import zipfile
from contextlib import closing

import onnx
import pytest

from helpers.assertions import expect_error, wait_until
from helpers.cli import run_cli, run_cli_error
from helpers.exercises import approve_all, start_at_turn
from helpers.games import build_relabelled_model
from helpers.paths import MAPROOM, import_example
from helpers.stack import Stack
from maproom.client import connect
from maproom.common.chunking import compute_parts_sha256
from maproom.games.loading import resolve_scenario_path
from maproom.pretrained import shipped_model
from maproom.v1 import store_pb2 as api
from maproom.v1.advice_pb2 import Swap
from maproom.v1.store_pb2_grpc import StoreServiceStub

pytestmark = pytest.mark.slow

PAGE_BYTES = 4096


@pytest.fixture(scope="module")
def module_stack(databases, tmp_path_factory):
    data = tmp_path_factory.mktemp("backups") / "data"
    with Stack(data, "--no-console", database=databases.new()) as stack:
        yield stack


def archive_when_idle(client, directory, exercises, models=()):
    """Return the file and the result. Advice that arrives late keeps an exercise from moving."""

    def try_archive():
        file = directory / f"{uuid.uuid4().hex}.zip"
        stored_ids = {exercise.id for exercise in client.exercises()}
        result = client.archive(
            file, exercises=sorted(stored_ids.intersection(exercises)), models=models
        )
        has_changed = any("has changed since it was copied" in reason for reason in result.left)
        return None if has_changed else (file, result)

    return wait_until(try_archive)


@pytest.fixture
def empty_stack(module_stack, tmp_path):
    """It has no exercises, and only the shipped models."""
    yield module_stack
    client = module_stack.client
    while not any(model.active and model.name == "shipped-air" for model in client.models()):
        client.roll_back("air")
    archive_when_idle(client, tmp_path, [exercise.id for exercise in client.exercises()])
    models = [model.name for model in client.models() if not model.active]
    assert not client.archive(tmp_path / "remainder.zip", models=models).left
    assert not client.exercises()


def relabel_hex_model(label):
    model = onnx.load(shipped_model("hex"))
    model.doc_string = label
    return model.SerializeToString()


def take_snapshot(client):
    """Return everything that a backup should preserve."""
    summaries = client.exercises(limit=1_000)
    return {
        "exercises": summaries,
        "verified": {summary.id: client.exercise(summary.id).verify() for summary in summaries},
        "scenarios": client.scenarios(),
        "models": [
            (model.name, model.version, model.sha256, model.active) for model in client.models()
        ],
        "users": client.users(),
        "jobs": client.jobs(),
    }


def test_a_backup_of_a_busy_system_restores_whole_into_another_database(empty_stack, tmp_path):
    file = tmp_path / "copie de sûreté.zip"
    depot = import_example("simulator")
    old = empty_stack
    client = old.client
    scenario_yaml = (
        resolve_scenario_path("tank-duel").read_bytes().replace(b"name: tank-duel", b"name: mine")
    )
    client.add_scenario({"mine.yaml": scenario_yaml})
    approve_all(client.start("mine", seed=1))
    unfinished = client.start("air-raid", seed=1)
    verdict = unfinished.approve(unfinished.next_turn().advice.options[0], "the key")
    with client.attach("depot", depot.FILES, run="resumed") as link:
        link.send(depot.Game(1).situation())
        external = client.exercise(link.exercise)
        pending_command = external.approve(external.next_turn().advice.options[0]).command
    client.add_model(build_relabelled_model("kept"), "kept")
    client.add_model(build_relabelled_model("earlier"), "earlier")
    for name in ("earlier", "kept"):
        client.activate_model(name, scenarios=["air-raid"])
    client.stop_job(client.start_job("air-raid", "stopped", minutes=60).id)
    commander = old.user("commander", exercise=unfinished.id)
    revoked_user = old.user("observer")
    client.revoke_user(revoked_user.name)
    before = take_snapshot(client)
    swaps = client.swaps()
    upload_events = client.list_audit_events(method="AddModel").events

    busy = client.start("skirmish", seed=1)
    player_thread = threading.Thread(target=approve_all, args=(busy,))
    player_thread.start()
    client.back_up(file)
    player_thread.join()
    assert "exists already" in run_cli_error("backup", file, data=old.data)
    assert old.cli("restore", file)["items"] == {}
    assert busy.turn().exercise.result  # the older copy did not overwrite it

    # Into SQLite, so that the PostgreSQL run moves between the two.
    with Stack(tmp_path / "new", "--no-console") as new:
        restored = new.cli("restore", file)
        assert restored["items"]["exercises"] == 4
        assert restored["notes"] == ["kept v1 is now active for air."]
        (withheld,) = restored["left"]
        assert commander.name in withheld and "--restore-tokens" in withheld
        assert "revoked" in str(expect_error(connect(new.gateway, commander.token).whoami))
        assert new.cli("restore", file, "--restore-tokens")["items"] == {"users": 1}
        copy = new.client.exercise(busy.id)
        assert approve_all(copy).final_hash and copy.verify().ok
        new.client.archive(tmp_path / "busy.zip", exercises=[busy.id])
        assert take_snapshot(new.client) == before
        assert new.client.list_audit_events(method="AddModel").events == upload_events != []
        assert {swap.at_s for swap in swaps} < {swap.at_s for swap in new.client.swaps()}
        with connect(new.gateway, commander.token) as commander_client:
            resumed = commander_client.exercise(unfinished.id)
            assert resumed.approve(verdict.recommendation_id, "the key") == verdict
            approve_all(resumed)
        assert "revoked" in str(expect_error(connect(new.gateway, revoked_user.token).whoami))
        with new.client.attach("depot", depot.FILES, run="resumed") as link:
            assert link.receive().command == pending_command
        assert [new.client.roll_back("air").name for _ in range(2)] == ["earlier", "shipped-air"]
        assert "no earlier model" in str(expect_error(new.client.roll_back, "air"))


def test_a_restore_repairs_a_damaged_record(empty_stack, tmp_path):
    client = empty_stack.client
    approve_all(exercise := client.start("tank-duel", seed=1))
    client.back_up(tmp_path / "backup.zip")
    statement = "DELETE FROM entries WHERE exercise = :id AND number = 3"
    empty_stack.sql("decision", statement, id=exercise.id)
    assert not exercise.verify().ok
    assert client.restore(tmp_path / "backup.zip").counts == {"exercises": 1}
    assert exercise.verify().ok


def test_a_running_exercise_continues_from_a_later_backup(empty_stack, tmp_path):
    client = empty_stack.client
    exercise = start_at_turn(client, "tank-duel", 1)
    client.back_up(tmp_path / "early.zip")
    for _ in range(3):
        exercise.approve(exercise.next_turn().advice.options[0])
    later_turn = exercise.next_turn()
    later_file, _ = archive_when_idle(client, tmp_path, [exercise.id])
    client.restore(tmp_path / "early.zip")
    assert exercise.next_turn().exercise.turn == 1  # this loads its session
    assert client.restore(later_file).counts == {"exercises": 1}
    assert exercise.next_turn().advice == later_turn.advice
    approve_all(exercise)
    assert exercise.verify().ok


def test_a_restore_does_not_undo_a_revocation(empty_stack, tmp_path):
    client = empty_stack.client
    user = empty_stack.user("observer")
    assert empty_stack.cli("backup", tmp_path / "backup.zip")["items"]["users"] == 1
    client.revoke_user(user.name)
    assert client.restore(tmp_path / "backup.zip").counts == {}
    assert "revoked" in str(expect_error(user.whoami))


def test_an_archived_item_is_absent_until_it_is_restored(empty_stack, tmp_path):
    stack = empty_stack
    client = stack.client
    file = tmp_path / "archive.zip"
    ended = client.start("tank-duel", seed=1)
    running = client.start("tank-duel", seed=2)
    approve_all(ended)
    record = ended.record()
    first = client.add_model(build_relabelled_model("first"), "spare")
    assert stack.cli("archive", file, "--older-than-days", 1) == {
        "items": {},
        "left": [],
        "notes": [],
    }
    assert not file.exists()

    result = client.archive(file, older_than_days=0)
    assert result.counts == {"exercises": 1, "models": 1}
    assert f"{running.id} stays: it has not ended" in result.left
    assert "shipped-air v1 stays: it is active" in result.left
    assert [summary.id for summary in client.exercises()] == [running.id]
    assert "there is no exercise" in str(expect_error(ended.turn))
    assert not stack.sql(
        "inference", "SELECT 1 FROM model_chunks WHERE sha256 = :s", s=first.sha256
    )
    assert client.add_model(build_relabelled_model("second"), "spare").version == 2

    assert client.restore(file).counts == {"exercises": 1, "models": 1}
    assert ended.record() == record
    assert first in client.models()

    with client.attach("depot", import_example("simulator").FILES) as link:
        result = client.archive(
            tmp_path / "named.zip", exercises=[running.id, link.exercise], models=["spare v2"]
        )
    assert result.counts == {"exercises": 1, "models": 1}
    assert result.left == [f"the simulator of {link.exercise} is attached, so it stays"]


def test_the_server_keeps_the_opponent_of_an_unfinished_exercise(empty_stack, tmp_path):
    client = empty_stack.client
    client.add_model(relabel_hex_model("rival"), "rival")
    exercise = client.start("tank-duel", seed=1, opponent="rival")
    reason = "rival v1 stays: it is the opponent in an exercise that has not ended"
    assert client.archive(tmp_path / "model.zip", models=["rival"]).left == [reason]

    connection = client._connection
    stub = StoreServiceStub(connection.channel)
    item = {"kind": "models", "key": "rival v1"}
    batches = connection.call_once(stub.ExportItem, api.ExportItemRequest(**item))
    sha256 = compute_parts_sha256(part for batch in batches for part in batch.parts)
    request = api.RemoveItemRequest(**item, sha256=sha256)
    assert str(expect_error(connection.call_once, stub.RemoveItem, request)) == reason

    _, result = archive_when_idle(client, tmp_path, [exercise.id], ["rival"])
    assert result.counts == {"exercises": 1, "models": 1}


@pytest.mark.database_independent
def test_a_restore_names_the_missing_opponent_of_an_exercise(empty_stack, tmp_path):
    client = empty_stack.client
    client.add_model(relabel_hex_model("absent"), "absent")
    exercise = client.start("tank-duel", seed=1, opponent="absent")
    file, _ = archive_when_idle(client, tmp_path, [exercise.id])
    client.archive(tmp_path / "model.zip", models=["absent"])
    assert client.restore(file).left == [
        f"{exercise.id} cannot continue until its opponent, absent v1, is restored too"
    ]


@pytest.mark.database_independent
def test_a_restore_keeps_the_model_of_a_running_exercise(empty_stack, tmp_path):
    client = empty_stack.client
    foreign = client.add_model(build_relabelled_model("foreign"), "foreign")
    swap = Swap(kind=Swap.KIND_ACTIVATION, game="air", name="foreign", user="x", at_s=time.time())
    swap.sha256 = foreign.sha256
    parts = [api.Part(model=foreign), api.Part(swap=swap)]
    connection = client._connection

    def import_swaps():
        requests = iter([api.ImportItemRequest(kind="swaps", parts=parts)])
        return connection.call_once(StoreServiceStub(connection.channel).ImportItem, requests)

    exercise = client.start("air-raid", seed=1)
    assert "exercises are running" in import_swaps().left[0]
    assert foreign in client.models()  # and so it is not active
    approve_all(exercise)
    assert import_swaps().notes == ["foreign v1 is now active for air."]


def zero_pages(stack, service, query):
    """Zero the pages that `query` finds in SQLite's dbstat table, and restart the service."""
    path = stack.data / f"{service}.db"
    with stack.frozen(pid := stack.pid(service)):
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
            page_numbers = [number for (number,) in connection.execute(query)]
        assert page_numbers
        with path.open("r+b") as file:
            for number in page_numbers:
                file.seek((number - 1) * PAGE_BYTES)
                file.write(bytes(PAGE_BYTES))
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: stack.pid(service) != pid)
    stack.wait_until_ready()


@pytest.fixture
def sqlite_stack(empty_stack):
    if empty_stack.database:
        pytest.skip("only SQLite's files are repaired")
    yield empty_stack
    for copy in empty_stack.data.glob("*.damaged-*"):
        copy.unlink()


def test_a_restore_repairs_the_zeroed_pages_that_a_backup_reports(sqlite_stack, tmp_path):
    client = sqlite_stack.client
    damaged = client.start("tank-duel", seed=1)
    approve_all(damaged)
    intact = client.start("tank-duel", seed=2)
    approve_all(intact)
    model = client.add_model(build_relabelled_model("zeroed"), "zeroed")
    expected = take_snapshot(client)
    client.back_up(tmp_path / "before.zip")
    leaves = "SELECT pageno FROM dbstat WHERE name = 'entries' AND pagetype = 'leaf' ORDER BY path"
    zero_pages(sqlite_stack, "decision", f"{leaves} LIMIT 2 OFFSET 1")
    overflows = "SELECT pageno FROM dbstat WHERE name = 'model_chunks' AND pagetype = 'overflow'"
    zero_pages(sqlite_stack, "inference", f"{overflows} ORDER BY path DESC LIMIT 2")

    result = client.back_up(tmp_path / "after.zip")
    assert (result.counts["exercises"], result.counts["models"]) == (2, 2)
    assert len(result.left) == 2
    assert result.left[0].startswith(f"the record of {damaged.id} is damaged")
    assert result.left[1].startswith(f"the file of {model.name} v1 is damaged")
    assert intact.verify().ok and not damaged.verify().ok

    assert client.restore(tmp_path / "before.zip").counts == {"exercises": 1, "models": 1}
    assert take_snapshot(client) == expected
    assert client.back_up(tmp_path / "repaired.zip").left == []


def test_a_service_that_starts_with_a_damaged_table_recovers_its_exercises(sqlite_stack, tmp_path):
    client = sqlite_stack.client
    exercise = client.start("tank-duel", seed=1)
    exercise.approve(exercise.next_turn().advice.options[0])
    turn = exercise.next_turn()
    zero_pages(sqlite_stack, "decision", "SELECT pageno FROM dbstat WHERE name = 'exercises'")
    assert "Rows were lost from exercises" in (sqlite_stack.data / "logs/decision.log").read_text()
    result = client.back_up(tmp_path / "backup.zip")
    assert (result.counts["exercises"], result.left) == (1, [])
    assert f"{exercise.id} was rebuilt from its entries; its last may be lost." in result.notes
    assert exercise.next_turn().advice.options == turn.advice.options


@pytest.mark.database_independent
def test_a_damaged_backup_is_rejected_before_anything_changes(stack, client, tmp_path):
    approve_all(exercise := client.start("tank-duel", seed=1))
    client.archive(good := tmp_path / "good.zip", exercises=[exercise.id])
    content = good.read_bytes()
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr("a", "b")
    flipped = content[:200] + bytes([content[200] ^ 1]) + content[201:]
    for damaged in (content[:-30], flipped, b"", (tmp_path / "other.zip").read_bytes()):
        (tmp_path / "bad.zip").write_bytes(damaged)
        assert "not a Maproom backup, or is damaged" in str(
            expect_error(client.restore, tmp_path / "bad.zip")
        )
    assert exercise.id not in [summary.id for summary in client.exercises()]


@pytest.mark.database_independent
def test_a_backup_into_a_missing_directory_is_rejected(stack, client, tmp_path):
    assert "does not exist" in run_cli_error("backup", tmp_path / "gone" / "a.zip", data=stack.data)


@pytest.mark.database_independent
def test_an_archive_of_an_unknown_model_is_rejected(stack, client, tmp_path):
    assert "there is no model 'nobody'" in run_cli_error(
        "archive", tmp_path / "a.zip", "--model", "nobody", data=stack.data
    )


@pytest.mark.database_independent
def test_a_script_is_warned_of_a_running_exercise_and_archives_it(stack, client, tmp_path):
    exercise = start_at_turn(client, "tank-duel", 0)
    result = run_cli("archive", tmp_path / "a.zip", "--exercise", exercise.id, data=stack.data)
    assert f"Warning: {exercise.id} has not ended (tank-duel" in result.stderr
    assert result.stdout.startswith(f"Archived 1 exercise.\n{exercise.id} had not ended")


@pytest.mark.database_independent
def test_a_running_exercise_stays_if_the_terminal_declines(stack, client, tmp_path):
    exercise = start_at_turn(client, "tank-duel", 0)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    command = [MAPROOM, "archive", tmp_path / "a.zip", "--exercise", exercise.id]
    environment = os.environ | {"MAPROOM_DATA": str(stack.data)}
    output = subprocess.check_output(command, stdin=terminal, env=environment, text=True)
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert f"{exercise.id} stays: it has not ended" in output
    assert exercise.turn().advice.options and not (tmp_path / "a.zip").exists()
