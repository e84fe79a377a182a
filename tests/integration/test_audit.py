"""The audit trail of a running stack."""

import time

import pytest

from helpers.assertions import expect_error, wait_until
from helpers.classes import create_unique_name, start_students
from helpers.games import build_relabelled_model
from helpers.paths import import_example
from maproom.client import connect, instructions
from maproom.games.loading import resolve_scenario_path
from maproom.v1.audit_pb2 import AuditEvent

DONE = AuditEvent.OUTCOME_DONE
REFUSED = AuditEvent.OUTCOME_REFUSED


def list_events(stack, **filters):
    """Return the matching events, the oldest first."""
    return stack.client.list_audit_events(1_000, **filters).events[::-1]


@pytest.mark.database_independent
def test_uploads_comparisons_and_shadows_name_their_user(stack, client, shipped_model_afterwards):
    operator = stack.user("operator")
    name = create_unique_name()
    operator.add_scenario({"mine.yaml": resolve_scenario_path("tank-duel").read_bytes()})
    operator.add_model(build_relabelled_model(name), name)
    operator.compare_model(name, scenarios=["air-raid"])
    operator.start_shadow(name)
    operator.stop_shadow("air")
    operator.models()
    events = list_events(stack, user=operator.name)
    methods = ["AddScenario", "AddModel", "CompareModel", "StartShadow", "StopShadow"]
    assert [(event.method, event.outcome) for event in events] == [(m, DONE) for m in methods]
    assert "files=mine.yaml" in events[0].details
    assert events[1].details == f"name={name}; model.name={name}; model.version=1"


@pytest.mark.database_independent
def test_refusals_are_marked_with_their_cause(stack, client):
    _, (student, classmate) = start_students(stack, 2)
    expect_error(student.own_exercise.instruct, instructions.pause())
    expect_error(student.exercise(classmate.own_exercise.id).approve, "plan")
    expect_error(student.own_exercise.approve, "plan")
    client.revoke_user(student.name)
    expect_error(student.own_exercise.approve, "plan")
    events = list_events(stack, user=student.name)
    assert {event.outcome for event in events} == {REFUSED}
    causes = ["needs the role", "is not assigned", "is not open", "has been revoked"]
    assert all(cause in event.error for cause, event in zip(causes, events, strict=True))
    assert (events[0].exercise, events[0].details) == (student.own_exercise.id, "paused=true")


def test_no_secret_is_recorded(stack, client):
    instructor = stack.user("instructor")
    name = create_unique_name()
    (member,) = instructor.start_class(name, [name], "tank-duel", seed=987_654_321)
    instructor.instruct_class(name, instructions.brief("confidential"))
    exercise = connect(stack.gateway, member.token).exercise(member.user.exercise)
    exercise.approve(exercise.next_turn().advice.options[0], "confidential", "confidential")
    (reissued,) = instructor.reissue_tokens([name])
    code = instructor.create_sign_in_code().code
    connect(stack.gateway, "").redeem_sign_in_code(code)
    expect_error(instructor.revoke_user, reissued.token)
    events = [*list_events(stack, user=instructor.name), *list_events(stack, user=name)]
    assert len(events) == 7
    for secret in (
        member.token,
        reissued.token,
        instructor.token,
        code,
        "987654321",
        "confidential",
    ):
        assert secret not in str(events)


def test_pages_are_not_shifted_by_new_events(stack, client):
    operator = stack.user("operator")
    exercise_ids = [operator.start("tank-duel").id for _ in range(3)]
    first_page = stack.cli("audit", "--user", operator.name.upper(), "--limit", 2)
    operator.start("tank-duel")
    second_page = client.list_audit_events(2, first_page["next_page_token"], operator.name)
    assert [event["exercise"] for event in first_page["events"]] == exercise_ids[:0:-1]
    assert [event.exercise for event in second_page.events] == exercise_ids[:1]
    assert not second_page.next_page_token


def test_each_filter_narrows_the_events(stack, client):
    operator = stack.user("operator")
    exercise = operator.start("tank-duel")
    middle_s = time.time()
    expect_error(operator.start, "50%_off\0")
    operator.revoke_sign_in_codes()
    started, refused, signed_out = list_events(stack, user=operator.name)
    for filters, expected in [
        ({"method": "startexercise"}, [started, refused]),
        ({"exercise_id": exercise.id}, [started]),
        ({"outcome": "refused"}, [refused]),
        ({"text": "%_"}, [refused]),
        ({"since_s": middle_s}, [refused, signed_out]),
        ({"until_s": middle_s}, [started]),
    ]:
        assert list_events(stack, user=operator.name, **filters) == expected
    assert "page_token" in str(expect_error(client.list_audit_events, page_token="2"))


@pytest.mark.database_independent
def test_a_call_that_a_crash_interrupts_stays_in_the_trail(stack, client):
    simulator = stack.user("simulator")
    with simulator.attach("depot", import_example("simulator").FILES):
        wait_until(lambda: list_events(stack, user=simulator.name, text="depot"))
        stack.signal("gateway")
    event, *_ = list_events(stack, user=simulator.name)
    assert (event.method, event.outcome) == ("Attach", AuditEvent.OUTCOME_UNCONFIRMED)


def test_events_wait_in_memory_while_their_table_cannot_be_written(stack, client):
    operator = stack.user("operator")
    stack.sql("gateway", "ALTER TABLE audit_events RENAME TO moved")
    try:
        exercise = operator.start("tank-duel")
    finally:
        stack.sql("gateway", "ALTER TABLE moved RENAME TO audit_events")
    (event,) = list_events(stack, user=operator.name)
    assert (event.exercise, event.outcome) == (exercise.id, DONE)


def test_past_days_are_archived_only_on_request_and_are_restored(stack, client, tmp_path):
    old_event = AuditEvent(id=f"{10**15:016x}{0:08x}", at_s=1e9, user="earlier", outcome=DONE)
    insert = "INSERT INTO audit_events VALUES (:id, 'earlier', '', '', '', 1, :event)"
    stack.sql("gateway", insert, id=old_event.id, event=old_event.SerializeToString())
    file = tmp_path / "audit.zip"
    assert not client.archive(file, older_than_days=365).counts
    assert stack.cli("archive", file, "--older-than-days", 365, "--audit")["items"] == {"audit": 1}
    assert not list_events(stack, user="earlier")
    assert [client.restore(file).counts for _ in range(2)] == [{"audit": 1}, {}]
    assert list_events(stack, user="earlier") == [old_event]
