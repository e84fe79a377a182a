"""Builds a drill from one turn of a record."""

import time

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.common.idempotency import compute_fingerprint, create_resource_id, require_same_request
from maproom.common.limits import MAX_PLAYOUTS
from maproom.decision.advice.continuation import build_continuation, get_doctrine
from maproom.decision.drills.store import DrillStore
from maproom.decision.exercise.state import Exercise
from maproom.decision.review.estimates import build_sent_plan, count_affordable_playouts
from maproom.decision.review.history import TurnHistory
from maproom.decision.review.reviewer import Reviewer
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.instructions import MAX_BRIEFING_LENGTH
from maproom.runtime.rpc import translate_rpc_errors
from maproom.v1.advice_pb2 import Advice
from maproom.v1.drill_pb2 import CreateDrillRequest, Drill, StoredDrill
from maproom.v1.expert_pb2 import ConsultRequest

MAX_DRILLS_PER_CLASS = 100
MAX_TITLE_LENGTH = 100
MIN_PLAYOUTS = 16
_DEFAULT_PLAYOUT_COUNTS = (1_024, 512, 256, 128)
_EXPERT_TIMEOUT_S = 10.0


class DrillFactory:
    def __init__(
        self, store: DrillStore, reviewer: Reviewer, dependencies: SessionDependencies
    ) -> None:
        self._store = store
        self._reviewer = reviewer
        self._records = dependencies.records
        self._expert = dependencies.expert

    def find_repeat(self, request: CreateDrillRequest, user: str) -> StoredDrill | None:
        """Return the drill that an earlier request with this idempotency key created."""
        fingerprint = compute_fingerprint(request, user)
        stored = fingerprint and self._store.find_drill(create_resource_id(fingerprint))
        if fingerprint and stored:
            require_same_request(stored.request, fingerprint)
        return stored

    async def create_drill(
        self, request: CreateDrillRequest, source: Exercise, side: str, user: str
    ) -> StoredDrill:
        """Store and return a drill of what `side` knew in `request.turn` of `source`."""
        _validate_request(request)
        class_name = self._resolve_class_name(request.class_name)
        turn_history = _select_turn(await self._reviewer.load_history(source, side), request.turn)
        game = turn_history.game
        fingerprint = compute_fingerprint(request, user)
        drill = Drill(
            id=create_resource_id(fingerprint),
            class_name=class_name,
            title=request.title.strip() or f"{game.scenario.name}, turn {request.turn}",
            question=request.question.strip(),
            scenario_name=game.scenario.name,
            side=side,
            turn=request.turn,
            user=user,
            created_at_s=time.time(),
            playouts=request.playouts or _select_playout_count(turn_history),
            source_exercise=source.id,
            source_commander=source.build_summary(side).commander,
        )
        stored = StoredDrill(
            drill=drill,
            request=fingerprint,
            scenario_hash=game.scenario.hash,
            situation=turn_history.situation,
            opponent=source.start.opponent if side in source.commanded_sides else "",
            played=build_sent_plan(turn_history.verdict) if turn_history.verdict else None,
            external=source.is_external,
        )
        await self._add_recommendation(stored, turn_history)
        if repeat := self.find_repeat(request, user):  # it may have arrived during the awaits
            return repeat
        if len(self._store.list_drills(class_name)) >= MAX_DRILLS_PER_CLASS:
            raise FailedPreconditionError(
                f"the class {class_name!r} has reached the limit of {MAX_DRILLS_PER_CLASS} drills"
            )
        self._store.save_drill(stored)
        return stored

    def _resolve_class_name(self, requested_name: str) -> str:
        if not requested_name:
            raise InvalidArgumentError("class_name: a drill needs a class")
        return self._records.get_class_members(requested_name)[0].summary.class_name

    async def _add_recommendation(self, stored: StoredDrill, turn_history: TurnHistory) -> None:
        """Take the record's advice, or else ask the expert.

        A scripted side has none. Students begin without standing orders, so advice that was
        planned around a commander's does not answer their problem.
        """
        advice = turn_history.advice or Advice()
        has_proposal = any(proposal.orders for proposal in advice.proposals)
        if has_proposal and not turn_history.standing_orders:
            stored.recommended.CopyFrom(advice.options[0])
            stored.continuation.CopyFrom(build_continuation(advice))
            return
        request = ConsultRequest(situation=turn_history.situation, doctrine=get_doctrine(advice))
        stored.continuation.doctrine.CopyFrom(request.doctrine)
        async with translate_rpc_errors("expert"):
            response = await self._expert.Consult(request, timeout=_EXPERT_TIMEOUT_S)
        stored.recommended.orders.extend(response.proposal.orders)


def validate_playouts(playouts: int) -> None:
    if not MIN_PLAYOUTS <= playouts <= MAX_PLAYOUTS:
        raise InvalidArgumentError(
            f"playouts: give {MIN_PLAYOUTS} to {MAX_PLAYOUTS:,}, not {playouts:,}"
        )


def _validate_request(request: CreateDrillRequest) -> None:
    if len(request.title) > MAX_TITLE_LENGTH or not request.title.isprintable():
        raise InvalidArgumentError(f"title: give at most {MAX_TITLE_LENGTH} printable characters")
    if len(request.question) > MAX_BRIEFING_LENGTH:
        raise InvalidArgumentError(f"question: keep it to {MAX_BRIEFING_LENGTH:,} characters")
    if request.playouts:
        validate_playouts(request.playouts)


def _select_turn(history: list[TurnHistory], turn: int) -> TurnHistory:
    open_turns = {item.situation.turn: item for item in history if not item.situation.result}
    if not open_turns:
        raise FailedPreconditionError("the record has no turn yet")
    if turn not in open_turns:
        raise InvalidArgumentError(
            f"turn: the record has no decision in turn {turn}; choose from {min(open_turns)} to "
            f"{max(open_turns)}"
        )
    return open_turns[turn]


def _select_playout_count(turn_history: TurnHistory) -> int:
    affordable_count = count_affordable_playouts(turn_history.game, turn_history.situation.turn)
    return next(
        (count for count in _DEFAULT_PLAYOUT_COUNTS if count <= affordable_count),
        _DEFAULT_PLAYOUT_COUNTS[-1],
    )
