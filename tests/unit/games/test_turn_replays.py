"""The news and the replay of a played turn: what they say, and what they must not reveal."""

from collections import Counter

import numpy as np
import pytest

from helpers.air_games import build_test_game
from helpers.games import build_game, make_seeds, play_turns, read_scenario_data
from helpers.hex_games import EAST, HOLD, WEST, build_fields, build_group, build_move
from helpers.overlays import RecordedGame, to_point
from maproom.decision.exercise.turn_replays import build_turn_replay
from maproom.games import wire
from maproom.games.loading import create_game_from_fields, load_built_in_game
from maproom.v1.board_pb2 import STYLE_WRECK
from maproom.v1.overlay_pb2 import Trace

FIELD = ["." * 20] * 3
FIRE = {"target": 1, "weapon": 1}
SHELL = {"target": 1, "weapon": 2}
ALWAYS_MISSES = {"against_armour": 1e-9, "against_soft": 1e-9}


def create_game(blue, red, ground=FIELD, **overrides):
    return RecordedGame(create_game_from_fields(build_fields(ground, blue, red, **overrides)))


def create_ambush(column, row, **overrides):
    """Red's scout sees blue's tank, which sees no enemy. Red's first unit is at this hex."""
    red = [build_group(column, row), build_group(4, type="infantry")]
    return create_game([build_group(0)], red, tank={"scouting_hexes": 2}, **overrides)


def list_news(recorded, side=0):
    return recorded.game.presenter.describe_turn(recorded.list_turns(side)[-1])


def build_replay(recorded, side=0):
    return build_turn_replay(recorded.game, recorded.list_turns(side)[-1])


def list_traces(replay, kind=None):
    traces = (trace for step in replay.steps for item in step.incidents for trace in item.traces)
    return [trace for trace in traces if kind in (None, trace.kind)]


def list_step_texts(replay):
    return {step.title: [incident.text for incident in step.incidents] for step in replay.steps}


def test_a_hit_names_and_locates_a_shooter_in_sight():
    recorded = create_game([build_group(0)], [build_group(5, 1)]).step([HOLD], [FIRE])
    assert list_news(recorded) == ["T1 tank hit Tank.", "Tank has 4 health left."]
    assert list_news(recorded, 1) == ["Tank hit T1 tank with its gun."]
    points = [to_point(5, 1), to_point(0, 0)]
    assert list_traces(build_replay(recorded)) == [
        Trace(kind=Trace.KIND_ENEMY_FIRE, points=points, hit=True)
    ]


def test_an_incoming_miss_is_reported():
    recorded = create_game([build_group(0)], [build_group(5)], gun=ALWAYS_MISSES)
    assert list_news(recorded.step([HOLD], [FIRE])) == ["T1 tank missed Tank."]
    assert [trace.hit for trace in list_traces(build_replay(recorded))] == [False]


@pytest.mark.parametrize(("gun", "verb"), [({}, "hit"), (ALWAYS_MISSES, "missed")])
def test_an_unseen_shooter_is_not_located_wherever_it_is(gun, verb):
    games = [create_ambush(*position, gun=gun).step([], [FIRE]) for position in [(6, 0), (8, 2)]]
    assert list_news(games[0])[0] == f"An unseen enemy {verb} Tank."
    assert list_traces(build_replay(games[0])) == [
        Trace(kind=Trace.KIND_UNLOCATED_FIRE, points=[to_point(0, 0)], hit=verb == "hit")
    ]
    first, second = (game.list_turns()[-1].after for game in games)
    first.scenario_hash = second.scenario_hash
    assert first == second


def test_a_shooter_with_a_stale_track_is_not_identified():
    recorded = create_ambush(2, 0).step([], [EAST]).step([], [FIRE])
    assert recorded.list_turns()[-1].after.contacts[0].age_turns == 2
    assert list_news(recorded)[0] == "An unseen enemy hit Tank."


def test_a_shooter_that_comes_into_sight_is_drawn_where_it_was_first_seen():
    recorded = create_ambush(6, 0).step([], [WEST | FIRE])
    (trace,) = list_traces(build_replay(recorded), Trace.KIND_ENEMY_FIRE)
    assert trace.points[0] == to_point(2, 0)


def test_the_order_of_incoming_attacks_does_not_reveal_the_enemy_units():
    def list_attacks(first_order, second_order):
        red = [build_group(6), build_group(6), build_group(4, type="infantry")]
        recorded = create_game([build_group(0)], red, tank={"scouting_hexes": 2}, gun=ALWAYS_MISSES)
        return recorded.step([], [first_order, second_order]).list_turns()[-1].after.attacks

    assert [attack.hit for attack in list_attacks(FIRE, SHELL)] == [False, True]
    assert list_attacks(FIRE, SHELL) == list_attacks(SHELL, FIRE)


def test_a_shell_on_a_hex_that_its_target_left_long_ago_is_not_reported_to_it():
    recorded = create_game([build_group(8)], [build_group(0)]).step([EAST], [SHELL])
    assert list_news(recorded) == ["T1 tank missed Tank."]
    assert list_news(recorded.step([], [SHELL])) == []
    assert list_news(recorded, 1) == ["Tank missed T1 tank with its mortar."]


def test_fire_at_a_hex_reveals_no_unseen_victim_and_the_victim_learns_of_it():
    recorded = create_ambush(6, 0, mortar={"area_fire": True}, rules={"area_fire_factor": 1})
    recorded.step([{"action": "fire", "x": 6, "y": 0}])
    assert list_news(recorded) == ["Tank fired at hex (6, 0) with its mortar."]
    assert list_news(recorded, 1)[0] == "T1 tank hit Tank with blast or fire at its hex."


def test_friendly_fire_names_the_own_shooter():
    blue = [build_group(0), build_group(5, type="carrier")]
    fields = {"gun": {"blast": 1}, "rules": {"friendly_fire": True}}
    recorded = create_game(blue, [build_group(6)], **fields).step([FIRE])
    assert "Your own Tank hit Carrier with blast or fire at its hex." in list_news(recorded)


def create_assault():
    """Blue's tank fires, drives into a minefield, and fights the enemy there."""
    red = {"units": [build_group(3)], "minefields": [{"column": 3, "row": 0}]}
    fields = {"tank": {"close_combat": 1, "health": 3}, "rules": {"mine_hit_probability": 1}}
    return create_game([build_group(0)], red, **fields).step([build_move(3) | FIRE], [FIRE])


def test_a_turn_is_replayed_in_the_phases_of_the_rules():
    assert list_step_texts(build_replay(create_assault())) == {
        "Fire": [
            "Tank hit T1 tank with its gun.",
            "T1 tank hit Tank.",
            "Tank has 2 health left.",
        ],
        "Movement": [
            "Tank moved from (0, 0) to (3, 0).",
            "Tank entered a minefield, and took 1 damage.",
            "Tank found a minefield.",
            "Tank has 1 health left.",
        ],
        "Close combat": [
            "Tank hit T1 tank in close combat.",
            "T1 tank hit Tank in close combat.",
            "Tank was lost.",
        ],
        "End of the turn": ["T1 tank went out of sight."],
    }


def test_close_combat_does_not_locate_an_enemy_that_ends_the_turn_out_of_sight():
    blue = [build_group(0, type="infantry"), build_group(19, type="infantry")]
    fields = build_fields(FIELD, blue, [build_group(4)], tank={"close_combat": 1})
    fields["unit_types"]["infantry"] |= {"health": 1, "close_combat": 0}
    recorded = RecordedGame(create_game_from_fields(fields)).step([], [WEST])
    assert list_news(recorded)[0] == "An unseen enemy hit Infantry 1 in close combat."


def test_a_record_without_attacks_still_tells_close_combat_from_a_shot():
    recorded = create_assault()
    recorded.list_turns()[-1].after.ClearField("attacks")
    news = list_news(recorded)
    assert news[0] == "Tank hit T1 tank."
    assert "Tank hit T1 tank in close combat." in news


def test_a_move_is_drawn_along_its_route_to_where_it_ended():
    ground = ["..T.....", "........", "........"]
    recorded = create_game([build_group(1)], [build_group(7, 2)], ground).step([build_move(7)])
    (trace,) = list_traces(build_replay(recorded), Trace.KIND_OWN_MOVE)
    unit = recorded.list_turns()[-1].after.units[0]
    assert (len(trace.points), trace.points[-1]) == (5, to_point(unit.x, int(unit.y)))
    assert to_point(2, 0) not in trace.points


def test_a_wreck_has_a_cross_on_its_symbol_and_no_label():
    red = [build_group(4), build_group(4)]
    recorded = create_game([build_group(0)], red, tank={"health": 1}).step([FIRE])
    view = wire.parse_situation(recorded.game, recorded.list_turns()[-1].after)
    markers = recorded.game.presenter.scene(view, recorded.game.holds(view)).markers
    labels = [(marker.label, list(marker.badges)) for marker in markers]
    assert labels == [("", [STYLE_WRECK]), ("T2", []), ("Tank", [])]


@pytest.mark.parametrize(
    ("scenario", "detailed"), [("town-defence", False), ("skirmish", True), ("air-raid", False)]
)
def test_every_point_of_a_replay_is_one_that_the_side_knew(scenario, detailed):
    game = build_game(read_scenario_data(scenario) | {"detailed": detailed})
    recorded = RecordedGame(game, 1).play_to_end()
    kind_counts = Counter()
    for side in range(len(game.sides)):
        for turn in recorded.list_turns(side):
            views = [wire.parse_situation(game, item) for item in (turn.before, turn.after)]
            scenes = [game.presenter.scene(view, game.holds(view)) for view in views]
            known = {(item.at.x, item.at.y) for scene in scenes for item in scene.markers}
            for trace in list_traces(build_turn_replay(game, turn)):
                kind_counts[trace.kind] += 1
                if trace.kind != Trace.KIND_OWN_MOVE and trace.HasField("hit"):
                    assert {(point.x, point.y) for point in trace.points} <= known
    assert kind_counts[Trace.KIND_OWN_FIRE] and kind_counts[Trace.KIND_ENEMY_MOVE]


@pytest.mark.parametrize("detailed", [False, True])
def test_reporting_attacks_changes_no_state(detailed):
    game = build_game(read_scenario_data("town-defence") | {"detailed": detailed})
    state, reported_state = game.reset(make_seeds(1)), game.reset(make_seeds(1))
    attack_count = 0
    for _, orders in play_turns(game, state, "baseline"):
        assert game.serialize_state(reported_state, 0) == game.serialize_state(state, 0)
        attack_count += len(game.step_with_attacks(reported_state, tuple(orders))[0])
    assert attack_count > 10


def test_all_damage_has_a_reported_cause():
    recorded = RecordedGame(load_built_in_game("town-defence"), 4).play_to_end()
    damage_count = 0
    for turn in recorded.list_turns(0) + recorded.list_turns(1):
        events = turn.after.events
        riders = {unit.id for unit in turn.after.units if unit.carrier}
        damaged = {event.unit for event in events if event.kind in ("damaged", "lost")} - riders
        mined = {event.unit for event in events if event.kind == "mine_attack" and event.amount}
        hit = {attack.unit for attack in turn.after.attacks if attack.incoming and attack.hit}
        assert damaged == hit | mined
        damage_count += len(damaged)
    assert damage_count > 10


def test_an_air_turn_shows_the_launch_and_later_its_result():
    game = build_test_game({"missile": 2}, {"interceptor_km_per_turn": 60})
    recorded = RecordedGame(game).step([{"action": "engage", "target": 1, "shots": 2}])
    assert list_step_texts(build_replay(recorded)) == {
        "Launches": ["Gun fired 2 shots at T1 missile."],
        "Flight and strikes": ["T1, T2 flew on."],
    }
    replay = build_replay(recorded.step())
    assert list_step_texts(replay)["Interceptions"] == ["Gun destroyed T1 missile."]
    (loss,) = list_traces(replay, Trace.KIND_ENEMY_LOSS)
    assert loss.points[0].y == -recorded.list_turns()[-1].before.contacts[0].y


@pytest.mark.parametrize(
    ("early_warning_km", "kind"), [(500, Trace.KIND_ENEMY_FIRE), (0, Trace.KIND_UNLOCATED_FIRE)]
)
def test_an_air_strike_is_located_only_if_the_raider_was_seen(early_warning_km, kind):
    game = build_test_game({"missile": 2}, {"ammo": 0}, early_warning_km=early_warning_km)
    turns = RecordedGame(game).play_to_end("first-come").list_turns()
    traces = [trace for turn in turns for trace in list_traces(build_turn_replay(game, turn))]
    assert [trace.kind for trace in traces if trace.hit] == [kind, kind]
    assert traces[-1].kind == Trace.KIND_OWN_LOSS


@pytest.mark.parametrize("scenario", ["tank-duel", "skirmish", "air-saturation"])
def test_the_end_condition_of_an_older_record_is_inferred_from_its_last_situation(scenario):
    game = load_built_in_game(scenario)
    state = game.reset(make_seeds(30))
    for _ in play_turns(game, state, "baseline"):
        pass
    conditions = game.get_end_conditions(state)
    assert len(set(conditions)) > 1
    for side in range(len(game.sides)):
        view = game.observe(state, side)
        views = [game.select_games(view, np.array([index])) for index in range(len(conditions))]
        assert list(map(game.presenter.infer_end_condition, views)) == conditions
