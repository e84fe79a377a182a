"""An external simulator's turns, and `Advise`, through the gateway."""

import math
import re

import pytest

from helpers.assertions import expect_error, wait_until
from helpers.exercises import list_entries
from helpers.external_streams import build_situation, depot
from maproom.v1.game_pb2 import RESULT_DRAW, Contact, Order, Outcome


def test_a_recommendation_expires_at_the_next_situation(client):
    with client.attach("depot", depot.FILES) as link:
        exercise = client.exercise(link.exercise)
        link.send(build_situation(0))
        expired_plan = exercise.next_turn().advice.options[0]
        link.send(build_situation(1))
        assert "has expired" in str(expect_error(exercise.approve, expired_plan))
        assert "turn 0 expired" in exercise.next_turn().notices[0]
        link.send(build_situation(2, result=RESULT_DRAW))
    assert list_entries(exercise, "verdict")[0].recommendation_id == expired_plan.id


def test_every_command_gets_a_visible_outcome(client):
    with client.attach("depot", depot.FILES) as link:
        exercise = client.exercise(link.exercise)
        link.send(build_situation(0))
        link.send(build_situation(1))  # the verdict below clears the notice of this expiry
        verdict = exercise.approve(exercise.next_turn().advice.options[0])
        link.send(build_situation(5))  # a simulator may skip turns
        delivery = link.receive()
        assert delivery.command == verdict.command
        link.late(delivery, "it is turn 5")
        wait_until(lambda: exercise.turn().last_outcome.status == Outcome.STATUS_LATE)
        assert exercise.turn().notices == ["The command for turn 1 came too late: it is turn 5."]

        exercise.reject(exercise.next_turn().advice.options[0])
        delivery = link.receive()
        assert not delivery.command.orders
        link.refused(delivery, "the line is down")
        wait_until(lambda: "was refused: the line is down" in str(exercise.turn().notices))

        link.send(build_situation(6))
        exercise.approve(exercise.next_turn().advice.options[0])
        link.send(build_situation(7, result=RESULT_DRAW))
    assert [(outcome.turn, outcome.reason) for outcome in list_entries(exercise, "outcome")] == [
        (1, "it is turn 5"),
        (5, "the line is down"),
        (6, "the game had ended"),
    ]


# Each function makes a valid situation `s` invalid, with the expected error message.
CORRUPTIONS = [
    (lambda s: setattr(s.contacts[2], "vx", math.nan), "contacts[2].vx is not a finite number"),
    (lambda s: setattr(s, "score", math.inf), "score is not a finite number"),
    (lambda s: setattr(s.units[1], "id", 1), "units: the id 1 is used twice"),
    (lambda s: setattr(s.contacts[1], "type", "drones"), "contacts[1].type: 'drones' is unknown"),
    (lambda s: s.contacts.extend([Contact()] * 10_000), "10,000 contacts"),
    (lambda s: s.units.pop(), "units: 2 are listed and 3 were declared"),
    (lambda s: setattr(s.objectives[0], "id", 2), "objectives: their ids must be 1 to 1"),
    (lambda s: s.events.add(kind="boom"), "events[0].kind: 'boom' is unknown"),
    (lambda s: s.events.add(kind="kill", unit=9), "events[0].unit: there is no id 9"),
    (lambda s: s.attacks.add(unit=1), "attacks[0].kind: 0 is not an attack"),
    (lambda s: s.attacks.add(kind="KIND_SHOT", unit=9), "attacks[0].unit: there is no id 9"),
    (lambda s: setattr(s, "result", 9), "result: 9 is not one"),
    (lambda s: setattr(s, "side", "green"), "side"),
]  # fmt: skip


def test_an_invalid_situation_is_refused_without_ending_the_stream(client):
    turn_corruptions = [
        (lambda s: setattr(s, "turn", 3), "turn: 3 is out of order; it must be above 4"),
        (lambda s: setattr(s, "turn", 31), "turn: 31 is past the declared max_turns"),
    ]
    with client.attach("depot", depot.FILES) as link:
        link.send(build_situation(4))
        for corrupt, cause in CORRUPTIONS + turn_corruptions:
            corrupt(invalid := build_situation(5))
            assert cause in str(expect_error(link.send, invalid))
        assert link.send(build_situation(5))
        assert client.exercise(link.exercise).next_turn().exercise.turn == 5


@pytest.fixture(scope="module")
def advised_turn(stack):
    """An exercise, the first turn whose recommended plan fires, and `Advise` for that turn."""
    stack.wait_until_ready()
    exercise = stack.client.start("air-raid", seed=1)
    for turn in exercise.decisions():
        if any(order.target for order in turn.advice.options[0].orders):
            break
        exercise.approve(turn.advice.options[0])
    with stack.user("simulator") as simulator:
        return exercise, turn, simulator.advise(turn.situation)


def test_advise_agrees_with_an_exercise(advised_turn):
    _, turn, advice = advised_turn
    assert (advice.proposals, advice.ranking) == (turn.advice.proposals, turn.advice.ranking)


def test_advise_cannot_command_an_exercise(advised_turn):
    exercise, turn, advice = advised_turn
    assert "is not open" in str(expect_error(exercise.approve, advice.options[0]))
    assert exercise.turn() == turn


def test_advise_takes_a_declaration(stack, client):
    with stack.user("simulator") as simulator:
        advice = simulator.advise(build_situation(), depot.FILES)
    assert [order.unit for order in advice.options[0].orders] == [1, 2, 3]


def test_advise_refuses_an_invalid_situation(stack, client):
    with stack.user("simulator") as simulator:
        for corrupt, cause in CORRUPTIONS:
            corrupt(invalid := build_situation())
            assert cause in str(expect_error(simulator.advise, invalid, depot.FILES))


def test_advise_records_nothing(client):
    exercise = client.start("air-raid", seed=1)
    client.advise(exercise.next_turn().situation)
    client.advise(build_situation(), depot.FILES)
    assert client.exercises(limit=1)[0].id == exercise.id


@pytest.fixture
def link(client):
    """An attached simulator that has sent its first situation."""
    with client.attach("depot", depot.FILES) as link:
        link.send(build_situation())
        yield link


def test_the_model_reports_inputs_outside_its_training_range(client):
    situation = build_situation()
    situation.units[0].ammo = 400
    with client.attach("depot", depot.FILES) as link:
        link.send(situation)
        advice = client.exercise(link.exercise).next_turn().advice
    assert re.match(
        r"units.ammo_share is \S+, and training had 0 to ", advice.proposals[1].unfamiliar[0]
    )


def test_the_board_lists_a_simulators_units(client, link):
    exercise = client.exercise(link.exercise)
    exercise.next_turn()
    assert [row.name for row in exercise.board().board.rows] == list(depot.POSTS)


def test_an_edit_reaches_the_simulator(client, link):
    exercise = client.exercise(link.exercise)
    plan = exercise.next_turn().advice.options[0]
    exercise.approve(exercise.edit(plan, [Order(unit=2, action="silent")]))
    assert link.receive().command.orders[1].action == "silent"
