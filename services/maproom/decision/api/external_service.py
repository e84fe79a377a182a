"""The servicer for external simulators: the `Attach` stream, and the stateless `Advise`."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import structlog

from maproom.common.errors import (
    AbortedError,
    InvalidArgumentError,
    ResourceExhaustedError,
    ServiceError,
    UnavailableError,
)
from maproom.decision import metrics
from maproom.decision.advice import recommender
from maproom.decision.advice.adviser_client import AdviserClient, Consultation
from maproom.decision.api.admission import AdmissionController
from maproom.decision.exercise.order_parser import OrderParser
from maproom.decision.preparation.manager import PreparationManager
from maproom.decision.preparation.selection import EXTERNAL_ASSUMPTION, select_advisers
from maproom.decision.preparation.target import identify_opponent
from maproom.decision.sessions.external_session import ExternalSession, StreamState
from maproom.decision.sessions.factory import ExerciseFactory
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.games.game import Game
from maproom.runtime import simulator_contract
from maproom.runtime.compilation import require_compiled
from maproom.runtime.rpc import Context, get_caller_name
from maproom.v1 import external_pb2 as api
from maproom.v1 import external_pb2_grpc as rpc
from maproom.v1.bus_pb2 import Question
from maproom.v1.game_pb2 import Situation

MAX_ATTACHED_STREAMS = 200
_log = structlog.get_logger()


class ExternalService(rpc.ExternalServiceServicer):
    def __init__(
        self,
        factory: ExerciseFactory,
        scenarios: ScenarioRepository,
        advisers: AdviserClient,
        preparations: PreparationManager,
    ) -> None:
        self._factory = factory
        self._scenarios = scenarios
        self._advisers = advisers
        self._preparations = preparations
        self._admission = AdmissionController()
        self._stream_count = 0

    async def Attach(self, requests: AsyncIterator[api.AttachRequest], context: Context) -> None:  # type: ignore[override]
        if self._stream_count >= MAX_ATTACHED_STREAMS:
            raise ResourceExhaustedError(
                f"the limit of {MAX_ATTACHED_STREAMS} attached simulators has been reached"
            )
        self._stream_count += 1
        try:
            requests = aiter(requests)
            first_request = await anext(requests, api.AttachRequest())
            if not first_request.HasField("hello"):
                raise InvalidArgumentError("hello: it must be the stream's first message")
            hello = first_request.hello
            simulator_contract.validate_hello(hello)
            game = await self._scenarios.load_declared_game(hello.declaration)
            require_compiled(game.name)
            session = await self._factory.attach_simulator(hello, game, get_caller_name(context))
            await _StreamHandler(session, context, self._admission).run(requests)
        finally:
            self._stream_count -= 1

    async def Advise(self, request: api.AdviseRequest, context: Context) -> api.AdviseResponse:
        situation = request.situation
        self._advisers.require_capacity()
        game = await self._load_game(request)
        require_compiled(game.name)
        side = game.sides[game.get_side_index(request.declaration.side or situation.side)]
        simulator_contract.fill_situation_defaults(situation, game, side)
        view = simulator_contract.build_validated_view(situation, game)
        if situation.result:
            raise InvalidArgumentError("result: the game is over, so there is nothing to advise")
        simulator_contract.validate_initial_health(situation, game)
        question = Question(
            exercise=f"advise-{secrets.token_hex(6)}",
            turn=situation.turn,
            side=side,
            scenario_hash=game.scenario.hash,
            script="expert",
        )
        # It uses a stored preparation but queues none, since each call may declare a new scenario.
        target = self._preparations.create_target(game, side, identify_opponent(game, ""))
        consultation = Consultation(question, situation, needs_model=True)
        consultation.select_advisers = partial(
            select_advisers, self._preparations, target, [EXTERNAL_ASSUMPTION]
        )
        await self._advisers.consult(consultation)
        advice = recommender.build_advice(OrderParser(game, view), consultation)
        return api.AdviseResponse(advice=advice)

    async def _load_game(self, request: api.AdviseRequest) -> Game[Any]:
        if request.HasField("declaration"):
            return await self._scenarios.load_declared_game(request.declaration)
        name_or_hash = request.situation.scenario_hash
        if not name_or_hash:
            raise InvalidArgumentError(
                "declaration: give one, or name a scenario in situation.scenario_hash"
            )
        request.situation.scenario_hash = ""  # it may be a name; the hash is filled in later
        return await self._scenarios.load_game(name_or_hash)


class _StreamHandler:
    """Serves one `Attach` stream.

    It has no buffer, so a simulator that stops reading is no longer read from (backpressure).
    """

    def __init__(
        self, session: ExternalSession, context: Context, admission: AdmissionController
    ) -> None:
        self._session = session
        self._context = context
        self._admission = admission
        self._stream = StreamState()
        self._write_lock = asyncio.Lock()

    async def run(self, requests: AsyncIterator[api.AttachRequest]) -> None:
        """Serve until the exercise is finished, the simulator closes, or a stream replaces this."""
        tasks: list[asyncio.Task[None]] = []
        try:
            welcome = self._session.connect_stream(self._stream)
            await self._write_response(api.AttachResponse(welcome=welcome))
            tasks.append(asyncio.create_task(self._read_requests(requests)))
            tasks.append(asyncio.create_task(self._deliver_commands()))
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self._session.disconnect_stream(self._stream)
            for task in tasks:
                task.cancel()

    async def _read_requests(self, requests: AsyncIterator[api.AttachRequest]) -> None:
        while not self._session.is_finished and (request := await anext(requests, None)):
            self._require_current_stream()
            match request.WhichOneof("body"):
                case "situation":
                    receipt = await self._handle_situation(request.situation)
                    await self._write_response(api.AttachResponse(receipt=receipt))
                case "acknowledgement":
                    await self._handle_acknowledgement(request.acknowledgement)
                case _:
                    raise InvalidArgumentError(
                        "body: after the hello, send situations and acknowledgements"
                    )

    async def _deliver_commands(self) -> None:
        while True:
            self._stream.wakeup.clear()
            self._require_current_stream()
            while delivery := self._session.take_next_delivery(self._stream):
                await self._write_response(api.AttachResponse(delivery=delivery))
            await self._stream.wakeup.wait()

    async def _handle_situation(self, situation: Situation) -> api.Receipt:
        """Every error is reported in the receipt, so that the stream stays open."""
        received_at_s = time.time()
        try:
            async with self._admission.admit(is_critical=bool(situation.result)):
                self._session.handle_situation(situation, self._stream, received_at_s)
        except (ResourceExhaustedError, UnavailableError) as error:
            metrics.SITUATIONS_REFUSED.labels("overload").inc()
            return api.Receipt(turn=situation.turn, refusal=str(error), overloaded=True)
        except ServiceError as error:
            metrics.SITUATIONS_REFUSED.labels("invalid").inc()
            exercise_id = self._session.exercise.id
            _log.info(
                "situation refused", exercise=exercise_id, turn=situation.turn, cause=str(error)
            )
            return api.Receipt(turn=situation.turn, refusal=str(error))
        return api.Receipt(turn=situation.turn)

    async def _handle_acknowledgement(self, acknowledgement: api.Acknowledgement) -> None:
        self._session.handle_acknowledgement(acknowledgement)
        if confirmation := simulator_contract.build_confirmation(acknowledgement):
            await self._write_response(api.AttachResponse(confirmation=confirmation))

    def _require_current_stream(self) -> None:
        if self._session.stream is not self._stream:
            raise AbortedError("another stream has attached with this run; give each game its own")

    async def _write_response(self, response: api.AttachResponse) -> None:
        async with self._write_lock:
            await self._context.write(response)
