"""Selects the plan that a board shows, and adds its standing orders and its priorities."""

from maproom.decision.api.board import build_board
from maproom.decision.api.priorities import rank_orders
from maproom.decision.exercise.state import Exercise
from maproom.decision.exercise.triggers import list_active_unit_ids
from maproom.games.standing_orders import parse_standing_orders
from maproom.games.unit_actions import create_action_menu
from maproom.v1 import decision_pb2 as api
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.orders_pb2 import StandingOrderStatus


class BoardLayout:
    """Keeps what it needs of the current turn, so that `fill_response` can run in a thread."""

    def __init__(self, exercise: Exercise, side: str, turn: api.Turn, plan_id: str) -> None:
        side_state = exercise.side_states[side]
        self._turn = turn
        self._parser = exercise.get_order_parser(side)
        side_index = exercise.game.get_side_index(side)
        self._played_turns = side_state.event_feed.list_played_turns(side_index)
        options = turn.advice.options
        matches = (option for option in options if option.id == plan_id)
        self._open_plan = next(matches, options[0] if options else None)
        self._verdict = side_state.verdict if side in exercise.commanded_sides else None
        self._ended: list[StandingOrderStatus] = []
        if not exercise.has_ended:
            self._ended = side_state.planning.list_ended_orders(exercise.game, self._parser.view)

    def fill_response(self, response: api.GetBoardResponse) -> None:
        parser = self._parser
        advice = self._turn.advice
        plan = self._open_plan or self._build_sent_plan()
        board = build_board(parser, self._played_turns, advice, plan, self._open_plan is not None)
        response.board.CopyFrom(board)
        response.recommendation_id = plan.id if plan else ""
        response.shows_sent_orders = plan is not None and self._open_plan is None
        response.standing_order_kinds.extend(getattr(parser.game, "standing_order_kinds", ()))
        response.action_kinds.extend(
            create_action_menu(parser.game, parser.view, Recommendation()).list_kinds()
        )
        if plan and (
            standing_plan := parse_standing_orders(parser.game, parser.view, plan.standing_orders)
        ):
            orders = parser.parse_orders(plan.orders)
            response.standing_orders.extend(standing_plan.list_statuses(orders))
        response.standing_orders.extend(self._ended)
        priorities = rank_orders(
            board.rows,
            response.standing_orders,
            self._turn.situation.events,
            advice.options[0] if advice.options else None,
            list_active_unit_ids(self._turn.situation),
        )
        response.priorities.extend(priorities)

    def _build_sent_plan(self) -> Recommendation | None:
        """Return the command that waits for the other side or the simulator, if there is one."""
        if self._verdict is None or not self._verdict.recommendation_id:
            return None
        orders = self._parser.merge_orders([], self._verdict.command.orders)
        return Recommendation(orders=orders, standing_orders=self._verdict.standing_orders)
