"""The encoder service."""

import asyncio

import grpc

from maproom.games.wire import build_picture
from maproom.policy.observations import add_optional_arrays
from maproom.runtime import topics
from maproom.runtime.clients.game_cache import GameCache
from maproom.runtime.rpc import Context
from maproom.runtime.service import Service, run_service
from maproom.runtime.warmup import KernelGroup, warm_up_kernels
from maproom.v1 import encoder_pb2 as api
from maproom.v1 import encoder_pb2_grpc as rpc
from maproom.v1.bus_pb2 import AdviceRequest, Encoded


class EncoderService(Service, rpc.EncoderServiceServicer):
    name = "encoder"

    def warm_up(self) -> None:
        warm_up_kernels(KernelGroup.FEATURES)

    def register_handlers(self, server: grpc.aio.Server) -> list[str]:
        self._games = GameCache(self.settings)
        self.bus.subscribe(topics.PREFETCH, self._games.prefetch, sharded=True)
        self.bus.subscribe(topics.ADVICE_REQUEST, self._on_advice_request, sharded=True)
        rpc.add_EncoderServiceServicer_to_server(self, server)
        return ["maproom.v1.EncoderService"]

    async def Encode(self, request: api.EncodeRequest, context: Context) -> api.EncodeResponse:
        game, view = await self._games.decode_situation(request.situation)
        features = game.encode(view)
        if request.planes or request.extra_features:  # the planes of a large map take long
            await asyncio.to_thread(
                add_optional_arrays, game, view, features, request.planes, request.extra_features
            )
        return api.EncodeResponse(picture=build_picture(view, features))

    async def _on_advice_request(self, request: AdviceRequest) -> None:
        """Send threat the tables, and inference the features, so that the two work in parallel."""
        question = request.question
        game, view = await self._games.decode_situation(request.situation)
        if question.script:
            encoded = Encoded(question=question, picture=build_picture(view, {}))
            self.bus.publish_for_question(topics.PICTURE, encoded, question)
        if question.model_sha256:
            encoded = Encoded(question=question, picture=build_picture(view, game.encode(view)))
            self.bus.publish_for_question(topics.FEATURES, encoded, question)


if __name__ == "__main__":
    run_service(EncoderService)
