"""`maproom backup`, `restore` and `archive`."""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maproom.cli.options import (
    AsJson,
)
from maproom.cli.output import (
    print_result,
    print_status,
)
from maproom.common.errors import InvalidArgumentError

if TYPE_CHECKING:
    from maproom.client import Client
    from maproom.client.backups import BackupResult

NewFile = Annotated[
    Path, typer.Argument(dir_okay=False, help="The zip file to create. It must not exist.")
]


def create_backup(file: NewFile, as_json: AsJson = False) -> None:
    """Write all stored data to one file."""
    from maproom.client import connect

    with connect() as client:
        _print_backup_result(as_json, "Backed up", client.back_up(file))


def restore_backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="A backup or archive file.")],
    restore_tokens: Annotated[
        bool,
        typer.Option(
            "--restore-tokens",
            help="Make the file's tokens valid, including any revoked since on another system.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Import the items of a backup or archive that this system lacks. Newer data is kept."""
    from maproom.client import connect

    with connect() as client:
        _print_backup_result(as_json, "Restored", client.restore(file, restore_tokens))


def create_archive(
    file: NewFile,
    older_than_days: Annotated[
        float | None,
        typer.Option(min=0, help="Archive ended exercises and unused models of at least this age."),
    ] = None,
    exercise_ids: Annotated[
        list[str] | None,
        typer.Option("--exercise", help="The id of an exercise to archive. Repeatable."),
    ] = None,
    model_names: Annotated[
        list[str] | None,
        typer.Option(
            "--model", help="A model to archive: NAME, or 'NAME v2' for one version. Repeatable."
        ),
    ] = None,
    audit: Annotated[
        bool,
        typer.Option("--audit", help="Also archive the audit trail's days of --older-than-days."),
    ] = False,
    is_confirmed: Annotated[
        bool, typer.Option("--yes", help="Archive a running exercise without asking.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Move exercises and models to a file. `maproom restore` imports them again."""
    from maproom.client import connect

    if older_than_days is None and not exercise_ids and not model_names:
        raise InvalidArgumentError(
            "say what to archive, with --older-than-days, --exercise or --model"
        )
    if audit and older_than_days is None:
        raise InvalidArgumentError("--audit needs --older-than-days")
    with connect() as client:
        confirm = partial(_confirm_running, client, is_confirmed)
        result = client.archive(
            file, older_than_days, exercise_ids or (), model_names or (), audit, confirm
        )
    _print_backup_result(as_json, "Archived", result)


def _confirm_running(client: "Client", is_confirmed: bool, exercise_ids: list[str]) -> bool:
    """Warn of each running exercise. Only a terminal is asked, so that scripts do not block."""
    from maproom.client import MaproomError
    from maproom.client.formatting import format_exercise_title

    for exercise_id in exercise_ids:
        warning = f"Warning: {exercise_id} has not ended"
        with suppress(MaproomError):  # a damaged record can be archived too
            summary = client.exercise(exercise_id).turn().exercise
            warning += f" ({format_exercise_title(summary)}, turn {summary.turn})"
            if summary.class_name:
                warning += ". Its class will no longer wait for it to reveal the seed"
        print_status(f"{warning}. Nobody can play it until it is restored.")
    return is_confirmed or not sys.stdin.isatty() or typer.confirm("Archive it anyway?", err=True)


def _print_backup_result(as_json: bool, verb: str, result: "BackupResult") -> None:
    counted_kinds = ("exercises", "models", "scenarios")
    count_texts = [
        f"{count:,} {kind if count > 1 else kind[:-1]}"
        for kind in counted_kinds
        if (count := result.counts[kind])
    ]
    other_kinds = [kind for kind in result.counts if kind not in counted_kinds]
    parts = count_texts + [f"the {kind}".replace("audit", "audit trail") for kind in other_kinds]
    text = "\n".join([f"{verb} {', '.join(parts) or 'nothing'}.", *result.notes, *result.left])
    print_result(
        as_json, {"items": dict(result.counts), "left": result.left, "notes": result.notes}, text
    )
