"""Records calls as audit events.

An event is stored as unconfirmed before its call runs, and again with the outcome, so a crash
cannot hide an act. The outcome waits for the next write, at most until the next heartbeat. If the
database cannot be written, calls go on and their events wait in memory: otherwise a damaged trail
would stop every exercise, and the restore that repairs it.
"""

import asyncio
import copy
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import structlog
from google.protobuf.descriptor import MethodDescriptor

from maproom.common.errors import (
    AbortedError,
    DeadlineExceededError,
    InternalError,
    ServiceError,
    UnavailableError,
)
from maproom.common.labels import get_role_name
from maproom.gateway.audit import policy
from maproom.gateway.audit.store import AuditStore, create_event_id
from maproom.runtime.rpc import Context, RpcBehavior
from maproom.v1.audit_pb2 import AuditEvent
from maproom.v1.gateway_pb2 import User

MAX_UNSAVED_EVENTS = 10_000
_WRITE_TIMEOUT_S = 1.0
_REQUEST_TIMEOUT_S = 1.0
_ERRORS_OF_UNKNOWN_OUTCOME = (AbortedError, DeadlineExceededError, InternalError, UnavailableError)
_log = structlog.get_logger()


class AuditTrail:
    """Writes events in a thread. Those of concurrent calls share a transaction."""

    def __init__(self, store: AuditStore) -> None:
        self.store = store
        self._unsaved_events: dict[str, AuditEvent] = {}  # by id
        self._write_lock = asyncio.Lock()
        self._write_tasks: set[asyncio.Task[None]] = set()
        self._is_failing = False

    async def run_call(
        self,
        user: User,
        method: MethodDescriptor,
        behavior: RpcBehavior,
        request: Any,
        context: Context,
    ) -> Any:
        """Return `behavior(request, context)`, and record the call and its outcome."""
        event = _create_event(user, method.name, AuditEvent.OUTCOME_UNCONFIRMED)
        if method.client_streaming:
            request = self._iter_requests(event, method, request)
        else:
            policy.describe_request(event, method, request)
        self._queue_event(event)
        if not self._is_failing:
            await self.flush_events()
        try:
            response = await behavior(request, context)
            event.outcome = AuditEvent.OUTCOME_DONE
            policy.describe_response(event, method, response)
            return response
        except ServiceError as error:
            if not isinstance(error, _ERRORS_OF_UNKNOWN_OUTCOME):
                event.outcome = AuditEvent.OUTCOME_REFUSED
            event.error = policy.format_error(str(error))
            raise
        except asyncio.CancelledError:
            if method.client_streaming and method.server_streaming:
                event.outcome = AuditEvent.OUTCOME_DONE  # this is how a simulator detaches
            else:
                event.error = "the call was cancelled"
            raise
        finally:
            self._queue_event(event)

    async def add_rejection(
        self, user: User, method: MethodDescriptor, requests: AsyncIterator[bytes], cause: str
    ) -> None:
        """Record a call that the caller's role or revoked token does not allow."""
        event = _create_event(user, method.name, AuditEvent.OUTCOME_REFUSED)
        event.error = policy.format_error(cause)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_REQUEST_TIMEOUT_S):
                    policy.describe_request(event, method, await anext(aiter(requests), b""))
        finally:
            self._save_event(event)

    def add_done_event(self, user: User, method_name: str) -> None:
        self._save_event(_create_event(user, method_name, AuditEvent.OUTCOME_DONE))

    async def flush_events(self) -> None:
        """Return once the events so far are stored, or the write has failed or timed out."""
        await asyncio.wait([self._start_write()], timeout=_WRITE_TIMEOUT_S)

    def write_queued_events(self) -> None:
        """Start to write the outcomes that wait, and the events of a write that has failed."""
        if self._unsaved_events and not self._write_tasks:
            self._start_write()

    async def _iter_requests(
        self, event: AuditEvent, method: MethodDescriptor, requests: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        """Yield `requests`, and describe the call by the first."""
        is_first = True
        async for request in requests:
            if is_first:
                policy.describe_request(event, method, request)
                self._save_event(event)
                is_first = False
            yield request

    def _save_event(self, event: AuditEvent) -> None:
        self._queue_event(event)
        if not self._is_failing:
            self._start_write()

    def _queue_event(self, event: AuditEvent) -> None:
        if event.id in self._unsaved_events or len(self._unsaved_events) < MAX_UNSAVED_EVENTS:
            self._unsaved_events[event.id] = copy.deepcopy(event)
        else:
            _log.error("audit event not stored", user=event.user, method=event.method)

    def _start_write(self) -> asyncio.Task[None]:
        task = asyncio.create_task(self._write_events())
        self._write_tasks.add(task)
        task.add_done_callback(self._write_tasks.discard)
        return task

    async def _write_events(self) -> None:
        async with self._write_lock:
            if not (events := list(self._unsaved_events.values())):
                return
            try:
                await asyncio.to_thread(self.store.save_events, events)
            except ServiceError as error:
                if not self._is_failing:
                    _log.error("audit events wait in memory", cause=str(error))
                self._is_failing = True
                return
            for event in events:
                if self._unsaved_events[event.id] is event:  # otherwise its outcome has arrived
                    del self._unsaved_events[event.id]
            if self._is_failing:
                self._is_failing = False
                self._start_write()


def _create_event(
    user: User, method_name: str, outcome: AuditEvent.Outcome.ValueType
) -> AuditEvent:
    at_s = time.time()
    return AuditEvent(
        id=create_event_id(at_s),
        at_s=at_s,
        user=user.name,
        role=get_role_name(user),
        method=method_name,
        outcome=outcome,
    )
