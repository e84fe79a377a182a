"""`maproom play`, `verify` and `exercises`."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from maproom.cli.options import (
    AsJson,
    ExerciseId,
    ExerciseSeed,
    Opponent,
    ScenarioName,
    Side,
)
from maproom.cli.output import (
    format_table,
    print_notes,
    print_result,
    print_status,
)
from maproom.cli.prepare import wait_for_preparation
from maproom.cli.references import resolve_server_scenario

if TYPE_CHECKING:
    from maproom.client import Client

app = typer.Typer(help="Start, branch and list exercises.", no_args_is_help=True)


def play_exercise(
    scenario: ScenarioName,
    approve_all: Annotated[
        bool, typer.Option("--approve-all", help="Approve every recommendation without asking.")
    ] = False,
    seed: ExerciseSeed = None,
    side: Side = "",
    opponent: Opponent = "",
    wait: Annotated[
        bool | None,
        typer.Option(
            help="Whether to wait for the matchup's preparation first. The default is to wait with "
            "--seed, so that every run gets the same advice, and for a prepared opponent."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play an exercise in the terminal, approving, changing or rejecting each plan."""
    from maproom.cli.turn_prompt import TurnPrompt
    from maproom.client import connect
    from maproom.client.exercises import check_seed
    from maproom.client.formatting import format_briefing, format_result, format_score
    from maproom.reports.scores import format_scores

    with connect() as client:
        scenario = resolve_server_scenario(client, scenario)
        check_seed(seed)  # before any wait
        if wait is None:
            wait = seed is not None or opponent.lower() in ("recommended", "robust")
        if wait:
            _prepare_before_start(client, scenario, side, opponent)
        exercise = client.start(scenario, seed, side, opponent)
        print_status(f"Exercise {exercise.id}")
        if briefing_text := format_briefing(exercise.board().briefing):
            print_status(briefing_text)
        advice_ms = []
        degraded_turn_count = 0
        for turn in exercise.decisions():
            if turn.advice_ms:
                advice_ms.append(turn.advice_ms)
            if turn.advice.warnings:
                degraded_turn_count += 1
            for warning in (*turn.notices, *turn.advice.warnings):
                print_status(f"Turn {turn.exercise.turn}: {warning}")
            if approve_all:
                exercise.approve(turn.advice.options[0])
            else:
                TurnPrompt(exercise, turn).run()
        final_turn = exercise.turn()
    result = format_result(final_turn.exercise.result)
    document = {
        "exercise": exercise.id,
        "turns": final_turn.exercise.turn,
        "result": result,
        "end_condition": final_turn.exercise.end_condition,
        "score": float(format_score(final_turn.exercise.score)),
        "enemy_score": float(format_score(final_turn.exercise.enemy_score)),
        "seed": final_turn.seed,
        "final_hash": final_turn.final_hash,
        "degraded_turns": degraded_turn_count,
        "advice_ms": {
            "p50": _compute_percentile(advice_ms, 0.5),
            "p99": _compute_percentile(advice_ms, 0.99),
        },
    }
    sentences = (
        f"A {result} after {final_turn.exercise.turn} turns, in {exercise.id}.",
        final_turn.exercise.end_text,
        f"Score {format_scores(final_turn.exercise)}.",
    )
    print_result(as_json, document, " ".join(filter(None, sentences)))


@app.command("start")
def start_exercise(
    scenario: ScenarioName,
    seed: ExerciseSeed = None,
    side: Side = "",
    opponent: Opponent = "",
    as_json: AsJson = False,
) -> None:
    """Start an exercise and print its id."""
    from maproom.client import connect

    with connect() as client:
        exercise = client.start(resolve_server_scenario(client, scenario), seed, side, opponent)
    print_result(as_json, {"exercise": exercise.id}, exercise.id)


@app.command("branch")
def create_branch(
    exercise: ExerciseId,
    turn: Annotated[
        int, typer.Option(min=0, max=2**31, help="The turn at which the new exercise starts.")
    ],
    keep_seed: Annotated[
        bool, typer.Option("--same-dice", help="Keep the original exercise's random draws.")
    ] = False,
    side: Annotated[
        str, typer.Option(help="Play this side alone; the expert replaces any other commander.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Start a new exercise from a turn of an ended one, and print its id."""
    from maproom.client import connect

    with connect() as client:
        branch_exercise = client.exercise(exercise).branch(turn, keep_seed, side=side)
    print_result(as_json, {"exercise": branch_exercise.id}, branch_exercise.id)


@app.command("list")
def list_exercises(
    limit: Annotated[
        int, typer.Option(min=1, max=1_000, help="The maximum number of exercises.")
    ] = 50,
    as_json: AsJson = False,
) -> None:
    """List exercises, newest first."""
    from maproom.client import connect
    from maproom.client.formatting import format_local_time, format_result

    with connect() as client:
        exercises = client.exercises(limit)
    header = (
        "exercise",
        "scenario",
        "side",
        "simulator",
        "started",
        "turn",
        "state",
        "end_condition",
    )
    rows = [
        (
            exercise.id,
            exercise.scenario_name,
            exercise.side,
            exercise.simulator,
            format_local_time(exercise.started_at_s),
            exercise.turn,
            format_result(exercise.result),
            exercise.end_condition,
        )
        for exercise in exercises
    ]
    document = {"exercises": [dict(zip(header, row, strict=True)) for row in rows]}
    print_result(as_json, document, format_table(header, rows))


def verify_exercise(exercise: ExerciseId, as_json: AsJson = False) -> None:
    """Check an exercise's hash chain and replay its commands. Exits with 1 on a mismatch."""
    from maproom.client import connect

    with connect() as client:
        response = client.exercise(exercise).verify()
    fields = ("ok", "turns", "final_hash", "replayed", "detail")
    prefix = f"The record of {response.turns} turns is sound: "
    text = prefix + (response.detail or "its chain holds, and the replay matches.")
    document = {name: getattr(response, name) for name in fields}
    print_result(as_json, document, text if response.ok else "The record is not sound.")
    if not response.ok:
        print_status(f"Error: {response.detail}")
        raise typer.Exit(1)


def _prepare_before_start(client: "Client", scenario: str, side: str, opponent: str) -> None:
    """If the matchup cannot be prepared, say so, and let the exercise start nevertheless."""
    import grpc

    from maproom.client import MaproomError

    try:
        preparation = wait_for_preparation(client, scenario, side, opponent)
    except MaproomError as error:
        if error.code not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED):
            raise
        print_notes([f"the matchup is not prepared, so another run may differ: {error}"])
    else:
        print_status(preparation.text)


def _compute_percentile(values: list[float], quantile: float) -> float:
    return round(sorted(values)[math.ceil(quantile * len(values)) - 1], 2) if values else 0.0
