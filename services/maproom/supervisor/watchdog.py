"""Distinguishes a frozen process from one that is starting, busy, or starved of CPU or disk."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from maproom.common.platforms import IS_LINUX

# Checks are counted and not timed, so that a pause of the supervisor itself kills nothing.
_CHECK_INTERVAL_S = 0.7
_FAILED_CHECK_S = 1.7  # the interval, and the health check's timeout
_MAX_BLOCKED_CHECKS = 2
_UNRESPONSIVE_TIMEOUT_S = 120.0
_STARTUP_TIMEOUT_S = 600.0  # a service may have kernels to compile


@dataclass(frozen=True)
class _Usage:
    cpu_s: float
    main_thread_wakeups: int


class Watchdog:
    def __init__(self, pid: int, check_health: Callable[[], Awaitable[bool]]) -> None:
        self._pid = pid
        self._check_health = check_health
        self.has_answered = False

    async def wait_until_frozen(self) -> str:
        """Return the cause. Raises `psutil.NoSuchProcess` if the process exits first."""
        process = psutil.Process(self._pid)
        blocked_checks = 0
        unresponsive_s = 0.0
        is_suspect = False
        while True:
            before = _read_usage(process)
            await asyncio.sleep(_CHECK_INTERVAL_S)
            is_stopped = process.status() == psutil.STATUS_STOPPED
            # Read before the check, which wakes gRPC's threads even in a deadlocked process.
            is_active = IS_LINUX and is_suspect and _has_active_thread(process)
            if not is_stopped and await self._check_health():
                self.has_answered = True
                blocked_checks = 0
                unresponsive_s = 0.0
                is_suspect = False
                continue
            is_suspect = True
            after = _read_usage(process)
            cpu_s = after.cpu_s - before.cpu_s
            has_woken = after.main_thread_wakeups != before.main_thread_wakeups
            # An event loop and a PostgreSQL call both wake periodically. Startup code need not.
            is_polling = (has_woken or not self.has_answered) and _is_waiting_for_io(process)
            # Only Linux shows what another process's threads wait for.
            is_blocked = is_stopped or (IS_LINUX and not (is_active or cpu_s or is_polling))
            blocked_checks = blocked_checks + 1 if is_blocked else 0
            if blocked_checks >= _MAX_BLOCKED_CHECKS:
                return "it is stopped" if is_stopped else "its threads are blocked"
            # Time spent in the queue for a core or the disk does not count towards the timeout.
            unresponsive_s += min(cpu_s, _FAILED_CHECK_S) if is_active else _FAILED_CHECK_S
            timeout_s = _UNRESPONSIVE_TIMEOUT_S if self.has_answered else _STARTUP_TIMEOUT_S
            if unresponsive_s >= timeout_s:
                return f"it has answered no health check in {timeout_s:.0f} s"


def _read_usage(process: psutil.Process) -> _Usage:
    return _Usage(sum(process.cpu_times()[:2]), process.num_ctx_switches().voluntary)


def _has_active_thread(process: psutil.Process) -> bool:
    """Whether any thread is runnable or in disk I/O. The others may be waiting for its locks."""
    for thread in process.threads():
        with suppress(psutil.NoSuchProcess):
            status = psutil.Process(thread.id).status()
            if status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False


def _is_waiting_for_io(process: psutil.Process) -> bool:
    """Whether the main thread waits for something other than a lock or a timer."""
    try:
        kernel_function = Path(f"/proc/{process.pid}/wchan").read_text()
    except OSError:  # the process has just exited
        return False
    return "futex" not in kernel_function and "nanosleep" not in kernel_function
