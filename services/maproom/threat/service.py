"""The threat service."""

import grpc

from maproom.games.wire import build_ranking, view_from_picture
from maproom.runtime import topics
from maproom.runtime.clients.game_cache import GameCache
from maproom.runtime.rpc import Context
from maproom.runtime.service import Service, run_service
from maproom.runtime.warmup import KernelGroup, warm_up_kernels
from maproom.v1 import threat_pb2 as api
from maproom.v1 import threat_pb2_grpc as rpc
from maproom.v1.bus_pb2 import Assessment, Encoded, ThreatRanking


class ThreatService(Service, rpc.ThreatServiceServicer):
    name = "threat"

    def warm_up(self) -> None:
        warm_up_kernels(KernelGroup.THREATS)

    def register_handlers(self, server: grpc.aio.Server) -> list[str]:
        self._games = GameCache(self.settings)
        self.bus.subscribe(topics.PREFETCH, self._games.prefetch, sharded=True)
        self.bus.subscribe(topics.PICTURE, self._on_picture, sharded=True)
        rpc.add_ThreatServiceServicer_to_server(self, server)
        return ["maproom.v1.ThreatService"]

    async def Assess(self, request: api.AssessRequest, context: Context) -> api.AssessResponse:
        game, view = await self._games.decode_situation(request.situation)
        return api.AssessResponse(ranking=build_ranking(game, view, game.assess_threats(view)))

    async def _on_picture(self, encoded: Encoded) -> None:
        question = encoded.question
        game = await self._games.get(question.scenario_hash)
        view = view_from_picture(game, encoded.picture)
        ranking = build_ranking(game, view, game.assess_threats(view))
        message = ThreatRanking(question=question, ranking=ranking)
        self.bus.publish_for_question(topics.RANKING, message, question)
        assessment = Assessment(question=question, picture=encoded.picture, ranking=ranking)
        self.bus.publish_for_question(topics.ASSESSMENT, assessment, question)


if __name__ == "__main__":
    run_service(ThreatService)
