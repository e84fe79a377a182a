"""What a course stored opens in every later release. See `stored/create_course_sample.py`."""

import json
import zipfile

import pytest

from helpers.classes import approve_turn
from helpers.paths import ROOT
from helpers.stack import Stack
from maproom.client import connect
from maproom.client.course_formatting import describe_delivery
from maproom.v1.audit_pb2 import AuditEvent

SAMPLES = sorted((ROOT / "tests" / "stored" / "course").glob("*.zip"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.stem)
def sample_directory(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def check_accounts(instructor, student):
    accounts = instructor.list_students("course")
    assert [account.email for account in accounts] == [f"student{n}@example.org" for n in (1, 2)]
    assigned, finished = student.list_assignments()
    assert (assigned.summary.class_name, finished.summary.class_name) == ("", "course")
    assert finished.sealed
    assert instructor.exercise(finished.summary.id).verify().ok


def check_audit_trail(client):
    (event,) = client.list_audit_events(user="Instructor", method="CloseDrill").events
    assert (event.role, event.outcome) == ("instructor", AuditEvent.OUTCOME_DONE)
    assert len(client.list_audit_events(user="Instructor", method="InstructClass").events) == 3


def check_drills(instructor, student):
    open_drill, closed_drill = student.list_drills()
    assert (open_drill.question, closed_drill.own_answer.note) == ("Where?", "An answer")
    results = instructor.get_drill_results(closed_drill.id, skip_grading=True)
    assert (results.playouts, results.unanswered) == (16, ["Student 2"])
    attempt = student.open_drill(open_drill)
    draft = attempt.turn().draft
    answer = student.submit_answer(attempt, draft.recommendation_id, draft.note)
    assert (answer.note, answer.plan.standing_orders[0].kind) == ("An attempt's note", "silent")


def check_class_instructions(instructor):
    deliveries = map(describe_delivery, instructor.list_instructions(class_name="course"))
    assert [text.partition(":")[0] for text in deliveries] == ["Turn 2", "Turn 2", "Turn 0"]
    (member,) = instructor.start_class("course", ["Student 3"], "tank-duel")
    inherited = instructor.list_instructions(member.user.exercise)
    assert [sent.instruction.briefing for sent in inherited] == ["", "Welcome."]


def check_planning_state(exercise):
    turn = exercise.next_turn()
    assert [(group.name, group.units) for group in turn.groups] == [("Alpha", [1, 2])]
    standing_orders = [(order.unit, order.kind) for order in turn.standing_orders]
    assert standing_orders == [(1, "hold"), (1, "silent"), (2, "silent")]
    assert (turn.last_verdict.note, turn.draft.note) == ("A sent note", "A draft note")
    assert len(exercise.approve(turn.draft.recommendation_id).standing_orders) == 4
    assert len(approve_turn(exercise).situation.units) == 3  # with the scheduled reinforcement


def check_course(stack, sample_directory):
    tokens = json.loads((sample_directory / "tokens.json").read_text())
    instructor, first, second = (connect(stack.gateway, token) for token in tokens.values())
    check_audit_trail(stack.client)
    check_accounts(instructor, second)
    check_drills(instructor, first)
    check_class_instructions(instructor)
    check_planning_state(first.exercise(first.whoami().exercise))


def test_the_data_directory_of_a_course_opens_with_all_its_contents(sample_directory):
    with Stack(sample_directory / "data", "--no-console") as stack:
        check_course(stack, sample_directory)


def test_the_backup_of_a_course_restores_all_its_contents(sample_directory, databases):
    with Stack(sample_directory / "empty", "--no-console", database=databases.new()) as stack:
        result = stack.client.restore(sample_directory / "backup.zip", restore_tokens=True)
        assert not result.left
        check_course(stack, sample_directory)
