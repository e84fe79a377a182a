"""The inference service: the model registry's API, and proposals from the active model."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any

import grpc

from maproom.common.chunking import split_into_chunks
from maproom.common.errors import InvalidArgumentError, NotFoundError, ServiceError
from maproom.common.names import validate_name
from maproom.games.game import Game
from maproom.games.registry import GAMES, list_benchmark_scenarios
from maproom.games.samples import iter_initial_views
from maproom.inference.adviser import ModelAdviser, build_proposal
from maproom.inference.deployment.manager import DeploymentManager
from maproom.inference.deployment.scenario_models import ScenarioModels
from maproom.inference.deployment.shadow import ShadowRunner
from maproom.inference.open_inference import OpenInferenceServicer
from maproom.inference.registry.backup import ModelBackupHandler, SwapBackupHandler
from maproom.inference.registry.export import ModelExporter
from maproom.inference.registry.model_cache import ModelCache
from maproom.inference.registry.repository import ModelRepository
from maproom.inference.validation.checks import validate_model
from maproom.inference.validation.comparison import MAX_SCENARIOS
from maproom.oip.oip_pb2_grpc import add_GRPCInferenceServiceServicer_to_server
from maproom.policy.onnx_policy import PolicyInput, require_model_size
from maproom.pretrained import shipped_model
from maproom.runtime import topics
from maproom.runtime.backup import StoreServicer
from maproom.runtime.clients.game_cache import GameCache
from maproom.runtime.compilation import list_compiling_games
from maproom.runtime.rpc import Context, get_caller_name
from maproom.runtime.service import Service, run_service
from maproom.runtime.storage.database import Database
from maproom.v1 import inference_pb2 as api
from maproom.v1 import inference_pb2_grpc as rpc
from maproom.v1.store_pb2_grpc import add_StoreServiceServicer_to_server

DEFAULT_LISTED_SWAPS = 50
MAX_LISTED_SWAPS = 1_000


class InferenceService(Service, rpc.InferenceServiceServicer):
    name = "inference"

    def warm_up(self) -> None:
        registry = ModelRepository(Database(self.settings, self.name))
        for game_name in GAMES:
            if (file := shipped_model(game_name)).exists():
                registry.add_shipped_model(game_name, list(split_into_chunks(file.read_bytes())))
        self._model_cache = ModelCache(
            registry,
            lambda message: self.bus.publish(topics.ACTIVE_MODELS, message),
            ModelExporter(self.settings.data, registry).export_models,
        )
        for game, view in iter_initial_views(skipped_games=list_compiling_games()):
            # A missing or unusable model must not stop the service: each turn's advice reports it.
            with suppress(ServiceError):
                model = self._model_cache.get_active_model(game.name)
                policy = self._model_cache.load_policy_blocking(model)
                inputs = PolicyInput(game, view, game.encode(view))
                build_proposal(model, policy, inputs, inputs.predict_with(policy))

    def register_handlers(self, server: grpc.aio.Server) -> list[str]:
        model_cache = self._model_cache
        self._games = GameCache(self.settings)
        self._deployments = DeploymentManager(model_cache)
        self._scenario_models = ScenarioModels(model_cache, self._deployments.comparator)
        self._shadows = ShadowRunner(model_cache)
        self._deployments.check_previous_crashes()
        adviser = ModelAdviser(self.bus, self._games, model_cache, self._deployments, self._shadows)
        self.bus.subscribe(topics.PREFETCH, self._games.prefetch)
        self.bus.subscribe(topics.FEATURES, adviser.handle_request)
        rpc.add_InferenceServiceServicer_to_server(self, server)
        add_GRPCInferenceServiceServicer_to_server(OpenInferenceServicer(model_cache), server)
        backup_handlers = {
            "models": ModelBackupHandler(model_cache, self._shadows),
            "swaps": SwapBackupHandler(model_cache, self._deployments),
        }
        add_StoreServiceServicer_to_server(StoreServicer(backup_handlers), server)
        return [
            "maproom.v1.InferenceService",
            "maproom.v1.StoreService",
            "inference.GRPCInferenceService",
        ]

    def on_heartbeat(self) -> None:
        self._model_cache.publish_active_models()
        self._shadows.save_counts()

    async def Infer(self, request: api.InferRequest, context: Context) -> api.InferResponse:
        game, view = await self._games.decode_situation(request.situation)
        model_cache = self._model_cache
        model = model_cache.find_scenario_model(game) or model_cache.get_active_model(game.name)
        policy = await self._model_cache.get_policy(model)
        memory = request.memory if request.memory_sha256 == model.sha256 else b""
        inputs = PolicyInput(game, view, game.encode(view), memory)
        proposal = build_proposal(model, policy, inputs, inputs.predict_with(policy))
        return api.InferResponse(proposal=proposal)

    async def AddModel(
        self, requests: AsyncIterator[api.AddModelRequest], context: Context
    ) -> api.AddModelResponse:
        name = ""
        chunks: list[bytes] = []
        size_bytes = 0
        async for request in requests:
            if not name:
                name = request.name
                validate_name(name, "model")
            size_bytes += len(request.chunk)
            require_model_size(size_bytes)
            chunks += split_into_chunks(request.chunk)
        if not size_bytes:
            raise InvalidArgumentError("the model file is empty")
        requested = api.Model(name=name, game=await validate_model(chunks))
        model = await self._model_cache.update_registry(
            lambda registry: registry.add_model(requested, chunks)
        )
        return api.AddModelResponse(model=model)

    async def CompareModel(
        self, request: api.CompareModelRequest, context: Context
    ) -> api.CompareModelResponse:
        model = self._model_cache.find_model(request.name, request.version)
        games = await self._load_trial_games(model, request.scenarios, request.for_scenario)
        current = self._model_cache.active.get(model.game, model)
        if request.for_scenario:
            current = self._model_cache.find_scenario_model(games[0]) or model
        comparison = await self._deployments.comparator.compare(model, current, games)
        return api.CompareModelResponse(comparison=comparison)

    async def ActivateModel(
        self, request: api.ActivateModelRequest, context: Context
    ) -> api.ActivateModelResponse:
        model = self._model_cache.find_model(request.name, request.version)
        games = await self._load_trial_games(model, request.scenarios, request.for_scenario)
        user = get_caller_name(context)
        if request.for_scenario:
            comparison = await self._scenario_models.activate(model, games[0], request.force, user)
            active = self._model_cache.find_model(model.name, model.version)
        else:
            comparison = await self._deployments.activate(model, games, request.force, user)
            active = self._model_cache.get_active_model(model.game)
        return api.ActivateModelResponse(model=active, comparison=comparison)

    async def DeactivateModel(
        self, request: api.DeactivateModelRequest, context: Context
    ) -> api.DeactivateModelResponse:
        game = None
        with suppress(NotFoundError):  # it may be a content hash
            game = await self._games.get_by_name(request.scenario)
        swap = await self._scenario_models.deactivate(
            request.scenario, game, get_caller_name(context), request.expected_model
        )
        return api.DeactivateModelResponse(swap=swap)

    async def RollBack(
        self, request: api.RollBackRequest, context: Context
    ) -> api.RollBackResponse:
        game = self._model_cache.get_active_model(request.game).game
        await self._deployments.roll_back(game, get_caller_name(context), request.expected_model)
        return api.RollBackResponse(model=self._model_cache.get_active_model(game))

    async def StartShadow(
        self, request: api.StartShadowRequest, context: Context
    ) -> api.StartShadowResponse:
        model = self._model_cache.find_model(request.name, request.version)
        return api.StartShadowResponse(shadow=await self._shadows.start(model))

    async def StopShadow(
        self, request: api.StopShadowRequest, context: Context
    ) -> api.StopShadowResponse:
        return api.StopShadowResponse(shadow=await self._shadows.stop(request.game))

    async def ListModels(
        self, request: api.ListModelsRequest, context: Context
    ) -> api.ListModelsResponse:
        return api.ListModelsResponse(
            models=self._model_cache.models, shadows=self._shadows.list_shadows()
        )

    async def ListSwaps(
        self, request: api.ListSwapsRequest, context: Context
    ) -> api.ListSwapsResponse:
        limit = min(request.limit or DEFAULT_LISTED_SWAPS, MAX_LISTED_SWAPS)
        end = request.offset + limit
        registry = self._model_cache.registry
        swaps = await asyncio.to_thread(
            lambda: registry.list_swaps(end) + registry.list_scenario_swaps()
        )
        swaps.sort(key=lambda swap: -swap.at_s)
        return api.ListSwapsResponse(swaps=swaps[request.offset : end])

    async def _load_trial_games(
        self, model: api.Model, scenarios: Sequence[str], for_scenario: str
    ) -> list[Game[Any]]:
        if for_scenario and scenarios:
            raise InvalidArgumentError("give either scenarios or for_scenario, not both")
        scenarios = [for_scenario] if for_scenario else scenarios
        if len(scenarios) > MAX_SCENARIOS:
            raise InvalidArgumentError(f"scenarios: name {MAX_SCENARIOS} at most")
        games = {}
        for name in scenarios or list_benchmark_scenarios(model.game):
            game = await self._games.get_by_name(name)
            if game.name != model.game:
                raise InvalidArgumentError(
                    f"scenarios: {name} is {game.name}, and the model plays {model.game}"
                )
            games[game.scenario.hash] = game
        return list(games.values())


if __name__ == "__main__":
    run_service(InferenceService)
