"""Cooperative scheduling of forecasts on a few cores, at the lowest OS priority."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from enum import IntEnum
from typing import TypeVar

from maproom.common.cpu import count_machine_cores
from maproom.common.errors import ResourceExhaustedError

ResultT = TypeVar("ResultT")
MAX_CALLS = 128
_MAX_CORES = 4  # more threads would only queue for the GIL
_NICENESS = 19
_QUANTUM_S = 0.05


class Priority(IntEnum):
    """A call gets a core only while none with a lower value is waiting."""

    LIVE = 0
    REFINEMENT = 1  # of live odds that are precise already
    BACKGROUND = 2


class CpuScheduler:
    """Gives a free core to the call that has used the least time, so all get rough odds quickly."""

    def __init__(
        self, max_cores: int = _MAX_CORES, max_calls: int = MAX_CALLS, call_noun: str = "forecasts"
    ) -> None:
        self.free_core_count = min(count_machine_cores(), max_cores)
        self.waiting_shares: list[CpuShare] = []
        self.condition = threading.Condition()  # guards the two attributes above
        # On Linux `nice` lowers only the thread, so the service still answers its health checks.
        self.executor = ThreadPoolExecutor(max_calls, initializer=os.nice, initargs=(_NICENESS,))
        self._call_count = 0
        self._max_calls = max_calls
        self._call_noun = call_noun

    @contextmanager
    def open_share(self, background: bool = False) -> Iterator["CpuShare"]:
        """Admit one call. On exit, its running work is cancelled at the next `yield_cpu`.

        Raises ResourceExhaustedError if `max_calls` are open, or for a background call, half.
        """
        if self._call_count >= (self._max_calls // 2 if background else self._max_calls):
            raise ResourceExhaustedError(
                f"{self._call_count} {self._call_noun} are running already"
            )
        self._call_count += 1
        share = CpuShare(self, Priority.BACKGROUND if background else Priority.LIVE)
        try:
            yield share
        finally:
            self._call_count -= 1
            with self.condition:
                share.is_closed = True
                self.condition.notify_all()


class CpuShare:
    """One call's claim on the scheduler's cores."""

    def __init__(self, scheduler: CpuScheduler, priority: Priority) -> None:
        self.priority = priority
        self.is_closed = False
        self._scheduler = scheduler
        self._has_core = False
        self._acquired_at_s = 0.0
        self._used_s = 0.0

    async def run(self, work: Callable[[], ResultT]) -> ResultT:
        """Run `work` in a thread once a core is free. It has to call `yield_cpu` often."""
        return await asyncio.wrap_future(self._scheduler.executor.submit(self._run_on_core, work))

    def yield_cpu(self) -> None:
        """Queue for a core again after a quantum. Raises CancelledError if the share is closed."""
        if self.is_closed or time.monotonic() - self._acquired_at_s > _QUANTUM_S:
            with self._scheduler.condition:
                self._release_core()
                self._acquire_core()

    def _run_on_core(self, work: Callable[[], ResultT]) -> ResultT:
        try:
            with self._scheduler.condition:
                self._acquire_core()
            return work()
        finally:
            with self._scheduler.condition:
                self._release_core()

    def _is_next(self) -> bool:
        first = min(
            self._scheduler.waiting_shares, key=lambda share: (share.priority, share._used_s)
        )
        return self._scheduler.free_core_count > 0 and first is self

    def _acquire_core(self) -> None:
        scheduler = self._scheduler
        scheduler.waiting_shares.append(self)
        scheduler.condition.wait_for(lambda: self.is_closed or self._is_next())
        scheduler.waiting_shares.remove(self)
        scheduler.condition.notify_all()
        if self.is_closed:
            raise CancelledError
        scheduler.free_core_count -= 1
        self._has_core = True
        self._acquired_at_s = time.monotonic()

    def _release_core(self) -> None:
        if self._has_core:
            self._used_s += time.monotonic() - self._acquired_at_s
            self._has_core = False
            self._scheduler.free_core_count += 1
            self._scheduler.condition.notify_all()
