"""`maproom drills`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maproom.cli.options import AsJson, ExerciseId
from maproom.cli.output import format_table, print_result, write_output_file
from maproom.cli.review import require_output_suffix, track_progress
from maproom.common.errors import InvalidArgumentError

if TYPE_CHECKING:
    from maproom.v1.drill_pb2 import Drill
    from maproom.v1.game_pb2 import Order

app = typer.Typer(
    help="Set one turn of a record as a problem for a class, answer it, and grade the answers.",
    no_args_is_help=True,
)
DrillId = Annotated[str, typer.Argument(metavar="DRILL", help="The drill's id.")]
_PLAYOUTS_HELP = "The playouts for each distinct answer. More are slower, and resolve more ties."


@app.command("create")
def create_drill(
    class_name: Annotated[str, typer.Argument(metavar="CLASS", help="The class that answers.")],
    exercise_id: ExerciseId,
    turn: Annotated[int, typer.Option(min=0, max=2**31, help="The turn to decide.")],
    side: Annotated[str, typer.Option(help="The side. Defaults to the exercise's first.")] = "",
    title: Annotated[str, typer.Option(help="Defaults to the scenario and the turn.")] = "",
    question: Annotated[str, typer.Option(help="What the students read beside the map.")] = "",
    playouts: Annotated[int | None, typer.Option(min=16, max=4_096, help=_PLAYOUTS_HELP)] = None,
    as_json: AsJson = False,
) -> None:
    """Set what a side knew in one turn of any exercise as a drill, and print its id."""
    from maproom.client import connect

    with connect() as client:
        drill = client.create_drill(
            class_name, exercise_id, turn, side, title, question, playouts or 0
        )
    _print_drill(drill, drill.id, as_json)


@app.command("list")
def list_drills(
    class_name: Annotated[str, typer.Option("--class", help="Only this class's drills.")] = "",
    as_json: AsJson = False,
) -> None:
    """List drills, newest first. A student sees those of their own classes."""
    from maproom.client import connect
    from maproom.client.formatting import message_to_dict
    from maproom.reports.drills import format_drill_state, format_drill_title

    with connect() as client:
        drills = client.list_drills(class_name)
    rows = [
        (drill.id, drill.class_name, format_drill_state(drill), format_drill_title(drill))
        for drill in drills
    ]
    text = format_table(("drill", "class", "state", "title"), rows)
    print_result(as_json, {"drills": list(map(message_to_dict, drills))}, text)


@app.command("show")
def show_drill(drill_id: DrillId, as_json: AsJson = False) -> None:
    """As a student, print a drill's question, units and contacts. It holds no advice."""
    from maproom.client import connect
    from maproom.client.formatting import message_to_dict

    with connect() as client:
        attempt = client.open_drill(drill_id)
        response = attempt.board(attempt.turn().submitted_plan)
    turn = response.turn
    units = [(row.order.unit, row.name, row.status, row.order_text) for row in response.board.rows]
    contacts = [(row.contact, row.label, row.detail) for row in response.board.threats]
    sections = [
        turn.exercise.drill_title,
        *turn.conditions.briefings,
        format_table(("unit", "name", "status", "order"), units),
        format_table(("target", "contact", "detail"), contacts) if contacts else "No contacts.",
    ]
    document = {
        "title": turn.exercise.drill_title,
        "question": "".join(turn.conditions.briefings),
        "closed": turn.drill_closed,
        "situation": message_to_dict(turn.situation),
    }
    print_result(as_json, document, "\n\n".join(sections))


@app.command("answer")
def submit_answer(
    drill_id: DrillId,
    order_texts: Annotated[
        list[str] | None,
        typer.Option(
            "--order",
            metavar="JSON",
            help="""One unit's order, such as '{"unit": 1, "action": "hide"}'. Repeatable. """
            "A unit without one holds.",
        ),
    ] = None,
    note: Annotated[str, typer.Option(help="Your reasoning, for the instructor.")] = "",
    as_json: AsJson = False,
) -> None:
    """As a student, submit an answer. It replaces any earlier one."""
    from maproom.client import connect
    from maproom.client.formatting import message_to_dict

    orders = list(map(_parse_order, order_texts or ()))
    with connect() as client:
        attempt = client.open_drill(drill_id)
        plan = attempt.edit(attempt.turn().advice.options[0], orders)
        answer = client.submit_answer(attempt, plan, note)
        rows = [(row.name, row.order_text) for row in attempt.board(plan).board.rows]
    text = f"Submitted.\n{format_table(('unit', 'order'), rows)}"
    print_result(as_json, message_to_dict(answer), text)


@app.command("close")
def close_drill(drill_id: DrillId, as_json: AsJson = False) -> None:
    """End the answering for good, and let each student see their own result."""
    from maproom.client import connect
    from maproom.reports.drills import format_drill_state

    with connect() as client:
        drill = client.close_drill(drill_id)
    _print_drill(drill, f"Drill {drill.id}: {format_drill_state(drill)}.", as_json)


@app.command("regrade")
def regrade_drill(
    drill_id: DrillId,
    playouts: Annotated[int, typer.Option(min=16, max=4_096, help=_PLAYOUTS_HELP)],
    as_json: AsJson = False,
) -> None:
    """Change the number of playouts behind a drill's grades."""
    from maproom.client import connect

    with connect() as client:
        drill = client.regrade_drill(drill_id, playouts)
    _print_drill(drill, f"Drill {drill.id} is now graded on {playouts:,} playouts.", as_json)


@app.command("results")
def show_results(
    drill_id: DrillId,
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--out", dir_okay=False, help="Also write the map (.html) or the grades (.csv)."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Grade the answers by their odds. A student sees their own, once the drill is closed."""
    from maproom.client import connect
    from maproom.client.formatting import message_to_dict
    from maproom.reports import drills

    suffix = require_output_suffix(output_path, (".html", ".csv")) if output_path else ""
    with connect() as client, track_progress() as on_progress:
        results = client.get_drill_results(drill_id, on_progress)
    if output_path:
        export = drills.export_drill_csv if suffix == ".csv" else drills.render_comparison
        write_output_file(output_path, export(results))
    lines = [format_table(*drills.build_drill_table(results)), drills.describe_grading(results)]
    if results.unanswered:
        lines.append(f"No answer: {', '.join(results.unanswered)}.")
    results.ClearField("scene")
    for plan in results.plans:
        plan.ClearField("shapes")
    print_result(as_json, message_to_dict(results), "\n".join(lines))


@app.command("delete")
def delete_drill(drill_id: DrillId, as_json: AsJson = False) -> None:
    """Delete a drill and all of its answers."""
    from maproom.client import connect

    with connect() as client:
        client.delete_drill(drill_id)
    print_result(as_json, {"drill": drill_id}, f"Deleted drill {drill_id}.")


def _print_drill(drill: "Drill", text: str, as_json: bool) -> None:
    from maproom.client.formatting import message_to_dict

    print_result(as_json, message_to_dict(drill), text)


def _parse_order(text: str) -> "Order":
    from google.protobuf import json_format

    from maproom.v1.game_pb2 import Order

    try:
        if not isinstance(fields := json.loads(text), dict):
            raise json_format.ParseError("it is not an object")
        return json_format.ParseDict(fields, Order())
    except (ValueError, json_format.ParseError) as error:
        cause = str(error).partition("\n")[0]
        raise InvalidArgumentError(f"--order {text[:80]!r} is not an order: {cause}") from None
