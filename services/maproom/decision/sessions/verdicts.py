"""A commander's calls in a turn: edit a plan, save a draft or a group, and submit the verdict."""

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.common.idempotency import MAX_KEY_LENGTH
from maproom.decision.advice import recommender
from maproom.decision.exercise.plan_source import PlanSource
from maproom.decision.exercise.side_state import SideState
from maproom.decision.exercise.state import Exercise
from maproom.decision.sessions import saved_items
from maproom.decision.sessions.plan_editor import ADVICE_HIDDEN_ERROR, PlanEditor
from maproom.decision.sessions.session import Session
from maproom.orders import has_same_orders
from maproom.v1 import decision_pb2 as api
from maproom.v1.advice_pb2 import Recommendation, TurnDraft, UnitGroup
from maproom.v1.record_pb2 import Entry, Verdict

MAX_OPTIONS = 1_000
MAX_NOTE_LENGTH = 1_000


class Commander:
    """Acts for `user` on one side of a session. The caller has checked the user's access.

    Orders are validated once, when they enter a plan; a verdict only names a stored plan.
    """

    def __init__(self, session: Session, side: str, user: str) -> None:
        self._session = session
        self._exercise = session.exercise
        self._side = side
        self._user = user

    @property
    def _side_state(self) -> SideState:
        return self._exercise.side_states[self._side]  # a restore can replace it during a call

    async def edit_plan(self, request: api.EditPlanRequest) -> Recommendation:
        """Record and return a new plan with the request's changes, or the same plan without any."""
        plan = self._get_open_plan(request.recommendation_id)
        revision = await PlanEditor(self._session, self._side, plan).build_revision(request)
        self._get_open_plan(plan.id)  # raises if the turn has closed meanwhile
        if revision.constraints == plan.constraints and has_same_orders(revision, plan):
            return plan
        self._complete_plan(revision, PlanSource.EDIT, plan)
        self._session.write_entries(Entry(edit=revision, side=self._side))
        return revision

    def save_group(self, group: UnitGroup) -> list[UnitGroup]:
        """Record `group`, or its deletion, and return all of the side's. It is idempotent."""
        game = self._exercise.game
        if not self._exercise.is_running:
            raise FailedPreconditionError("this exercise has ended, or can only be read")
        planning = self._side_state.planning
        unit_count, _ = game.capacity(game.get_side_index(self._side))
        group = saved_items.normalize_group(planning, group, unit_count)
        if group != planning.groups.get(group.name.casefold(), UnitGroup(name=group.name)):
            saved_items.require_save_capacity(planning)
            self._session.write_entries(Entry(group=group, side=self._side))
        return list(planning.groups.values())

    def save_draft(self, request: api.SaveDraftRequest) -> TurnDraft:
        """Record the plan in hand, and the note if there is one. It is idempotent."""
        validate_note(request.note)
        side_state = self._side_state
        plan_id = request.recommendation_id
        # A pause hides the plans, and must not lose a note that was being typed.
        plan_ids = [self._exercise.blank_plan_id, *(option.id for option in side_state.options)]
        if side_state.verdict or plan_id not in plan_ids:
            self._get_open_plan(plan_id)
        planning = side_state.planning
        note = request.note if request.HasField("note") else planning.draft.note
        draft = TurnDraft(note=note, recommendation_id=plan_id)
        if draft != planning.draft:
            saved_items.require_save_capacity(planning)
            self._session.write_entries(Entry(draft=draft, side=self._side))
        return draft

    def enter_plan(self, recommendation_id: str) -> Recommendation:
        """Record a plan as the commander's own, which reveals the advice. It is idempotent."""
        for option in self._side_state.options:
            if option.source == PlanSource.OWN and option.based_on == recommendation_id:
                return option
        plan = self._get_open_plan(recommendation_id)
        if not self._side_state.hides_advice:
            raise FailedPreconditionError(
                "the advice is in view already, so there is no plan to enter first"
            )
        own_plan = Recommendation(
            orders=plan.orders, standing_orders=plan.standing_orders, edited_units=plan.edited_units
        )
        self._complete_plan(own_plan, PlanSource.OWN, plan)
        self._session.write_entries(Entry(own_plan=own_plan, side=self._side))
        return own_plan

    def submit_verdict(self, request: api.SubmitVerdictRequest) -> Verdict:
        """Record the verdict, then send its command. A repeat returns the stored verdict."""
        _validate_verdict_request(request)
        is_rejection = request.decision == request.DECISION_REJECT
        verdict = Verdict(
            idempotency_key=request.idempotency_key,
            recommendation_id=request.recommendation_id,
            user=self._user,
            note=request.note,
            command=self._exercise.build_command(self._side),
        )
        if stored_verdict := self._find_repeat(verdict, is_rejection):
            self._session.recover_failed_write()
            return stored_verdict
        plan = self._get_open_plan(request.recommendation_id)
        if self._side_state.hides_advice:
            raise FailedPreconditionError(ADVICE_HIDDEN_ERROR)
        if is_rejection:
            verdict.kind = Verdict.KIND_REJECTED
            verdict.standing_orders.extend(self._exercise.list_standing_orders(self._side))
        else:
            verdict.standing_orders.extend(plan.standing_orders)
            verdict.kind = Verdict.KIND_EDITED if plan.user else Verdict.KIND_APPROVED
            verdict.command.CopyFrom(self._exercise.build_command(self._side, plan.orders))
        self._session.write_entries(Entry(verdict=verdict))
        self._session.advance()
        return verdict

    def _find_repeat(self, verdict: Verdict, is_rejection: bool) -> Verdict | None:
        records = self._session.dependencies.records
        stored_verdict = records.find_verdict(self._exercise.build_summary(), verdict)
        if stored_verdict and (
            stored_verdict.recommendation_id != verdict.recommendation_id
            or (stored_verdict.kind == Verdict.KIND_REJECTED) != is_rejection
        ):
            raise FailedPreconditionError("this idempotency_key was used for a different verdict")
        return stored_verdict

    def _get_open_plan(self, recommendation_id: str) -> Recommendation:
        return get_open_plan(self._exercise, self._side, recommendation_id)

    def _complete_plan(
        self, plan: Recommendation, source: PlanSource, base: Recommendation
    ) -> None:
        """Give `plan` an id, and say who made it from which plan."""
        # A commander who has reached the limit with edits can still enter a plan.
        max_options = MAX_OPTIONS + 1 if source == PlanSource.OWN else MAX_OPTIONS
        if len(self._side_state.options) >= max_options:
            raise FailedPreconditionError(
                f"this turn has reached the limit of {MAX_OPTIONS:,} plans"
            )
        plan.id = recommender.generate_plan_id(self._exercise.turn)
        plan.source = source
        plan.user = self._user
        plan.based_on = base.id


def get_open_plan(exercise: Exercise, side: str, recommendation_id: str) -> Recommendation:
    """Return a plan of the turn that `side` is deciding, or raise FailedPreconditionError."""
    if not exercise.is_playable:
        raise FailedPreconditionError(
            "this exercise began under earlier rules, and can only be read"
        )
    if exercise.is_paused:
        raise FailedPreconditionError("the instructor has paused the exercise. Nothing was changed")
    advice = exercise.get_visible_advice(side)
    for plan in advice.options if advice else ():
        if plan.id == recommendation_id:
            return plan
    raise FailedPreconditionError(
        f"the plan {recommendation_id[:40]!r} is not open: its turn has been decided or has "
        "expired, or it belongs to another exercise. Nothing was changed"
    )


def _validate_verdict_request(request: api.SubmitVerdictRequest) -> None:
    if not 0 < len(request.idempotency_key) <= MAX_KEY_LENGTH:
        raise InvalidArgumentError(f"idempotency_key needs 1 to {MAX_KEY_LENGTH} characters")
    if request.decision not in (request.DECISION_APPROVE, request.DECISION_REJECT):
        raise InvalidArgumentError("decision must be DECISION_APPROVE or DECISION_REJECT")
    validate_note(request.note)


def validate_note(note: str) -> None:
    if len(note) > MAX_NOTE_LENGTH:
        raise InvalidArgumentError(f"note: keep it to {MAX_NOTE_LENGTH:,} characters")
