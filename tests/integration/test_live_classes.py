"""Watching a class, and instructing all of its members at once."""

import pytest

from helpers.assertions import expect_error, wait_until
from helpers.classes import approve_turn, start_students
from helpers.exercises import approve_all, list_entries
from maproom.client import instructions
from maproom.client.course_formatting import build_live_table, describe_delivery
from maproom.v1.decision_pb2 import Turn


def list_states(client, class_name):
    _, rows = build_live_table(client.get_class(class_name, estimate_odds=False).members)
    return [row[1] for row in rows]


def test_a_class_lists_each_students_turn_and_clock(stack, client):
    class_name, (first, second, third) = start_students(stack, 3)
    approve_all(first.own_exercise)
    approve_turn(second.own_exercise)
    third.own_exercise.next_turn()
    client.exercise(third.own_exercise.id).instruct(instructions.clock(1_000))
    ended, ahead, timed = client.get_class(class_name.upper(), estimate_odds=False).members
    assert (ended.summary.commander, ended.phase) == (first.name, Turn.PHASE_ENDED)
    assert (ahead.summary.turn, ahead.conditions.HasField("seconds_left")) == (1, False)
    assert 0 < timed.conditions.seconds_left <= 1_000
    client.exercise(third.own_exercise.id).instruct(instructions.clock(0))
    latest = stack.cli("class", "list")["classes"][0]
    assert (latest["name"], latest["member_count"], latest["running_count"]) == (class_name, 3, 2)


@pytest.mark.database_independent
def test_a_chance_of_winning_follows_the_turn_and_is_not_shown_to_the_student(stack, client):
    class_name, (student,) = start_students(stack, 1)
    exercise = student.own_exercise

    def get_estimated_member():
        (member,) = client.get_class(class_name).members
        return member if member.HasField("win") and member.win_turn == member.summary.turn else None

    wait_until(get_estimated_member)
    approve_turn(exercise)
    client.instruct_class(class_name, instructions.mode("decide-first"))
    member = wait_until(get_estimated_member)
    assert member.win_turn == 1 and not exercise.odds().options
    client.instruct_class(class_name, instructions.mode("advised"))
    own_odds = list(exercise.estimates())[-1].odds.plans[0].win
    assert member.win.low <= own_odds.high and own_odds.low <= member.win.high


@pytest.mark.database_independent
def test_a_pause_reaches_every_running_exercise_and_shows_after_a_restart(stack, client):
    class_name, (first, *others) = start_students(stack, 3)
    approve_all(first.own_exercise)
    assert stack.cli("instruct", "pause", "--class", class_name)["recorded_count"] == 2
    stack.signal("decision")
    stack.wait_until_ready()
    assert list_states(client, class_name)[1:] == ["paused", "paused"]
    client.instruct_class(class_name, instructions.resume())
    assert {student.own_exercise.next_turn().phase for student in others} == {Turn.PHASE_DECIDING}


@pytest.mark.database_independent
def test_a_repeated_briefing_reaches_each_student_once(stack, client):
    class_name, students = start_students(stack, 2)
    for _ in range(2):
        client.instruct_class(class_name, instructions.brief("Go north."), "the key")
    assert [s.own_exercise.turn().conditions.briefings for s in students] == [["Go north."]] * 2
    (sent,) = client.list_instructions(class_name=class_name)
    assert describe_delivery(sent) == "Turn 0: arrived for 2"


@pytest.mark.database_independent
def test_a_withdrawal_names_the_students_whom_it_missed(stack, client):
    class_name, (ahead, behind) = start_students(stack, 2)
    sent = client.instruct_class(class_name, instructions.brief("Turn back.", due_turn=1))
    approve_turn(ahead.own_exercise)
    response = client.instruct_class(
        class_name, instructions.withdraw_instruction(sent.instruction.id)
    )
    assert [text.split(":")[0] for text in response.member_errors] == [ahead.name]
    assert not approve_turn(behind.own_exercise).conditions.briefings
    (listed,) = client.list_instructions(class_name=class_name)
    assert describe_delivery(listed) == "Turn 1: arrived for 1, withdrawn for 1"


@pytest.mark.database_independent
def test_an_instruction_that_every_exercise_refuses_fails(stack, client):
    class_name, _ = start_students(stack, 2)
    error = expect_error(client.instruct_class, class_name, instructions.reinforce("tnak"))
    assert "did you mean 'tank'" in str(error)
    assert "there is no class" in str(expect_error(client.finish_class, f"{class_name}-other"))


@pytest.mark.database_independent
def test_finishing_a_class_ends_every_exercise_and_opens_the_records(stack, client):
    class_name, students = start_students(stack, 3)
    client.exercise(students[0].own_exercise.id).instruct(instructions.pause())
    assert stack.cli("class", "finish", class_name, "--wait")["finishing_count"] == 3
    for student in students:
        verdicts = list_entries(student.own_exercise, "verdict")
        assert {verdict.user for verdict in verdicts if verdict.recommendation_id} == {"owner"}
    assert "has ended" in str(expect_error(client.finish_class, class_name))


@pytest.mark.database_independent
def test_a_pause_interrupts_the_finishing_of_a_class(stack, client):
    class_name, students = start_students(stack, 3)
    for student in students:
        student.own_exercise.next_turn()
    with stack.frozen(stack.pid("simulation")):
        client.finish_class(class_name)
        assert client.get_class(class_name, estimate_odds=False).finishing
        client.instruct_class(class_name, instructions.pause())
    assert not client.get_class(class_name, estimate_odds=False).finishing
    assert list_states(client, class_name) == ["paused, on automatic"] * 3


def test_the_finishing_of_a_class_continues_after_a_restart(stack, client):
    class_name, (*finished, exempt) = start_students(stack, 4)
    for student in (*finished, exempt):
        student.own_exercise.next_turn()
    with stack.frozen(stack.pid("simulation")):
        client.finish_class(class_name)
        client.exercise(exempt.own_exercise.id).instruct(instructions.mode("advised"))
        stack.signal("decision")
    wait_until(lambda: not client.get_class(class_name, estimate_odds=False).finishing)
    assert all(student.own_exercise.turn().phase == Turn.PHASE_ENDED for student in finished)
    assert list_states(client, class_name)[-1] == "paused"
