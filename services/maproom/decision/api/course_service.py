"""The servicer for whole classes, and for the list of a student's exercises."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
)
from maproom.common.idempotency import compute_fingerprint, create_resource_id
from maproom.decision.api import access
from maproom.decision.course.class_history import ClassHistory
from maproom.decision.course.finisher import ClassFinisher
from maproom.decision.course.member_reader import (
    MemberReader,
    build_member_state,
)
from maproom.decision.course.odds_monitor import PLAYOUT_COUNT, OddsMonitor
from maproom.decision.course.sent_instructions import add_recipient, list_sent_instructions
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.instruction_writer import InstructionWriter
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.storage.record_store import StoredMember
from maproom.runtime.rpc import Context, get_caller, get_caller_name
from maproom.v1 import course_pb2 as api
from maproom.v1 import course_pb2_grpc as rpc
from maproom.v1.decision_pb2 import Turn
from maproom.v1.record_pb2 import Entry, Instruction

MAX_LISTED_CLASSES = 1_000
_MEMBER_ERRORS = (InvalidArgumentError, FailedPreconditionError, NotFoundError)


class CourseService(rpc.CourseServiceServicer, rpc.AssignmentServiceServicer):
    def __init__(
        self,
        sessions: SessionManager,
        writer: InstructionWriter,
        reader: MemberReader,
        history: ClassHistory,
        dependencies: SessionDependencies,
    ) -> None:
        self._sessions = sessions
        self._writer = writer
        self._reader = reader
        self._history = history
        self._records = dependencies.records
        self._odds = OddsMonitor(dependencies.forecast, reader)
        self._finisher = ClassFinisher(sessions, dependencies)
        self._finisher.resume_classes()

    async def ListClasses(
        self, request: api.ListClassesRequest, context: Context
    ) -> api.ListClassesResponse:
        classes = await asyncio.to_thread(self._records.list_classes, MAX_LISTED_CLASSES)
        return api.ListClassesResponse(classes=classes)

    async def GetClass(
        self, request: api.GetClassRequest, context: Context
    ) -> api.GetClassResponse:
        members = self._records.get_class_members(request.class_name)
        return api.GetClassResponse(
            members=[await self._build_member(member, request.estimate_odds) for member in members],
            finishing=any(member.summary.finishing_user for member in members),
            playouts=PLAYOUT_COUNT,
            odds_failure=self._odds.failure,
        )

    async def InstructClass(
        self, request: api.InstructClassRequest, context: Context
    ) -> api.InstructClassResponse:
        user = get_caller_name(context)
        fingerprint = compute_fingerprint(request, user)
        instruction = copy.deepcopy(request.instruction)
        instruction.id = instruction.id or create_resource_id(fingerprint)
        recorded: list[Instruction] = []

        async def instruct_member(exercise_id: str) -> None:
            recorded.append(
                await self._writer.record_instruction(
                    exercise_id, instruction, user, fingerprint, Entry.ORIGIN_CLASS_INSTRUCTION
                )
            )

        async with self._history.get_lock(request.class_name):
            members = self._list_running_members(request.class_name)
            if instruction.HasField("withdrawal"):
                members = await self._select_recipients(members, instruction.withdrawal.id)
            member_errors = await _apply_to_members(members, instruct_member)
        return api.InstructClassResponse(
            instruction=recorded[0], recorded_count=len(recorded), member_errors=member_errors
        )

    async def FinishClass(
        self, request: api.FinishClassRequest, context: Context
    ) -> api.FinishClassResponse:
        user = get_caller_name(context)
        async with self._history.get_lock(request.class_name):
            members = self._list_running_members(request.class_name)
            try:
                member_errors = await _apply_to_members(
                    members, lambda exercise_id: self._finisher.enqueue_exercise(exercise_id, user)
                )
            finally:  # also if the caller has gone, since some exercises may be paused already
                self._finisher.start_class(request.class_name)
        finishing_count = len(members) - len(member_errors)
        return api.FinishClassResponse(finishing_count=finishing_count, member_errors=member_errors)

    async def ListInstructions(
        self, request: api.ListInstructionsRequest, context: Context
    ) -> api.ListInstructionsResponse:
        if bool(request.exercise) == bool(request.class_name):
            raise InvalidArgumentError("give either exercise or class_name")
        if request.exercise:
            session = await self._sessions.load_session(request.exercise)
            instructions = list_sent_instructions(session.exercise)[::-1]
            return api.ListInstructionsResponse(instructions=instructions)
        totals: dict[str, api.SentInstruction] = {}
        for member in self._records.get_class_members(request.class_name):
            for sent in await self._list_sent_instructions(member):
                add_recipient(totals, sent, member.summary.commander)
        instructions = sorted(totals.values(), key=lambda sent: sent.sent_at_s)[::-1]
        return api.ListInstructionsResponse(instructions=instructions)

    async def GetAssignedExercises(
        self, request: api.GetAssignedExercisesRequest, context: Context
    ) -> api.GetAssignedExercisesResponse:
        user = get_caller(context)
        summaries = self._records.find_summaries([item.exercise for item in request.assignments])
        response = api.GetAssignedExercisesResponse()
        for assignment in request.assignments:
            if (summary := summaries.get(assignment.exercise)) is None:
                continue
            if assignment.side != summary.side:  # only the first side's summary is stored
                try:
                    exercise = (await self._sessions.load_session(summary.id)).exercise
                except _MEMBER_ERRORS:
                    continue
                summary = exercise.build_summary(assignment.side)
            summary.ClearField("later_scenario_hashes")  # they would tell of scheduled units
            is_sealed = bool(summary.result) and access.is_class_sealed(
                self._records, summary.class_name, user, summary.parent
            )
            response.exercises.add(summary=summary, sealed=is_sealed)
        return response

    def _list_running_members(self, class_name: str) -> list[StoredMember]:
        members = self._records.get_class_members(class_name)
        members = [member for member in members if not member.summary.result]
        if not members:
            raise FailedPreconditionError(f"every exercise of the class {class_name!r} has ended")
        return members

    async def _build_member(self, stored: StoredMember, estimate_odds: bool) -> api.ClassMember:
        member = api.ClassMember(summary=stored.summary)
        if stored.summary.result:
            member.phase = Turn.PHASE_ENDED
            return member
        try:
            member.MergeFrom(await self._reader.read_member(stored, build_member_state))
        except _MEMBER_ERRORS as error:
            member.failure = str(error)
        if (seconds_left := self._reader.get_seconds_left(stored)) is not None:
            member.conditions.seconds_left = seconds_left
        if estimate_odds and not member.failure:
            self._odds.request_estimate(stored)
        if estimate := self._odds.get_estimate(stored.summary.id):
            member.win.CopyFrom(estimate.win)
            member.win.SetInParent()  # also if every field is 0
            member.win_turn = estimate.turn
        return member

    async def _list_sent_instructions(self, member: StoredMember) -> list[api.SentInstruction]:
        with suppress(*_MEMBER_ERRORS):  # GetClass reports a damaged record
            return await self._reader.read_member(member, list_sent_instructions)
        return []

    async def _select_recipients(
        self, members: Sequence[StoredMember], instruction_id: str
    ) -> list[StoredMember]:
        recipients = [
            member
            for member in members
            if any(
                sent.instruction.id == instruction_id
                for sent in await self._list_sent_instructions(member)
            )
        ]
        if not recipients:
            raise NotFoundError(f"no running exercise has the instruction {instruction_id[:80]!r}")
        return recipients


async def _apply_to_members(
    members: Sequence[StoredMember], apply: Callable[[str], Awaitable[None]]
) -> list[str]:
    """Return the error of each exercise that rejects `apply`. If all do, raise the first."""
    errors = []
    for member in members:
        try:
            await apply(member.summary.id)
        except _MEMBER_ERRORS as error:
            errors.append((member.summary.commander or member.summary.id, error))
        await asyncio.sleep(0)  # each write blocks the loop, and other classes are playing
    if len(errors) == len(members):
        raise errors[0][1]
    return [f"{name}: {error}" for name, error in errors]
