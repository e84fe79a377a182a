"""The servicer that prepares matchups on request, and reports on those in the queue."""

from maproom.arena.player_registry import require_opponent
from maproom.arena.preparation.local import PREPARED_PLAYERS
from maproom.arena.preparation.matchup import PERSON_OPPONENT
from maproom.common.errors import ResourceExhaustedError, UnavailableError
from maproom.decision.api.decision_service import MAX_WAIT_S
from maproom.decision.preparation.job_queue import MAX_JOBS, Priority
from maproom.decision.preparation.manager import PreparationManager
from maproom.decision.preparation.opponents import create_opponent_target
from maproom.decision.preparation.target import Target, identify_opponent
from maproom.decision.sessions.opponents import OpponentResolver
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.runtime.rpc import Context
from maproom.v1 import preparation_pb2 as api
from maproom.v1 import preparation_pb2_grpc as rpc


class PreparationService(rpc.PreparationServiceServicer):
    def __init__(
        self,
        preparations: PreparationManager,
        opponents: OpponentResolver,
        scenarios: ScenarioRepository,
    ) -> None:
        self._preparations = preparations
        self._opponents = opponents
        self._scenarios = scenarios

    async def GetPreparation(
        self, request: api.GetPreparationRequest, context: Context
    ) -> api.GetPreparationResponse:
        target = await self._resolve_target(request.matchup)
        if request.wait_s > 0:
            await self._preparations.wait_until_ended(target, min(request.wait_s, MAX_WAIT_S))
            target = await self._resolve_target(request.matchup)  # the opponent may now be ready
        return api.GetPreparationResponse(preparation=self._preparations.build_status(target))

    async def Prepare(self, request: api.PrepareRequest, context: Context) -> api.PrepareResponse:
        target = await self._resolve_target(request.matchup)
        if self._preparations.get_active_models() is None:
            raise UnavailableError("inference has not yet said which models are active")
        if not self._preparations.queue_target(target, Priority.REQUESTED):
            raise ResourceExhaustedError(f"{MAX_JOBS} requested preparations are queued already")
        return api.PrepareResponse(preparation=self._preparations.build_status(target))

    async def ListPreparations(
        self, request: api.ListPreparationsRequest, context: Context
    ) -> api.ListPreparationsResponse:
        return api.ListPreparationsResponse(preparations=self._preparations.list_statuses())

    async def _resolve_target(self, name: api.MatchupName) -> Target:
        game = await self._scenarios.load_game(name.scenario)
        if name.opponent.lower() == PERSON_OPPONENT.name:
            require_opponent(game)
            return self._preparations.create_target(game, name.side, PERSON_OPPONENT)
        opponent_name, sha256 = await self._opponents.resolve_opponent(game, name.opponent)
        opponent = identify_opponent(game, opponent_name, sha256)
        if opponent_name in PREPARED_PLAYERS:
            enemy = create_opponent_target(self._preparations, game, name.side, opponent_name)
            if (result := self._preparations.find_result(enemy)) is None:
                return enemy
            opponent = result.recommended.adviser
        return self._preparations.create_target(game, name.side, opponent)
