"""The Analysis page: a sweep of the win rate over one parameter's values.

The URL holds the latest sweep's inputs, and the server caches each value's result. A reload
therefore shows a finished sweep at once, and continues an unfinished one.
"""

from dataclasses import asdict, dataclass, fields

import grpc
import streamlit as st

from maproom.client import Client, MaproomError
from maproom.client.formatting import format_proportion
from maproom.common.errors import InvalidArgumentError
from maproom.console.actions import SELECTION_CHANGED, describe_error
from maproom.console.fields import input_text, parse_number, select_by_id
from maproom.console.scenarios import label_scenario, label_scenarios
from maproom.console.widgets import escape_markdown, show_chart, show_table
from maproom.reports.sweeps import Sweep, SweepPoint, parse_sweep_values
from maproom.v1.decision_pb2 import Briefing
from maproom.v1.gateway_pb2 import User

_MAX_GAMES = 10_000
_DEFAULT_GAMES = 300
_GAMES_LABEL = "Games for each"
_RESULT_KEY = "sweep"


@dataclass(frozen=True)
class _SweepQuery:
    """The form's inputs, as the URL holds them."""

    scenario: str = ""  # a hash
    parameter: str = ""
    values: str = ""
    player: str = ""
    opponent: str = ""
    games: str = ""


@dataclass(frozen=True)
class _SweepResult:
    query: _SweepQuery
    sweep: Sweep | None  # after an error, with the values that were played
    chart: bytes
    error_text: str


def show_page(client: Client, user: User) -> None:
    """Show the sweep form, and the sweep that the URL names, which is run if need be."""
    query = _SweepQuery(*(st.query_params.get(field.name, "") for field in fields(_SweepQuery)))
    result: _SweepResult | None = st.session_state.get(_RESULT_KEY)
    if result and not query.scenario:  # the user has come back from another page
        query = result.query
        st.query_params.update(asdict(query))
    scenarios = {scenario.hash: scenario for scenario in client.scenarios()}
    form_column, result_column = st.columns([2, 3], gap="medium")
    with form_column:
        # Fixed for the session, since a widget is replaced when its default changes.
        submitted = _show_form(client, scenarios, st.session_state.setdefault("sweep form", query))
    with result_column:
        if submitted:
            query = submitted
            result = None
            st.session_state.pop(_RESULT_KEY, None)
            st.query_params.update(asdict(query))
        if not query.scenario:
            st.caption("Every value is played on the same seeds. The result appears here.")
            return
        if not result or result.query != query:
            result = st.session_state[_RESULT_KEY] = _run_sweep(client, scenarios, query)
        _show_result(result)


def _show_form(
    client: Client, scenarios: dict[str, Briefing], initial: _SweepQuery
) -> _SweepQuery | None:
    """Draw the form, and return its inputs if its button has just been clicked."""
    labels = label_scenarios(scenarios.values())
    scenario_hash = select_by_id("Scenario", labels, "sweep scenario", initial.scenario).value
    if not (scenario := scenarios.get(scenario_hash or "")):
        return None
    games_text = initial.games or str(_DEFAULT_GAMES)
    if scenario.hash != initial.scenario:
        initial = _SweepQuery()
    parameter_list = client.parameters(scenario.hash)
    defaults = {parameter.path: parameter.value for parameter in parameter_list.parameters}
    paths = list(dict.fromkeys(filter(None, (initial.parameter, *defaults))))
    path = st.selectbox(
        "Parameter",
        paths,
        key=f"sweep parameter {scenario.hash}",
        accept_new_options=True,
        persist_state="session",
        help="Type to search. `*` is any one key.",
    )
    suggestion = _suggest_values(defaults.get(path or "", 1))
    values_field = input_text(
        "Values",
        f"sweep values {scenario.hash} {path}",
        initial.values if path == initial.parameter else suggestion,
        help="A list, or first:last:step.",
    )
    with st.container(horizontal=True):
        players = parameter_list.players
        player_key = f"sweep player {scenario.hash}"
        player = select_by_id("Player", players, player_key, initial.player).value
        opponent = None
        if scenario.opponent:
            opponent_key = f"sweep opponent {scenario.hash}"
            default_opponent = initial.opponent or scenario.opponent
            opponent = select_by_id("Opponent", players, opponent_key, default_opponent).value
        games_field = input_text(_GAMES_LABEL, "sweep games", games_text)
    selection = scenario.hash, path
    st.button(
        "Run the sweep",
        f"run sweep {selection}",
        on_click=st.session_state.update,
        args=({"clicked sweep": selection},),
        type="primary",
    )
    if (clicked_selection := st.session_state.pop("clicked sweep", None)) is None:
        return None
    if clicked_selection != selection:  # the other inputs have just been replaced
        st.error(f"Refused: {SELECTION_CHANGED}.")
        return None
    return _SweepQuery(
        scenario.hash,
        path or "",
        values_field.value,
        player or "",
        opponent or "",
        games_field.value,
    )


def _run_sweep(client: Client, scenarios: dict[str, Briefing], query: _SweepQuery) -> _SweepResult:
    progress = st.progress(0.0, "Playing")
    sweep = None
    error_text = ""
    refused_values = []
    try:
        if not (scenario := scenarios.get(query.scenario)):
            raise InvalidArgumentError("the sweep's scenario is no longer listed")
        game_count = parse_number(_GAMES_LABEL, query.games, 1, _MAX_GAMES)
        values = parse_sweep_values(query.values)
        sweep = Sweep(
            scenario=label_scenario([scenario], scenario.hash),
            parameter=query.parameter,
            side=scenario.side,
            player=query.player or "expert",
            opponent=query.opponent or scenario.opponent,
            game_count=game_count,
        )
        for index, value in enumerate(values):
            progress.progress(index / len(values), f"Playing value {index + 1} of {len(values)}")
            try:
                sweep.points.append(_evaluate_value(client, scenario.hash, sweep, value))
            except MaproomError as error:
                if error.code != grpc.StatusCode.INVALID_ARGUMENT:
                    raise
                refused_values.append(f"{value:g}")
                error_text = f"Refused for {', '.join(refused_values)}: {error}."
    except (MaproomError, InvalidArgumentError) as error:
        error_text = describe_error(error).message
    progress.empty()
    if not (sweep and sweep.points):
        return _SweepResult(query, None, b"", error_text)
    return _SweepResult(query, sweep, sweep.render_chart(), error_text)


def _evaluate_value(client: Client, scenario_hash: str, sweep: Sweep, value: float) -> SweepPoint:
    change = sweep.parameter, value
    result = client.evaluate(scenario_hash, sweep.game_count, change, sweep.player, sweep.opponent)
    return SweepPoint(value, result.wins, result.draws, result.losses, result.win_rate)


def _suggest_values(default: float) -> str:
    values = [round(default * factor, 2) for factor in (0.5, 0.75, 1)]
    is_integer = values[-1] == int(values[-1]) > 1
    return ", ".join(
        dict.fromkeys(f"{round(value) if is_integer else value:g}" for value in values)
    )


def _show_result(result: _SweepResult) -> None:
    if result.error_text:
        st.error(escape_markdown(result.error_text))
    if not (sweep := result.sweep):
        return
    st.text(sweep.label)
    show_chart(result.chart, f"Games won by {sweep.parameter}")
    rows = [(f"{point.value:g}", format_proportion(point.win_rate)) for point in sweep.points]
    show_table((sweep.parameter, "games won, with the 95% interval"), rows, "Sweep")
    with st.container(horizontal=True):
        st.download_button("Save the chart", result.chart, "sweep.svg", on_click="ignore")
        st.download_button("Save as CSV", sweep.export_csv(), "sweep.csv", on_click="ignore")
