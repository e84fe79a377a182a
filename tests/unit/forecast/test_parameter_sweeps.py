"""Overriding a scenario's parameters, and sweeping one over a list of values."""

import pytest

from helpers.cli import run_cli_error, run_cli_json
from helpers.drills import parse_csv
from maproom.arena.match import evaluate_player
from maproom.arena.players import get_scripted_player
from maproom.common.errors import InvalidArgumentError
from maproom.games.loading import load_built_in_game, override_parameters
from maproom.games.parameters import list_parameters
from maproom.games.view import WIN
from maproom.reports.sweeps import parse_sweep_values


@pytest.fixture(scope="module")
def sweep_outputs(tmp_path_factory):
    """The points and the plot of one sweep."""
    plot_file = tmp_path_factory.mktemp("sweep") / "ammo.svg"
    options = ("--games", 40, "--sweep", "UNIT_TYPES.*.AMMO=5:35:15", "--plot", plot_file)
    return run_cli_json("evaluate", "air-raid", *options)["sweep"], plot_file.read_text()


def test_a_sweep_plays_each_value(sweep_outputs):
    points, _ = sweep_outputs
    assert [point["value"] for point in points] == [5, 20, 35]
    assert points[0]["wins"] == 0 < points[2]["interval"][0]


def test_a_sweep_is_plotted(sweep_outputs):
    _, plot = sweep_outputs
    assert "expert in air-raid" in plot


def test_a_sweeps_csv_names_its_opponent_and_games(tmp_path):
    options = "--games", 4, "--opponent", "rush", "--sweep", "max_turns=5,6"
    run_cli_json("evaluate", "tank-duel", *options, "--csv", tmp_path / "turns.csv")
    rows = parse_csv((tmp_path / "turns.csv").read_bytes())
    cells = [(row["opponent"], row["games"], row["value"]) for row in rows]
    assert cells == [("rush", "4", "5.0"), ("rush", "4", "6.0")]


def test_an_unknown_parameter_gets_a_suggestion():
    error = run_cli_error("evaluate", "air-raid", "--sweep", "ammo=1,2")
    assert "did you mean unit_types.long-range.ammo" in error


def test_an_override_can_shorten_a_list():
    game = override_parameters(load_built_in_game("air-saturation"), {"units": 7})
    assert game.capacity(0)[0] == 7


def test_an_override_sets_both_ends_of_a_range():
    game = override_parameters(load_built_in_game("air-saturation"), {"waves.1.raiders.drone": 3})
    assert game.scenario.waves[0].raiders["drone"] == (3, 3)


def test_an_overridden_unit_count_changes_the_result():
    game = override_parameters(load_built_in_game("skirmish"), {"sides.blue.units.1.count": 9})
    expert = get_scripted_player(game, "expert")
    assert evaluate_player(game, expert, expert, range(20), 0).count_results(WIN) >= 19


def test_parameters_are_listed_with_their_values():
    parameters = list_parameters(load_built_in_game("skirmish").scenario)
    assert parameters["weapons.tank-gun.rounds"] == 30


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("units", 13, "cut to 1 to 12"),
        ("unit_types.long-range.ammo", 2.5, "unit_types.long-range.ammo: it should be a valid int"),
        ("rules.range_penalty", 7, "less than or equal to 1"),
    ],
)
def test_an_invalid_override_is_rejected(path, value, message):
    with pytest.raises(InvalidArgumentError, match=message):
        override_parameters(load_built_in_game("air-saturation"), {path: value})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3, 1 2", [1, 2, 3]),
        ("0,5; 0,7", [0.5, 0.7]),
        ("0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("2:4", [2, 3, 4]),
    ],
)
def test_sweep_values_are_parsed_from_a_list_or_a_range(text, expected):
    assert parse_sweep_values(text) == expected


@pytest.mark.parametrize("text", ["", "a,b", "nan", "5:1", "1:2:0", "1:1e300", "1:2:3:4"])
def test_invalid_sweep_values_are_rejected(text):
    with pytest.raises(InvalidArgumentError):
        parse_sweep_values(text)
