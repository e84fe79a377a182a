"""The expert service. It also plays the scripted opponents."""

import grpc
import numpy as np

from maproom.arena.players import get_scripted_player
from maproom.arena.preparation.wire import validate_doctrine
from maproom.expert.proposals import build_constraints, build_expert_proposal
from maproom.games.wire import closeness_from_ranking, orders_to_wire, view_from_picture
from maproom.runtime import topics
from maproom.runtime.clients.game_cache import GameCache
from maproom.runtime.rpc import Context, is_forwarded
from maproom.runtime.service import Service, run_service
from maproom.runtime.warmup import KernelGroup, warm_up_kernels
from maproom.v1 import expert_pb2 as api
from maproom.v1 import expert_pb2_grpc as rpc
from maproom.v1.advice_pb2 import Proposal
from maproom.v1.bus_pb2 import Answer, Assessment


class ExpertService(Service, rpc.ExpertServiceServicer):
    name = "expert"

    def warm_up(self) -> None:
        warm_up_kernels(KernelGroup.PLAYERS)

    def register_handlers(self, server: grpc.aio.Server) -> list[str]:
        self._games = GameCache(self.settings)
        self.bus.subscribe(topics.PREFETCH, self._games.prefetch, sharded=True)
        self.bus.subscribe(topics.ASSESSMENT, self._on_assessment, sharded=True)
        rpc.add_ExpertServiceServicer_to_server(self, server)
        return ["maproom.v1.ExpertService"]

    async def Consult(self, request: api.ConsultRequest, context: Context) -> api.ConsultResponse:
        game, view = await self._games.decode_situation(request.situation)
        if is_forwarded(context):
            validate_doctrine(game, request.doctrine)
        constraints = build_constraints(game, view, request.pinned, request.forbidden)
        closeness = game.assess_threats(view).closeness
        return api.ConsultResponse(
            proposal=build_expert_proposal(
                game, view, closeness, constraints, request.doctrine, request.standing_orders
            )
        )

    async def _on_assessment(self, assessment: Assessment) -> None:
        question = assessment.question
        game = await self._games.get(question.scenario_hash)
        view = view_from_picture(game, assessment.picture)
        if question.script == "expert":
            closeness = closeness_from_ranking(view, assessment.ranking)
            proposal = build_expert_proposal(
                game,
                view,
                closeness,
                doctrine=question.doctrine,
                standing_orders=question.standing_orders,
            )
        else:
            player = get_scripted_player(game, question.script)
            orders = player(view, np.array([question.player_seed]))
            proposal = Proposal(adviser=question.script, orders=orders_to_wire(game, view, orders))
        answer = Answer(question=question, proposal=proposal)
        self.bus.publish_for_question(topics.ANSWER, answer, question)


if __name__ == "__main__":
    run_service(ExpertService)
