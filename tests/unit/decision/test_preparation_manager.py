"""The queue of preparations, with workers that end when the test says so."""

import asyncio
from dataclasses import dataclass, field

import pytest

from helpers.event_loop import run_async
from helpers.preparations import DOCTRINE, EXPERT, build_duel, build_preparation
from maproom.arena.preparation.store import PreparationStore
from maproom.arena.preparation.worker_input import WorkerInput
from maproom.common.errors import FailedPreconditionError, UnavailableError
from maproom.decision.preparation import job_queue
from maproom.decision.preparation import manager as manager_module
from maproom.decision.preparation.job_queue import Priority
from maproom.decision.preparation.manager import PreparationManager
from maproom.decision.preparation.selection import select_advisers
from maproom.runtime.settings import Settings
from maproom.v1.bus_pb2 import ActiveModels
from maproom.v1.preparation_pb2 import Preparation

GAMES = {max_turns: build_duel(max_turns) for max_turns in (1, 2, 3, 4)}


@dataclass
class FakeWorker:
    max_turns: int
    job: WorkerInput
    is_background: bool
    future: asyncio.Future = field(default_factory=asyncio.Future)

    def finish(self, recommended_sha256=""):
        self.future.set_result(build_preparation(self.job.candidate_hashes, recommended_sha256))


class Harness:
    """A manager with one worker of each priority."""

    def __init__(self, data, effort=1):
        self.models = ActiveModels(sha256_by_game={"hex": "a"})
        self.started = asyncio.Queue()
        settings = Settings(data=data, sockets=data, preparation_effort=effort)
        self.manager = PreparationManager(settings, self, lambda: self.models)

    async def run_worker(self, game, job, is_background, on_progress):
        worker = FakeWorker(game.scenario.max_turns, job, is_background)
        self.started.put_nowait(worker)
        on_progress(0.1)
        return await worker.future

    def get_target(self, max_turns):
        return self.manager.create_target(GAMES[max_turns], "blue", EXPERT)

    def queue(self, max_turns, priority=Priority.EXERCISE):
        return self.manager.queue_target(self.get_target(max_turns), priority)

    async def wait_for_status(self, max_turns):
        await self.manager.wait_until_ended(self.get_target(max_turns), 60)
        return self.manager.build_status(self.get_target(max_turns))

    def list_states(self):
        return [(entry.scenario_name, entry.state) for entry in self.manager.list_statuses()]

    def select(self, max_turns):
        return select_advisers(self.manager, self.get_target(max_turns), [])


@pytest.fixture
def harness(tmp_path, monkeypatch):
    monkeypatch.setattr(manager_module, "count_machine_cores", lambda: 2)
    monkeypatch.setattr(manager_module, "RETRY_DELAY_S", 0.001)
    return Harness(tmp_path)


@run_async
async def test_all_who_need_a_matchup_share_one_job(harness):
    for _ in range(30):
        harness.queue(1)
    assert harness.list_states() == [("duel-1", Preparation.STATE_RUNNING)]


@run_async
async def test_an_exercise_goes_before_scenarios_that_were_only_added(harness):
    for max_turns, priority in enumerate([Priority.SCENARIO] * 2 + [Priority.EXERCISE] * 2, 1):
        harness.queue(max_turns, priority)
    order = []
    for _ in GAMES:
        worker = await harness.started.get()
        order.append(worker.max_turns)
        worker.finish()
    assert order == [1, 3, 4, 2]


@run_async
async def test_a_full_queue_makes_space_only_for_a_higher_priority(harness, monkeypatch):
    monkeypatch.setattr(job_queue, "MAX_JOBS", 2)
    accepted = [harness.queue(max_turns, Priority.SCENARIO) for max_turns in (1, 2, 3)]
    assert [*accepted, harness.queue(4)] == [True, True, False, True]
    assert [name for name, _ in harness.list_states()] == ["duel-4", "duel-1"]


@run_async
async def test_a_job_that_a_caller_waits_for_leaves_the_idle_priority(harness):
    harness.queue(1)
    first = await harness.started.get()
    harness.queue(1, Priority.REQUESTED)
    second = await harness.started.get()
    assert (first.is_background, first.future.cancelled()) == (True, True)
    assert not second.is_background


@run_async
async def test_replacing_a_scenario_drops_its_jobs(harness):
    harness.manager.queue_scenario(GAMES[1], "")
    harness.manager.queue_scenario(GAMES[2], GAMES[1].scenario.hash)
    assert [name for name, _ in harness.list_states()] == ["duel-2", "duel-2"]


@run_async
async def test_a_scenario_whose_opponent_is_the_model_is_prepared_against_the_active_one(harness):
    harness.manager.queue_scenario(build_duel(1, opponent="model"), "")
    assert (await harness.started.get()).job.matchup.opponent.model_sha256 == "a"


@run_async
async def test_a_worker_that_died_is_replaced(harness):
    harness.queue(1)
    (await harness.started.get()).future.set_exception(UnavailableError("killed"))
    (await harness.started.get()).finish()
    assert (await harness.wait_for_status(1)).state == Preparation.STATE_READY


@run_async
async def test_a_failure_is_shown_and_retried_only_on_request(harness):
    harness.queue(1)
    (await harness.started.get()).future.set_exception(FailedPreconditionError("too slow"))
    await harness.wait_for_status(1)
    harness.queue(1)
    assert harness.select(1).expert_reason.endswith("against the expert failed: too slow.")
    harness.queue(1, Priority.REQUESTED)
    assert harness.list_states()[0] == ("duel-1", Preparation.STATE_RUNNING)


@run_async
async def test_a_swap_during_the_search_weighs_the_new_model_against_the_doctrine(harness):
    harness.queue(1)
    first = await harness.started.get()
    harness.models = ActiveModels(sha256_by_game={"hex": "b"})
    first.finish("a")
    second = await harness.started.get()
    assert (second.job.candidate_hashes, second.job.previous) == (["b"], first.future.result())
    selection = harness.select(1)
    assert (selection.model_sha256, selection.model_reason) == ("b", "")
    assert (selection.doctrine.values, selection.is_prepared) == (DOCTRINE, False)


@pytest.mark.parametrize(("recommended_sha256", "expected"), [("", "b"), ("a", "a"), ("b", "b")])
@run_async
async def test_the_scenarios_model_proposes_unless_the_games_is_recommended(
    harness, recommended_sha256, expected
):
    harness.models.sha256_by_scenario[harness.get_target(1).matchup.content_hash] = "b"
    harness.queue(1)
    (await harness.started.get()).finish(recommended_sha256)
    await harness.wait_for_status(1)
    selection = harness.select(1)
    assert selection.model_sha256 == expected
    assert bool(selection.model_reason) == bool(recommended_sha256)


@run_async
async def test_a_result_from_a_command_ends_the_job(harness, tmp_path):
    harness.queue(1)
    worker = await harness.started.get()
    PreparationStore(tmp_path).save(worker.job.matchup, ["a"], build_preparation(["a"]))
    harness.manager.refresh_jobs()
    assert (worker.future.cancelled(), harness.list_states()) == (True, [])


@run_async
async def test_the_queue_survives_a_restart(harness, tmp_path):
    async def load_game(scenario_hash):
        return next(game for game in GAMES.values() if game.scenario.hash == scenario_hash)

    task = asyncio.create_task(harness.manager.run(load_game))
    harness.queue(1, Priority.SCENARIO)
    harness.queue(2, Priority.SCENARIO)
    await harness.started.get()
    expected = harness.list_states()
    task.cancel()
    await asyncio.wait([task])
    restarted = Harness(tmp_path)
    task = asyncio.create_task(restarted.manager.run(load_game))
    await restarted.started.get()
    assert restarted.list_states() == expected


@run_async
async def test_with_effort_0_nothing_is_queued(tmp_path):
    harness = Harness(tmp_path, effort=0)
    harness.queue(1, Priority.REQUESTED)
    assert (await harness.wait_for_status(1)).state == Preparation.STATE_OFF
