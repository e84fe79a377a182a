"""The servicer for the map's overlays, and for the replay of the last turns."""

import asyncio

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.decision.api import access
from maproom.decision.exercise.order_parser import OrderParser
from maproom.decision.exercise.state import Exercise
from maproom.decision.exercise.turn_replays import build_turn_replay
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.storage.record_store import RecordStore
from maproom.games.scenario import format_suggestion
from maproom.runtime.rpc import Context, get_caller
from maproom.v1 import overlay_pb2 as api
from maproom.v1 import overlay_pb2_grpc as rpc
from maproom.v1.advice_pb2 import Recommendation

MAX_REPLAYED_TURNS = 30


class OverlayService(rpc.OverlayServiceServicer):
    def __init__(self, sessions: SessionManager, records: RecordStore) -> None:
        self._sessions = sessions
        self._records = records

    async def ListOverlays(
        self, request: api.ListOverlaysRequest, context: Context
    ) -> api.ListOverlaysResponse:
        exercise, _ = await self._load_visible_side(request.exercise, request.side, context)
        return api.ListOverlaysResponse(overlays=exercise.game.presenter.overlay_kinds)

    async def GetOverlay(
        self, request: api.GetOverlayRequest, context: Context
    ) -> api.GetOverlayResponse:
        exercise, side = await self._load_visible_side(request.exercise, request.side, context)
        _require_overlay_name(exercise, request.query.name)
        if not exercise.report:
            raise FailedPreconditionError(f"exercise {exercise.id} has no situation yet")
        advice = exercise.get_visible_advice(side)
        options = advice.options if advice else ()
        matches = (option for option in options if option.id == request.recommendation_id)
        plan = next(matches, options[0] if options else Recommendation())
        turn = exercise.turn
        parser = exercise.get_order_parser(side)
        overlay = await asyncio.to_thread(_build_overlay, parser, plan, request.query)
        return api.GetOverlayResponse(turn=turn, overlay=overlay)

    async def GetLastTurns(
        self, request: api.GetLastTurnsRequest, context: Context
    ) -> api.GetLastTurnsResponse:
        exercise, side = await self._load_visible_side(request.exercise, request.side, context)
        game = exercise.game
        event_feed = exercise.side_states[side].event_feed
        turns = event_feed.list_played_turns(game.get_side_index(side), includes_last=True)
        turns = [turn for turn in turns if turn.before]
        replays = await asyncio.to_thread(
            lambda: [
                build_turn_replay(game, turn, request.scenes)
                for turn in turns[-MAX_REPLAYED_TURNS:]
            ]
        )
        return api.GetLastTurnsResponse(turns=replays, omitted_turn_count=len(turns) - len(replays))

    async def _load_visible_side(
        self, exercise_id: str, requested_side: str, context: Context
    ) -> tuple[Exercise, str]:
        exercise = (await self._sessions.load_session(exercise_id)).exercise
        user = get_caller(context)
        return exercise, access.resolve_visible_side(self._records, exercise, user, requested_side)


def _require_overlay_name(exercise: Exercise, name: str) -> None:
    names = [kind.name for kind in exercise.game.presenter.overlay_kinds]
    if not names:
        raise InvalidArgumentError(f"name: the game {exercise.game.name!r} has no overlays")
    if name not in names:
        hint = format_suggestion(name[:80], names)
        raise InvalidArgumentError(f"name: there is no overlay {name[:80]!r}; {hint}")


def _build_overlay(
    parser: OrderParser, plan: Recommendation, query: api.OverlayQuery
) -> api.Overlay:
    orders = parser.parse_orders(plan.orders)
    overlay = parser.game.presenter.build_overlay(parser.view, orders, query)
    overlay.name = query.name
    return overlay
