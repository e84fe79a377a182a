"""Briefings and injections that are scheduled, listed and withdrawn."""

import pytest

from helpers.assertions import expect_error
from helpers.classes import approve_turn
from helpers.exercises import approve_all, list_entries, start_at_turn
from maproom.client import instructions
from maproom.client.course_formatting import describe_delivery

pytestmark = pytest.mark.database_independent


def list_deliveries(client, exercise):
    return [describe_delivery(sent) for sent in reversed(client.list_instructions(exercise.id))]


def list_unit_types(turn):
    return [unit.type for unit in turn.situation.units]


def test_a_scheduled_instruction_is_invisible_until_its_turn(client):
    exercise = start_at_turn(client, "tank-duel", 0)
    before = exercise.turn()
    exercise.instruct(instructions.brief("Now.", due_turn=1))
    exercise.instruct(instructions.reinforce("tank", due_turn=1))
    assert exercise.turn() == before
    turn = approve_turn(exercise)
    assert turn.conditions.briefings == ["Now."]
    assert turn.notices == ["You get 1 unit of the type tank after turn 1."]
    assert list_deliveries(client, exercise) == ["Turn 1: arrived", "Turn 1: will arrive"]
    assert len(approve_turn(exercise).situation.units) == 3


def test_withdrawn_injections_leave_the_game_as_if_never_sent(stack, client):
    exercise = start_at_turn(client, "tank-duel", 0)
    for instruction in (instructions.reinforce("tank"), instructions.resupply(due_turn=2)):
        stack.cli("instruct", "withdraw", exercise.id, exercise.instruct(instruction).id)
    assert [notice.split(":")[0] for notice in exercise.turn().notices] == [
        "Withdrawn by the instructor"
    ]
    assert approve_all(exercise).final_hash == approve_all(client.start("tank-duel", 3)).final_hash
    acts = [sent.WhichOneof("act") for sent in list_entries(exercise, "instruction")]
    assert acts == ["injection", "withdrawal"] * 2
    marks = [mark.text for mark in exercise.review(0).turns[0].marks]
    assert "owner withdrew 1 of the type tank for blue." in marks


def test_later_reinforcements_arrive_after_an_earlier_one_is_withdrawn(stack, client, tmp_path):
    exercise = start_at_turn(client, "skirmish", 0)
    initial_types = list_unit_types(exercise.turn())
    exercise.instruct(instructions.reinforce("infantry", due_turn=2))
    withdrawn = exercise.instruct(instructions.reinforce("tank", 3))
    exercise.instruct(instructions.reinforce("tank", due_turn=1))
    exercise.instruct(instructions.reinforce("infantry"))
    exercise.instruct(instructions.withdraw_instruction(withdrawn.id))
    needed_hashes = client.exercises(1)[0].later_scenario_hashes
    client.archive(tmp_path / "archive.zip", exercises=[exercise.id])
    client.restore(tmp_path / "archive.zip")
    turns = [approve_turn(exercise) for _ in range(3)]
    assert list_unit_types(turns[-1]) == [*initial_types, "infantry", "tank", "infantry"]
    assert {turn.situation.scenario_hash for turn in turns} <= set(needed_hashes)
    verification = exercise.verify()
    assert (verification.ok, verification.replayed) == (True, True)


def test_what_the_end_preempts_is_listed_as_missed(client):
    exercise = start_at_turn(client, "tank-duel", 0)
    last_turn = exercise.board().briefing.max_turns - 1
    exercise.instruct(instructions.brief("Too late.", due_turn=last_turn))
    assert not approve_all(exercise).conditions.briefings
    assert list_deliveries(client, exercise) == [f"Turn {last_turn}: ended before it arrived"]


def test_invalid_schedules_and_withdrawals_are_refused_with_the_cause(client):
    exercise = start_at_turn(client, "tank-duel", 0)
    resupply = exercise.instruct(instructions.resupply())
    briefing = exercise.instruct(instructions.brief("Read already."))
    withdrawn = exercise.instruct(instructions.brief("Never.", due_turn=5))
    exercise.instruct(instructions.withdraw_instruction(withdrawn.id))
    approve_turn(exercise)
    scheduled_pause = instructions.pause()
    scheduled_pause.due_turn = 3
    for instruction, cause in [
        (instructions.withdraw_instruction(resupply.id), "arrived in turn 0"),
        (instructions.withdraw_instruction(briefing.id), "arrived in turn 0"),
        (instructions.withdraw_instruction(withdrawn.id), "withdrawn already"),
        (instructions.withdraw_instruction("other"), "there is no briefing or injection 'other'"),
        (instructions.resupply(due_turn=5_000), "after the scenario's last turn"),
        (scheduled_pause, "only a briefing or an injection"),
    ]:
        assert cause in str(expect_error(exercise.instruct, instruction))
