"""Builds the board that a commander sees, through the game's presenter."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from maproom.decision.exercise.order_parser import OrderParser
from maproom.decision.exercise.turn_replays import list_news
from maproom.decision.sessions.edits import find_edited_orders
from maproom.games.game import Game
from maproom.games.played_turn import PlayedTurn
from maproom.games.presenter import format_track_label
from maproom.games.view import View, find_row
from maproom.orders import find_differing_units, get_unit_order
from maproom.v1.advice_pb2 import Advice, Proposal, Ranking, Recommendation
from maproom.v1.board_pb2 import Board, OrderRow, ThreatRow
from maproom.v1.game_pb2 import Order


def build_board(
    parser: OrderParser,
    played_turns: Sequence[PlayedTurn],
    advice: Advice,
    plan: Recommendation | None,
    is_editable: bool = True,
) -> Board:
    """Return the board of `parser.view` with the orders of `plan`, or with only the situation.

    `played_turns` make the news. No argument changes with the next turn, so this can run in a
    thread.
    """
    game = parser.game
    presenter = game.presenter
    view = parser.view
    # First, because the menus of the rows pass each order to kernels too.
    orders = parser.parse_orders(plan.orders) if plan else game.holds(view)
    rows = _build_order_rows(parser, advice.proposals, plan)
    if plan is None or not is_editable:
        for row in rows:
            row.ClearField("controls")
            row.ClearField("click_modes")
    if plan:
        conflicts = presenter.describe_plan_conflicts(view, orders)
        for row in rows:
            row.warning = conflicts.get(row.order.unit, "")
        _mark_edits(rows, find_edited_orders(presenter, advice.options, plan), plan)
    return Board(
        scene=presenter.scene(view, orders),
        rows=rows,
        threats=_build_threat_rows(game, view, advice.ranking, rows),
        objectives=presenter.objective_gauges(view),
        news=list_news(presenter, played_turns),
        rules=game.expert_rules,
        hint=presenter.hint,
    )


def _build_order_rows(
    parser: OrderParser, proposals: Sequence[Proposal], plan: Recommendation | None
) -> list[OrderRow]:
    orders = plan.orders if plan else ()
    presenter = parser.game.presenter
    view = parser.view
    differences = [
        (proposal, find_differing_units(orders, proposal.orders)) for proposal in proposals
    ]
    rows = []
    for index, unit_id in enumerate(view.units["id"][0].tolist()):
        order = get_unit_order(orders, unit_id)
        row = parser.build_row(index, order)
        for proposal, differing_units in differences:
            proposed_order = get_unit_order(proposal.orders, unit_id)
            if unit_id in differing_units:
                row.dissent[proposal.adviser] = presenter.order_text(view, proposed_order)
            elif not row.order.rules:
                row.order.rules.extend(proposed_order.rules)  # the expert agrees, and can say why
        rows.append(row)
    return rows


def _mark_edits(
    rows: list[OrderRow], edited_orders: dict[int, Order], plan: Recommendation
) -> None:
    for row in rows:
        if order := edited_orders.get(row.order.unit):
            row.edited = True
            if order.target in plan.constraints.forbidden:
                text = f"Your fire at T{order.target} is withheld while it is forbidden."
                row.warning = f"{text} {row.warning}".rstrip()


def _build_threat_rows(
    game: Game[Any], view: View, ranking: Ranking, order_rows: list[OrderRow]
) -> list[ThreatRow]:
    unit_names_by_target = defaultdict(list)
    for row in order_rows:
        unit_names_by_target[row.order.target].append(row.name)
    contacts = view.contacts[0]
    unranked_ids = contacts["id"][game.get_threat_mask(view)[0]].tolist()
    indicator_count = len(ranking.indicators)
    threat_rows = []
    for rank, contact_id in enumerate(ranking.contacts or unranked_ids):
        contact = contacts[find_row(contacts, contact_id)]
        offset = rank * indicator_count
        threat_row = ThreatRow(
            contact=contact_id,
            label=format_track_label(contact_id, game.contact_types[contact["type"]]),
            detail=game.presenter.contact_detail(view, contact),
            contributions=ranking.contributions[offset : offset + indicator_count],
            engaged_by=unit_names_by_target[contact_id],
        )
        threat_rows.append(threat_row)
    return threat_rows
