"""The gRPC servicer for the review and the replay of a finished exercise."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from maproom.common.errors import InvalidArgumentError
from maproom.decision.api import access
from maproom.decision.exercise.event_feed import iter_played_turns
from maproom.decision.exercise.state import Exercise
from maproom.decision.exercise.turn_replays import build_turn_replay
from maproom.decision.review import annotations
from maproom.decision.review.history import TurnHistory
from maproom.decision.review.review_queue import JobKey, ReviewJob, limit_wait
from maproom.decision.review.reviewer import (
    Reviewer,
    require_playout_limit,
    require_reviewable_length,
)
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.storage.record_store import RecordStore
from maproom.games.played_turn import PlayedTurn
from maproom.games.wire import parse_orders, parse_situation
from maproom.runtime.rpc import Context, get_caller
from maproom.v1 import review_pb2 as api
from maproom.v1 import review_pb2_grpc as rpc
from maproom.v1.board_pb2 import HexGrid
from maproom.v1.record_pb2 import Verdict

_DEFAULT_WAIT_S = 280.0  # the gateway ends a call after 300 s


class ReviewService(rpc.ReviewServiceServicer):
    def __init__(self, sessions: SessionManager, reviewer: Reviewer, records: RecordStore) -> None:
        self._sessions = sessions
        self._reviewer = reviewer
        self._records = records
        self._queue = reviewer.queue

    async def GetReview(
        self, request: api.GetReviewRequest, context: Context
    ) -> api.GetReviewResponse:
        require_playout_limit(request.playouts)
        exercise, side = await self._require_reviewable(request, context)
        if side not in exercise.commanded_sides:
            raise InvalidArgumentError(f"side: no person commanded {side}, so it has only a replay")
        playouts = request.playouts if request.HasField("playouts") else None
        if playouts == 0:
            review, _ = await self._reviewer.load_review(exercise, side)
            response = api.GetReviewResponse(review=review)
        else:
            compute = partial(self._reviewer.compute_review, exercise, side, playouts)
            job = self._queue.submit(JobKey(exercise.id, side, playouts), compute)
            if request.HasField("wait_s"):
                response = await self._queue.wait_for_result(job, limit_wait(request.wait_s))
            else:
                response = await self._wait_without_polling(job, exercise, side)
        if not response.HasField("review"):
            return response
        briefing = access.build_visible_briefing(exercise, get_caller(context), side)
        response.review.briefing.CopyFrom(briefing)
        if class_name := exercise.start.class_name:
            response.review.classmates.extend(self._records.list_summaries(class_name=class_name))
        return response

    async def ReadReplay(
        self, request: api.ReadReplayRequest, context: Context
    ) -> AsyncIterator[api.ReadReplayResponse]:
        exercise, side = await self._require_reviewable(request, context)
        history = await self._reviewer.load_history(exercise, side)
        played_turns = iter_played_turns(
            exercise.game.get_side_index(side),
            (
                (item.situation, item.verdict.command.orders if item.verdict else ())
                for item in history
            ),
        )
        for index, played_turn in enumerate(played_turns):
            frame = await asyncio.to_thread(_build_frame, history[index], played_turn)
            if index > 0 and frame.scene.HasField("grid"):  # only the first frame has the terrain
                frame.scene.grid.CopyFrom(HexGrid(visible=frame.scene.grid.visible))
            yield frame

    async def _require_reviewable(
        self, request: api.GetReviewRequest | api.ReadReplayRequest, context: Context
    ) -> tuple[Exercise, str]:
        """Return the exercise and the side, if the caller may see them."""
        exercise = (await self._sessions.load_session(request.exercise)).exercise
        user = get_caller(context)
        access.require_unsealed(self._records, exercise, user)
        side = access.resolve_visible_side(self._records, exercise, user, request.side)
        require_reviewable_length(exercise)
        return exercise, side

    async def _wait_without_polling(
        self, job: ReviewJob, exercise: Exercise, side: str
    ) -> api.GetReviewResponse:
        """Always return a review, since a caller without `wait_s` may not know of `progress`."""
        response = await self._queue.wait_for_result(job, _DEFAULT_WAIT_S)
        if not response.HasField("review"):
            review, _ = await self._reviewer.load_review(exercise, side)
            review.failure = (
                f"they were only {response.progress.completed_fraction:.0%} complete after "
                f"{_DEFAULT_WAIT_S:.0f} s; repeat the request at once to continue"
            )
            response.review.CopyFrom(review)
        return response


def _build_frame(turn_history: TurnHistory, played_turn: PlayedTurn) -> api.ReadReplayResponse:
    game = turn_history.game
    presenter = game.presenter
    situation = turn_history.situation
    view = parse_situation(game, situation)
    verdict = turn_history.verdict or Verdict()
    orders = verdict.command.orders
    order_details = annotations.describe_orders(game, situation, view, orders)
    return api.ReadReplayResponse(
        turn=situation.turn,
        scene=presenter.scene(view, parse_orders(game, view, orders)),
        orders=[f"{order.unit_name}: {order.text}" for order in order_details],
        order_details=order_details,
        standing_orders=annotations.describe_standing_orders(
            game, situation.side, verdict.standing_orders
        ),
        news=presenter.describe_turn(played_turn),
        steps=build_turn_replay(game, played_turn).steps if played_turn.before else (),
        score=situation.score,
        enemy_score=situation.enemy_score,
    )
