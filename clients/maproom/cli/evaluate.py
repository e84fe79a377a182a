"""`maproom evaluate`."""

import itertools
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maproom.cli.matchup_table import format_matchup_table
from maproom.cli.options import (
    AsJson,
    ScenarioName,
    Side,
)
from maproom.cli.output import (
    create_progress_bar,
    format_table,
    print_notes,
    print_result,
    require_writable,
    write_output_file,
)
from maproom.cli.prepare import create_local_preparer
from maproom.common.errors import InvalidArgumentError

if TYPE_CHECKING:
    from maproom.arena.match import EvaluationResult
    from maproom.games.game import Game
    from maproom.reports.sweeps import Sweep

_DEFAULT_GAME_COUNT = 1_000
_DEFAULT_TABLE_GAME_COUNT = 200


def evaluate_player(
    scenario: ScenarioName,
    player: Annotated[
        str,
        typer.Option(
            help="The player: a script, a variant, `recommended`, `robust`, `lookahead`, `model`, "
            "an ONNX file or python:MODULE:FUNCTION."
        ),
    ] = "expert",
    opponent: Annotated[
        str, typer.Option(help="The other side's player. Defaults to the scenario's.")
    ] = "",
    game_count: Annotated[
        int | None,
        typer.Option(
            "--games",
            min=1,
            max=10_000_000,
            help="The number of games: by default 1,000, or 200 for each row of --table.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**61, help="The seed of the first game.")] = 0,
    side: Side = "",
    detailed: Annotated[
        bool,
        typer.Option("--detailed", help="Play in the detailed mode, which training never uses."),
    ] = False,
    sweep: Annotated[
        str,
        typer.Option(
            metavar="PARAMETER=VALUES",
            help="Evaluate each value of a parameter, such as unit_types.*.ammo=10:40:5. "
            "`maproom scenario parameters` lists the parameters.",
        ),
    ] = "",
    plot_path: Annotated[
        Path | None,
        typer.Option(
            "--plot",
            dir_okay=False,
            help="Write the sweep's chart to this .svg, .png or .pdf file.",
        ),
    ] = None,
    csv_path: Annotated[
        Path | None,
        typer.Option("--csv", dir_okay=False, help="Write the sweep's results to this CSV file."),
    ] = None,
    as_table: Annotated[
        bool,
        typer.Option(
            "--table", help="Play every player on each side, and say how the games ended."
        ),
    ] = False,
    lookahead_game_count: Annotated[
        int,
        typer.Option(
            "--lookahead-games",
            min=0,
            max=10_000_000,
            help="Give `lookahead` rows in --table, of this many games. A game takes seconds.",
        ),
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Play many games and report a player's win rate. No running service is needed."""
    from maproom.arena import match
    from maproom.arena.match_players import load_match_players
    from maproom.games.loading import create_game, load_scenario, override_detailed_mode
    from maproom.reports.sweeps import Sweep

    if as_table and (sweep or plot_path or csv_path):
        raise InvalidArgumentError("--table cannot be combined with --sweep or --plot")
    if lookahead_game_count and not as_table:
        raise InvalidArgumentError("--lookahead-games needs --table; or use --player lookahead")
    loaded_scenario, source = load_scenario(scenario)
    print_notes(source.notes)
    game = create_game(loaded_scenario)
    path, values = _parse_sweep(sweep, plot_path, csv_path)
    game = override_detailed_mode(game, True) if detailed else game
    if as_table:
        game_counts = _count_table_games(
            game, player, game_count or _DEFAULT_TABLE_GAME_COUNT, lookahead_game_count
        )
        return _print_table(game, game_counts, opponent, side, seed, as_json)
    game_count = game_count or _DEFAULT_GAME_COUNT
    sweep_games = _build_sweep_games(game, path, values) if sweep else [game]
    side_index = game.get_side_index(side)
    players_by_game = [
        load_match_players(create_local_preparer(sweep_game), side_index, player, opponent)
        for sweep_game in sweep_games
    ]
    with create_progress_bar() as bar:
        task = bar.add_task("Playing", total=game_count * len(sweep_games))
        seeds = range(seed, seed + game_count)
        results = [
            match.evaluate_player(
                sweep_game,
                *players,
                seeds,
                side_index,
                lambda finished_count: bar.advance(task, finished_count),
            )
            for sweep_game, players in zip(sweep_games, players_by_game, strict=True)
        ]
    if sweep:
        opponent_name = opponent or game.usual_opponent
        side_name = game.sides[side_index]
        report = Sweep(game.scenario.name, path, side_name, player, opponent_name, game_count, seed)
        return _print_sweep(report, values, results, plot_path, csv_path, as_json)
    summary = results[0].to_dict()
    low, high = results[0].interval
    text = "{wins:,} wins, {draws:,} draws and {losses:,} losses: {win_rate:.1%}".format(**summary)
    return print_result(as_json, summary, f"{text} (95% interval {low:.1%} to {high:.1%})")


def _count_table_games(
    game: "Game[Any]", requested_player: str, game_count: int, lookahead_game_count: int
) -> dict[str, int]:
    """Return the games to play by player: every player of `game`, and `requested_player`."""
    from maproom.arena.player_registry import list_player_names
    from maproom.pretrained import shipped_model

    names = list_player_names(game)
    game_counts = dict.fromkeys(names, game_count) | {"lookahead": lookahead_game_count}
    if not shipped_model(game.name).is_file():  # a third-party game; lookahead needs a model too
        del game_counts["model"], game_counts["lookahead"]
    name = requested_player.lower() if requested_player.lower() in names else requested_player
    return game_counts | {name: game_counts.get(name) or game_count}


def _print_table(
    game: "Game[Any]",
    game_counts: dict[str, int],
    opponent_name: str,
    side_name: str,
    seed: int,
    as_json: bool,
) -> None:
    from maproom.arena import match
    from maproom.arena.match_players import load_match_players
    from maproom.arena.matchups import Matchup, summarize_matchup

    side_indices = [game.get_side_index(side_name)] if side_name else range(len(game.sides))
    preparer = create_local_preparer(game)
    player_names = [name for name, count in game_counts.items() if count]
    players = {
        (side, name): load_match_players(preparer, side, name, opponent_name)
        for side, name in itertools.product(side_indices, player_names)
    }
    if skipped_names := [name for name in game_counts if name not in player_names]:
        print_notes(["lookahead is left out, since a game takes seconds; add --lookahead-games N"])
    rows = []
    with create_progress_bar() as bar:
        task = bar.add_task("Playing", total=sum(game_counts.values()) * len(side_indices))
        for (side, name), (player, opponent) in players.items():
            seeds = range(seed, seed + game_counts[name])
            advance = partial(bar.advance, task)
            result = match.evaluate_player(game, player, opponent, seeds, side, advance)
            matchup = Matchup(game.sides[side], name, opponent_name or game.usual_opponent)
            rows.append(summarize_matchup(matchup, result))
    document = {"scenario": game.scenario.name, "table": rows, "skipped": skipped_names}
    print_result(as_json, document, format_matchup_table(rows))


def _parse_sweep(
    sweep: str, plot_path: Path | None, csv_path: Path | None
) -> tuple[str, list[float]]:
    from maproom.reports.charts import FORMATS
    from maproom.reports.sweeps import parse_sweep_values

    path, _, values = sweep.rpartition("=")
    if (sweep or plot_path or csv_path) and not path:
        raise InvalidArgumentError("write --sweep PARAMETER=VALUES, such as max_turns=40,50,60")
    if plot_path:
        if plot_path.suffix.lower() not in FORMATS:
            raise InvalidArgumentError(f"--plot must end in one of {', '.join(FORMATS)}")
        require_writable(plot_path)
    if csv_path:
        require_writable(csv_path)
    return path.strip(), parse_sweep_values(values) if sweep else []


def _build_sweep_games(game: "Game[Any]", path: str, values: list[float]) -> "list[Game[Any]]":
    """Build every game before any is played, so that an invalid value fails early."""
    from maproom.games.loading import override_parameters

    return [override_parameters(game, {path: value}) for value in values]


def _print_sweep(
    sweep: "Sweep",
    values: list[float],
    results: "list[EvaluationResult]",
    plot_path: Path | None,
    csv_path: Path | None,
    as_json: bool,
) -> None:
    from maproom.client.formatting import format_proportion
    from maproom.games.view import DRAW, LOSS, WIN
    from maproom.reports.sweeps import SweepPoint
    from maproom.stats.intervals import estimate_proportion

    documents = []
    for value, result in zip(values, results, strict=True):
        wins, draws, losses = map(result.count_results, (WIN, DRAW, LOSS))
        win_rate = estimate_proportion(result.results == WIN)
        sweep.points.append(SweepPoint(value, wins, draws, losses, win_rate))
        documents.append({"value": value} | result.to_dict())
    if plot_path:
        write_output_file(plot_path, sweep.render_chart(plot_path.suffix.lower()))
    if csv_path:
        write_output_file(csv_path, sweep.export_csv())
    rows = [
        (f"{value:g}", wins, draws, losses, format_proportion(win_rate))
        for value, wins, draws, losses, win_rate in sweep.points
    ]
    table = format_table(
        (sweep.parameter, "wins", "draws", "losses", "win rate (95% interval)"), rows
    )
    document = {"parameter": sweep.parameter, "opponent": sweep.opponent, "sweep": documents}
    print_result(as_json, document, f"{table}\n{sweep.label}")
