"""The `Client` methods that start and find exercises."""

from collections.abc import Iterable, Sequence

import grpc

from maproom.client.connection import Connection, ensure_idempotency_key
from maproom.client.errors import MaproomError
from maproom.client.exercise import Exercise
from maproom.client.rosters import Student
from maproom.v1 import decision_pb2 as decision
from maproom.v1 import gateway_pb2 as gateway
from maproom.v1.decision_pb2_grpc import DecisionServiceStub
from maproom.v1.gateway_pb2_grpc import GatewayServiceStub
from maproom.v1.record_pb2 import Instruction


class ExercisesMixin:
    """The methods of `Client` that return exercises. `Exercise` has the calls on one."""

    _connection: Connection
    _decision: DecisionServiceStub
    _gateway: GatewayServiceStub

    def start(
        self,
        scenario: str,
        seed: int | None = None,
        side: str = "",
        opponent: str = "",
        class_name: str = "",
        instructions: Iterable[Instruction] = (),
        commander: str = "",
        idempotency_key: str = "",
    ) -> Exercise:
        """Start an exercise and return it.

        Args:
            scenario: A scenario's name or hash.
            seed: From 0 to 2**62; random by default. The exercises of one class share a seed.
            side: The side to command. Defaults to the scenario's.
            opponent: A script, a stored model's name, or `commander` for a second person. Defaults
                to the scenario's.
            class_name: The class that the exercise belongs to, if any.
            instructions: Instructions to apply before the first turn.
            commander: The name under which the exercise is listed in its class.
            idempotency_key: Makes a repeated call return the same exercise.
        """
        check_seed(seed)
        request = decision.StartExerciseRequest(
            scenario=scenario,
            seed=seed,
            side=side,
            opponent=opponent,
            class_name=class_name,
            instructions=instructions,
            commander=commander,
            idempotency_key=ensure_idempotency_key(idempotency_key),
        )
        return self.exercise(
            self._connection.call(self._decision.StartExercise, request).exercise.id
        )

    def start_class(
        self,
        name: str,
        commanders: Sequence[str | Student],
        scenario: str,
        instructions: Sequence[Instruction] = (),
        seed: int | None = None,
        side: str = "",
        opponent: str = "",
        idempotency_key: str = "",
        reuse_accounts: bool = False,
    ) -> list[gateway.AddUserResponse]:
        """Create a user and an exercise for each commander, and return the users and tokens.

        `commanders` are names, or the students of `maproom.client.rosters.parse_roster`. With
        `reuse_accounts`, a student who has an account keeps it, and is returned without a token;
        otherwise a name in use is refused. The call is atomic: on an error nothing is created. See
        `start` for the other arguments.
        """
        check_seed(seed)
        students = [Student(item) if isinstance(item, str) else item for item in commanders]
        request = gateway.StartClassRequest(
            name=name,
            commanders=[student.name for student in students],
            emails={student.name: student.email for student in students if student.email},
            reuse_accounts=reuse_accounts,
            scenario=scenario,
            seed=seed,
            side=side,
            opponent=opponent,
            instructions=instructions,
            idempotency_key=ensure_idempotency_key(idempotency_key),
        )
        return list(self._connection.call(self._gateway.StartClass, request).members)

    def exercise(self, exercise_id: str, side: str = "") -> Exercise:
        """Return a handle to an existing exercise, without sending a request.

        `side` defaults to the caller's own side, or else to the exercise's first side.
        """
        return Exercise(self._connection, self._decision, exercise_id, side)

    def exercises(
        self, limit: int = 50, offset: int = 0, class_name: str = ""
    ) -> list[decision.Exercise]:
        """Return a page of exercise summaries, newest first, optionally of one class only."""
        request = decision.ListExercisesRequest(limit=limit, offset=offset, class_name=class_name)
        return list(self._connection.call(self._decision.ListExercises, request).exercises)


def check_seed(seed: int | None) -> None:
    """Protobuf would raise its own error for a seed that does not fit in the request."""
    if seed is not None and not 0 <= seed <= 2**62:
        message = f"the seed {seed} is outside 0 to 2**62"
        raise MaproomError(message, grpc.StatusCode.INVALID_ARGUMENT)
