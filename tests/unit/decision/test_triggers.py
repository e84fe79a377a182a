"""Triggers and labels, with units that are off the map and contacts whose type changes."""

from helpers.games import make_seeds
from helpers.hex_games import EAST, SmallGame, build_group
from maproom.decision.exercise.event_feed import EventFeed
from maproom.decision.exercise.side_state import SideState
from maproom.decision.exercise.triggers import ChangeDetector
from maproom.games.loading import load_built_in_game
from maproom.games.wire import build_situation
from maproom.v1.advice_pb2 import Advice
from maproom.v1.game_pb2 import Contact, Event, Situation
from maproom.v1.record_pb2 import Instruction, Steering

FIELD = ["." * 30]


def test_an_arrival_or_an_exit_is_no_loss_and_no_new_contact():
    units = [build_group(27), build_group(20, arrives_turn=1)]
    small = SmallGame(FIELD, {"exit": {"edge": "east"}, "units": units}, [build_group(0)])
    first_situations = [small.get_situation(side) for side in range(2)]
    small.step([EAST])
    assert small.list_events("arrived") and small.list_events("enemy_exited", side=1)
    for side, first_situation in enumerate(first_situations):
        detector = ChangeDetector()
        detector.detect_changes(small.game, first_situation)
        assert detector.detect_changes(small.game, small.get_situation(side)) == []


def test_disagreement_is_measured_over_the_units_on_the_map():
    blue = [build_group(0), build_group(1, count=3, arrives_turn=5)]
    small = SmallGame(FIELD, blue, [build_group(29)])
    side_state = SideState("blue", is_external=False, started_at_s=0)
    steering = Steering(mode=Steering.MODE_AUTOMATIC, until=[Steering.TRIGGER_DISAGREEMENT])
    side_state.apply_steering(Instruction(steering=steering))
    side_state.begin_turn(small.game, small.get_situation())
    orders = [{"unit": unit_id} for unit_id in range(1, 5)]
    side_state.add_advice(Advice(options=[{"orders": orders}], differences=[1]))
    assert side_state.stop_reasons == ["the advisers differ on 1 of 1 units"]


def test_identifying_decoys_during_a_wave_starts_no_second_wave():
    game = load_built_in_game("air-raid")
    situation = build_situation(game, game.reset(make_seeds(1)), 0)
    detector = ChangeDetector()
    change_counts = []
    for types in ([], ["drone"], ["drone-decoy", "drone-decoy"], ["drone-decoy"] * 2 + ["bomber"]):
        situation = Situation(side=situation.side, units=situation.units)
        situation.contacts.extend(
            Contact(id=contact_id, type=name) for contact_id, name in enumerate(types, 1)
        )
        change_counts.append(len(detector.detect_changes(game, situation)))
    assert change_counts == [0, 1, 0, 1]


def test_an_event_names_its_contact_by_the_type_that_it_had_then():
    feed = EventFeed(is_external=False)
    for turn, (type_name, kind) in enumerate(
        [("drone", "miss"), ("drone-decoy", "decoy_identified")], 1
    ):
        contacts = [Contact(id=1, type=type_name)]
        feed.add_situation(
            Situation(turn=turn, contacts=contacts, events=[Event(kind=kind, contact=1)])
        )
    labels = [turn.contact_labels for turn in feed.list_played_turns(0)]
    assert labels == [{1: "T1 drone"}, {1: "T1 drone-decoy"}]
