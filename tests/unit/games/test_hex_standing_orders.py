"""The hex game's standing orders, and the actions that give them."""

import numpy as np
import pytest

from helpers.hex_games import SmallGame, build_group
from maproom.arena.players import get_scripted_player
from maproom.common.errors import InvalidArgumentError
from maproom.games.hex import tables
from maproom.games.loading import load_game
from maproom.games.standing_orders import get_slot, parse_standing_orders
from maproom.games.unit_actions import create_action_menu
from maproom.games.view import RUNNING
from maproom.v1.advice_pb2 import Recommendation, StandingOrder
from maproom.v1.board_pb2 import Point
from maproom.v1.orders_pb2 import StandingOrderStatus as Status
from maproom.v1.orders_pb2 import UnitAction

FIELD = ["." * 30] * 5
DISTANT_ENEMY = [build_group(29, 4)]
SEEDS = np.zeros(1, np.int64)


class CommandedGame:
    """A small game in which blue's expert plans around standing orders, and red holds."""

    def __init__(self, ground, blue, red=DISTANT_ENEMY, **overrides):
        self.small = SmallGame(ground, blue, red, **overrides)
        self.game = self.small.game
        self.standing_orders = []

    def create_menu(self):
        plan = Recommendation(standing_orders=self.standing_orders)
        return create_action_menu(self.game, self.small.get_view(), plan)

    def give_order(self, kind, units, position=None, **fields):
        point = Point(x=position[0], y=position[1]) if position else None
        action = UnitAction(kind=kind, units=units, position=point, **fields)
        resolved = self.create_menu().resolve_action(action)
        self.standing_orders += resolved.standing_orders
        return resolved

    def parse_plan(self):
        return parse_standing_orders(self.game, self.small.get_view(), self.standing_orders)

    def plan_orders(self):
        plan = self.parse_plan()
        orders = plan.create_expert({})(plan.view, SEEDS)
        assert not self.game.check_orders(plan.view, orders).any()
        return orders

    def list_statuses(self):
        return self.parse_plan().list_statuses(self.plan_orders())

    def play_turn(self):
        """Return the statuses of the standing orders that have ended after it."""
        red_orders = self.game.holds(self.small.get_view(1))
        self.game.step(self.small.state, (self.plan_orders(), red_orders))
        ended = self.parse_plan().list_ended_orders()
        slots = {get_slot(status.order) for status in ended}
        self.standing_orders = [o for o in self.standing_orders if get_slot(o) not in slots]
        return ended

    def play_until_ended(self):
        """Return the turn in which a standing order first ends, and those that do."""
        for turn in range(1, 19):
            if ended := self.play_turn():
                return turn, ended
        raise AssertionError("no standing order ended within 18 turns")

    def list_positions(self):
        return list(zip(self.small.get_values("x"), self.small.get_values("y"), strict=True))


def test_units_that_are_sent_together_wait_for_the_last():
    commanded = CommandedGame(FIELD, [build_group(0), build_group(8)])
    commanded.give_order("go", [1, 2], (11, 0))
    assert [status.arrival_turn for status in commanded.list_statuses()] == [3, 1]
    commanded.play_turn()
    assert commanded.list_statuses()[1].state == Status.STATE_WAITING
    turn, ended = commanded.play_until_ended()
    assert (turn, [status.state for status in ended]) == (2, [Status.STATE_DONE] * 2)
    assert commanded.list_positions() == [(11, 0)] * 2


def test_the_predicted_arrival_includes_the_queue_at_a_bridge():
    ground = ["....._......", ".....R......", "....._......"]
    blue = [build_group(3, 1, radius=1, count=4)]
    commanded = CommandedGame(ground, blue, [build_group(0, 0)], rules={"stacking_limit": 1})
    commanded.give_order("silent", [1, 2, 3, 4])
    resolved = commanded.give_order("go", [1, 2, 3, 4], (8, 1))
    destinations = [(order.x, order.y) for order in resolved.standing_orders]
    assert len(set(destinations)) == 4 and (8, 1) in destinations
    predicted_turn = max(status.arrival_turn for status in commanded.list_statuses())
    assert predicted_turn >= 4
    assert abs(commanded.play_until_ended()[0] - predicted_turn) <= 1


def test_the_predicted_arrival_includes_a_zone_of_control_in_later_turns():
    ground = ["." * 30, "_" * 5 + "." + "_" * 24]
    overrides = {"rules": {"zone_of_control": True}, "tank": {"movement_points": 3}}
    commanded = CommandedGame(ground, [build_group(1)], [build_group(5, 1)], **overrides)
    commanded.give_order("silent", [1])
    commanded.give_order("go", [1], (9, 0))
    predicted_turn = max(status.arrival_turn for status in commanded.list_statuses())
    assert commanded.play_until_ended()[0] == predicted_turn == 4


def test_a_route_is_blocked_by_a_friend_that_cannot_move():
    blue = [build_group(1), build_group(6, stance="hold")]
    overrides = {"rules": {"stacking_limit": 1}, "tank": {"movement_points": 1}}
    commanded = CommandedGame(["." * 30], blue, [build_group(29)], **overrides)
    commanded.give_order("go", [1], (9, 0))
    (status,) = commanded.list_statuses()
    assert status.state == Status.STATE_BLOCKED
    assert status.detail == "the stacking limit will stop it at (5, 0)"


def test_a_unit_does_not_wait_for_one_whose_way_it_blocks():
    blue = [build_group(4), build_group(3)]
    overrides = {"rules": {"stacking_limit": 1}, "tank": {"movement_points": 1}}
    commanded = CommandedGame(["." * 30], blue, [build_group(29)], **overrides)
    commanded.standing_orders = [
        StandingOrder(unit=1, kind="go", x=4, formation=1),
        StandingOrder(unit=2, kind="go", x=5, formation=1),
    ]
    assert commanded.list_statuses()[1].state == Status.STATE_BLOCKED
    (status,) = commanded.parse_plan().list_ended_orders()
    assert (status.order.unit, status.state) == (1, Status.STATE_DONE)


@pytest.mark.parametrize("is_known", [True, False])
def test_a_route_avoids_only_the_minefields_that_the_side_knows(is_known):
    minefield = {"column": 6, "row": 2, "radius": 1, "known": is_known}
    red = {"units": DISTANT_ENEMY, "minefields": [minefield]}
    commanded = CommandedGame(FIELD, [build_group(0, 2)], red)
    commanded.give_order("go", [1], (12, 2))
    (status,) = commanded.list_statuses()
    assert (len({round(point.y, 3) for point in status.route}) > 1) == is_known
    assert status.route[-1] == status.destination


def test_a_route_that_cannot_avoid_a_minefield_says_so():
    red = {"units": [build_group(29)], "minefields": [{"column": 6, "row": 0, "known": True}]}
    commanded = CommandedGame(["." * 30], [build_group(0)], red)
    commanded.give_order("go", [1], (12, 0))
    assert commanded.list_statuses()[0].detail.endswith("enters a known minefield")


def test_a_unit_without_a_route_is_left_out():
    blue = [build_group(0), build_group(7)]
    commanded = CommandedGame(["...._......."], blue, [build_group(11)])
    resolved = commanded.give_order("go", [1, 2], (9, 0))
    assert (resolved.unit_ids, resolved.omissions) == ([2], {1: "Tank 1 has no route to that hex"})
    with pytest.raises(InvalidArgumentError, match="Tank 1 has no route to that hex"):
        commanded.give_order("go", [1], (9, 0))


def test_an_order_is_blocked_and_then_impossible_for_lack_of_fuel():
    commanded = CommandedGame(FIELD, [build_group(0)], tank={"fuel": 6})
    commanded.give_order("go", [1], (12, 0))
    (status,) = commanded.list_statuses()
    assert (status.state, status.detail) == (
        Status.STATE_BLOCKED,
        "lack of fuel will stop it at (6, 0)",
    )
    _, (status,) = commanded.play_until_ended()
    assert (status.state, status.detail) == (Status.STATE_IMPOSSIBLE, "its fuel has run out")


def test_only_a_unit_that_can_fire_on_the_move_fires_on_its_way():
    blue = [build_group(0), build_group(0, type="infantry")]
    commanded = CommandedGame(FIELD, blue, [build_group(6, 2)])
    commanded.give_order("go", [1, 2], (12, 0))
    orders = commanded.plan_orders()[0]
    assert orders[["action", "target"]].tolist() == [(tables.MOVE, 1), (tables.MOVE, 0)]


def test_a_holding_unit_fires_unless_it_keeps_silent():
    commanded = CommandedGame(FIELD, [build_group(0, count=2)], [build_group(6, 2)])
    commanded.give_order("hold", [1, 2])
    commanded.give_order("silent", [2])
    assert commanded.plan_orders()["target"][0].tolist() == [1, 0]
    commanded.play_turn()
    assert commanded.list_positions() == [(0, 0)] * 2


@pytest.mark.parametrize(("unit_ids", "is_carried"), [([1, 2], True), ([2], False)])
def test_a_rider_stays_aboard_only_if_its_carrier_is_sent_too(unit_ids, is_carried):
    blue = [build_group(0, type="carrier"), build_group(0, type="infantry", mounted=True)]
    commanded = CommandedGame(FIELD, blue)
    commanded.give_order("go", unit_ids, (7, 3))
    predicted_turn = commanded.list_statuses()[-1].arrival_turn
    assert commanded.play_until_ended()[0] == predicted_turn
    assert commanded.list_positions()[1] == (7, 3)
    assert bool(commanded.small.get_values("carrier")[1]) == is_carried


def test_a_supporting_unit_follows_its_group():
    commanded = CommandedGame(FIELD, [build_group(0, 4), build_group(1, 4)], [build_group(29, 0)])
    commanded.give_order("hold", [1], (10, 4))
    commanded.give_order("support", [2], supported_units=[1])
    for _ in range(5):
        commanded.play_turn()
    leader, supporter = commanded.list_positions()
    assert leader == (10, 4) and 7 <= supporter[0] < 10


def test_support_ends_with_its_group():
    commanded = CommandedGame(FIELD, [build_group(0, count=2)])
    commanded.give_order("support", [2], supported_units=[1])
    commanded.small.state.units["health"][0, 0] = 0
    (status,) = commanded.parse_plan().list_ended_orders()
    assert (status.state, status.detail) == (Status.STATE_IMPOSSIBLE, "no supported unit is left")


def test_the_default_at_a_last_known_position_is_to_go_there():
    commanded = CommandedGame(FIELD, [build_group(0)], [build_group(6)])
    selection = UnitAction(units=[1], contact=1)
    first = commanded.create_menu().list_actions(selection)[0]
    assert (first.label, first.detail) == ("Fire at T1 tank", "100% to hit")
    view = commanded.small.get_view()
    view.contacts["age_turns"] = 2
    entries = create_action_menu(commanded.game, view, Recommendation()).list_actions(selection)
    assert entries[0].label == "Go to (6, 0)"
    assert "Fire at T1 tank, where it was last seen" in [entry.label for entry in entries]


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (StandingOrder(unit=1, kind="guard"), "'guard' is unknown"),
        (StandingOrder(unit=9, kind="hold"), "no unit 9"),
        (StandingOrder(unit=1, kind="support", supported_units=[0]), "no unit 0"),
        (StandingOrder(unit=1, kind="go", x=-1), r"\(-1, 0\) is off the map"),
    ],
)
def test_a_malformed_standing_order_is_rejected(order, message):
    small = SmallGame(FIELD, [build_group(0)], DISTANT_ENEMY)
    with pytest.raises(InvalidArgumentError, match=message):
        parse_standing_orders(small.game, small.get_view(), [order])


@pytest.mark.parametrize("scenario", ["river-crossing", "town-defence", "delaying-action"])
@pytest.mark.parametrize("player_name", ["expert", "random"])
def test_any_player_gives_legal_orders_that_comply(scenario, player_name):
    game = load_game(scenario)
    seeds = np.arange(4)
    state = game.reset(seeds)
    rng = np.random.default_rng(0)
    side = game.usual_side
    first_view = game.select_games(game.observe(state, side), np.array([0]))
    unit_count = first_view.units.shape[1]
    standing_orders = []
    for unit in first_view.units[0]:
        kind = ("hold", "support", "silent")[unit["id"] % 3]
        supported_ids = [int(rng.integers(1, unit_count + 1))] if kind == "support" else []
        standing_orders.append(
            StandingOrder(
                unit=unit["id"], kind=kind, x=unit["x"], y=unit["y"], supported_units=supported_ids
            )
        )
    plan = parse_standing_orders(game, first_view, standing_orders)
    player = plan.wrap_player(get_scripted_player(game, "random"))
    if player_name == "expert":
        player = plan.create_expert({})
    is_silent = np.array([order.kind == "silent" for order in standing_orders])
    while ((view := game.observe(state, side)).header["result"] == RUNNING).any():
        orders = [None, None]
        orders[side] = player(view, seeds)
        orders[1 - side] = game.create_expert({})(game.observe(state, 1 - side), seeds)
        assert not game.check_orders(view, orders[side]).any()
        assert not orders[side]["target"][:, is_silent].any()
        assert (orders[side]["action"][:, is_silent] < tables.FIRE).all()
        game.step(state, tuple(orders))
