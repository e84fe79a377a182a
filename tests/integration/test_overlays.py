"""Overlays and the last turns' replay, through the gateway."""

import grpc
import pytest

from helpers.assertions import expect_error
from helpers.exercises import approve_all, start_at_turn
from maproom.v1.board_pb2 import Point
from maproom.v1.game_pb2 import Order
from maproom.v1.overlay_pb2 import Trace

pytestmark = pytest.mark.database_independent


def create_silent_plan(exercise):
    turn = exercise.turn()
    orders = [Order(unit=unit.id, action="silent") for unit in turn.situation.units]
    return exercise.edit(turn.advice.options[0], orders)


def list_texts(steps):
    return [incident.text for step in steps for incident in step.incidents]


@pytest.mark.parametrize(
    ("scenario", "names"),
    [("skirmish", "sight reach danger hit"), ("air-raid", "radar engagement hit")],
)
def test_every_listed_overlay_has_a_title_and_a_legend(client, scenario, names):
    exercise = start_at_turn(client, scenario, 0)
    assert [kind.name for kind in exercise.list_overlays()] == names.split()
    for name in names.split():
        overlay = exercise.get_overlay(name)
        assert overlay.name == name and overlay.title
        assert max(overlay.raster.classes, default=0) <= len(overlay.classes)


def test_an_overlay_follows_the_plan_that_it_names(client):
    exercise = start_at_turn(client, "air-raid", 0)
    silent_plan = create_silent_plan(exercise)
    assert max(exercise.get_overlay("radar").raster.classes) > 1
    assert max(exercise.get_overlay("radar", plan=silent_plan).raster.classes) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("sigth",), "there is no overlay 'sigth'; did you mean 'sight'?"),
        (("sight", 1, Point(x=-9)), "at: (-9, 0) is off the map"),
    ],
)
def test_an_invalid_overlay_request_is_rejected(client, arguments, message):
    error = expect_error(start_at_turn(client, "tank-duel", 0).get_overlay, *arguments)
    assert error.code == grpc.StatusCode.INVALID_ARGUMENT
    assert message in str(error)


def test_a_commander_gets_nothing_of_the_other_side(stack, client):
    exercise = start_at_turn(client, "tank-duel", 1)
    enemy_view = stack.user("commander", exercise=exercise.id).exercise(exercise.id, "red")
    for error in (
        expect_error(enemy_view.get_overlay, "sight"),
        expect_error(enemy_view.get_last_turns),
    ):
        assert error.code == grpc.StatusCode.PERMISSION_DENIED


def test_the_replay_covers_the_skipped_turns_since_the_last_verdict(client):
    exercise = start_at_turn(client, "air-raid", 1)
    decided_turn = exercise.turn().exercise.turn
    exercise.approve(create_silent_plan(exercise))
    turn_number = exercise.next_turn().exercise.turn
    replays = exercise.get_last_turns(scenes=True).turns
    assert turn_number > decided_turn + 1
    assert [replay.turn for replay in replays] == list(range(decided_turn, turn_number))
    assert all(replay.start_scene.markers for replay in replays)


def test_the_last_turn_stays_while_the_other_commander_decides(client):
    exercise = client.start("tank-duel", 3, opponent="commander")
    blue, red = (client.exercise(exercise.id, side) for side in ("blue", "red"))
    for side in (blue, red, blue):
        side.approve(side.next_turn().advice.options[0])
    (replay,) = blue.get_last_turns().turns
    assert replay.turn == 0
    assert replay.steps[0].incidents[0].traces[0].kind == Trace.KIND_OWN_MOVE


def test_the_review_has_the_steps_and_the_news_that_the_commander_saw(client):
    exercise = client.start("tank-duel", 3)
    approve_all(exercise)
    last_frame = exercise.replay()[-1]
    assert last_frame.steps == exercise.get_last_turns().turns[-1].steps
    assert set(last_frame.news) <= set(list_texts(last_frame.steps))
    assert any(" hit Tank" in line for frame in exercise.replay() for line in frame.news)
