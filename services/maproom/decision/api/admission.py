"""Admission control for external situations: one at a time, behind one bounded queue."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from maproom.common.errors import ResourceExhaustedError

MAX_QUEUE_LENGTH = 32
# A queue that does not drain in this time shows a saturated event loop, long before it is full.
MAX_BUSY_PERIOD_S = 0.25
# Either starts an overload period, which each rejection extends. In it the queue is kept short, and
# each situation is followed by idle time, or commanders' calls would get no CPU.
_OVERLOAD_DURATION_S = 1.0
_OVERLOAD_QUEUE_LENGTH = 4
_OVERLOAD_IDLE_RATIO = 3  # seconds of idle time per second of work


class AdmissionController:
    """Serializes the situations of all streams, and sheds load when they queue up."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._queue_length = 0  # including the situation that holds the lock
        self._busy_since_s = 0.0  # when the queue was last empty
        self._overloaded_until_s = 0.0

    @asynccontextmanager
    async def admit(self, is_critical: bool) -> AsyncIterator[None]:
        """Run the block after those that were admitted earlier.

        Raises:
            ResourceExhaustedError: The queue is too long, and `is_critical` is false.
        """
        now_s = time.monotonic()
        if self._queue_length == 0:
            self._busy_since_s = now_s
        is_overloaded = now_s < self._overloaded_until_s
        is_saturated = is_overloaded or now_s - self._busy_since_s > MAX_BUSY_PERIOD_S
        if self._queue_length >= (_OVERLOAD_QUEUE_LENGTH if is_saturated else MAX_QUEUE_LENGTH):
            self._overloaded_until_s = now_s + _OVERLOAD_DURATION_S
            if not is_critical:
                raise ResourceExhaustedError(
                    "situations are coming faster than Maproom can advise on them"
                )
        self._queue_length += 1
        try:
            async with self._lock:
                await asyncio.sleep(0)  # so that other streams can join the queue, and be counted
                started_at_s = time.monotonic()
                yield
                if time.monotonic() < self._overloaded_until_s and self._queue_length > 1:
                    await asyncio.sleep(_OVERLOAD_IDLE_RATIO * (time.monotonic() - started_at_s))
        finally:
            self._queue_length -= 1
