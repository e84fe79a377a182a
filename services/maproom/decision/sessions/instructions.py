"""Validates an instructor's instruction, and completes it for the record."""

import copy
import re

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from maproom.common.instruction_text import describe_content
from maproom.decision.exercise.state import Exercise
from maproom.decision.storage.scenario_repository import build_briefing
from maproom.games.scenario import format_suggestion
from maproom.v1.game_pb2 import Injection, Reinforcement
from maproom.v1.record_pb2 import Instruction, Steering

MAX_BRIEFING_LENGTH = 4_000
MAX_BRIEFINGS = 100
MAX_CLOCK_S = 86_400
MAX_INJECTIONS = 100
MAX_LOGGED_INSTRUCTIONS = 1_000
MAX_REINFORCEMENT_UNITS = 500
_LOGGED_ACTS = ("briefing", "injection")
# These fields of `Instruction.act` apply to every side, and need the built-in simulation.
_EXERCISE_WIDE_ACTS = ("paused", "clock_s", "injection")


def prepare_instruction(exercise: Exercise, requested: Instruction, user: str) -> Instruction:
    """Return a validated copy of `requested`, with `user` and its defaults filled in.

    `InstructionBuilder` adds the scenario hashes that a reinforcement needs.
    """
    _validate_instruction(exercise, requested)
    instruction = copy.deepcopy(requested)
    instruction.user = user
    instruction.reason = ""
    instruction.side = requested.side.lower()
    instruction.ClearField("scenario_hashes")
    if instruction.WhichOneof("act") in _LOGGED_ACTS:
        _prepare_delivery(exercise, instruction)
    else:
        instruction.id = ""
    if instruction.HasField("injection"):
        _prepare_injection(exercise, instruction.injection, instruction.due_turn)
    elif instruction.HasField("withdrawal"):
        _prepare_withdrawal(exercise, instruction)
    return instruction


def _prepare_delivery(exercise: Exercise, instruction: Instruction) -> None:
    """Set the id of a briefing or an injection, and clear a `due_turn` that has been reached."""
    log = exercise.instruction_log
    if len(log.by_id) >= MAX_LOGGED_INSTRUCTIONS:
        raise FailedPreconditionError(
            f"this exercise has reached the limit of {MAX_LOGGED_INSTRUCTIONS:,} briefings and "
            "injections, with those that were withdrawn"
        )
    if not re.fullmatch(r"[A-Za-z0-9-]{0,40}", instruction.id):
        raise InvalidArgumentError("id: give up to 40 letters, digits and dashes")
    if instruction.id in log.by_id or instruction.id.startswith(f"{exercise.id}-"):
        raise FailedPreconditionError(f"id: {instruction.id!r} is in use in this exercise")
    instruction.id = instruction.id or log.create_id()
    if instruction.due_turn >= (max_turns := exercise.game.scenario.max_turns):
        raise InvalidArgumentError(
            f"due_turn: {instruction.due_turn} is after the scenario's last turn, {max_turns - 1}"
        )
    current_turn = exercise.injection_turn if instruction.HasField("injection") else exercise.turn
    if instruction.due_turn <= current_turn:
        instruction.due_turn = 0


def _prepare_withdrawal(exercise: Exercise, instruction: Instruction) -> None:
    withdrawal = instruction.withdrawal
    item = exercise.instruction_log.by_id.get(withdrawal.id)
    if item is None:
        raise NotFoundError(f"there is no briefing or injection {withdrawal.id[:80]!r}")
    if item.is_withdrawn:
        raise FailedPreconditionError(f"{withdrawal.id} has been withdrawn already")
    if item.has_arrived(exercise.injection_turn):
        raise FailedPreconditionError(
            f"{withdrawal.id} arrived in turn {item.turn}, and can no longer be withdrawn"
        )
    withdrawal.text = describe_content(item.instruction)
    instruction.side = item.instruction.side


def _validate_instruction(exercise: Exercise, instruction: Instruction) -> None:
    act = instruction.WhichOneof("act")
    if not exercise.is_running:
        raise FailedPreconditionError("this exercise is over")
    if act is None:
        raise InvalidArgumentError(
            "instruction: give a briefing, paused, clock_s, steering, injection or withdrawal"
        )
    if instruction.due_turn and act not in _LOGGED_ACTS:
        raise InvalidArgumentError("due_turn: only a briefing or an injection can be scheduled")
    if act in _EXERCISE_WIDE_ACTS and exercise.is_external:
        raise FailedPreconditionError(
            f"{act}: an external simulator keeps its own time and its own units"
        )
    if act in _EXERCISE_WIDE_ACTS and instruction.side:
        raise InvalidArgumentError(f"side: {act} is for the whole exercise")
    if instruction.side and instruction.side.lower() not in exercise.commanded_sides:
        raise InvalidArgumentError(
            f"side: a person commands only {' and '.join(exercise.commanded_sides)}"
        )
    if act == "briefing":
        _validate_briefing(exercise, instruction.briefing)
    elif act == "steering":
        _validate_steering(instruction.steering)
    elif instruction.clock_s > MAX_CLOCK_S:
        raise InvalidArgumentError(f"clock_s: a turn may last {MAX_CLOCK_S:,} s at most")


def _validate_briefing(exercise: Exercise, text: str) -> None:
    if not text.strip() or len(text) > MAX_BRIEFING_LENGTH:
        raise InvalidArgumentError(f"briefing: give 1 to {MAX_BRIEFING_LENGTH:,} characters")
    shown_count = max(len(state.briefings) for state in exercise.side_states.values())
    if shown_count + _count_scheduled(exercise, "briefing") >= MAX_BRIEFINGS:
        raise FailedPreconditionError(f"a side has reached the limit of {MAX_BRIEFINGS} briefings")


def _validate_steering(steering: Steering) -> None:
    known_triggers = set(Steering.Trigger.values()) - {Steering.TRIGGER_UNSPECIFIED}
    if steering.mode not in Steering.Mode.values() or not known_triggers.issuperset(steering.until):
        raise InvalidArgumentError("steering: its mode or one of its triggers is unknown")


def _count_scheduled(exercise: Exercise, act: str) -> int:
    return sum(item.WhichOneof("act") == act for item in exercise.instruction_log.scheduled)


def _prepare_injection(exercise: Exercise, injection: Injection, due_turn: int) -> None:
    if len(exercise.injections) + _count_scheduled(exercise, "injection") >= MAX_INJECTIONS:
        raise FailedPreconditionError(
            f"this exercise has reached the limit of {MAX_INJECTIONS} injections"
        )
    injection.turn = due_turn or exercise.injection_turn
    injection.scenario_hash = ""
    if injection.HasField("resupply"):
        injection.resupply = _resolve_side(exercise, injection.resupply)
    elif injection.HasField("reinforcement"):
        _prepare_reinforcement(exercise, injection.reinforcement)
    else:
        raise InvalidArgumentError("injection: give a reinforcement or a resupply")


def _prepare_reinforcement(exercise: Exercise, reinforcement: Reinforcement) -> None:
    reinforcement.side = _resolve_side(exercise, reinforcement.side)
    reinforcement.type = reinforcement.type.strip().lower()
    known_types = build_briefing(exercise.game).types
    if reinforcement.type not in known_types:
        hint = format_suggestion(reinforcement.type, known_types)
        raise InvalidArgumentError(f"there is no type {reinforcement.type[:80]!r}; {hint}")
    if not 0 < reinforcement.count <= MAX_REINFORCEMENT_UNITS:
        raise InvalidArgumentError(f"count: give 1 to {MAX_REINFORCEMENT_UNITS}")
    if reinforcement.HasField("x") != reinforcement.HasField("y"):
        raise InvalidArgumentError("x, y: give both or neither")


def _resolve_side(exercise: Exercise, requested_side: str) -> str:
    game = exercise.game
    return game.sides[game.get_side_index(requested_side or exercise.side)]
