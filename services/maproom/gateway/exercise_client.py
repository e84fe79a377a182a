"""The gateway's own calls to the decision service, on behalf of the current user."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import grpc

from maproom.common.errors import InvalidArgumentError
from maproom.common.idempotency import ID_LENGTH
from maproom.common.labels import get_commanded_sides
from maproom.common.limits import MAX_CLASS_SIZE
from maproom.gateway.proxy import build_forwarding_options
from maproom.runtime.rpc import Context, translate_rpc_errors
from maproom.v1 import decision_pb2 as decision
from maproom.v1.course_pb2 import AssignedExercise, GetAssignedExercisesRequest
from maproom.v1.course_pb2_grpc import AssignmentServiceStub
from maproom.v1.decision_pb2_grpc import ClassServiceStub, DecisionServiceStub
from maproom.v1.gateway_pb2 import Assignment, StartClassRequest

ResponseT = TypeVar("ResponseT")


class ExerciseClient:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._decision = DecisionServiceStub(channel)
        self._classes = ClassServiceStub(channel)
        self._assignments = AssignmentServiceStub(channel)

    async def resolve_side(self, exercise: str, requested_side: str, context: Context) -> str:
        """Return the side that a new commander of `exercise` gets."""
        if not exercise:
            raise InvalidArgumentError("exercise: a commander needs one")
        request = decision.GetTurnRequest(exercise=exercise)
        response = await _call_decision(self._decision.GetTurn, request, context)
        sides = get_commanded_sides(response.turn.exercise)
        if not requested_side and len(sides) > 1:
            raise InvalidArgumentError(
                f"side: name one, as people command both {' and '.join(sides)}"
            )
        if requested_side.lower() not in ("", *sides):
            raise InvalidArgumentError(
                f"side: a person commands only {' or '.join(sides)} in this exercise"
            )
        return requested_side.lower() or sides[0]

    async def start_class(
        self, request: StartClassRequest, names: Sequence[str], context: Context
    ) -> Sequence[decision.Exercise]:
        """Return an exercise for each of `names`, which replace the request's commanders."""
        template = decision.StartExerciseRequest(
            scenario=request.scenario,
            seed=request.seed if request.HasField("seed") else None,
            side=request.side,
            opponent=request.opponent,
            class_name=request.name,
            instructions=request.instructions,
        )
        # With one id, a briefing is listed and withdrawn once for all members and latecomers.
        for index, instruction in enumerate(template.instructions):
            content = f"{index}:".encode() + instruction.SerializeToString(deterministic=True)
            digest = hashlib.sha256(content).hexdigest()
            instruction.id = instruction.id or digest[:ID_LENGTH]
        forwarded = decision.StartClassExercisesRequest(template=template, commanders=names)
        response = await _call_decision(self._classes.StartClassExercises, forwarded, context)
        return list(response.exercises)

    async def list_class_ids(self, class_name: str, context: Context) -> set[str]:
        """Return the ids of a class's exercises; empty if there is no such class."""
        request = decision.ListExercisesRequest(limit=MAX_CLASS_SIZE, class_name=class_name)
        response = await _call_decision(self._decision.ListExercises, request, context)
        return {exercise.id for exercise in response.exercises}

    async def list_assigned_exercises(
        self, assignments: Sequence[Assignment], context: Context
    ) -> Sequence[AssignedExercise]:
        request = GetAssignedExercisesRequest(assignments=assignments)
        response = await _call_decision(self._assignments.GetAssignedExercises, request, context)
        return list(response.exercises)


async def _call_decision(
    method: Callable[..., Awaitable[ResponseT]], request: Any, context: Context
) -> ResponseT:
    async with translate_rpc_errors("decision"):
        return await method(request, **build_forwarding_options(context))
