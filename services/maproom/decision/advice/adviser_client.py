"""Sends advice requests on the bus, and retries them until the advisers have answered."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from cachetools import TTLCache

from maproom.common.errors import ResourceExhaustedError
from maproom.runtime import topics
from maproom.runtime.bus import Bus
from maproom.runtime.settings import SHARD_COUNT
from maproom.v1.advice_pb2 import Doctrine, Proposal, Ranking, Swap, Trial
from maproom.v1.bus_pb2 import ActiveModels, AdviceRequest, Answer, Question, ThreatRanking
from maproom.v1.game_pb2 import Situation

LOOKAHEAD = "lookahead"  # the one opponent that the forecast service plays
RETRY_INTERVAL_S = 0.5
# A retry costs every adviser its whole work again, so it must not come while they are still at it.
_RETRY_INTERVAL_PER_PAIR_S = 5e-6
MAX_OPEN_CONSULTATIONS = 256
# After a slow answer, a lower limit applies for _THROTTLE_DURATION_S. An adviser that is down does
# not trigger it, because it answers nothing: its turns go out degraded.
_SLOW_ANSWER_S = 0.1
_THROTTLE_DURATION_S = 1.0
_MAX_OPEN_WHILE_THROTTLED = 8
# A retry goes to the next replica. If that one answers, it keeps the shard for this long.
_FAILOVER_DURATION_S = 10.0
_LOOKAHEAD_SENDS_PER_REPLICA = 10  # a search takes seconds, and one replica is enough


@dataclass
class AdviserSelection:
    """Who advises a commander in one turn, and why each of them would go first."""

    model_sha256: str = ""  # empty if no model is active
    doctrine: Doctrine | None = None
    expert_reason: str = ""
    model_reason: str = ""  # empty unless the model is the recommended adviser
    is_prepared: bool = False
    trial: Trial | None = None
    swaps: list[Swap] = field(default_factory=list)  # those that led to the active models


@dataclass
class Consultation:
    """A question about one side's turn, and the answers that have arrived."""

    question: Question
    situation: Situation
    needs_model: bool
    # For a commander. It is called for each request until the active models are known.
    select_advisers: Callable[[], AdviserSelection] | None = None
    memory: tuple[str, bytes] = ("", b"")  # a model's hash, and its recurrent state
    has_expired: bool = False
    ranking: Ranking | None = None
    proposals: dict[str, Proposal] = field(default_factory=dict)  # by adviser
    selection: AdviserSelection = field(default_factory=AdviserSelection)

    @property
    def advisers(self) -> list[str]:
        names = [self.question.script] if self.question.script else []
        return [*names, "model"] if self.needs_model else names

    @property
    def is_complete(self) -> bool:
        if self.ranking is None and self.question.script not in ("", LOOKAHEAD):
            return False
        return all(adviser in self.proposals for adviser in self.advisers)

    @property
    def is_done(self) -> bool:
        return self.has_expired or self.is_complete


@dataclass
class _OpenRequest:
    consultation: Consultation
    on_done: Callable[[], None]
    first_shard_offset: int
    send_count: int = 0
    retry_timer: asyncio.TimerHandle | None = None
    deadline_timer: asyncio.TimerHandle | None = None

    def cancel_timers(self) -> None:
        for timer in (self.retry_timer, self.deadline_timer):
            if timer:
                timer.cancel()


class AdviserClient:
    """Holds the open consultations, at most one for each side of an exercise."""

    def __init__(self, bus: Bus, deadline_s: float) -> None:
        self._bus = bus
        self._deadline_s = deadline_s
        self._requests: dict[tuple[str, str], _OpenRequest] = {}
        self._active_models: ActiveModels | None = None
        self._throttled_until_s = 0.0
        self._offset_by_shard: TTLCache[int, int] = TTLCache(SHARD_COUNT, _FAILOVER_DURATION_S)
        bus.subscribe(topics.RANKING, self._on_ranking)
        bus.subscribe(topics.ANSWER, self._on_answer)
        bus.subscribe(topics.ACTIVE_MODELS, self._on_active_models)

    def get_active_models(self) -> ActiveModels | None:
        """Return None until inference has announced them."""
        return self._active_models

    def get_active_model_hash(self, game: str) -> str | None:
        """Return the hash, "" if no model is active, or None until inference has announced it."""
        if self._active_models is None:
            return None
        return self._active_models.sha256_by_game.get(game, "")

    def require_capacity(self) -> None:
        """Raise ResourceExhaustedError if too many consultations are open to accept another."""
        is_throttled = time.monotonic() < self._throttled_until_s
        limit = _MAX_OPEN_WHILE_THROTTLED if is_throttled else MAX_OPEN_CONSULTATIONS
        if len(self._requests) >= limit:
            raise ResourceExhaustedError(
                f"the advisers are behind, with {len(self._requests)} situations waiting"
            )

    async def consult(self, consultation: Consultation) -> None:
        """Collect answers in `consultation` until it is complete or its deadline has passed."""
        done = asyncio.Event()
        self.open_consultation(consultation, done.set)
        try:
            await done.wait()
        finally:
            self.close_consultation(consultation)

    def open_consultation(
        self, consultation: Consultation, on_done: Callable[[], None], has_deadline: bool = True
    ) -> None:
        """Send the request, and repeat it while an answer is missing, until it is closed.

        `on_done` is called, never from within this call, when `consultation.is_done` becomes true,
        and again for each repeated answer. A caller rejects a proposal by removing it from
        `consultation.proposals`, which resumes the retries.
        """
        shard = topics.compute_shard(consultation.question.exercise)
        request = _OpenRequest(consultation, on_done, self._offset_by_shard.get(shard, 0))
        self._requests[_get_key(consultation.question)] = request
        if has_deadline:
            loop = asyncio.get_running_loop()
            request.deadline_timer = loop.call_later(self._deadline_s, _expire_request, request)
        self._send_with_retries(request)

    def close_consultation(self, consultation: Consultation) -> None:
        if request := self._requests.pop(_get_key(consultation.question), None):
            request.cancel_timers()

    def _send_with_retries(self, request: _OpenRequest) -> None:
        loop = asyncio.get_running_loop()
        consultation = request.consultation
        interval_s = _compute_retry_interval_s(consultation.situation)
        request.retry_timer = loop.call_later(interval_s, self._send_with_retries, request)
        if consultation.is_complete:
            return
        self._update_question(consultation)
        question = consultation.question
        question.sent_at_s = time.monotonic()
        is_search = question.script == LOOKAHEAD
        replica_step = request.send_count // (_LOOKAHEAD_SENDS_PER_REPLICA if is_search else 1)
        question.shard_offset = (request.first_shard_offset + replica_step) % SHARD_COUNT
        request.send_count += 1
        topic = topics.LOOKAHEAD if is_search else topics.ADVICE_REQUEST
        message = AdviceRequest(question=question, situation=consultation.situation)
        self._bus.publish_for_question(topic, message, question)

    def _update_question(self, consultation: Consultation) -> None:
        """Put the selected doctrine and model in the question, with that model's memory."""
        question = consultation.question
        if consultation.select_advisers:
            selection = consultation.select_advisers()
            consultation.selection = selection
            if question.doctrine != (selection.doctrine or Doctrine()):
                consultation.proposals.clear()
                question.ClearField("doctrine")
                question.MergeFrom(Question(doctrine=selection.doctrine))
            if self._active_models is not None:
                consultation.select_advisers = None
                consultation.needs_model = bool(selection.model_sha256)
                question.model_sha256 = selection.model_sha256
        memory_sha256, memory = consultation.memory
        question.memory = memory if memory_sha256 == question.model_sha256 else b""

    def _find_request(self, question: Question) -> _OpenRequest | None:
        request = self._requests.get(_get_key(question))
        return request if request and request.consultation.question.turn == question.turn else None

    def _throttle_if_late(self, question: Question) -> None:
        now_s = time.monotonic()
        # Lookahead is a search, so it is slow under any load.
        if now_s - question.sent_at_s > _SLOW_ANSWER_S and question.script != LOOKAHEAD:
            self._throttled_until_s = now_s + _THROTTLE_DURATION_S

    async def _on_ranking(self, message: ThreatRanking) -> None:
        if request := self._find_request(message.question):
            request.consultation.ranking = message.ranking
            if request.consultation.is_complete:
                request.on_done()

    async def _on_answer(self, answer: Answer) -> None:
        # An answer to a closed consultation counts too: under a long backlog there are no others.
        self._throttle_if_late(answer.question)
        if request := self._find_request(answer.question):
            if answer.question.doctrine != request.consultation.question.doctrine:
                return  # it was asked before a restart, or before the advisers were selected
            request.consultation.proposals[answer.proposal.adviser] = answer.proposal
            if request.consultation.is_complete:
                if (offset := answer.question.shard_offset) != request.first_shard_offset:
                    self._offset_by_shard[topics.compute_shard(answer.question.exercise)] = offset
                request.on_done()

    async def _on_active_models(self, models: ActiveModels) -> None:
        self._active_models = models


def _compute_retry_interval_s(situation: Situation) -> float:
    pair_count = len(situation.units) * len(situation.contacts)
    return max(RETRY_INTERVAL_S, _RETRY_INTERVAL_PER_PAIR_S * pair_count)


def _get_key(question: Question) -> tuple[str, str]:
    return question.exercise, question.side


def _expire_request(request: _OpenRequest) -> None:
    request.cancel_timers()
    request.consultation.has_expired = True
    request.on_done()
