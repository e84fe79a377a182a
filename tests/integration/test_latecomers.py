"""A student who joins a class late begins with what the whole class has been sent."""

import pytest

from helpers.assertions import wait_until
from helpers.classes import approve_turn, create_unique_name, sign_in_member, start_students
from helpers.exercises import approve_all, list_entries
from maproom.client import instructions
from maproom.client.course_formatting import describe_delivery
from maproom.v1.decision_pb2 import Turn
from maproom.v1.record_pb2 import Steering

pytestmark = pytest.mark.database_independent


def join_class(stack, class_name, *opening_instructions):
    """Return the exercise of a new student."""
    (member,) = stack.client.start_class(
        class_name, [create_unique_name()], "tank-duel", instructions=opening_instructions
    )
    return sign_in_member(stack, member).own_exercise


def test_a_latecomer_gets_the_latest_conditions_and_the_briefings_of_the_class(stack, client):
    class_name, (student,) = start_students(stack, 1)
    for instruction in (
        instructions.clock(500),
        instructions.brief("First."),
        instructions.mode("decide-first"),
        instructions.clock(900),
        instructions.brief("Second."),
        instructions.pause(),
    ):
        client.instruct_class(class_name, instruction)
    client.exercise(student.own_exercise.id).instruct(instructions.brief("For one student."))
    stack.signal("decision")
    stack.wait_until_ready()
    exercise = join_class(stack, class_name)
    conditions = exercise.turn().conditions
    assert (conditions.paused, conditions.clock_s) == (True, 900)
    assert conditions.briefings == ["First.", "Second."]
    assert conditions.steering.mode == Steering.MODE_DECIDE_FIRST
    client.instruct_class(class_name, instructions.clock(0))
    client.instruct_class(class_name, instructions.resume())
    assert exercise.next_turn().phase == Turn.PHASE_DECIDING
    assert not join_class(stack, class_name).turn().conditions.paused


def test_a_latecomer_plays_the_same_game_as_a_classmate_with_injections(stack, client):
    class_name, (student,) = start_students(stack, 1)
    client.instruct_class(class_name, instructions.reinforce("tank", due_turn=2))
    approve_turn(student.own_exercise)
    client.instruct_class(class_name, instructions.reinforce("tank", side="red"))
    approve_all(student.own_exercise)
    exercise = join_class(stack, class_name)
    approve_all(exercise)
    assert exercise.verify().ok
    assert len(exercise.turn().exercise.later_scenario_hashes) == 2
    assert exercise.turn().final_hash == student.own_exercise.turn().final_hash != ""


def test_a_withdrawal_applies_to_latecomers_before_and_after_it(stack, client):
    class_name, _ = start_students(stack, 1)
    sent = client.instruct_class(class_name, instructions.brief("Turn back.", due_turn=1))
    earlier = join_class(stack, class_name)
    client.instruct_class(class_name, instructions.withdraw_instruction(sent.instruction.id))
    later = join_class(stack, class_name)
    assert not any(approve_turn(exercise).conditions.briefings for exercise in (earlier, later))
    (listed,) = client.list_instructions(class_name=class_name)
    assert describe_delivery(listed) == "Turn 1: withdrawn for 2"


def test_repeating_the_start_of_a_class_does_not_undo_its_later_instructions(stack, client):
    class_name = create_unique_name()
    opening = (instructions.mode("decide-first"), instructions.brief("Welcome."))
    join_class(stack, class_name, *opening)
    assert join_class(stack, class_name).turn().conditions.advice_hidden
    client.instruct_class(class_name, instructions.mode("advised"))
    conditions = join_class(stack, class_name, *opening).turn().conditions
    assert (conditions.advice_hidden, conditions.briefings) == (False, ["Welcome."])


def test_a_latecomers_own_instruction_overrides_that_of_the_class_for_them_alone(stack, client):
    class_name, _ = start_students(stack, 1)
    client.instruct_class(class_name, instructions.clock(500))
    assert join_class(stack, class_name, instructions.clock(900)).turn().conditions.clock_s == 900
    assert client.start("tank-duel", class_name=class_name).turn().conditions.clock_s == 500
    client.instruct_class(class_name, instructions.clock(0))


def test_a_latecomer_to_a_finished_class_plays_their_own_exercise(stack, client):
    class_name, (student,) = start_students(stack, 1)
    client.instruct_class(class_name, instructions.pause())
    client.finish_class(class_name)
    wait_until(lambda: student.own_exercise.turn(1).phase == Turn.PHASE_ENDED)
    assert list_entries(student.own_exercise, "verdict")
    assert join_class(stack, class_name).next_turn().phase == Turn.PHASE_DECIDING
