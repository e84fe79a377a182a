"""Has an instance of the forecast service run a preparation."""

import asyncio
from collections.abc import Callable
from typing import Any

import grpc

from maproom.arena.preparation.result import Preparation
from maproom.arena.preparation.worker_input import WorkerInput
from maproom.common.errors import UnavailableError
from maproom.games.game import Game
from maproom.runtime.clients.health import check_health
from maproom.runtime.rpc import translate_rpc_errors
from maproom.v1.preparation_worker_pb2 import RunPreparationRequest
from maproom.v1.preparation_worker_pb2_grpc import PreparationWorkerServiceStub

_HEALTH_POLL_INTERVAL_S = 0.5


class WorkerClient:
    def __init__(self, forecast_channel: grpc.aio.Channel) -> None:
        self._channel = forecast_channel
        self._stub = PreparationWorkerServiceStub(forecast_channel)

    async def run_worker(
        self,
        game: Game[Any],
        job: WorkerInput,
        is_background: bool,
        on_progress: Callable[[float], None],
    ) -> Preparation:
        """Wait until an instance is up, and return its result.

        Raises:
            UnavailableError: A repeat may succeed, as after the worker or its service was killed.
            ServiceError: The matchup cannot be prepared.
        """
        while await check_health(self._channel) is None:
            await asyncio.sleep(_HEALTH_POLL_INTERVAL_S)
        request = RunPreparationRequest(
            scenario_hash=game.scenario.hash,
            input_json=job.model_dump_json(),
            background=is_background,
        )
        call = self._stub.RunPreparation(request)
        try:
            async with translate_rpc_errors("forecast"):
                async for response in call:
                    if response.HasField("result_json"):
                        return Preparation.model_validate_json(response.result_json)
                    on_progress(response.progress)
        finally:
            call.cancel()
        raise UnavailableError("the forecast service ended the call without a result")
