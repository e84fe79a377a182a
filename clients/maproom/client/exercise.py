"""`Exercise`: the calls on one exercise, from one side's view."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import SupportsIndex

import grpc

from maproom.client.bots import Bot, Observation, build_decode_request, parse_observation
from maproom.client.connection import LONG_CALL_TIMEOUT_S, Connection, ensure_idempotency_key
from maproom.client.errors import MaproomError
from maproom.client.overlays import OverlayMixin
from maproom.client.unit_actions import Units, build_action
from maproom.v1 import decision_pb2 as api
from maproom.v1.advice_pb2 import Constraints, Recommendation, TurnDraft, UnitGroup
from maproom.v1.decision_pb2_grpc import DecisionServiceStub
from maproom.v1.game_pb2 import Order
from maproom.v1.orders_pb2 import AvailableAction, UnitAction
from maproom.v1.record_pb2 import Entry, Instruction, Verdict
from maproom.v1.review_pb2 import (
    GetReviewRequest,
    ReadReplayRequest,
    ReadReplayResponse,
    Review,
    ReviewProgress,
)
from maproom.v1.review_pb2_grpc import ReviewServiceStub

Plan = Recommendation | str  # a recommendation, or its id
_VERIFY_TIMEOUT_S = 180.0
_REVIEW_POLL_S = 1.0


class Exercise(OverlayMixin):
    """A handle to one exercise, from one side's view. `Client.start` and `exercise` return it.

    A `plan` argument is a `Recommendation` or its id.

    Attributes:
        id: The exercise's id.
        side: The side. Empty means the caller's own, or else the exercise's first.
    """

    def __init__(
        self, connection: Connection, stub: DecisionServiceStub, exercise_id: str, side: str = ""
    ) -> None:
        self._connection = connection
        self._call = connection.call
        self._stub = stub
        self.id = exercise_id
        self.side = side

    def turn(self, wait_s: float = 0) -> api.Turn:
        """Return the current turn, waiting up to `wait_s` for a verdict to be due."""
        request = api.GetTurnRequest(exercise=self.id, side=self.side, wait_s=wait_s)
        return self._call(self._stub.GetTurn, request).turn

    def next_turn(self, timeout_s: float = 60) -> api.Turn:
        """Block until a verdict is due or the exercise has ended, and return that turn.

        Raises:
            MaproomError: DEADLINE_EXCEEDED after `timeout_s`. Time spent waiting for a person does
                not count.
        """
        deadline = time.monotonic() + timeout_s
        while (turn := self.turn(min(timeout_s, 5))).phase == api.Turn.PHASE_WAITING:
            if turn.waits_for_person:
                deadline = time.monotonic() + timeout_s
            elif time.monotonic() >= deadline:
                message = f"exercise {self.id} is still waiting for {turn.waiting_for}"
                raise MaproomError(message, grpc.StatusCode.DEADLINE_EXCEEDED)
        return turn

    def wait_for_change(self, version: str, wait_s: float = 25) -> str:
        """Wait up to `wait_s` for the turn to have another `version`, and return the latest."""
        request = api.GetTurnVersionRequest(
            exercise=self.id, side=self.side, seen=version, wait_s=wait_s
        )
        return self._call(self._stub.GetTurnVersion, request).version

    def decisions(self) -> Iterator[api.Turn]:
        """Yield each turn that needs a verdict, until the exercise ends.

        Submit the verdict before requesting the next turn.
        """
        while (turn := self.next_turn()).phase == api.Turn.PHASE_DECIDING:
            yield turn

    def board(self, plan: Plan = "", wait_s: float = 0) -> api.GetBoardResponse:
        """Return the current turn for display: the map, order rows, threats and news.

        It shows `plan`, or by default the recommended plan. It first waits up to `wait_s` for a
        verdict to be due, unless that depends on a person or on the end of automatic play.
        """
        request = api.GetBoardRequest(
            exercise=self.id, side=self.side, recommendation_id=_get_plan_id(plan), wait_s=wait_s
        )
        return self._call(self._stub.GetBoard, request)

    def odds(self, plan: Plan = "", seen: str = "", wait_s: float = 0) -> api.GetOddsResponse:
        """Return this turn's options and their current odds.

        Args:
            plan: An edited plan to estimate as well.
            seen: The `version` of an earlier response.
            wait_s: How long to wait for a version other than `seen`.
        """
        request = api.GetOddsRequest(
            exercise=self.id,
            side=self.side,
            recommendation_id=_get_plan_id(plan),
            seen=seen,
            wait_s=wait_s,
        )
        return self._call(self._stub.GetOdds, request)

    def estimates(self, plan: Plan = "") -> Iterator[api.GetOddsResponse]:
        """Yield increasingly precise odds for this turn's options and for `plan`.

        It stops when the odds are final or the turn has changed.

        Raises:
            MaproomError: UNAVAILABLE if the forecast fails.
        """
        response = self.odds(plan)
        recommended_ids = [option.id for option in response.options[:1]]
        while response.options and response.options[0].id in recommended_ids:
            if response.odds.playouts:
                yield response
            if response.final:
                return
            response = self.odds(plan, response.version, wait_s=5)
            if response.failure:
                raise MaproomError(f"no odds: {response.failure}", grpc.StatusCode.UNAVAILABLE)

    def edit(
        self, plan: Plan, orders: Iterable[Order] = (), click: api.Click | None = None
    ) -> Recommendation:
        """Return a new plan: `plan` with some units' orders replaced by `orders` or a map `click`.

        No command is sent until the new plan is approved.
        """
        return self._edit_plan(plan, api.EditPlanRequest(orders=orders, click=click))

    def plan_around(
        self, plan: Plan, pinned: Iterable[int] = (), forbidden: Iterable[int] = ()
    ) -> Recommendation:
        """Return a new plan that the expert has made under constraints.

        Units in `pinned` and units with edited orders keep their orders. No unit fires at a contact
        in `forbidden`.
        """
        constraints = Constraints(pinned=pinned, forbidden=forbidden)
        return self._edit_plan(plan, api.EditPlanRequest(constraints=constraints))

    def list_actions(
        self,
        plan: Plan,
        units: Units,
        position: tuple[float, float] | None = None,
        contact: int = 0,
    ) -> list[AvailableAction]:
        """Return what `units` can do at `position` or about `contact`, the default first.

        Pass an entry's `action` to `apply_action`. The arguments are as for `give_order`.
        """
        request = api.ListActionsRequest(
            exercise=self.id,
            side=self.side,
            recommendation_id=_get_plan_id(plan),
            selection=build_action("", units, position, contact),
        )
        return list(self._call(self._stub.ListActions, request).actions)

    def apply_action(self, plan: Plan, action: UnitAction) -> Recommendation:
        """Return a new plan: `plan` with `action`. Its `omissions` name any unit left out."""
        return self._edit_plan(plan, api.EditPlanRequest(action=action))

    def give_order(
        self,
        plan: Plan,
        kind: str,
        units: Units,
        position: tuple[float, float] | None = None,
        contact: int = 0,
        supported: Units = (),
    ) -> Recommendation:
        """Return a new plan in which `units` have one order, a standing one or for this turn.

        Args:
            kind: Such as `go`, `hold`, `support`, `guard`, `silent`, `move` or `fire`.
            units: Unit ids, or the name of a saved group.
            position: A column and a row, or km east and north.
            contact: The track to fire at.
            supported: For `support`: unit ids, or the name of a saved group.
        """
        return self.apply_action(plan, build_action(kind, units, position, contact, supported))

    def cancel_orders(self, plan: Plan, units: Units, kind: str = "") -> Recommendation:
        """Return a new plan without the standing orders of `units`, or without those of `kind`."""
        action = build_action("cancel", units)
        action.cancelled_kind = kind
        return self.apply_action(plan, action)

    def save_group(self, name: str, units: Iterable[int]) -> list[UnitGroup]:
        """Save `units` under `name`, or with none delete that group. Return the side's groups."""
        group = UnitGroup(name=name, units=units)
        request = api.SaveGroupRequest(exercise=self.id, side=self.side, group=group)
        return list(self._call(self._stub.SaveGroup, request).groups)

    def save_draft(self, plan: Plan, note: str | None = None) -> TurnDraft:
        """Keep `plan` and `note` in `Turn.draft` until the verdict. None keeps the saved note."""
        request = api.SaveDraftRequest(
            exercise=self.id, side=self.side, recommendation_id=_get_plan_id(plan), note=note
        )
        return self._call(self._stub.SaveDraft, request).draft

    def enter(self, plan: Plan) -> Recommendation:
        """In decide-first mode, record `plan` as the commander's own, which reveals the advice."""
        request = api.EnterPlanRequest(
            exercise=self.id, side=self.side, recommendation_id=_get_plan_id(plan)
        )
        return self._call(self._stub.EnterPlan, request).recommendation

    def approve(self, plan: Plan, key: str = "", note: str = "") -> Verdict:
        """Approve `plan`, which sends its orders and closes the turn, and return the verdict.

        `key` is the idempotency key: a repeat with it returns the first verdict and changes
        nothing. `note` is shown in the review.
        """
        return self._submit_verdict(plan, api.SubmitVerdictRequest.DECISION_APPROVE, key, note)

    def reject(self, plan: Plan, key: str = "", note: str = "") -> Verdict:
        """Reject `plan`, so that every unit holds this turn. Arguments are as for `approve`."""
        return self._submit_verdict(plan, api.SubmitVerdictRequest.DECISION_REJECT, key, note)

    def get_observation(self, planes: bool = False, extra_features: bool = False) -> Observation:
        """Return the current situation as the arrays that `gym_env` gives. It needs NumPy."""
        request = api.GetObservationRequest(
            exercise=self.id, side=self.side, planes=planes, extra_features=extra_features
        )
        return parse_observation(self._call(self._stub.GetObservation, request).observation)

    def decode_actions(self, actions: Iterable[SupportsIndex]) -> list[Order]:
        """Return the orders that `actions`, one for each unit, mean now. Pass them to `edit`.

        Raises:
            MaproomError: INVALID_ARGUMENT for a wrong count or type, or a masked action.
        """
        request = build_decode_request(actions)
        request.exercise = self.id
        request.side = self.side
        return list(self._call(self._stub.DecodeActions, request).orders)

    def play_bot(self, bot: Bot) -> api.Turn:
        """Approve the orders of `bot` in every remaining turn, and return the final turn.

        `bot` maps an observation to actions, and runs in this process. Its attributes `planes` and
        `extra_features`, if true, add those arrays. After an error, the turn is still open.
        """
        planes = getattr(bot, "planes", False) is True
        extra_features = getattr(bot, "extra_features", False) is True
        for turn in self.decisions():
            orders = self.decode_actions(bot(self.get_observation(planes, extra_features)))
            plan = self.edit(turn.advice.options[0], orders)
            self.approve(self.enter(plan) if turn.conditions.advice_hidden else plan)
        return self.turn()

    def instruct(self, instruction: Instruction, idempotency_key: str = "") -> Instruction:
        """Apply an instruction from `maproom.client.instructions`, and return it as recorded."""
        request = api.InstructRequest(
            exercise=self.id,
            instruction=instruction,
            idempotency_key=ensure_idempotency_key(idempotency_key),
        )
        return self._call(self._stub.Instruct, request).instruction

    def review(
        self,
        playouts: int | None = None,
        on_progress: Callable[[ReviewProgress], object] | None = None,
    ) -> Review:
        """Return an ended exercise's win probability by turn, split into decision and luck.

        It blocks until the review is complete.

        Args:
            playouts: The playouts per estimate. None is the server's default, and 0 omits the odds.
            on_progress: Called about once a second while the review is computed.
        """
        request = GetReviewRequest(
            exercise=self.id, side=self.side, playouts=playouts, wait_s=_REVIEW_POLL_S
        )
        stub = ReviewServiceStub(self._connection.channel)
        while not (response := self._call(stub.GetReview, request, LONG_CALL_TIMEOUT_S)).HasField(
            "review"
        ):
            if on_progress:
                on_progress(response.progress)
        return response.review

    def replay(self, side: str = "") -> list[ReadReplayResponse]:
        """Return every turn of an ended exercise as `side` (by default this handle's) saw it."""
        request = ReadReplayRequest(exercise=self.id, side=side or self.side)
        stub = ReviewServiceStub(self._connection.channel)
        with self._connection.translate_errors():
            return list(self._connection.call_once(stub.ReadReplay, request, LONG_CALL_TIMEOUT_S))

    def branch(
        self, turn: int, same_dice: bool = False, idempotency_key: str = "", side: str = ""
    ) -> "Exercise":
        """Start a new exercise from the state at `turn` of this ended one, and return it.

        With `same_dice` the branch keeps the parent's random draws, so the same commands give the
        same result. With `side`, one person plays that side, and the expert replaces any other
        commander. The caller may command the branch, and a commander's is always of their own side.
        """
        request = api.BranchExerciseRequest(
            exercise=self.id,
            turn=turn,
            same_dice=same_dice,
            side=side,
            idempotency_key=ensure_idempotency_key(idempotency_key),
        )
        summary = self._call(self._stub.BranchExercise, request).exercise
        return Exercise(self._connection, self._stub, summary.id, side or self.side)

    def record(self) -> list[Entry]:
        """Return every entry in the record of an ended exercise."""
        stream = self._connection.call_once(
            self._stub.ReadRecord, api.ReadRecordRequest(exercise=self.id)
        )
        with self._connection.translate_errors():
            return [Entry.FromString(link.entry) for link in stream]

    def verify(self) -> api.VerifyExerciseResponse:
        """Check the record's hash chain, replay its commands and compare the state hashes."""
        request = api.VerifyExerciseRequest(exercise=self.id)
        return self._call(self._stub.VerifyExercise, request, _VERIFY_TIMEOUT_S)

    def _edit_plan(self, plan: Plan, request: api.EditPlanRequest) -> Recommendation:
        request.exercise = self.id
        request.side = self.side
        request.recommendation_id = _get_plan_id(plan)
        return self._call(self._stub.EditPlan, request).recommendation

    def _submit_verdict(
        self, plan: Plan, decision: api.SubmitVerdictRequest.Decision.ValueType, key: str, note: str
    ) -> Verdict:
        request = api.SubmitVerdictRequest(
            exercise=self.id,
            recommendation_id=_get_plan_id(plan),
            side=self.side,
            note=note,
            decision=decision,
            idempotency_key=ensure_idempotency_key(key),
        )
        return self._call(self._stub.SubmitVerdict, request).verdict


def describe_review_progress(progress: ReviewProgress) -> str:
    """Return a label for a review that is queued or being computed."""
    if progress.queue_position:
        return f"Queued for the odds, with {progress.queue_position} ahead"
    return "Computing the odds"


def _get_plan_id(plan: Plan) -> str:
    return plan if isinstance(plan, str) else plan.id
