"""The gRPC servicer for drills."""

import asyncio
from functools import partial

from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    ServiceError,
)
from maproom.decision.api import access
from maproom.decision.drills.attempts import AttemptManager
from maproom.decision.drills.creation import DrillFactory, validate_playouts
from maproom.decision.drills.results import (
    GradingRunner,
    add_unanswered_students,
    restrict_to_student,
)
from maproom.decision.drills.store import ATTEMPT_ID_PREFIX, DrillStore, build_attempt_id
from maproom.decision.review.review_queue import JobKey, ReviewQueue, limit_wait
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.storage.record_store import RecordStore
from maproom.runtime.rpc import Context, get_caller
from maproom.v1 import drill_pb2 as api
from maproom.v1 import drill_pb2_grpc as rpc
from maproom.v1.gateway_pb2 import User


class DrillService(rpc.DrillServiceServicer):
    def __init__(
        self,
        store: DrillStore,
        factory: DrillFactory,
        attempts: AttemptManager,
        gradings: GradingRunner,
        queue: ReviewQueue,
        sessions: SessionManager,
        records: RecordStore,
    ) -> None:
        self._store = store
        self._factory = factory
        self._attempts = attempts
        self._gradings = gradings
        self._queue = queue
        self._sessions = sessions
        self._records = records

    async def CreateDrill(
        self, request: api.CreateDrillRequest, context: Context
    ) -> api.CreateDrillResponse:
        user = get_caller(context)
        if (stored := self._factory.find_repeat(request, user.name)) is None:
            source = (await self._sessions.load_session(request.source_exercise)).exercise
            side = access.resolve_visible_side(self._records, source, user, request.side)
            stored = await self._factory.create_drill(request, source, side, user.name)
        return api.CreateDrillResponse(drill=self._count_answers(stored.drill))

    async def ListDrills(
        self, request: api.ListDrillsRequest, context: Context
    ) -> api.ListDrillsResponse:
        user = get_caller(context)
        is_student = not access.is_instructor(user)
        class_name = await self._load_class_name(request.exercise) if is_student else ""
        if is_student and not class_name:
            return api.ListDrillsResponse()
        drills = [
            stored.drill for stored in self._store.list_drills(class_name or request.class_name)
        ]
        self._store.add_answer_totals(drills)
        if is_student:
            for drill in drills:
                self._adapt_to_student(drill, user, request.exercise)
        return api.ListDrillsResponse(drills=drills)

    async def OpenAttempt(
        self, request: api.OpenAttemptRequest, context: Context
    ) -> api.OpenAttemptResponse:
        user = get_caller(context)
        drill = await self._load_visible_drill(request, user)
        session = await self._attempts.open_attempt(drill.id, user.name)
        return api.OpenAttemptResponse(exercise=session.exercise.build_summary())

    async def SubmitAnswer(
        self, request: api.SubmitAnswerRequest, context: Context
    ) -> api.SubmitAnswerResponse:
        if not request.exercise.startswith(ATTEMPT_ID_PREFIX):
            raise InvalidArgumentError(
                f"exercise: {request.exercise[:80]!r} is not an attempt; open the drill first"
            )
        session = await self._attempts.load_session(request.exercise)
        access.resolve_commanded_side(session.exercise, get_caller(context), "")
        answer = session.submit_answer(request.recommendation_id, request.note)
        return api.SubmitAnswerResponse(answer=answer)

    async def CloseDrill(
        self, request: api.CloseDrillRequest, context: Context
    ) -> api.CloseDrillResponse:
        stored = self._store.get_drill(request.drill)
        stored.drill.closed = True
        try:
            self._store.save_drill(stored)
        finally:  # a database can commit, and then fail to confirm it
            self._attempts.evict_attempts(request.drill)
        return api.CloseDrillResponse(drill=self._count_answers(stored.drill))

    async def RegradeDrill(
        self, request: api.RegradeDrillRequest, context: Context
    ) -> api.RegradeDrillResponse:
        validate_playouts(request.playouts)
        stored = self._store.get_drill(request.drill)
        stored.drill.playouts = request.playouts
        self._store.save_drill(stored)
        return api.RegradeDrillResponse(drill=self._count_answers(stored.drill))

    async def DeleteDrill(
        self, request: api.DeleteDrillRequest, context: Context
    ) -> api.DeleteDrillResponse:
        self._store.get_drill(request.drill)
        self._attempts.evict_attempts(request.drill)
        self._store.delete_drill(request.drill)
        return api.DeleteDrillResponse()

    async def GetDrillResults(
        self, request: api.GetDrillResultsRequest, context: Context
    ) -> api.GetDrillResultsResponse:
        user = get_caller(context)
        is_student = not access.is_instructor(user)
        drill = await self._load_visible_drill(request, user)
        if is_student and not drill.closed:
            raise FailedPreconditionError(
                "the results hold the advice; wait until the instructor closes the drill"
            )
        grader = await self._gradings.load_grader(drill.id)
        failure = ""
        if not (grader.is_graded or request.skip_grading):
            key = JobKey(drill.id, grader.plans_hash, grader.stored.drill.playouts)
            job = self._queue.submit(key, partial(self._gradings.grade_drill, grader))
            if progress := await self._queue.wait_for_job(job, limit_wait(request.wait_s)):
                return api.GetDrillResultsResponse(progress=progress)
            try:
                grader.stored.grading.CopyFrom(job.task.result())
            except ServiceError as error:  # outages too: the answers are returned without grades
                failure = str(error)
        results = await asyncio.to_thread(grader.build_results, with_map=True)
        results.failure = failure
        if is_student:
            restrict_to_student(results, user.name)
            self._adapt_to_student(results.drill, user, request.exercise)
        else:
            add_unanswered_students(
                results, self._records.list_summaries(class_name=drill.class_name)
            )
        return api.GetDrillResultsResponse(results=results)

    async def _load_visible_drill(
        self, request: api.OpenAttemptRequest | api.GetDrillResultsRequest, user: User
    ) -> api.Drill:
        """Return the drill. To a student, another class's drill looks like a missing one."""
        if access.is_instructor(user):
            return self._store.get_drill(request.drill).drill
        class_name = await self._load_class_name(request.exercise)
        drill = self._store.get_drill(request.drill).drill
        if drill.class_name.casefold() != class_name.casefold():
            raise NotFoundError(f"there is no drill {request.drill!r}")
        return drill

    async def _load_class_name(self, exercise_id: str) -> str:
        """The gateway has checked that the exercise is the student's own."""
        return (await self._sessions.load_session(exercise_id)).exercise.start.class_name

    def _count_answers(self, drill: api.Drill) -> api.Drill:
        self._store.add_answer_totals([drill])
        return drill

    def _adapt_to_student(self, drill: api.Drill, user: User, member_exercise: str) -> None:
        drill.source_exercise = ""
        drill.source_commander = ""
        drill.member_exercise = member_exercise
        attempt = self._store.find_attempt(build_attempt_id(drill.id, user.name))
        if attempt and attempt.HasField("answer"):
            drill.own_answer.CopyFrom(attempt.answer)
