"""`maproom reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maproom.cli.options import (
    AsJson,
    Device,
)
from maproom.cli.output import (
    format_table,
    print_result,
    print_status,
)
from maproom.common.errors import NotFoundError

if TYPE_CHECKING:
    from maproom.trainer.experiments.comparisons import ArmSummary

_LOSSES = ("units lost", "hits taken", "shots spent")
_CAVEAT = (
    "Ranges are 95% intervals. The paper's simulator is not public, so its figures are reference "
    "points and not like-for-like."
)


def reproduce_paper(
    paper: Annotated[
        str, typer.Argument(help="The paper: maddpg-d2, pk-dqn, a2c-commander or madm-ppo.")
    ],
    minutes: Annotated[
        float, typer.Option(min=0.01, help="The time budget for all runs together.")
    ] = 30,
    seed_count: Annotated[
        int, typer.Option("--seeds", min=3, max=100, help="The number of seeds per method.")
    ] = 3,
    game_count: Annotated[
        int,
        typer.Option(
            "--games", min=10, max=100_000, help="The number of games that evaluate each run."
        ),
    ] = 1_000,
    cores: Annotated[
        int, typer.Option(min=0, help="The number of CPU cores to use. 0 means all.")
    ] = 0,
    run_directory: Annotated[
        Path | None,
        typer.Option(
            "--folder",
            file_okay=False,
            help="The runs' directory, by default ./PAPER. The same command resumes from it.",
        ),
    ] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train and compare the methods of a paper, each with an equal budget."""
    from maproom.games.scenario import format_suggestion
    from maproom.trainer.experiments.papers import PAPERS
    from maproom.trainer.run.recipe import Recipe, require_train_extra

    if (name := {"a2c": "a2c-commander"}.get(paper.lower(), paper.lower())) not in PAPERS:
        raise NotFoundError(f"there is no paper {paper!r}; {format_suggestion(paper, PAPERS)}")
    Recipe(device=device.lower())  # validates it before any worker starts
    require_train_extra()

    from maproom.common.atomic_write import write_atomically
    from maproom.common.cpu import count_machine_cores
    from maproom.reports.charts import Series, render_chart
    from maproom.runtime.compilation import ensure_compiled
    from maproom.trainer.experiments import comparisons, reproduction

    cores = cores or count_machine_cores()
    plan = reproduction.ReproductionPlan(
        name, run_directory or Path(name), minutes, seed_count, game_count, cores, device.lower()
    )
    ensure_compiled(print_status)
    print_status(
        f"Each arm trains for {60 * plan.minutes_per_run:.0f} s with each of {seed_count} seeds."
    )
    findings = comparisons.summarize_results(
        PAPERS[name], reproduction.reproduce_paper(plan, print_status)
    )
    verdicts = comparisons.describe_claims(PAPERS[name], findings)
    chart_path = plan.directory / "curves.svg"
    curves = [
        Series(finding.arm, [x for x, _ in finding.curve], [y for _, y in finding.curve])
        for finding in findings
        if finding.curve and finding.arm != reproduction.CLONE_ARM
    ]
    write_atomically(
        chart_path, render_chart(curves, "budget spent", "unseen games won", x_is_share=True)
    )
    document = {
        "arms": list(map(_finding_to_dict, findings)),
        "verdicts": verdicts,
        "curves": str(chart_path),
    }
    lines = [
        _format_findings(findings, PAPERS[name].shows_losses),
        "",
        *verdicts,
        _CAVEAT,
        f"Wrote {chart_path}.",
    ]
    print_result(as_json, document, "\n".join(lines))


def _finding_to_dict(finding: "ArmSummary") -> dict[str, Any]:
    win_rate = finding.win_rate
    return {
        "arm": finding.arm,
        "win_rate": win_rate.value,
        "interval": [win_rate.low, win_rate.high],
        "published": finding.published,
        "games_played": finding.games_played,
    } | {name.replace(" ", "_"): value for name, value in zip(_LOSSES, finding.losses, strict=True)}


def _format_findings(findings: "list[ArmSummary]", with_losses: bool) -> str:
    from maproom.client.formatting import format_proportion

    rows = [
        (
            finding.arm,
            format_proportion(finding.win_rate),
            "" if finding.published is None else f"{finding.published:.1%}",
            f"{finding.games_played:,}" if finding.games_played else "",
            *(f"{value:.1f}" for value in finding.losses if with_losses),
        )
        for finding in findings
    ]
    loss_columns = _LOSSES if with_losses else ()
    return format_table(("arm", "wins", "paper", "games played", *loss_columns), rows)
