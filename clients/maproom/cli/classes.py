"""`maproom class`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maproom.cli.join_links import ConsoleUrl, LinksFile, print_members, require_new_links_file
from maproom.cli.options import AsJson, ExerciseSeed, Opponent, ScenarioName, Side
from maproom.cli.output import format_table, print_notes, print_result, print_status
from maproom.cli.references import resolve_server_scenario
from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError

if TYPE_CHECKING:
    from maproom.client import Client
    from maproom.client.rosters import Student
    from maproom.v1.course_pb2 import GetClassResponse

app = typer.Typer(
    help="Run a class: one exercise per commander, on a shared seed.", no_args_is_help=True
)
ClassName = Annotated[str, typer.Argument(help="The name of the class.")]
_ROSTER_HELP = "A list of names, a CSV file or an .xlsx file. `-` reads standard input."
_POLL_INTERVAL_S = 0.5


@app.command("start")
def start_class(
    name: ClassName,
    scenario: ScenarioName,
    commanders: Annotated[
        list[str] | None,
        typer.Argument(metavar="[COMMANDER]...", help="The user names, one per commander."),
    ] = None,
    roster_file: Annotated[Path | None, typer.Option("--roster", help=_ROSTER_HELP)] = None,
    reuse_accounts: Annotated[
        bool | None,
        typer.Option(
            "--reuse-accounts/--new-accounts",
            help="Whether a name that has an account means that student, or is refused. "
            "The default is to reuse with --roster.",
        ),
    ] = None,
    seed: ExerciseSeed = None,
    side: Side = "",
    opponent: Opponent = "",
    decide_first: Annotated[
        bool,
        typer.Option(
            "--decide-first", help="Hide the advice until the commander has entered a plan."
        ),
    ] = False,
    links_file: LinksFile = None,
    console_url: ConsoleUrl = "",
    as_json: AsJson = False,
) -> None:
    """Give each commander an account and an exercise, and print the new tokens and join links."""
    from maproom.client import connect, instructions

    require_new_links_file(links_file)
    students = [*(commanders or ()), *(_read_roster(roster_file) if roster_file else ())]
    if not students:
        raise InvalidArgumentError("name the commanders, or give --roster FILE")
    with connect() as client:
        members = client.start_class(
            name,
            students,
            resolve_server_scenario(client, scenario),
            [instructions.mode("decide-first")] if decide_first else [],
            seed,
            side,
            opponent,
            reuse_accounts=bool(roster_file) if reuse_accounts is None else reuse_accounts,
        )
        print_members(client, members, console_url, links_file, as_json)


@app.command("roster")
def check_roster(
    roster_file: Annotated[Path, typer.Argument(metavar="FILE", help=_ROSTER_HELP)],
    as_json: AsJson = False,
) -> None:
    """Show the students that a roster names. It needs no running stack, and changes nothing."""
    rows = [(student.name, student.email) for student in _read_roster(roster_file)]
    students = [{"name": name, "email": email} for name, email in rows]
    print_result(as_json, {"students": students}, format_table(("name", "email"), rows))


@app.command("list")
def list_classes(as_json: AsJson = False) -> None:
    """List the classes, the latest first."""
    from maproom.client import connect
    from maproom.client.formatting import message_to_dict

    with connect() as client:
        classes = client.list_classes()
    rows = [
        (item.name, item.scenario_name, item.member_count, item.running_count) for item in classes
    ]
    text = format_table(("class", "scenario", "exercises", "running"), rows)
    print_result(as_json, {"classes": list(map(message_to_dict, classes))}, text)


@app.command("status")
def show_class_status(
    name: ClassName,
    wait_s: Annotated[
        float, typer.Option(min=0, help="How long to wait for missing chances of winning.")
    ] = 5,
    as_json: AsJson = False,
) -> None:
    """Show each member's state, turn, clock and chance of winning."""
    from maproom.client import connect

    deadline_s = time.monotonic() + wait_s
    with connect() as client:
        while _lacks_odds(response := client.get_class(name)) and time.monotonic() < deadline_s:
            time.sleep(_POLL_INTERVAL_S)
    _print_status_table(response, as_json)


@app.command("students")
def list_students(name: ClassName, as_json: AsJson = False) -> None:
    """List the class's accounts, and whether each one's join link works."""
    from maproom.client import connect

    with connect() as client:
        students = client.list_students(name)
    rows = [(item.name, item.email, item.exercise, bool(item.revoked_at_s)) for item in students]
    header = ("name", "email", "exercise", "revoked")
    documents = [dict(zip(header, row, strict=True)) for row in rows]
    text = format_table(header, [(*row[:3], "yes" if row[3] else "") for row in rows])
    print_result(as_json, {"students": documents}, text)


@app.command("finish")
def finish_class(
    name: ClassName,
    should_wait: Annotated[
        bool, typer.Option("--wait", help="Return only when the exercises have ended.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Have the adviser play every running exercise to its end, which opens the reviews."""
    from maproom.client import connect
    from maproom.client.course_formatting import format_count
    from maproom.client.formatting import message_to_dict

    with connect() as client:
        response = client.finish_class(name)
        print_notes(response.member_errors)
        exercises = format_count(response.finishing_count, "exercise")
        text = f"The adviser is finishing {exercises}."
        if should_wait:
            print_status(text)
            _wait_until_finished(client, name)
            text = f"The adviser has finished {exercises}."
    print_result(as_json, message_to_dict(response), text)


@app.command("results")
def show_class_results(name: ClassName, as_json: AsJson = False) -> None:
    """Show each class member's result, and how often they followed the advice."""
    from maproom.client import connect
    from maproom.client.formatting import build_class_table

    with connect() as client:
        header, rows = build_class_table(client.exercises(1_000, class_name=name))
    if not rows:
        raise NotFoundError(f"there is no class {name!r}")
    members = [dict(zip(header, row, strict=True)) for row in rows]
    print_result(as_json, {"members": members}, format_table(header, rows))


def _read_roster(file: Path) -> list["Student"]:
    from maproom.client.roster_files import MAX_ROSTER_BYTES
    from maproom.client.rosters import parse_roster

    if str(file) == "-":
        content = sys.stdin.buffer.read(MAX_ROSTER_BYTES + 1)
    else:
        with file.open("rb") as stream:
            content = stream.read(MAX_ROSTER_BYTES + 1)
    roster = parse_roster(content)
    print_notes(roster.notes)
    return roster.students


def _lacks_odds(response: "GetClassResponse") -> bool:
    return any(
        not (member.HasField("win") and member.win_turn == member.summary.turn)
        for member in response.members
        if not (member.summary.result or member.failure)
    )


def _print_status_table(response: "GetClassResponse", as_json: bool) -> None:
    from maproom.client.course_formatting import build_live_table
    from maproom.client.formatting import message_to_dict

    if response.odds_failure:
        print_notes([f"no new chances of winning: {response.odds_failure}"])
    header, rows = build_live_table(response.members)
    rows = [[*row, member.summary.id] for row, member in zip(rows, response.members, strict=True)]
    print_result(as_json, message_to_dict(response), format_table([*header, "exercise"], rows))


def _wait_until_finished(client: "Client", name: str) -> None:
    while (response := client.get_class(name, estimate_odds=False)).finishing:
        time.sleep(_POLL_INTERVAL_S)
    if running_count := sum(not member.summary.result for member in response.members):
        raise FailedPreconditionError(
            f"{running_count} of the exercises did not end; `maproom class status` shows why"
        )
