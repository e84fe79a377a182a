"""Builders of an instructor's instructions, for `Exercise.instruct` and `Client.start`.

`Client.instruct_class` sends one to a whole class. With `due_turn`, a briefing or an injection is
held back until that turn begins, or sent at once to an exercise that has reached it.
"""

from collections.abc import Iterable, Sequence

import grpc

from maproom.client.errors import MaproomError
from maproom.common.instruction_text import MODE_NAMES, TRIGGER_NAMES
from maproom.v1.game_pb2 import Injection, Reinforcement
from maproom.v1.record_pb2 import Instruction, Steering, Withdrawal


def brief(text: str, side: str = "", due_turn: int = 0) -> Instruction:
    """Return an instruction that shows `text` to `side`, or by default to every side.

    With `due_turn`, here and for an injection, nobody is told until that turn begins.
    """
    return Instruction(briefing=text, side=side, due_turn=due_turn)


def pause() -> Instruction:
    """Return an instruction that stops the turn clock and blocks verdicts."""
    return Instruction(paused=True)


def resume() -> Instruction:
    """Return an instruction that ends a pause."""
    return Instruction(paused=False)


def clock(seconds: int) -> Instruction:
    """Return an instruction that sets the time limit for each verdict. 0 removes the limit."""
    return Instruction(clock_s=seconds)


def mode(name: str, side: str = "", until: Iterable[str] = TRIGGER_NAMES) -> Instruction:
    """Return an instruction that sets how turns are decided.

    Args:
        name: `advised`, `decide-first` or `automatic`.
        side: The side that it applies to. Defaults to every side.
        until: The events that end automatic play: any of `wave`, `loss` and `disagreement`.

    Raises:
        MaproomError: INVALID_ARGUMENT for an unknown mode or event.
    """
    steering = Steering(mode=Steering.Mode.ValueType(_parse_choice(name, MODE_NAMES, "mode")))
    if steering.mode == Steering.MODE_AUTOMATIC:
        indices = sorted({_parse_choice(trigger, TRIGGER_NAMES, "trigger") for trigger in until})
        steering.until.extend(Steering.Trigger.ValueType(index + 1) for index in indices)
    return Instruction(steering=steering, side=side)


def reinforce(
    unit_type: str,
    count: int = 1,
    side: str = "",
    at: tuple[float, float] | None = None,
    due_turn: int = 0,
) -> Instruction:
    """Return an instruction that adds `count` units of `unit_type`, optionally `at` (x, y).

    `side` defaults to the exercise's first side. In `air`, a raider type creates a new wave.
    """
    reinforcement = Reinforcement(type=unit_type, count=count, side=side)
    if at:
        reinforcement.x, reinforcement.y = at
    return Instruction(injection=Injection(reinforcement=reinforcement), due_turn=due_turn)


def resupply(side: str = "", due_turn: int = 0) -> Instruction:
    """Return an instruction that refills a side's ammunition and fuel.

    `side` defaults to the exercise's first side.
    """
    return Instruction(injection=Injection(resupply=side), due_turn=due_turn)


def withdraw_instruction(instruction_id: str) -> Instruction:
    """Return an instruction that cancels a briefing or an injection that has not arrived.

    `instruction_id` is the `id` of the recorded instruction, which `list_instructions` shows too.
    """
    return Instruction(withdrawal=Withdrawal(id=instruction_id))


def _parse_choice(name: str, choices: Sequence[str], label: str) -> int:
    """Return the index of `name` in `choices`, ignoring case and the word separator."""
    if (normalized_name := "-".join(name.lower().replace("_", " ").split())) not in choices:
        message = f"there is no {label} {name!r}; choose from {', '.join(choices)}"
        raise MaproomError(message, grpc.StatusCode.INVALID_ARGUMENT)
    return choices.index(normalized_name)
