"""`maproom review` and `maproom class debrief`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maproom.cli.options import (
    AsJson,
    ExerciseId,
)
from maproom.cli.output import (
    create_progress_bar,
    format_table,
    print_result,
    print_status,
    require_writable,
    write_output_file,
)
from maproom.common.errors import InvalidArgumentError

if TYPE_CHECKING:
    from maproom.client.drills import ProgressCallback


def export_review(
    exercise_id: ExerciseId,
    output_path: Annotated[
        Path,
        typer.Option(
            "--out",
            dir_okay=False,
            help="The file to write: the report (.html), orders (.csv) or record (.jsonl).",
        ),
    ],
    side: Annotated[
        str, typer.Option(help="The side to review, in an exercise with two commanders.")
    ] = "",
    playouts: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=4_096,
            help="The number of playouts per estimate. More are slower and more precise.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Export an ended exercise's review, orders or record."""
    from maproom.client import connect
    from maproom.client.formatting import message_to_dict
    from maproom.common.json_lines import encode_json_lines
    from maproom.reports import records
    from maproom.reports.review import render_report

    suffix = require_output_suffix(output_path, (".html", ".csv", ".jsonl"))
    document: dict[str, object] = {"exercise": exercise_id, "file": str(output_path)}
    with connect() as client:
        exercise = client.exercise(exercise_id, side)
        if suffix == ".csv":
            content = records.export_orders_csv(exercise)
        elif suffix == ".jsonl":
            content = encode_json_lines(exercise.record())
        else:
            with track_progress() as on_progress:
                exercise.review(playouts, on_progress)  # the server caches it for the report
            content, review = render_report(exercise, playouts)
            document |= {"review": message_to_dict(review)}
            if review.failure:
                print_status(f"The report has no odds, because {review.failure}.")
    write_output_file(output_path, content)
    print_result(as_json, document, f"Wrote {output_path}.")


def export_debrief(
    class_name: Annotated[str, typer.Argument(metavar="NAME", help="The name of the class.")],
    output_paths: Annotated[
        list[Path] | None,
        typer.Option("--out", dir_okay=False, help="A file to write: .html or .csv. Repeatable."),
    ] = None,
    playouts: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=4_096,
            help="The number of playouts per estimate. More are slower, and resolve more ties.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Review a class's finished games, and rank them by decisions and by result."""
    from maproom.client import connect
    from maproom.client.formatting import message_to_dict
    from maproom.reports.debrief import build_debrief_table, export_debrief_csv, list_explanations
    from maproom.reports.debrief_page import render_debrief

    suffixes = {path: require_output_suffix(path, (".html", ".csv")) for path in output_paths or ()}
    with connect() as client, track_progress() as on_progress:
        debrief = client.get_debrief(class_name, playouts or 0, on_progress)
    for path, suffix in suffixes.items():
        export = export_debrief_csv if suffix == ".csv" else render_debrief
        write_output_file(path, export(debrief))
        print_status(f"Wrote {path}.")
    text = "\n".join([format_table(*build_debrief_table(debrief)), "", *list_explanations(debrief)])
    print_result(as_json, message_to_dict(debrief), text)


def require_output_suffix(output_path: Path, suffixes: Sequence[str]) -> str:
    """Return which of `suffixes` the path has, if it is writable. `.htm` counts as `.html`."""
    suffix = output_path.suffix.lower()
    suffix = ".html" if suffix == ".htm" else suffix
    if suffix not in suffixes:
        choices = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise InvalidArgumentError(f"--out must end in {choices}, and {output_path.name} does not")
    require_writable(output_path)
    return suffix


@contextmanager
def track_progress() -> Iterator["ProgressCallback"]:
    """Show a progress bar, and yield the callback that updates it."""
    from maproom.client.exercise import describe_review_progress

    with create_progress_bar() as bar:
        task = bar.add_task("Reading the record", total=1)
        yield lambda progress: bar.update(
            task,
            completed=progress.completed_fraction,
            description=describe_review_progress(progress),
        )
