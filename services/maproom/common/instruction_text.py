"""Formats an instruction as a sentence, for the console and the review."""

from maproom.v1.record_pb2 import Instruction, Steering

# In the order of the enum values in record.proto.
MODE_NAMES = ("advised", "decide-first", "automatic")
TRIGGER_NAMES = ("wave", "loss", "disagreement")


def format_steering(steering: Steering) -> str:
    """Return the mode's name, and for automatic play the triggers that end it."""
    if steering.mode != Steering.MODE_AUTOMATIC:
        return MODE_NAMES[steering.mode]
    until = " or ".join(TRIGGER_NAMES[trigger - 1] for trigger in steering.until)
    return f"automatic until {until or 'the end'}"


def format_instruction(instruction: Instruction) -> str:
    """Return a sentence that says who did what."""
    return f"{instruction.user} {_format_action(instruction)}"


def describe_content(instruction: Instruction) -> str:
    """Return what a briefing or an injection brings, as a noun phrase."""
    injection = instruction.injection
    if instruction.HasField("briefing"):
        return f"the briefing for {instruction.side or 'every side'}: {instruction.briefing}"
    if injection.HasField("resupply"):
        return f"the resupply of {injection.resupply}"
    reinforcement = injection.reinforcement
    text = f"{reinforcement.count} of the type {reinforcement.type}"
    if reinforcement.side:
        text += f" for {reinforcement.side}"
    if reinforcement.HasField("x"):
        text += f" at ({reinforcement.x:g}, {reinforcement.y:g})"
    return text


def _format_action(instruction: Instruction) -> str:
    side = instruction.side or "every side"
    if instruction.due_turn:
        return _end_sentence(
            f"scheduled, for turn {instruction.due_turn}, {describe_content(instruction)}"
        )
    match instruction.WhichOneof("act"):
        case "briefing":
            return f"briefed {side}: {instruction.briefing}"
        case "paused":
            return "paused the exercise." if instruction.paused else "let the exercise go on."
        case "clock_s" if instruction.clock_s:
            return f"set the clock to {instruction.clock_s} s a turn."
        case "clock_s":
            return "stopped the clock."
        case "steering":
            reason = f", because {instruction.reason}" if instruction.reason else ""
            return f"put {side} on {format_steering(instruction.steering)}{reason}."
        case "withdrawal":
            return _end_sentence(f"withdrew {instruction.withdrawal.text}")
        case _ if instruction.injection.HasField("resupply"):
            return f"resupplied {instruction.injection.resupply}."
        case _:
            return f"sent in {describe_content(instruction)}."


def _end_sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."
