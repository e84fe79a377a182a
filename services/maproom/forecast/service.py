"""The forecast service. It also plays `lookahead`, prepares matchups and serves the editor."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import grpc
import numpy as np
import structlog
from cachetools import LRUCache

from maproom.arena import match
from maproom.arena.player_registry import list_player_names, load_opponent, load_player
from maproom.arena.playouts import wrap_with_yield
from maproom.arena.preparation.wire import validate_doctrine
from maproom.arena.unprepared_lookahead import create_unprepared_lookahead
from maproom.common.errors import InvalidArgumentError, ServiceError
from maproom.common.limits import MAX_PLAYOUTS
from maproom.forecast.authoring.servicer import AuthoringServicer
from maproom.forecast.forecaster import DEFAULT_PLAYOUT_COUNT, Forecaster
from maproom.forecast.odds_stream import stream_results
from maproom.forecast.playout_cache import PlayoutCache
from maproom.forecast.policy_cache import PolicyCache
from maproom.forecast.preparation.servicer import PreparationWorkerServicer
from maproom.forecast.scheduler import CpuScheduler, CpuShare
from maproom.games.game import Game
from maproom.games.loading import override_parameters
from maproom.games.parameters import list_parameters
from maproom.games.scenario import format_suggestion
from maproom.games.seeds import require_seed
from maproom.games.view import DRAW, LOSS, WIN, View
from maproom.games.wire import orders_to_wire
from maproom.kernels.jit import Table
from maproom.runtime import topics
from maproom.runtime.clients.game_cache import GameCache
from maproom.runtime.clients.model_client import ModelClient
from maproom.runtime.rpc import Context, is_forwarded
from maproom.runtime.service import Service, run_service
from maproom.runtime.warmup import KernelGroup, warm_up_kernels
from maproom.stats.intervals import estimate_proportion
from maproom.v1 import forecast_pb2 as api
from maproom.v1 import forecast_pb2_grpc as rpc
from maproom.v1.advice_pb2 import Proposal
from maproom.v1.authoring_pb2_grpc import add_AuthoringServiceServicer_to_server
from maproom.v1.bus_pb2 import AdviceRequest, Answer, Question
from maproom.v1.preparation_worker_pb2_grpc import add_PreparationWorkerServiceServicer_to_server

MAX_GAMES = 10_000
_MAX_CACHED_EVALUATIONS = 5_000  # so that a reloaded page need not play its sweep again
_log = structlog.get_logger()


class ForecastService(Service, rpc.ForecastServiceServicer):
    name = "forecast"

    def warm_up(self) -> None:
        warm_up_kernels(KernelGroup.FORECAST)

    def register_handlers(self, server: grpc.aio.Server) -> list[str]:
        self._games = GameCache(self.settings)
        models = ModelClient(self.settings)
        self._policies = PolicyCache(models)
        self._scheduler = CpuScheduler()
        self._playouts = PlayoutCache()
        self._evaluations = LRUCache[bytes, api.EvaluateResponse](_MAX_CACHED_EVALUATIONS)
        self._lookahead_tasks: dict[str, asyncio.Task[None]] = {}  # by exercise
        self.bus.subscribe(topics.LOOKAHEAD, self._on_lookahead_request, sharded=True)
        rpc.add_ForecastServiceServicer_to_server(self, server)
        add_AuthoringServiceServicer_to_server(AuthoringServicer(self.settings), server)
        workers = PreparationWorkerServicer(self._games, models)
        add_PreparationWorkerServiceServicer_to_server(workers, server)
        return [
            f"maproom.v1.{name}Service" for name in ("Forecast", "Authoring", "PreparationWorker")
        ]

    async def FindOptions(
        self, request: api.FindOptionsRequest, context: Context
    ) -> api.FindOptionsResponse:
        game = await self._games.get(request.situation.scenario_hash)
        forecaster = Forecaster(game, request.situation, request.plans)
        with self._scheduler.open_share() as share:
            return api.FindOptionsResponse(options=await share.run(forecaster.find_options))

    async def Forecast(
        self, request: api.ForecastRequest, context: Context
    ) -> AsyncIterator[api.ForecastResponse]:
        if (requested_count := request.playouts or DEFAULT_PLAYOUT_COUNT) > MAX_PLAYOUTS:
            raise InvalidArgumentError(
                f"playouts: {requested_count:,} is over the limit of {MAX_PLAYOUTS:,}"
            )
        salt = request.salt if request.HasField("salt") else None
        with self._scheduler.open_share(request.background) as share:
            forecaster = await self._create_forecaster(request, context, salt, share)
            if request.background:  # it needs only the last estimate
                results = await self._playouts.extend_results(requested_count, forecaster, share)
                results = [rows[:requested_count] for rows in results]
                yield api.ForecastResponse(odds=forecaster.compute_odds(results, request.with_wins))
                return
            async for rows in stream_results(forecaster, requested_count, self._playouts, share):
                yield api.ForecastResponse(odds=forecaster.compute_odds(rows, request.with_wins))

    async def FindBetter(
        self, request: api.FindBetterRequest, context: Context
    ) -> api.FindBetterResponse:
        with self._scheduler.open_share(background=True) as share:
            forecaster = await self._create_forecaster(request, context, None, share)
            return api.FindBetterResponse(better=await share.run(forecaster.find_better_plan))

    async def ListParameters(
        self, request: api.ListParametersRequest, context: Context
    ) -> api.ListParametersResponse:
        game = await self._games.get_by_name(request.scenario)
        parameters = [
            api.Parameter(path=path, value=value)
            for path, value in list_parameters(game.scenario).items()
        ]
        return api.ListParametersResponse(parameters=parameters, players=_list_fast_players(game))

    async def Evaluate(
        self, request: api.EvaluateRequest, context: Context
    ) -> api.EvaluateResponse:
        game = await self._games.get_by_name(request.scenario)
        if not 0 < request.games <= MAX_GAMES:
            raise InvalidArgumentError(f"games: give 1 to {MAX_GAMES:,}, not {request.games:,}")
        require_seed(request.seed + request.games)
        # Any other name would be taken for a file on this machine.
        for name in filter(None, (request.player, request.opponent)):
            if name.lower() not in (known_names := _list_fast_players(game)):
                raise InvalidArgumentError(
                    f"there is no player {name[:80]!r} here; {format_suggestion(name, known_names)}"
                )
        request.scenario = game.scenario.hash  # a later upload can take a name
        cache_key = hashlib.sha256(request.SerializeToString(deterministic=True)).digest()
        if cached := self._evaluations.get(cache_key):
            return cached
        with self._scheduler.open_share(background=True) as share:
            evaluation = await share.run(partial(_run_evaluation, game, request, share))
        wins, draws, losses = map(evaluation.count_results, (WIN, DRAW, LOSS))
        win_rate = estimate_proportion(evaluation.results == WIN)
        response = api.EvaluateResponse(wins=wins, draws=draws, losses=losses, win_rate=win_rate)
        self._evaluations[cache_key] = response
        return response

    async def _create_forecaster(
        self,
        request: api.ForecastRequest | api.FindBetterRequest,
        context: Context,
        salt: int | None,
        share: CpuShare,
    ) -> Forecaster:
        game = await self._games.get(request.situation.scenario_hash)
        if is_forwarded(context):
            validate_doctrine(game, request.continuation.doctrine)
        return Forecaster(
            game,
            request.situation,
            request.plans,
            request.opponent,
            salt,
            share.yield_cpu,
            request.continuation,
            await self._policies.find_policy(game.name, request.continuation.model_sha256),
        )

    async def _on_lookahead_request(self, request: AdviceRequest) -> None:
        """Start the search, and ignore the retries that arrive while it runs."""
        if (exercise := request.question.exercise) not in self._lookahead_tasks:
            self._lookahead_tasks[exercise] = asyncio.create_task(self._answer_lookahead(request))

    async def _answer_lookahead(self, request: AdviceRequest) -> None:
        question = request.question
        try:
            game, view = await self._games.decode_situation(request.situation)
            with self._scheduler.open_share() as share:
                orders = await share.run(partial(_search_orders, game, view, question, share))
            proposal = Proposal(adviser=question.script, orders=orders_to_wire(game, view, orders))
            answer = Answer(question=question, proposal=proposal)
            self.bus.publish_for_question(topics.ANSWER, answer, question)
        except ServiceError as error:  # as the bus does for a handler, since decision retries
            _log.warning("message dropped", cause=str(error), exercise=question.exercise)
        finally:
            del self._lookahead_tasks[question.exercise]


def _search_orders(game: Game[Any], view: View, question: Question, share: CpuShare) -> Table:
    player = create_unprepared_lookahead(game, load_player(game, "model"), share.yield_cpu)
    return player(view, np.array([question.player_seed]))


def _list_fast_players(game: Game[Any]) -> list[str]:
    return [name for name in list_player_names(game) if name != "lookahead"]


def _run_evaluation(
    game: Game[Any], request: api.EvaluateRequest, share: CpuShare
) -> match.EvaluationResult:
    if request.HasField("change"):
        game = override_parameters(game, {request.change.path: request.change.value})
    player = wrap_with_yield(load_player(game, request.player or "expert"), share.yield_cpu)
    seeds = range(request.seed, request.seed + request.games)
    side = game.get_side_index(request.side)
    return match.evaluate_player(game, player, load_opponent(game, request.opponent), seeds, side)


if __name__ == "__main__":
    run_service(ForecastService)
