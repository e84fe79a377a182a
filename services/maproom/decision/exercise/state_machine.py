"""Derives what is due in an exercise from its state and the time. It performs no I/O.

In each turn a side goes from a situation to a verdict:

    situation -> SKIP_TURN, if there is nothing to decide
              -> OPEN_CONSULTATION -> RECORD_OPPONENT_ORDERS, if no person commands the side
                                   -> RECORD_ADVICE -> a commander's verdict
                                                    -> a skip, if the advice is to change nothing
                                                    -> PLAY_AUTOMATICALLY or STOP_AUTOMATIC_PLAY
                                                    -> EXPIRE_TURN
"""

from collections.abc import Iterable, Mapping
from enum import Enum, StrEnum, auto

from maproom.decision.exercise.state import Exercise
from maproom.v1.advice_pb2 import Advice
from maproom.v1.decision_pb2 import Turn
from maproom.v1.game_pb2 import Order
from maproom.v1.record_pb2 import Entry, Instruction, Steering, Verdict

_SYSTEM_USER = "maproom"
_MAX_STOP_REASONS = 3


class Action(Enum):
    SKIP_TURN = auto()
    OPEN_CONSULTATION = auto()
    RECORD_OPPONENT_ORDERS = auto()
    RECORD_ADVICE = auto()
    PLAY_AUTOMATICALLY = auto()
    STOP_AUTOMATIC_PLAY = auto()
    EXPIRE_TURN = auto()


class WaitReason(StrEnum):
    """Why no verdict is due from a side. The value is sent in `Turn.waiting_for`."""

    INSTRUCTOR = "the instructor"
    OTHER_COMMANDER = "the other commander"
    ADVISERS = "the advisers"
    OPPONENT = "the opponent"
    SIMULATION = "the simulation"
    RECORD_UNAVAILABLE = "the record"
    OPPONENT_FAILED = "the opponent, which gave no usable orders"

    @property
    def is_person(self) -> bool:
        return self in (WaitReason.INSTRUCTOR, WaitReason.OTHER_COMMANDER)


class ConsultationStatus(Enum):
    """The progress of one side's open request to the advisers."""

    PENDING = auto()
    DONE = auto()  # every answer has arrived, or the advice deadline has passed


ConsultationStatuses = Mapping[str, ConsultationStatus]  # by side


def get_due_action(
    exercise: Exercise, side: str, consultations: ConsultationStatuses, now_s: float
) -> Action | None:
    """Return the next action for `side`, or None while it has to wait.

    Performing an action can make another one due, so call this until it returns None.
    """
    side_state = exercise.side_states[side]
    if exercise.report is None or not exercise.is_running or side_state.verdict is not None:
        return None
    if side_state.advice is None:
        return _get_consultation_action(exercise, side, consultations.get(side))
    if side_state.is_automatic and not exercise.is_paused:
        return Action.STOP_AUTOMATIC_PLAY if side_state.stop_reasons else Action.PLAY_AUTOMATICALLY
    seconds_left = get_verdict_seconds_left(exercise, side, now_s)
    if seconds_left is not None and seconds_left <= 0:
        return Action.EXPIRE_TURN
    return None


def get_verdict_seconds_left(exercise: Exercise, side: str, now_s: float) -> float | None:
    """Return the time left on the turn clock, or None unless it is running for `side`."""
    if exercise.get_phase(side) != Turn.PHASE_DECIDING:
        return None
    return exercise.clock.get_seconds_left(side, now_s)


def list_expiry_delays_s(exercise: Exercise, now_s: float) -> list[float]:
    """Return the seconds until `EXPIRE_TURN` is due, for each side whose clock is running."""
    delays_s = (
        get_verdict_seconds_left(exercise, side, now_s) for side in exercise.commanded_sides
    )
    return [delay_s for delay_s in delays_s if delay_s is not None]


def get_wait_reason(
    exercise: Exercise, side: str, consultations: ConsultationStatuses
) -> WaitReason:
    """Return what `side` waits for, given that its phase is `PHASE_WAITING`."""
    if exercise.is_paused:
        return WaitReason.INSTRUCTOR
    if side in consultations:
        return WaitReason.ADVISERS
    if Turn.PHASE_DECIDING in map(exercise.get_phase, exercise.commanded_sides):
        return WaitReason.OTHER_COMMANDER
    return WaitReason.OPPONENT if consultations else WaitReason.SIMULATION


def build_skip_entry(exercise: Exercise, side: str) -> Entry:
    """Return the verdict for a turn in which `side` has nothing to decide."""
    verdict = Verdict(
        kind=Verdict.KIND_SKIPPED,
        command=exercise.build_command(side),
        standing_orders=exercise.list_standing_orders(side),
    )
    return Entry(verdict=verdict)


def is_turn_idle(exercise: Exercise, advice: Advice) -> bool:
    """Return whether the turn can be skipped after all, since `advice` is to change nothing."""
    # A recurrent model's memory is recorded with the advice, and a skipped turn has none.
    if advice.warnings or any(proposal.memory for proposal in advice.proposals):
        return False
    parser = exercise.get_order_parser(advice.side)
    return exercise.game.is_idle_turn(parser.view, parser.parse_orders(advice.options[0].orders))


def build_expiry_entry(exercise: Exercise, side: str) -> Entry:
    """Return the verdict in which every unit holds because no commander decided in time."""
    options = exercise.side_states[side].options
    verdict = Verdict(
        kind=Verdict.KIND_EXPIRED,
        recommendation_id=options[0].id if options else "",
        command=exercise.build_command(side),
        standing_orders=exercise.list_standing_orders(side),
    )
    return Entry(verdict=verdict)


def build_automatic_entry(exercise: Exercise, side: str) -> Entry:
    """Return the verdict that sends the recommended plan for the user who chose automatic play."""
    side_state = exercise.side_states[side]
    plan = side_state.options[0]
    verdict = Verdict(
        kind=Verdict.KIND_AUTOMATIC,
        recommendation_id=plan.id,
        user=side_state.steered_by,
        command=exercise.build_command(side, plan.orders),
        standing_orders=plan.standing_orders,
    )
    return Entry(verdict=verdict)


def build_stop_entry(exercise: Exercise, side: str) -> Entry:
    """Return the instruction that ends automatic play, and restores the mode before it."""
    side_state = exercise.side_states[side]
    instruction = Instruction(
        user=_SYSTEM_USER,
        reason=", and ".join(side_state.stop_reasons[:_MAX_STOP_REASONS]),
        side=side,
        steering=Steering(mode=side_state.manual_mode),
    )
    return Entry(instruction=instruction)


def build_opponent_entry(
    exercise: Exercise, side: str, orders: Iterable[Order], memory: bytes
) -> Entry:
    """Return the verdict of a script or model, with a recurrent model's `memory` after it."""
    verdict = Verdict(
        kind=Verdict.KIND_SCRIPTED,
        user=exercise.start.opponent,
        memory=memory,
        command=exercise.build_command(side, orders),
    )
    return Entry(verdict=verdict)


def _get_consultation_action(
    exercise: Exercise, side: str, status: ConsultationStatus | None
) -> Action | None:
    if status is None:
        needs_decision = exercise.game.needs_decision(exercise.get_view(side))[0]
        return Action.OPEN_CONSULTATION if needs_decision else Action.SKIP_TURN
    if status is ConsultationStatus.PENDING:
        return None
    is_commanded = side in exercise.commanded_sides
    return Action.RECORD_ADVICE if is_commanded else Action.RECORD_OPPONENT_ORDERS
