"""When external situations are rejected for load."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from helpers.event_loop import run_async
from maproom.common.errors import ResourceExhaustedError
from maproom.decision.api import admission
from maproom.decision.api.admission import MAX_QUEUE_LENGTH, AdmissionController


@asynccontextmanager
async def fill_queue(situation_count):
    """Yield a function that submits one more situation. All wait until the block ends."""
    controller = AdmissionController()
    release = asyncio.Event()
    tasks = []

    async def handle_situation(is_critical):
        async with controller.admit(is_critical):
            await release.wait()

    async def submit_situation(is_critical=False):
        task = asyncio.create_task(handle_situation(is_critical))
        await asyncio.sleep(0)
        if task.done():
            task.result()
        tasks.append(task)

    for _ in range(situation_count):
        await submit_situation()
    yield submit_situation
    release.set()
    await asyncio.gather(*tasks)


@run_async
async def test_a_burst_is_admitted_up_to_the_length_of_the_queue(monkeypatch):
    monkeypatch.setattr(admission, "MAX_BUSY_PERIOD_S", 600)
    async with fill_queue(MAX_QUEUE_LENGTH) as submit_situation:
        with pytest.raises(ResourceExhaustedError):
            await submit_situation()


@run_async
async def test_a_short_queue_that_does_not_drain_rejects_all_but_a_last_situation(monkeypatch):
    monkeypatch.setattr(admission, "MAX_BUSY_PERIOD_S", -1)
    async with fill_queue(4) as submit_situation:
        with pytest.raises(ResourceExhaustedError):
            await submit_situation()
        await submit_situation(is_critical=True)
