"""One side's part of an exercise's state."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from maproom.common.labels import HUMAN_VERDICT_KINDS
from maproom.decision.exercise.event_feed import EventFeed
from maproom.decision.exercise.plan_source import PlanSource
from maproom.decision.exercise.planning_state import PlanningState
from maproom.decision.exercise.triggers import (
    Change,
    ChangeDetector,
    detect_advice_changes,
    list_active_unit_ids,
)
from maproom.games.game import Game
from maproom.orders import has_same_orders
from maproom.v1.advice_pb2 import Advice, Recommendation
from maproom.v1.game_pb2 import Outcome, Situation
from maproom.v1.record_pb2 import Branch, Instruction, Steering, Verdict


class SideState:
    """A side's advice and verdict in the current turn, its steering, and its totals."""

    def __init__(
        self, side: str, is_external: bool, started_at_s: float, branch: Branch | None = None
    ) -> None:
        self.side = side
        self.planning = PlanningState(branch or Branch(), side)
        self.event_feed = EventFeed(is_external)
        self.advice: Advice | None = None  # of the current turn
        self.verdict: Verdict | None = None  # of the current turn
        self.last_verdict: Verdict | None = None  # by a person
        self.last_outcome: Outcome | None = None  # of `last_verdict`
        self.verdicts_by_user = Counter[str]()
        self.followed_by_user = Counter[str]()  # verdicts that sent a recommended plan
        self.automatic_turn_count = 0
        self.last_reported_swap_at_s = started_at_s
        self.memory = ("", b"")  # the hash of the model that last answered, and its recurrent state
        self.briefings: list[str] = []
        self.steering = Steering()
        self.steered_by = ""  # a user name
        self.manual_mode = Steering.MODE_UNSPECIFIED  # restored when automatic play stops
        self._is_external = is_external
        self._destroyed_unit_ids: set[int] = set()
        self._active_unit_count = 0
        self._change_detector = ChangeDetector()
        self._changes: list[Change] = []  # since the last verdict that was not a skip

    @property
    def options(self) -> Sequence[Recommendation]:
        """The current turn's plans, with the recommended one first."""
        return self.advice.options if self.advice else ()

    @property
    def is_automatic(self) -> bool:
        return self.steering.mode == Steering.MODE_AUTOMATIC

    @property
    def hides_advice(self) -> bool:
        """Whether the commander still has to enter a plan before seeing the advice."""
        has_own_plan = any(option.source == PlanSource.OWN for option in self.options)
        return self.steering.mode == Steering.MODE_DECIDE_FIRST and not has_own_plan

    @property
    def stop_reasons(self) -> list[str]:
        """The descriptions of the changes that end automatic play, without duplicates."""
        triggers = (Steering.TRIGGER_UNSPECIFIED, *self.steering.until)
        return list(dict.fromkeys(text for trigger, text in self._changes if trigger in triggers))

    def identify_commander(self, assigned_name: str) -> str:
        """Return the assigned commander's user name, or else the user with the most verdicts."""
        names = [name for name, _ in self.verdicts_by_user.most_common()]
        if assigned_name:
            names = [name for name in names if name.casefold() == assigned_name.casefold()]
        return names[0] if names else assigned_name

    def begin_turn(self, game: Game[Any], situation: Situation) -> None:
        self.advice = None
        self.verdict = None
        self.planning.begin_turn(situation.turn)
        self._active_unit_count = len(list_active_unit_ids(situation))
        self.event_feed.add_situation(situation)
        if self._is_external:
            self._report_destroyed_units(game, situation)
        changes = self._change_detector.detect_changes(game, situation)
        if self.is_automatic:
            self._changes += changes

    def add_advice(self, advice: Advice) -> None:
        self.advice = advice
        self._changes += detect_advice_changes(advice, self._active_unit_count)
        for proposal in advice.proposals:
            if proposal.model_sha256:
                self.memory = (proposal.model_sha256, proposal.memory)
        for swap in advice.swaps:
            self.last_reported_swap_at_s = swap.at_s
            self.event_feed.add_notice(swap.text)

    def add_plan(self, plan: Recommendation) -> None:
        if self.advice:
            self.advice.options.append(plan)
        if plan.user:
            self.planning.select_plan(plan.id)

    def record_verdict(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.planning.record_verdict(verdict)
        turn = verdict.command.turn
        self.event_feed.add_command(verdict.command)
        if verdict.kind != Verdict.KIND_SKIPPED:
            self._changes.clear()
        if verdict.kind == Verdict.KIND_EXPIRED:
            self.event_feed.add_expiry(turn)
        elif verdict.kind == Verdict.KIND_SCRIPTED:
            self.event_feed.add_verdict(turn)
        elif verdict.kind in HUMAN_VERDICT_KINDS:
            self.last_verdict = verdict
            self.last_outcome = None
            self.event_feed.add_verdict(turn)
            self.verdicts_by_user[verdict.user] += 1
            if self.advice and is_recommendation_followed(self.advice, verdict):
                self.followed_by_user[verdict.user] += 1
        elif verdict.kind == Verdict.KIND_AUTOMATIC:
            self.automatic_turn_count += 1

    def add_outcome(self, outcome: Outcome) -> None:
        self.event_feed.add_outcome(outcome)
        if self.last_verdict and self.last_verdict.command.turn == outcome.turn:
            self.last_outcome = outcome

    def apply_steering(self, instruction: Instruction) -> None:
        self.steering = instruction.steering
        self.steered_by = instruction.user
        self._changes.clear()
        if not self.is_automatic:
            self.manual_mode = self.steering.mode
        if instruction.reason:
            self.event_feed.add_notice(f"Automatic play has stopped, because {instruction.reason}.")

    def _report_destroyed_units(self, game: Game[Any], situation: Situation) -> None:
        """A simulator's events are optional, and a `health` that it omits reads as 0."""
        destroyed_ids = {unit.id for unit in situation.units if unit.health <= 0}
        if new_ids := sorted(destroyed_ids - self._destroyed_unit_ids):
            side_index = game.get_side_index(self.side)
            names = ", ".join(game.presenter.unit_name(side_index, unit_id) for unit_id in new_ids)
            self.event_feed.add_notice(f"The simulator reports no health for {names}: destroyed.")
        self._destroyed_unit_ids = destroyed_ids


def is_recommendation_followed(advice: Advice, verdict: Verdict) -> bool:
    """Return whether `verdict` sent the recommended plan, or a better one from the forecast."""
    forecast_plans = [option for option in advice.options if option.source == PlanSource.FORECAST]
    return any(has_same_orders(verdict, plan) for plan in (advice.options[0], *forecast_plans))
