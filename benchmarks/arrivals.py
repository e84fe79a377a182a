"""Measures how often a standing order's predicted turn of arrival is exact, and why it is not.

Every fourth turn, five random units are sent to a random hex near a friend, while the expert plays
the other units and the enemy. A unit counts if it arrives under that same order.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from maproom.games.loading import load_game
from maproom.games.standing_orders import get_slot, merge_standing_orders, parse_standing_orders
from maproom.games.unit_actions import create_action_menu
from maproom.games.wire import build_situation, orders_to_wire, parse_situation
from maproom.v1.advice_pb2 import Recommendation, StandingOrder
from maproom.v1.board_pb2 import Point
from maproom.v1.orders_pb2 import StandingOrderStatus as Status
from maproom.v1.orders_pb2 import UnitAction

SCENARIOS = (
    *("river-crossing", "town-defence", "delaying-action", "three-points"),
    *("sea-hunt", "tank-company", "skirmish"),
)
TURN_COUNT = 20
ORDER_INTERVAL_TURNS = 4
SELECTED_UNIT_COUNT = 5
PLAYER_SEEDS = np.zeros(1, np.int64)
# The events that delay a unit, by precedence.
CAUSES = {
    "suppressed": "suppressed by fire",
    "halted": "halted in an enemy's zone of control",
    "blocked": "blocked by its own side",
}


@dataclass
class Prediction:
    order: StandingOrder
    arrival_turn: int
    event_kinds: set[str] = field(default_factory=set)

    def describe_outcome(self, turn):
        if turn == self.arrival_turn:
            return "exact"
        if turn < self.arrival_turn:
            return "early"
        causes = (text for kind, text in CAUSES.items() if kind in self.event_kinds)
        return f"late, {next(causes, 'without an event')}"


def plan_orders(game, view, standing_orders):
    planner = parse_standing_orders(game, view, standing_orders) or game
    return planner.create_expert({})(view, PLAYER_SEEDS)


def list_statuses(game, view, standing_orders):
    plan = parse_standing_orders(game, view, standing_orders)
    return plan.list_statuses(plan_orders(game, view, standing_orders)) if plan else []


def create_random_orders(game, view, standing_orders, rng):
    units = view.units[0]
    friend = rng.choice(units)
    action = UnitAction(
        kind="go",
        units=rng.permutation(units["id"])[:SELECTED_UNIT_COUNT].tolist(),
        position=Point(x=friend["x"] + rng.integers(-9, 10), y=friend["y"] + rng.integers(-5, 6)),
    )
    orders = orders_to_wire(game, view, plan_orders(game, view, standing_orders))
    plan = Recommendation(orders=orders, standing_orders=standing_orders)
    menu = create_action_menu(game, view, plan)
    entries = [entry for entry in menu.list_actions(action) if entry.action.kind == "go"]
    if not entries or entries[0].unavailable_reason:
        return []
    return menu.resolve_action(entries[0].action).standing_orders


def iter_outcomes(game, seed):
    """Play one game, and yield the outcome of each prediction."""
    rng = np.random.default_rng(seed)
    side = seed % 2
    state = game.reset(np.array([seed]))
    standing_orders = []
    predictions = {}  # by unit id
    for turn in range(TURN_COUNT):
        situation = build_situation(game, state, side)
        if situation.result:
            return
        view = parse_situation(game, situation)
        for event in situation.events:
            if event.unit in predictions:
                predictions[event.unit].event_kinds.add(event.kind)
        plan = parse_standing_orders(game, view, standing_orders)
        ended = plan.list_ended_orders() if plan else []
        ended_slots = {get_slot(status.order) for status in ended}
        standing_orders = [order for order in standing_orders if get_slot(order) not in ended_slots]
        for status in (*ended, *list_statuses(game, view, standing_orders)):
            prediction = predictions.get(status.order.unit)
            has_arrived = status.state in (Status.STATE_DONE, Status.STATE_WAITING)
            if has_arrived and prediction and prediction.order == status.order:
                yield predictions.pop(status.order.unit).describe_outcome(turn)
        if turn % ORDER_INTERVAL_TURNS == 0:
            given = create_random_orders(game, view, standing_orders, rng)
            standing_orders = merge_standing_orders(standing_orders, given)
            for order in given:
                predictions.pop(order.unit, None)
            for status in list_statuses(game, view, standing_orders):
                if status.order in given and status.arrival_turn > turn:
                    predictions[status.order.unit] = Prediction(status.order, status.arrival_turn)
        orders = [
            plan_orders(game, view, standing_orders),
            plan_orders(game, game.observe(state, 1 - side), []),
        ]
        game.step(state, tuple(orders[::-1] if side else orders))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--games", type=int, default=12, help="of each scenario")
    parser.add_argument("--seed", type=int, default=0, help="of the first game")
    arguments = parser.parse_args()
    counts = Counter()
    for game in map(load_game, arguments.scenarios):
        for seed in range(arguments.seed, arguments.seed + arguments.games):
            counts.update(iter_outcomes(game, seed))
    for outcome, count in counts.most_common():
        print(f"{outcome}: {count} ({count / counts.total():.1%})")


if __name__ == "__main__":
    main()
