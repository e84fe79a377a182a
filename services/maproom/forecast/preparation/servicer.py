"""Runs a preparation in a child process, so that it never holds this process's GIL."""

import asyncio
import json
import os
import signal
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, closing, suppress
from pathlib import Path
from typing import Any

from maproom.arena.preparation.active_models import compute_shipped_sha256
from maproom.arena.preparation.worker_input import WorkerInput
from maproom.common.errors import FailedPreconditionError, UnavailableError
from maproom.common.fork_client import start_child, wait_for_exit
from maproom.common.platforms import IS_LINUX
from maproom.forecast.preparation import worker
from maproom.games.game import Game
from maproom.pretrained import shipped_model
from maproom.runtime.clients.game_cache import GameCache
from maproom.runtime.clients.model_client import ModelClient
from maproom.runtime.rpc import Context
from maproom.v1 import preparation_worker_pb2 as api
from maproom.v1 import preparation_worker_pb2_grpc as rpc

_NICENESS = 10  # while a caller waits; advice still gets nine tenths of a contended core
_MAX_LINE_BYTES = 2**24


class PreparationWorkerServicer(rpc.PreparationWorkerServiceServicer):
    def __init__(self, games: GameCache, models: ModelClient) -> None:
        self._games = games
        self._models = models

    async def RunPreparation(
        self, request: api.RunPreparationRequest, context: Context
    ) -> AsyncIterator[api.RunPreparationResponse]:
        game = await self._games.get(request.scenario_hash)
        job = WorkerInput.model_validate_json(request.input_json)
        try:
            with tempfile.TemporaryDirectory(prefix="maproom-preparation-") as directory:
                await self._write_inputs(game, job, Path(directory))
                async with aclosing(_run_worker(job, directory, request.background)) as updates:
                    async for update in updates:
                        yield update
        except OSError as error:
            raise UnavailableError(f"its process cannot start: {error.strerror}") from None

    async def _write_inputs(self, game: Game[Any], job: WorkerInput, directory: Path) -> None:
        opponent = job.matchup.opponent
        model_files = {}
        for sha256 in {*job.candidate_hashes, opponent.model_sha256 if opponent else ""} - {""}:
            if sha256 == compute_shipped_sha256(game.name):
                model_files[sha256] = shipped_model(game.name)
            else:
                model_files[sha256] = directory / f"{sha256}.onnx"
                content = await self._models.download_model(await self._models.get_model(sha256))
                await asyncio.to_thread(model_files[sha256].write_bytes, content)
        job = job.model_copy(update={"model_files": model_files})
        (directory / worker.INPUT_FILE).write_text(job.model_dump_json())
        scenario_file = directory / worker.SCENARIO_FILE
        await asyncio.to_thread(scenario_file.write_bytes, game.scenario.document)


async def _run_worker(
    job: WorkerInput, directory: str, is_background: bool
) -> AsyncGenerator[api.RunPreparationResponse, None]:
    """Yield a child's updates up to its result. Closing the generator kills the child."""
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb") as pipe:
        with os.fdopen(write_descriptor, "wb"):
            child = await start_child([worker.__name__, directory], write_descriptor)
        try:
            _lower_priority(child.pid, is_background)
            reader = asyncio.StreamReader(_MAX_LINE_BYTES)
            transport, _ = await asyncio.get_running_loop().connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(reader), pipe
            )
            with closing(transport):
                while (line := await reader.readline()).endswith(b"\n"):
                    update = json.loads(line)
                    if "error" in update:
                        raise FailedPreconditionError(update["error"])
                    yield api.RunPreparationResponse(**update)
                    if "result_json" in update:
                        return
        finally:
            child.kill()
            exit_status = await wait_for_exit(child)
    if exit_status == -signal.SIGXCPU:
        limit_s = worker.compute_cpu_limit_s(job.matchup)
        raise FailedPreconditionError(f"it took over {limit_s:,} s of processor time")
    raise UnavailableError(f"its process ended with status {exit_status}")


def _lower_priority(pid: int, is_background: bool) -> None:
    with suppress(OSError):  # it has exited, or a sandbox does not implement the call
        os.setpriority(os.PRIO_PROCESS, pid, 19 if is_background else _NICENESS)
        if is_background and IS_LINUX:  # the odds run at niceness 19, and must come first too
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
