"""Options and arguments that several commands share."""

from typing import Annotated

import typer

from maproom.common.overrides import parse_overrides

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON document.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite a file whose content differs.")]
ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A built-in scenario's name, or a scenario file.")
]
Side = Annotated[str, typer.Option(help="The side to play. Defaults to the scenario's.")]

ExerciseId = Annotated[str, typer.Argument(metavar="EXERCISE", help="The exercise's id.")]
ExerciseSeed = Annotated[int | None, typer.Option(help="The game's seed. Random by default.")]
Opponent = Annotated[
    str,
    typer.Option(
        help="A script, a stored model, `recommended`, `robust`, or `commander` for a second "
        "person. Defaults to the scenario's."
    ),
]

JobId = Annotated[str, typer.Argument(help="The job's id.")]
Algorithm = Annotated[
    str, typer.Option("--algo", help="The learning algorithm. `maproom algorithms` lists them.")
]
Network = Annotated[
    str,
    typer.Option(
        help="The architecture: mlp, cnn, resnet, rnn, lstm or transformer. "
        "Defaults to the algorithm's."
    ),
]
Minutes = Annotated[
    float | None, typer.Option(help="The time budget. Defaults to 5 without --steps.")
]
Steps = Annotated[
    int | None,
    typer.Option(min=1, max=2**62, help="The budget in environment steps (turns played)."),
]
Device = Annotated[
    str, typer.Option(help="cpu, cuda, cuda:INDEX, or auto: a GPU for the large networks.")
]
TrainingSeed = Annotated[int, typer.Option(min=0, max=2**61, help="The random seed.")]
SettingEntries = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Override one of the algorithm's settings. Repeatable."
    ),
]


def parse_setting_entries(entries: list[str] | None) -> dict[str, str]:
    """Return the values of the `--set` options by name."""
    return parse_overrides(entries or (), "--set NAME=VALUE")
