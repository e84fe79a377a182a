"""The `Client` methods for drills and for a class's debrief."""

from collections.abc import Callable

import grpc

from maproom.client.classes import ClassesMixin
from maproom.client.connection import LONG_CALL_TIMEOUT_S, Connection, ensure_idempotency_key
from maproom.client.errors import MaproomError
from maproom.client.exercise import Exercise, Plan
from maproom.v1 import drill_pb2 as api
from maproom.v1.debrief_pb2 import Debrief, GetDebriefRequest
from maproom.v1.debrief_pb2_grpc import DebriefServiceStub
from maproom.v1.decision_pb2_grpc import DecisionServiceStub
from maproom.v1.drill_pb2_grpc import DrillServiceStub
from maproom.v1.gateway_pb2 import ROLE_COMMANDER, GetCallerRequest
from maproom.v1.gateway_pb2_grpc import GatewayServiceStub
from maproom.v1.review_pb2 import ReviewProgress

ProgressCallback = Callable[[ReviewProgress], object]
_POLL_WAIT_S = 1.0


class DrillsMixin(ClassesMixin):
    """The methods of `Client` that set, answer and grade drills, and debrief a class.

    A `drill` argument is a `Drill` or its id.
    """

    _connection: Connection
    _decision: DecisionServiceStub
    _gateway: GatewayServiceStub

    @property
    def _drills(self) -> DrillServiceStub:
        return DrillServiceStub(self._connection.channel)

    def create_drill(
        self,
        class_name: str,
        exercise_id: str,
        turn: int,
        side: str = "",
        title: str = "",
        question: str = "",
        playouts: int = 0,
        idempotency_key: str = "",
    ) -> api.Drill:
        """Set what one side knew in one turn of any record as a problem for a class.

        Args:
            class_name: The class whose students answer.
            exercise_id: The record. It need not be the class's, or have ended.
            turn: The turn to decide.
            side: The side whose situation it is. Defaults to the exercise's first.
            title: The name in lists. Defaults to the scenario and the turn.
            question: The text that the students read beside the map.
            playouts: The playouts for each distinct answer, or 0 for the server's default.
            idempotency_key: Makes a repeated call return the same drill.
        """
        request = api.CreateDrillRequest(
            class_name=class_name,
            source_exercise=exercise_id,
            turn=turn,
            side=side,
            title=title,
            question=question,
            playouts=playouts,
            idempotency_key=ensure_idempotency_key(idempotency_key),
        )
        return self._connection.call(self._drills.CreateDrill, request).drill

    def list_drills(self, class_name: str = "") -> list[api.Drill]:
        """Return the drills of one class or of all, newest first. A student gets only their own."""
        drills = {
            drill.id: drill
            for member_exercise in self._list_member_exercises()
            for drill in self._connection.call(
                self._drills.ListDrills,
                api.ListDrillsRequest(exercise=member_exercise, class_name=class_name),
            ).drills
            if class_name.casefold() in ("", drill.class_name.casefold())
        }
        return sorted(drills.values(), key=lambda drill: -drill.created_at_s)

    def open_drill(self, drill: api.Drill | str) -> Exercise:
        """Return the caller's attempt: an exercise of one turn, without advice.

        Its first option has every unit hold. `edit` it, and pass the result to `submit_answer`.
        """
        drill = self._resolve_drill(drill)
        request = api.OpenAttemptRequest(exercise=drill.member_exercise, drill=drill.id)
        summary = self._connection.call(self._drills.OpenAttempt, request).exercise
        return Exercise(self._connection, self._decision, summary.id)

    def submit_answer(self, attempt: Exercise, plan: Plan, note: str = "") -> api.DrillAnswer:
        """Make `plan` the answer of `attempt`. It can be replaced until the drill is closed."""
        plan_id = plan if isinstance(plan, str) else plan.id
        request = api.SubmitAnswerRequest(exercise=attempt.id, recommendation_id=plan_id, note=note)
        return self._connection.call(self._drills.SubmitAnswer, request).answer

    def close_drill(self, drill: api.Drill | str) -> api.Drill:
        """End the answering for good, and let each student see their own result."""
        request = api.CloseDrillRequest(drill=_get_drill_id(drill))
        return self._connection.call(self._drills.CloseDrill, request).drill

    def regrade_drill(self, drill: api.Drill | str, playouts: int) -> api.Drill:
        """Change the number of playouts for each answer. More playouts resolve more ties."""
        request = api.RegradeDrillRequest(drill=_get_drill_id(drill), playouts=playouts)
        return self._connection.call(self._drills.RegradeDrill, request).drill

    def delete_drill(self, drill: api.Drill | str) -> None:
        """Delete a drill and all of its answers."""
        request = api.DeleteDrillRequest(drill=_get_drill_id(drill))
        self._connection.call_once(self._drills.DeleteDrill, request)

    def get_drill_results(
        self,
        drill: api.Drill | str,
        on_progress: ProgressCallback | None = None,
        skip_grading: bool = False,
    ) -> api.DrillResults:
        """Return the answers with their odds and ranks. It blocks until they are graded.

        A student gets their own answer only, once the drill is closed.

        Args:
            drill: The drill, or its id.
            on_progress: Called about once a second during the grading.
            skip_grading: Return at once, without grades unless the stored ones are up to date.
        """
        drill = self._resolve_drill(drill)
        request = api.GetDrillResultsRequest(
            exercise=drill.member_exercise,
            drill=drill.id,
            wait_s=_POLL_WAIT_S,
            skip_grading=skip_grading,
        )
        while True:
            response = self._connection.call(
                self._drills.GetDrillResults, request, LONG_CALL_TIMEOUT_S
            )
            if response.HasField("results"):
                return response.results
            if on_progress:
                on_progress(response.progress)

    def get_debrief(
        self, class_name: str, playouts: int = 0, on_progress: ProgressCallback | None = None
    ) -> Debrief:
        """Return a class ranked by decisions and by result, with its closed drills.

        It blocks until every finished exercise is reviewed.

        Args:
            class_name: The class.
            playouts: The playouts per estimate, or 0 for each review's default.
            on_progress: Called about once a second meanwhile.
        """
        request = GetDebriefRequest(class_name=class_name, playouts=playouts, wait_s=_POLL_WAIT_S)
        stub = DebriefServiceStub(self._connection.channel)
        while not (response := self._connection.call(stub.GetDebrief, request)).HasField("debrief"):
            if on_progress:
                on_progress(response.progress)
        return response.debrief

    def _resolve_drill(self, drill: api.Drill | str) -> api.Drill:
        """Return the drill with the `member_exercise` that a student's calls need."""
        if not isinstance(drill, str) and drill.member_exercise:
            return drill
        drill_id = _get_drill_id(drill)
        if self._list_member_exercises() == [""]:
            return api.Drill(id=drill_id)
        for listed in self.list_drills():
            if listed.id == drill_id:
                return listed
        raise MaproomError(f"there is no drill {drill_id[:80]!r}", grpc.StatusCode.NOT_FOUND)

    def _list_member_exercises(self) -> list[str]:
        """Return a student's exercise in each of their classes, or for staff only ""."""
        user = self._connection.call(self._gateway.GetCaller, GetCallerRequest()).user
        if user.role != ROLE_COMMANDER:
            return [""]
        summaries = (assignment.summary for assignment in self.list_assignments())
        return list({item.class_name: item.id for item in summaries if item.class_name}.values())


def _get_drill_id(drill: api.Drill | str) -> str:
    return drill if isinstance(drill, str) else drill.id
