"""The command tree, and the entry point that turns errors into one-line messages."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from maproom.cli import (
    audit,
    backups,
    classes,
    conformance,
    drills,
    evaluate,
    exercises,
    instruct,
    jobs,
    leagues,
    maps,
    models,
    prepare,
    reproduce,
    review,
    scenarios,
    stack,
    train,
    transfer,
    users,
)
from maproom.common.child_process import raise_gc_threshold
from maproom.common.errors import ServiceError
from maproom.common.user_code import allow_user_code

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(version("maproom"))
        raise typer.Exit


@app.callback()
def _parse_global_options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Decision support for wargames."""
    context.with_resource(allow_user_code())


_COMMANDS: dict[str, Callable[..., None]] = {
    "up": stack.start_stack,
    "status": stack.show_status,
    "play": exercises.play_exercise,
    "verify": exercises.verify_exercise,
    "review": review.export_review,
    "evaluate": evaluate.evaluate_player,
    "prepare": prepare.prepare_matchups,
    "preparations": prepare.list_preparations,
    "train": train.train_model,
    "algorithms": train.list_algorithms,
    "reproduce": reproduce.reproduce_paper,
    "transfer": transfer.measure_transfer,
    "calibrate": transfer.calibrate,
    "conformance": conformance.check_conformance,
    "backup": backups.create_backup,
    "restore": backups.restore_backup,
    "archive": backups.create_archive,
    "audit": audit.list_audit_events,
    "metrics": stack.print_metrics,
    "keys": stack.create_keys,
    "serve": stack.serve_instance,
    "probe": stack.probe_instance,
    "link": stack.print_link,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)
app.add_typer(exercises.app, name="exercises")
app.add_typer(instruct.app, name="instruct")
classes.app.command("debrief")(review.export_debrief)
app.add_typer(classes.app, name="class")
app.add_typer(drills.app, name="drills")
app.add_typer(users.app, name="users")
app.add_typer(scenarios.app, name="scenario")
app.add_typer(maps.app, name="map")
app.add_typer(models.app, name="models")
app.add_typer(jobs.app, name="jobs")
app.add_typer(leagues.app, name="league")


def run() -> None:
    """Run the command line. An expected error exits with status 1 and no traceback."""
    raise_gc_threshold()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal without UTF-8
    try:
        app()
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'system call'}: {error.strerror or error}")
    except Exception as error:
        from maproom.client import MaproomError

        if not isinstance(error, ServiceError | MaproomError):
            raise
        sys.exit(f"Error: {error}")
