"""What a commander has in hand: notes, draft plans and saved groups, over tabs and restarts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers.assertions import expect_error, wait_until
from helpers.exercises import start_at_turn
from maproom.client import instructions
from maproom.decision.sessions.saved_items import MAX_GROUPS
from maproom.orders import changed
from maproom.v1.advice_pb2 import TurnDraft
from maproom.v1.game_pb2 import Order

pytestmark = pytest.mark.database_independent


@pytest.fixture
def exercise(client):
    return start_at_turn(client, "tank-duel", 0)


@pytest.fixture
def plan(exercise):
    return exercise.turn().advice.options[0]


@pytest.mark.slow
def test_drafts_groups_and_standing_orders_survive_a_restart(stack, exercise, plan):
    exercise.save_group("Left", [1])
    exercise.approve(exercise.give_order(plan, "hold", "left"))
    first = exercise.give_order(exercise.next_turn().advice.options[0], "silent", [2])
    second = exercise.cancel_orders(first, "Left")
    exercise.save_draft(first, "Wait for them.")
    expected = exercise.turn()
    pid = stack.signal("decision")
    wait_until(lambda: stack.pid("decision") not in (0, pid))
    stack.wait_until_ready()
    turn = exercise.turn()
    assert turn.draft == TurnDraft(note="Wait for them.", recommendation_id=first.id)
    assert (turn.groups, turn.standing_orders) == (expected.groups, expected.standing_orders)
    assert turn.advice.options[-2:] == [first, second]


def test_a_draft_follows_the_edits_and_ends_with_the_verdict(exercise, plan):
    exercise.save_draft(plan, "Why")
    edit = exercise.edit(plan, [Order(unit=1, action="hide")])
    assert exercise.turn().draft == TurnDraft(note="Why", recommendation_id=edit.id)
    assert exercise.save_draft(plan).note == "Why"
    exercise.approve(edit)
    assert "is not open" in str(expect_error(exercise.save_draft, edit, "Late"))
    assert exercise.next_turn().draft == TurnDraft()


def test_a_note_is_saved_during_a_pause(exercise, plan):
    exercise.instruct(instructions.pause())
    assert exercise.save_draft(plan, "Half a sente").note == "Half a sente"


def test_two_tabs_each_get_the_odds_of_their_own_edit(exercise, plan):
    edits = [exercise.edit(plan, [Order(unit=unit_id, action="hide")]) for unit_id in (1, 2)]

    def poll_both_tabs():
        responses = [exercise.odds(edit) for edit in edits]
        return all(response.final for response in responses) and responses

    for edit, response in zip(edits, wait_until(poll_both_tabs), strict=True):
        scored_ids = [odds.recommendation_id for odds in response.odds.plans]
        assert scored_ids == [option.id for option in response.options]
        assert edit.id in scored_ids


def test_a_long_poll_ends_with_another_tabs_change(exercise, plan):
    version = exercise.turn().version
    assert exercise.wait_for_change(version, wait_s=0) == version
    with ThreadPoolExecutor() as executor:
        future = executor.submit(exercise.wait_for_change, version, 30)
        exercise.save_draft(plan, "New")
        assert future.result(timeout=20) == exercise.turn().version != version


def test_a_group_is_replaced_or_deleted_by_its_name_in_any_case(exercise):
    exercise.save_group("Left", [2, 1, 2])
    (group,) = exercise.save_group(" LEFT", [2])
    assert (group.name, group.units) == ("LEFT", [2])
    assert exercise.save_group("left", []) == []


def test_a_bad_group_is_refused(exercise):
    assert "printable" in str(expect_error(exercise.save_group, "a\0b", [1]))
    assert "there is no unit 3" in str(expect_error(exercise.save_group, "a", [3]))
    for number in range(MAX_GROUPS):
        exercise.save_group(str(number), [1])
    assert "limit of 50 groups" in str(expect_error(exercise.save_group, "a", [1]))


def test_the_board_shows_the_sent_orders_while_the_other_commander_decides(client):
    exercise = start_at_turn(client, "tank-duel", 0, opponent="commander")
    plan = exercise.give_order(exercise.turn().advice.options[0], "go", [1], (9, 5))
    exercise.approve(plan)
    response = exercise.board()
    assert response.shows_sent_orders
    assert [changed(row.order) for row in response.board.rows] == list(map(changed, plan.orders))
    assert response.standing_orders[0].label == "Go to (9, 5)"
    assert not any(row.controls for row in response.board.rows)
    other_turn = client.exercise(exercise.id, "red").next_turn()
    assert not other_turn.standing_orders and not other_turn.draft.recommendation_id
