"""The servicer for scenarios, and for starting, playing, instructing and verifying exercises."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from typing import Protocol

import grpc

from maproom.arena.preparation.matchup import get_content_hash
from maproom.common.idempotency import compute_fingerprint
from maproom.decision.api import access
from maproom.decision.api.board_layout import BoardLayout
from maproom.decision.api.bot_codec import BotCodec
from maproom.decision.review.verification import verify_record
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.factory import ExerciseFactory
from maproom.decision.sessions.instruction_writer import InstructionWriter
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.sessions.saved_items import expand_groups
from maproom.decision.sessions.session import Session
from maproom.decision.sessions.verdicts import Commander, get_open_plan
from maproom.decision.storage.scenario_repository import ScenarioRepository, build_board_briefing
from maproom.games.loading import create_game, read_upload
from maproom.games.preview import build_preview_scene
from maproom.games.registry import list_built_in_scenarios
from maproom.games.unit_actions import create_action_menu
from maproom.runtime.rpc import Context, get_caller, get_caller_name
from maproom.v1 import decision_pb2 as api
from maproom.v1 import decision_pb2_grpc as rpc
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.gateway_pb2 import ROLE_COMMANDER

MAX_WAIT_S = 30.0
_SEAL_POLL_S = 3.0
DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 1_000


class _SideRequest(Protocol):
    exercise: str
    side: str


class DecisionServicer(rpc.DecisionServiceServicer, rpc.ClassServiceServicer):
    def __init__(
        self,
        sessions: SessionManager,
        factory: ExerciseFactory,
        instructions: InstructionWriter,
        scenarios: ScenarioRepository,
        dependencies: SessionDependencies,
        simulation_channel: grpc.aio.Channel,
    ) -> None:
        self._sessions = sessions
        self._factory = factory
        self._scenarios = scenarios
        self._records = dependencies.records
        self._instructions = instructions
        self._preparations = dependencies.preparations
        self._simulation_channel = simulation_channel

    async def ListScenarios(
        self, request: api.ListScenariosRequest, context: Context
    ) -> api.ListScenariosResponse:
        briefings = await asyncio.to_thread(self._scenarios.list_briefings)
        return api.ListScenariosResponse(scenarios=briefings)

    async def AddScenario(
        self, request: api.AddScenarioRequest, context: Context
    ) -> api.AddScenarioResponse:
        scenario, notes = await asyncio.to_thread(read_upload, request.files)
        game = await asyncio.to_thread(create_game, scenario)
        await asyncio.to_thread(get_content_hash, game)  # it is cached, and slow for a large map
        replaced = self._scenarios.find_named_briefing(scenario.name.casefold())
        replaced_hash = request.replaced_hash if request.HasField("replaced_hash") else None
        briefing = self._scenarios.add_named_scenario(game, replaced_hash)
        if not self._preparations.queue_scenario(game, replaced.hash if replaced else ""):
            notes.append("the queue of preparations is full; an exercise will queue its own")
        return api.AddScenarioResponse(scenario=briefing, notes=notes)

    async def FindReplacedScenario(
        self, request: api.FindReplacedScenarioRequest, context: Context
    ) -> api.FindReplacedScenarioResponse:
        name = request.name.strip().casefold()
        return api.FindReplacedScenarioResponse(
            replaced=self._scenarios.find_named_briefing(name),
            is_built_in_name=name in list_built_in_scenarios(),
        )

    async def PreviewScenario(
        self, request: api.PreviewScenarioRequest, context: Context
    ) -> api.PreviewScenarioResponse:
        game = await self._scenarios.load_game(request.scenario)
        scene = await asyncio.to_thread(build_preview_scene, game, request.side)
        return api.PreviewScenarioResponse(scene=scene)

    async def StartExercise(
        self, request: api.StartExerciseRequest, context: Context
    ) -> api.StartExerciseResponse:
        access.require_instructor(get_caller(context), request.instructions)
        exercise = await self._factory.start_exercise(request, get_caller_name(context))
        return api.StartExerciseResponse(exercise=exercise)

    async def StartClassExercises(
        self, request: api.StartClassExercisesRequest, context: Context
    ) -> api.StartClassExercisesResponse:
        access.require_instructor(get_caller(context), request.template.instructions)
        exercises = await self._factory.start_class(request, get_caller_name(context))
        return api.StartClassExercisesResponse(exercises=exercises)

    async def BranchExercise(
        self, request: api.BranchExerciseRequest, context: Context
    ) -> api.BranchExerciseResponse:
        user = get_caller(context)
        commander = ""
        if user.role == ROLE_COMMANDER:
            parent = (await self._sessions.load_session(request.exercise)).exercise
            request.side = access.resolve_branch_side(self._records, parent, user, request.side)
            commander = user.name
        exercise = await self._factory.branch_exercise(request, user.name, commander)
        return api.BranchExerciseResponse(exercise=exercise)

    async def ListExercises(
        self, request: api.ListExercisesRequest, context: Context
    ) -> api.ListExercisesResponse:
        limit = min(request.limit or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
        summaries = self._records.list_summaries(limit, request.offset, request.class_name)
        return api.ListExercisesResponse(exercises=summaries)

    async def GetTurn(self, request: api.GetTurnRequest, context: Context) -> api.GetTurnResponse:
        session, side = await self._load_visible_side(request, context)
        await session.wait_for_turn(side, min(request.wait_s, MAX_WAIT_S))
        return api.GetTurnResponse(turn=self._build_turn(session, side, context))

    async def GetTurnVersion(
        self, request: api.GetTurnVersionRequest, context: Context
    ) -> api.GetTurnVersionResponse:
        session, side = await self._load_visible_side(request, context)
        response = api.GetTurnVersionResponse()

        def has_changed() -> bool:
            response.version = self._build_versioned_turn(session, side, context).version
            return response.version != request.seen

        # A seal is lifted by the end of another exercise, which this session does not hear of.
        max_wait_s = _SEAL_POLL_S if session.exercise.has_ended else MAX_WAIT_S
        await session.wait_until(has_changed, min(request.wait_s, max_wait_s))
        if response.version in ("", request.seen):
            has_changed()
        return response

    async def GetBoard(
        self, request: api.GetBoardRequest, context: Context
    ) -> api.GetBoardResponse:
        session, side = await self._load_visible_side(request, context)
        turn = self._build_turn(session, side, context)
        is_wait_long = turn.waits_for_person or turn.conditions.steering.until
        if request.wait_s > 0 and turn.phase == api.Turn.PHASE_WAITING and not is_wait_long:
            await session.wait_for_turn(side, min(request.wait_s, MAX_WAIT_S))
            turn = self._build_turn(session, side, context)
        exercise = session.exercise
        side_briefing = access.build_visible_briefing(exercise, get_caller(context), side)
        response = api.GetBoardResponse(
            turn=turn, briefing=build_board_briefing(exercise.game, side_briefing)
        )
        if exercise.report:
            layout = BoardLayout(exercise, side, turn, request.recommendation_id)
            await asyncio.to_thread(layout.fill_response, response)
        return response

    async def ListActions(
        self, request: api.ListActionsRequest, context: Context
    ) -> api.ListActionsResponse:
        session, side = await self._load_visible_side(request, context)
        exercise = session.exercise
        plan = get_open_plan(exercise, side, request.recommendation_id)
        parser = exercise.get_order_parser(side)
        parser.parse_orders(plan.orders)  # validates, if the plan comes from a record
        selection = expand_groups(exercise.side_states[side].planning, request.selection)
        menu = create_action_menu(parser.game, parser.view, plan)
        actions = await asyncio.to_thread(menu.list_actions, selection)
        return api.ListActionsResponse(actions=actions, title=menu.describe_point(selection))

    async def SaveGroup(
        self, request: api.SaveGroupRequest, context: Context
    ) -> api.SaveGroupResponse:
        commander = await self._load_commander(request, context)
        return api.SaveGroupResponse(groups=commander.save_group(request.group))

    async def SaveDraft(
        self, request: api.SaveDraftRequest, context: Context
    ) -> api.SaveDraftResponse:
        commander = await self._load_commander(request, context)
        return api.SaveDraftResponse(draft=commander.save_draft(request))

    async def GetOdds(self, request: api.GetOddsRequest, context: Context) -> api.GetOddsResponse:
        session, side = await self._load_visible_side(request, context)
        request.wait_s = min(request.wait_s, MAX_WAIT_S) if request.wait_s > 0 else 0
        return await session.poll_odds(side, request)

    async def GetObservation(
        self, request: api.GetObservationRequest, context: Context
    ) -> api.GetObservationResponse:
        session, side = await self._load_visible_side(request, context)
        codec = BotCodec(session.exercise, side)
        return await asyncio.to_thread(
            codec.build_observation, request.planes, request.extra_features
        )

    async def DecodeActions(
        self, request: api.DecodeActionsRequest, context: Context
    ) -> api.DecodeActionsResponse:
        session, side = await self._load_visible_side(request, context)
        codec = BotCodec(session.exercise, side)
        return await asyncio.to_thread(codec.decode_actions, request.actions)

    async def EditPlan(
        self, request: api.EditPlanRequest, context: Context
    ) -> api.EditPlanResponse:
        commander = await self._load_commander(request, context)
        return api.EditPlanResponse(recommendation=await commander.edit_plan(request))

    async def EnterPlan(
        self, request: api.EnterPlanRequest, context: Context
    ) -> api.EnterPlanResponse:
        commander = await self._load_commander(request, context)
        return api.EnterPlanResponse(recommendation=commander.enter_plan(request.recommendation_id))

    async def SubmitVerdict(
        self, request: api.SubmitVerdictRequest, context: Context
    ) -> api.SubmitVerdictResponse:
        commander = await self._load_commander(request, context)
        return api.SubmitVerdictResponse(verdict=commander.submit_verdict(request))

    async def Instruct(
        self, request: api.InstructRequest, context: Context
    ) -> api.InstructResponse:
        user = get_caller_name(context)
        fingerprint = compute_fingerprint(request, user)
        instruction = await self._instructions.record_instruction(
            request.exercise, request.instruction, user, fingerprint
        )
        return api.InstructResponse(instruction=instruction)

    async def ReadRecord(
        self, request: api.ReadRecordRequest, context: Context
    ) -> AsyncIterator[api.ReadRecordResponse]:
        session = await self._sessions.load_session(request.exercise)
        access.require_unsealed(self._records, session.exercise, get_caller(context))
        chain = await asyncio.to_thread(self._records.read_chain, request.exercise)
        for body, entry_hash in chain.links:
            yield api.ReadRecordResponse(entry=body, hash=entry_hash)

    async def VerifyExercise(
        self, request: api.VerifyExerciseRequest, context: Context
    ) -> api.VerifyExerciseResponse:
        chain = await asyncio.to_thread(self._records.read_chain, request.exercise)
        response = await verify_record(
            chain, self._sessions.rebuild_exercise, self._simulation_channel
        )
        summary = chain.summary
        user = get_caller(context)
        if access.is_class_sealed(self._records, summary.class_name, user, summary.parent):
            response.final_hash = ""
        return response

    async def _load_visible_side(
        self, request: _SideRequest, context: Context
    ) -> tuple[Session, str]:
        session = await self._sessions.load_session(request.exercise)
        user = get_caller(context)
        side = access.resolve_visible_side(self._records, session.exercise, user, request.side)
        return session, side

    async def _load_commander(self, request: _SideRequest, context: Context) -> Commander:
        session = await self._sessions.load_session(request.exercise)
        user = get_caller(context)
        side = access.resolve_commanded_side(session.exercise, user, request.side)
        return Commander(session, side, user.name)

    def _build_turn(self, session: Session, side: str, context: Context) -> api.Turn:
        turn = self._build_versioned_turn(session, side, context)
        session.add_preparation_status(turn, side)
        return turn

    def _build_versioned_turn(self, session: Session, side: str, context: Context) -> api.Turn:
        """Return the turn, without the seed and the final hash while they are sealed."""
        exercise = session.exercise
        turn = session.build_turn(side)
        if exercise.has_ended and access.get_seal_reason(
            self._records, exercise, get_caller(context)
        ):
            turn.seed = 0
            turn.final_hash = ""
            turn.sealed = True
        turn.version = _compute_version(turn)
        return turn


def _compute_version(turn: api.Turn) -> str:
    """Hash what can change within a turn, except the clock."""
    summary = api.Turn()
    summary.CopyFrom(turn)
    for name in ("situation", "advice", "advice_ms", "last_verdict"):
        summary.ClearField(name)
    summary.conditions.ClearField("seconds_left")
    summary.advice.options.extend(Recommendation(id=plan.id) for plan in turn.advice.options[-1:])
    return hashlib.sha256(summary.SerializeToString(deterministic=True)).hexdigest()[:16]
