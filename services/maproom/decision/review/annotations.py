"""The parts of a review that the record alone decides: marks, sources and overrides."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from maproom.common.instruction_text import format_instruction
from maproom.common.labels import HUMAN_VERDICT_KINDS
from maproom.decision.exercise.plan_source import PlanSource
from maproom.decision.exercise.side_state import is_recommendation_followed
from maproom.decision.exercise.triggers import ChangeDetector, list_active_unit_ids
from maproom.decision.review.history import TurnHistory
from maproom.games.game import Game
from maproom.games.standing_orders import format_standing_order, get_slot
from maproom.games.view import View
from maproom.games.wire import parse_situation
from maproom.orders import find_differing_units
from maproom.v1.advice_pb2 import Advice, StandingOrder
from maproom.v1.game_pb2 import Order, Situation
from maproom.v1.record_pb2 import Instruction, Steering, Verdict
from maproom.v1.review_pb2 import ReplayedOrder, ReviewedTurn

_MARK_KINDS = {Steering.TRIGGER_WAVE: "contact", Steering.TRIGGER_LOSS: "loss"}
_HOLD_CAUSES = {
    Verdict.KIND_REJECTED: "{user} rejected {plan_name}",
    Verdict.KIND_EXPIRED: "no verdict came in time",
    Verdict.KIND_SKIPPED: "there was nothing to decide",
}


def annotate_turns(history: Sequence[TurnHistory]) -> list[ReviewedTurn]:
    """Return each turn of a review, without its estimates."""
    turns = []
    detector = ChangeDetector()
    previous_standing_orders: Sequence[StandingOrder] = ()
    for turn_history in history:
        turn = ReviewedTurn(turn=turn_history.situation.turn, verdict=turn_history.verdict)
        changes = detector.detect_changes(turn_history.game, turn_history.situation)
        for trigger, text in dict.fromkeys(changes):
            turn.marks.add(kind=_MARK_KINDS[trigger], text=f"{text[0].upper()}{text[1:]}.")
        for instruction in turn_history.instructions:
            turn.marks.add(
                kind="instructor", text=_describe_instruction(turn_history.game, instruction)
            )
        if turn_history.verdict:
            for text in _describe_standing_changes(turn_history, previous_standing_orders):
                turn.marks.add(kind="standing", text=text)
            previous_standing_orders = turn_history.verdict.standing_orders
        if turn_history.advice and turn_history.verdict:
            _annotate_verdict(turn, turn_history, turn_history.advice, turn_history.verdict)
        turn.sent_text = _describe_holding(turn_history)
        turn.verdict.ClearField("command")
        turns.append(turn)
    return turns


def describe_orders(
    game: Game[Any], situation: Situation, view: View, orders: Sequence[Order]
) -> list[ReplayedOrder]:
    """Return in words the orders of the living units on the map. `view` is of `situation`."""
    side = game.get_side_index(situation.side)
    active_unit_ids = set(list_active_unit_ids(situation))
    return [
        ReplayedOrder(
            unit=order.unit,
            unit_name=game.presenter.unit_name(side, order.unit),
            text=game.presenter.order_text(view, order),
        )
        for order in orders
        if order.unit in active_unit_ids
    ]


def describe_standing_orders(
    game: Game[Any], side_name: str, orders: Sequence[StandingOrder]
) -> list[ReplayedOrder]:
    """Return each of a side's standing `orders` in words."""
    side = game.get_side_index(side_name)
    return [
        ReplayedOrder(
            unit=order.unit,
            unit_name=game.presenter.unit_name(side, order.unit),
            text=format_standing_order(game, side, order),
        )
        for order in orders
    ]


def _describe_standing_changes(
    turn_history: TurnHistory, previous_orders: Sequence[StandingOrder]
) -> Iterator[str]:
    """Yield the standing orders that ended as the turn began, and those of its verdict."""
    side = turn_history.situation.side
    in_force = turn_history.standing_orders
    kept = turn_history.verdict.standing_orders if turn_history.verdict else in_force
    active_slots = set(map(get_slot, in_force))
    kept_slots = set(map(get_slot, kept))
    orders_by_change = {
        "ended": [order for order in previous_orders if get_slot(order) not in active_slots],
        "cancelled": [order for order in in_force if get_slot(order) not in kept_slots],
        "given": [order for order in kept if order not in in_force],
    }
    for change, orders in orders_by_change.items():
        names_by_text = defaultdict(list)
        for order in describe_standing_orders(turn_history.game, side, orders):
            names_by_text[order.text].append(order.unit_name)
        if clauses := [f"{', '.join(names)}: {text}" for text, names in names_by_text.items()]:
            yield f"Standing orders {change}. {'; '.join(clauses)}."


def _describe_instruction(game: Game[Any], instruction: Instruction) -> str:
    """An enemy that is part of the rules has no side, so its units are recorded for the other."""
    reinforcement = instruction.injection.reinforcement
    if reinforcement.type and reinforcement.type not in game.unit_types:
        instruction = copy.deepcopy(instruction)
        instruction.injection.reinforcement.side = "the enemy"
    return format_instruction(instruction)


def _annotate_verdict(
    turn: ReviewedTurn, turn_history: TurnHistory, advice: Advice, verdict: Verdict
) -> None:
    sent_orders = verdict.command.orders
    sources = {option.id: option.source for option in advice.options}
    turn.source = sources.get(verdict.recommendation_id, "") if sent_orders else PlanSource.NONE
    for option in advice.options:
        if option.source == PlanSource.OWN:
            turn.changed_mind = bool(find_differing_units(option.orders, sent_orders))
            turn.own_plan_changes.extend(_describe_overrides(turn_history, advice, option.orders))
    if verdict.note:
        turn.marks.add(kind="note", text=f"{verdict.user}: {verdict.note}")
    if verdict.kind in HUMAN_VERDICT_KINDS and not is_recommendation_followed(advice, verdict):
        turn.changes.extend(_describe_overrides(turn_history, advice, sent_orders))
        if list(verdict.standing_orders) != list(advice.options[0].standing_orders):
            turn.changes.append("The standing orders were changed.")
        turn.overridden = True
        is_rejected = verdict.kind == Verdict.KIND_REJECTED
        text = (
            "rejected the plan, and every unit held" if is_rejected else "did not follow the advice"
        )
        turn.marks.add(kind="override", text=f"{verdict.user} {text}.")


def _describe_holding(turn_history: TurnHistory) -> str:
    """Return why every unit was sent a hold, or "" if the verdict sent a plan."""
    verdict = turn_history.verdict or Verdict()
    if verdict.kind not in _HOLD_CAUSES or verdict.command.orders:
        return ""
    options = turn_history.advice.options if turn_history.advice else ()
    is_recommended = [option.id for option in options[:1]] == [verdict.recommendation_id]
    plan_name = "the recommended plan" if is_recommended else "another plan than the recommended"
    cause = _HOLD_CAUSES[verdict.kind].format(user=verdict.user, plan_name=plan_name)
    return f"Every unit was sent Hold, because {cause}."


def _describe_overrides(
    turn_history: TurnHistory, advice: Advice, sent_orders: Sequence[Order]
) -> Iterator[str]:
    """Yield a line for each unit whose order differs from the recommended one."""
    game = turn_history.game
    view = parse_situation(game, turn_history.situation)
    side = game.get_side_index(advice.side)
    sent_by_unit = {order.unit: order for order in sent_orders}
    for advised_order in advice.options[0].orders:
        sent_order = sent_by_unit.get(
            advised_order.unit, Order(unit=advised_order.unit, action="hold")
        )
        sent_text = game.presenter.order_text(view, sent_order)
        advised_text = game.presenter.order_text(view, advised_order)
        if sent_text != advised_text:
            name = game.presenter.unit_name(side, advised_order.unit)
            yield f"{name}: {sent_text} (advised: {advised_text})"
