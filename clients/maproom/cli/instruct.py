"""`maproom instruct`."""

from typing import TYPE_CHECKING, Annotated

import typer

from maproom.cli.options import AsJson
from maproom.cli.output import format_table, print_notes, print_result

if TYPE_CHECKING:
    from maproom.v1.record_pb2 import Instruction

app = typer.Typer(
    help="Send an instructor's instruction to a running exercise, or to a whole class.",
    no_args_is_help=True,
)
Target = Annotated[
    str,
    typer.Argument(metavar="EXERCISE", help="The exercise's id, or with --class a class's name."),
]
IsClass = Annotated[
    bool, typer.Option("--class", help="EXERCISE is the name of a class: address all its members.")
]
DueTurn = Annotated[
    int,
    typer.Option(
        "--turn", min=0, max=10**6, help="Hold it back until this turn begins. 0 sends it now."
    ),
]
Sides = Annotated[str, typer.Option("--side", help="The side. Defaults to every commanded side.")]
OneSide = Annotated[
    str, typer.Option("--side", help="The side. Defaults to the exercise's first side.")
]


@app.command("brief")
def send_briefing(
    exercise: Target,
    text: Annotated[str, typer.Argument(help="The briefing's text.")],
    side: Sides = "",
    due_turn: DueTurn = 0,
    is_class: IsClass = False,
    as_json: AsJson = False,
) -> None:
    """Send a briefing that only the chosen sides see."""
    from maproom.client import instructions

    _send_instruction(exercise, is_class, instructions.brief(text, side, due_turn), as_json)


@app.command("pause")
def pause_exercise(exercise: Target, is_class: IsClass = False, as_json: AsJson = False) -> None:
    """Stop the turn clock and block verdicts."""
    from maproom.client import instructions

    _send_instruction(exercise, is_class, instructions.pause(), as_json)


@app.command("resume")
def resume_exercise(exercise: Target, is_class: IsClass = False, as_json: AsJson = False) -> None:
    """Resume a paused exercise."""
    from maproom.client import instructions

    _send_instruction(exercise, is_class, instructions.resume(), as_json)


@app.command("clock")
def set_clock(
    exercise: Target,
    seconds: Annotated[
        int, typer.Argument(min=0, max=86_400, help="The limit in seconds. 0 removes it.")
    ],
    is_class: IsClass = False,
    as_json: AsJson = False,
) -> None:
    """Set the time limit for each verdict."""
    from maproom.client import instructions

    _send_instruction(exercise, is_class, instructions.clock(seconds), as_json)


@app.command("mode")
def set_mode(
    exercise: Target,
    name: Annotated[
        str, typer.Argument(metavar="MODE", help="The mode: advised, decide-first or automatic.")
    ],
    side: Sides = "",
    until: Annotated[
        str,
        typer.Option(
            help="The events that end automatic play, comma-separated, or `end` for none."
        ),
    ] = "wave,loss,disagreement",
    is_class: IsClass = False,
    as_json: AsJson = False,
) -> None:
    """Set how a side's turns are decided."""
    from maproom.client import instructions

    triggers = [word for word in until.lower().replace(",", " ").split() if word != "end"]
    _send_instruction(exercise, is_class, instructions.mode(name, side, triggers), as_json)


@app.command("reinforce")
def send_reinforcement(
    exercise: Target,
    unit_type: Annotated[str, typer.Argument(metavar="TYPE", help="A unit type of the scenario.")],
    count: Annotated[int, typer.Option(min=1, max=500, help="The number of units.")] = 1,
    side: OneSide = "",
    position: Annotated[
        tuple[float, float] | None,
        typer.Option(
            "--at", metavar="X Y", help="The arrival position. Defaults to the game's choice."
        ),
    ] = None,
    due_turn: DueTurn = 0,
    is_class: IsClass = False,
    as_json: AsJson = False,
) -> None:
    """Add units to an exercise. In the air game, a raider type adds a wave."""
    from maproom.client import instructions

    _send_instruction(
        exercise,
        is_class,
        instructions.reinforce(unit_type, count, side, position, due_turn),
        as_json,
    )


@app.command("resupply")
def resupply_side(
    exercise: Target,
    side: OneSide = "",
    due_turn: DueTurn = 0,
    is_class: IsClass = False,
    as_json: AsJson = False,
) -> None:
    """Refill a side's ammunition and fuel."""
    from maproom.client import instructions

    _send_instruction(exercise, is_class, instructions.resupply(side, due_turn), as_json)


@app.command("withdraw")
def withdraw_instruction(
    exercise: Target,
    instruction_id: Annotated[
        str, typer.Argument(metavar="ID", help="The id that `maproom instruct list` shows.")
    ],
    is_class: IsClass = False,
    as_json: AsJson = False,
) -> None:
    """Cancel a briefing, a reinforcement or a resupply that has not arrived."""
    from maproom.client import instructions

    _send_instruction(
        exercise, is_class, instructions.withdraw_instruction(instruction_id), as_json
    )


@app.command("list")
def list_instructions(exercise: Target, is_class: IsClass = False, as_json: AsJson = False) -> None:
    """List the briefings, reinforcements and resupplies that were sent, and which will arrive."""
    from maproom.client import connect
    from maproom.client.course_formatting import describe_delivery, describe_sent_content
    from maproom.client.formatting import message_to_dict

    with connect() as client:
        target = {"class_name" if is_class else "exercise_id": exercise}
        sent_instructions = client.list_instructions(**target)
    rows = [
        (
            sent.instruction.id,
            sent.instruction.user,
            describe_delivery(sent),
            " ".join(describe_sent_content(sent).split()),
        )
        for sent in sent_instructions
    ]
    document = {"instructions": list(map(message_to_dict, sent_instructions))}
    print_result(as_json, document, format_table(("id", "sent by", "state", "content"), rows))


def _send_instruction(
    target: str, is_class: bool, instruction: "Instruction", as_json: bool
) -> None:
    from maproom.client import connect
    from maproom.client.course_formatting import format_count
    from maproom.client.formatting import message_to_dict
    from maproom.common.instruction_text import format_instruction

    with connect() as client:
        if is_class:
            response = client.instruct_class(target, instruction)
            print_notes(response.member_errors)
            exercises = format_count(response.recorded_count, "exercise")
            text = f"In {exercises}, {format_instruction(response.instruction)}"
            print_result(as_json, message_to_dict(response), text)
        else:
            recorded = client.exercise(target).instruct(instruction)
            print_result(as_json, message_to_dict(recorded), format_instruction(recorded))
