"""Performs the actions that are due in one exercise.

A turn runs `_begin_turn` -> `advance` -> `Action.OPEN_CONSULTATION` -> (the advisers answer) ->
`advance` -> `Action.RECORD_ADVICE` -> (`Commander.submit_verdict`) -> `advance` ->
`_send_to_simulator`.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, assert_never

import structlog

from maproom.common.errors import UnavailableError
from maproom.decision import metrics
from maproom.decision.advice import recommender
from maproom.decision.advice.adviser_client import RETRY_INTERVAL_S
from maproom.decision.exercise import state_machine
from maproom.decision.exercise.state import Exercise
from maproom.decision.exercise.state_machine import Action, WaitReason
from maproom.decision.sessions.consultations import SessionConsultations
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.odds import SessionOdds
from maproom.decision.sessions.record_writer import RecordWriter
from maproom.decision.sessions.scheduling import ChangeSignal, WakeupTimer
from maproom.decision.storage.record_store import Head
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.bus_pb2 import Report
from maproom.v1.decision_pb2 import GetOddsRequest, GetOddsResponse, Turn
from maproom.v1.record_pb2 import Entry

_log = structlog.get_logger()


class Session(ABC):
    """An exercise in memory. A subclass delivers the commands to its kind of simulator."""

    def __init__(self, exercise: Exercise, head: Head, dependencies: SessionDependencies) -> None:
        self.exercise = exercise
        self.dependencies = dependencies
        self.instruction_lock = asyncio.Lock()
        self._is_suspended = False  # while a restore rewrites the record
        # These get their callbacks per call, so that an idle session is in no reference cycle.
        self._writer = RecordWriter(dependencies.records, exercise, head)
        self._consultations = SessionConsultations(dependencies, exercise)
        self._odds = SessionOdds(dependencies.forecast, exercise)
        self._timer = WakeupTimer()
        self._changes = ChangeSignal()
        self._advice_latency_ms: dict[str, float] = {}  # of the current turn, by side
        self._failure: tuple[WaitReason, str] | None = None  # and its cause, until the next write
        # After a restart the turn gets its whole time again, since nobody could decide meanwhile.
        exercise.clock.restart_all_sides(time.time())

    @property
    def is_idle(self) -> bool:
        """Whether the session can be evicted from memory."""
        return not (
            self._is_suspended
            or self._timer.is_scheduled
            or self._consultations.has_open
            or self._changes.has_waiters
            or self.instruction_lock.locked()
        )

    def advance(self) -> None:
        """Perform every due action, and set the timer for the next retry or expiry.

        It is idempotent, so call it after any message, restart or timeout.
        """
        self._timer.cancel()
        if self._is_suspended:
            return
        try:
            if self._writer.may_be_stale and self._writer.apply_missed_entries():
                self._close_requests()
            if self.exercise.is_running:
                for side in self.exercise.open_sides:
                    self._advance_side(side)
                needs_resend = self._send_to_simulator()
                self._schedule_wakeup(needs_resend)
        except UnavailableError as error:
            self._failure = (WaitReason.RECORD_UNAVAILABLE, str(error))
            self._timer.schedule(RETRY_INTERVAL_S, self.advance)
        self._changes.notify()

    def write_entries(self, *entries: Entry) -> None:
        """Store `entries` durably, then apply them. The caller calls `advance` if that is needed.

        Raises:
            UnavailableError: The write may or may not have been committed.
        """
        if self._is_suspended:
            raise UnavailableError(f"the record of {self.exercise.id} is being restored")
        try:
            self._writer.append_entries(entries)
        except UnavailableError:
            if not self._timer.is_scheduled:
                self._timer.schedule(RETRY_INTERVAL_S, self.advance)
            raise
        self._failure = None
        self._odds.close_obsolete()
        self._changes.notify()

    def suspend(self) -> Head:
        """Reject writes until `resume`, and return the head of the record in memory."""
        self._is_suspended = True
        return self._writer.head

    def replace_state(self, rebuilt: Exercise, head: Head) -> None:
        """Continue from `rebuilt`, a replay of the record up to `head`."""
        self._close_requests()
        self._advice_latency_ms.clear()
        self.exercise.replace_state(rebuilt)
        self.exercise.clock.restart_all_sides(time.time())
        self._writer.head = head

    def resume(self) -> None:
        """End a suspension. If the restore failed midway, the record may still be ahead."""
        self._is_suspended = False
        self._writer.may_be_stale = True
        self.advance()

    def recover_failed_write(self) -> None:
        """If a write has failed, apply whatever the database committed nevertheless."""
        if self._writer.may_be_stale:
            self.advance()

    async def wait_for_turn(self, side: str, timeout_s: float) -> None:
        """Return when a verdict of `side` is due, the exercise has ended, or `timeout_s` is up."""
        await self.wait_until(
            lambda: self.exercise.get_phase(side) != Turn.PHASE_WAITING, timeout_s
        )

    async def wait_until(self, condition: Callable[[], bool], timeout_s: float) -> None:
        """Return when `condition`, which is checked after each change, holds, or at the timeout."""
        if timeout_s > 0:
            await self._changes.wait_until(condition, timeout_s)

    def build_turn(self, side: str) -> Turn:
        """Return the recorded state of `side`, with its wait reason and its time left."""
        turn = self.exercise.build_turn(side)
        turn.advice_ms = self._advice_latency_ms.get(side, 0.0)
        if turn.phase == Turn.PHASE_WAITING:
            self._add_wait_reason(turn, side)
        seconds_left = state_machine.get_verdict_seconds_left(self.exercise, side, time.time())
        if seconds_left is not None:
            turn.conditions.seconds_left = max(seconds_left, 0.0)
        return turn

    def add_preparation_status(self, turn: Turn, side: str) -> None:
        if self.exercise.is_running and side in self.exercise.commanded_sides:
            turn.preparation.CopyFrom(self._consultations.build_preparation_status(side))

    async def poll_odds(self, side: str, request: GetOddsRequest) -> GetOddsResponse:
        return await self._odds.poll_odds(side, request, partial(self._record_options, side))

    def close(self) -> None:
        self._timer.cancel()
        self._close_requests()

    @abstractmethod
    def _send_to_simulator(self) -> bool:
        """Send what the simulator is due to receive. Return whether it has to be sent again."""

    def _begin_turn(self, report: Report, *preceding_entries: Entry) -> None:
        self.write_entries(*preceding_entries, Entry(report=report))
        self._close_requests()
        self._advice_latency_ms.clear()

    def _advance_side(self, side: str) -> None:
        while action := state_machine.get_due_action(
            self.exercise, side, self._consultations.get_statuses(), time.time()
        ):
            self._perform_action(action, side)

    def _perform_action(self, action: Action, side: str) -> None:
        match action:
            case Action.SKIP_TURN:
                self.write_entries(state_machine.build_skip_entry(self.exercise, side))
            case Action.OPEN_CONSULTATION:
                self._consultations.open_consultation(side, self.advance)
            case Action.RECORD_OPPONENT_ORDERS:
                self._record_opponent_orders(side)
            case Action.RECORD_ADVICE:
                self._record_advice(side)
            case Action.PLAY_AUTOMATICALLY:
                self.write_entries(state_machine.build_automatic_entry(self.exercise, side))
            case Action.STOP_AUTOMATIC_PLAY:
                self.write_entries(state_machine.build_stop_entry(self.exercise, side))
            case Action.EXPIRE_TURN:
                self.write_entries(state_machine.build_expiry_entry(self.exercise, side))
            case _:
                assert_never(action)

    def _record_advice(self, side: str) -> None:
        exercise = self.exercise
        advice = self._consultations.build_advice(side)
        if state_machine.is_turn_idle(exercise, advice):
            self.write_entries(state_machine.build_skip_entry(exercise, side))
            self._consultations.close_consultation(side)
            return
        self.write_entries(Entry(advice=advice))
        self._consultations.close_consultation(side)
        if exercise.report:
            latency_s = time.time() - exercise.report.sent_at_s
            self._advice_latency_ms[side] = latency_s * 1000
            exemplar = {"exercise": exercise.id, "turn": str(exercise.turn)}
            metrics.ADVICE_SECONDS.observe(latency_s, exemplar=exemplar)
        if advice.warnings:
            metrics.DEGRADED_TURNS.inc()
            _log.warning("degraded", **self._log_context, why=advice.warnings[0])

    def _record_opponent_orders(self, side: str) -> None:
        """After unusable orders the consultation stays open, so the opponent is asked again."""
        exercise = self.exercise
        proposal = self._consultations.pop_opponent_proposal(side)
        try:
            recommender.validate_proposal(exercise.get_order_parser(side), proposal)
        except recommender.UnusableProposalError as error:
            _log.error("the opponent cannot move", **self._log_context, why=str(error))
            self._failure = (WaitReason.OPPONENT_FAILED, str(error))
            return
        self.write_entries(
            state_machine.build_opponent_entry(exercise, side, proposal.orders, proposal.memory)
        )
        self._consultations.close_consultation(side)

    def _record_options(self, side: str, plans: list[Recommendation]) -> None:
        self.write_entries(*(Entry(option=plan, side=side) for plan in plans))

    def _schedule_wakeup(self, needs_resend: bool) -> None:
        delays_s = state_machine.list_expiry_delays_s(self.exercise, time.time())
        if needs_resend:
            delays_s.append(RETRY_INTERVAL_S)
        if delays_s:
            self._timer.schedule(min(delays_s), self.advance)

    def _add_wait_reason(self, turn: Turn, side: str) -> None:
        if self._failure:
            reason, cause = self._failure
            turn.waiting_for = f"{reason}: {cause}"
        else:
            statuses = self._consultations.get_statuses()
            reason = state_machine.get_wait_reason(self.exercise, side, statuses)
            turn.waiting_for = reason
        turn.waits_for_person = reason.is_person

    def _close_requests(self) -> None:
        self._consultations.close_all()
        self._odds.close_all()

    @property
    def _log_context(self) -> dict[str, Any]:
        return {"exercise": self.exercise.id, "turn": self.exercise.turn}
