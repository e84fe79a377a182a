"""The `Client` methods for classes and for students' accounts."""

from collections.abc import Sequence

from maproom.client.connection import LONG_CALL_TIMEOUT_S, Connection, ensure_idempotency_key
from maproom.v1 import accounts_pb2 as accounts
from maproom.v1 import course_pb2 as course
from maproom.v1.accounts_pb2_grpc import AccountServiceStub
from maproom.v1.course_pb2_grpc import CourseServiceStub
from maproom.v1.gateway_pb2 import AddUserResponse, User
from maproom.v1.record_pb2 import Instruction


class ClassesMixin:
    """The methods of `Client` for a class that `start_class` has started, and for its students."""

    _connection: Connection
    _accounts: AccountServiceStub
    _course: CourseServiceStub

    def list_classes(self) -> list[course.ClassSummary]:
        """Return the 1,000 classes that were last joined, the latest first."""
        request = course.ListClassesRequest()
        return list(self._connection.call(self._course.ListClasses, request).classes)

    def get_class(self, name: str, estimate_odds: bool = True) -> course.GetClassResponse:
        """Return each member's turn, clock and latest win probability.

        With `estimate_odds`, the server updates the probabilities in the background for the next
        15 s, so poll for them.
        """
        request = course.GetClassRequest(class_name=name, estimate_odds=estimate_odds)
        return self._connection.call(self._course.GetClass, request)

    def instruct_class(
        self, name: str, instruction: Instruction, idempotency_key: str = ""
    ) -> course.InstructClassResponse:
        """Apply an instruction from `maproom.client.instructions` to a class's running exercises.

        The response's `member_errors` names those that did not take it.
        """
        request = course.InstructClassRequest(
            class_name=name,
            instruction=instruction,
            idempotency_key=ensure_idempotency_key(idempotency_key),
        )
        return self._connection.call(self._course.InstructClass, request, LONG_CALL_TIMEOUT_S)

    def finish_class(self, name: str) -> course.FinishClassResponse:
        """Have the adviser play a class's running exercises to their end, in the background."""
        request = course.FinishClassRequest(class_name=name)
        return self._connection.call(self._course.FinishClass, request, LONG_CALL_TIMEOUT_S)

    def list_instructions(
        self, exercise_id: str = "", class_name: str = ""
    ) -> list[course.SentInstruction]:
        """Return the briefings and injections of an exercise or a class, the latest first.

        One with a `pending_count` can be withdrawn by its `instruction.id`.
        """
        request = course.ListInstructionsRequest(exercise=exercise_id, class_name=class_name)
        return list(self._connection.call(self._course.ListInstructions, request).instructions)

    def list_students(self, class_name: str = "") -> list[User]:
        """Return the commanders' accounts by name, revoked ones too, optionally of one class."""
        request = accounts.ListStudentsRequest(class_name=class_name)
        return list(self._connection.call(self._accounts.ListStudents, request).students)

    def assign_exercise(self, name: str, exercise_id: str, side: str = "") -> User:
        """Let the student `name` command `side` of one more exercise, and return the account."""
        request = accounts.AssignExerciseRequest(name=name, exercise=exercise_id, side=side)
        return self._connection.call(self._accounts.AssignExercise, request).user

    def unassign_exercise(self, name: str, exercise_id: str) -> User:
        """Take an exercise from the student `name`, unless it is their only one."""
        request = accounts.UnassignExerciseRequest(name=name, exercise=exercise_id)
        return self._connection.call(self._accounts.UnassignExercise, request).user

    def list_assignments(self, name: str = "") -> list[course.AssignedExercise]:
        """Return the caller's exercises, the latest first. An instructor may `name` a student."""
        request = accounts.ListAssignmentsRequest(name=name)
        return list(self._connection.call(self._accounts.ListAssignments, request).exercises)

    def reissue_tokens(
        self, names: Sequence[str], idempotency_key: str = ""
    ) -> list[AddUserResponse]:
        """Replace the tokens of up to 200 students, who keep their exercises, and return them.

        The old tokens and join links stop working. A revoked student gets access again.
        """
        request = accounts.ReissueTokensRequest(
            names=[names] if isinstance(names, str) else names,
            idempotency_key=ensure_idempotency_key(idempotency_key),
        )
        return list(self._connection.call(self._accounts.ReissueTokens, request).members)
