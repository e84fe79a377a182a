"""A session's timer, and the long polls that wait on it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

_MIN_DELAY_S = 1e-3


class WakeupTimer:
    """A one-shot timer on the event loop. Scheduling it replaces the pending call."""

    def __init__(self) -> None:
        self._handle: asyncio.TimerHandle | None = None

    @property
    def is_scheduled(self) -> bool:
        return self._handle is not None

    def schedule(self, delay_s: float, callback: Callable[[], None]) -> None:
        self.cancel()
        loop = asyncio.get_running_loop()
        self._handle = loop.call_later(max(delay_s, _MIN_DELAY_S), self._fire, callback)

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel()
            self._handle = None

    def _fire(self, callback: Callable[[], None]) -> None:
        self._handle = None
        callback()


class ChangeSignal:
    """Wakes the calls that wait for any change of a session."""

    def __init__(self) -> None:
        self._events: set[asyncio.Event] = set()

    @property
    def has_waiters(self) -> bool:
        return bool(self._events)

    async def wait_until(self, condition: Callable[[], bool], timeout_s: float) -> None:
        """Return when `condition` is true after a change, or without an error after `timeout_s`."""
        event = asyncio.Event()
        self._events.add(event)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout_s):
                    while not condition():
                        await event.wait()
                        event.clear()
        finally:
            self._events.remove(event)

    def notify(self) -> None:
        for event in self._events:
            event.set()
