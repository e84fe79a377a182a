"""The rules, scenarios and scripted players are frozen: every learning result is measured on them.

If a playthrough must change, increment the game's `rules_version`, retrain its model, and run this
file as a script to record the new playthroughs.
"""

import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from maproom.arena.match import evaluate_on_all_sides, evaluate_player, play_to_end
from maproom.arena.player_registry import load_opponent, load_player
from maproom.arena.players import get_scripted_player
from maproom.games.loading import create_game, load_built_in_game
from maproom.games.registry import list_benchmark_scenarios
from maproom.games.revisions import find_original_scenario
from maproom.games.view import DRAW, LOSS, WIN
from maproom.policy.onnx_policy import OnnxPolicy
from maproom.pretrained import shipped_model

PLAYTHROUGHS_PATH = Path(__file__).with_name("playthroughs.json")
OPTIONAL_RULE_PLAYTHROUGHS = json.loads(
    Path(__file__).with_name("optional_rule_playthroughs.json").read_text()
)
PLAYTHROUGH_COUNT = 5
EVALUATION_GAME_COUNT = 1_000
LAND_SCENARIOS = ["tank-duel", "skirmish", "tank-company", "jungle", "jungle-contact"]


@cache
def load_original_game(scenario_name):
    """Return the game of a built-in scenario, as it was defined before any revision."""
    return create_game(find_original_scenario(load_built_in_game(scenario_name).scenario))


def summarize_games(game, player_name):
    """Return the turn counts and the final states' hash of a player against `baseline`."""
    state = game.reset(np.arange(PLAYTHROUGH_COUNT))
    players = [get_scripted_player(game, name) for name in (player_name, "baseline")]
    play_to_end(game, state, players[: len(game.sides)])
    final_states = [game.serialize_state(state, index) for index in range(PLAYTHROUGH_COUNT)]
    digest = hashlib.sha256(b"".join(final_states)).hexdigest()
    return f"turns {state.games['turn'].tolist()} {digest[:16]}"


def summarize_playthroughs(scenario_name):
    game = load_original_game(scenario_name)
    summary = {"rules_version": game.rules_version, "scenario": game.scenario.hash}
    return summary | {name: summarize_games(game, name) for name in [*game.scripts, "random"]}


def measure_win_rate(scenario_name, player_name, opponent_name=None, load_game=load_original_game):
    """Return the win rate, with the games split evenly between the sides."""
    game = load_game(scenario_name)
    player = load_player(game, player_name)
    opponent = load_opponent(game, opponent_name)
    return evaluate_on_all_sides(game, player, opponent, EVALUATION_GAME_COUNT).win_rate


@pytest.mark.parametrize("scenario_name", list_benchmark_scenarios())
def test_playthroughs_match_the_recording(scenario_name):
    expected = json.loads(PLAYTHROUGHS_PATH.read_text())[scenario_name]
    assert summarize_playthroughs(scenario_name) == expected


@pytest.mark.parametrize(("scenario_name", "expected"), OPTIONAL_RULE_PLAYTHROUGHS.items())
def test_the_baseline_is_frozen_under_the_optional_rules(scenario_name, expected):
    assert summarize_games(load_built_in_game(scenario_name), "baseline") == expected


@pytest.mark.parametrize("scenario_name", ["skirmish", "air-raid"])
def test_the_baseline_fixes_every_constant(scenario_name):
    game = load_built_in_game(scenario_name)
    assert set(game.tunings["expert"]._fields) <= set(game.doctrines["baseline"])


@pytest.mark.parametrize(
    ("scenario_name", "player_name", "min_win_rate", "max_win_rate"),
    [
        ("air-raid", "first-come", 0.15, 0.25),
        ("air-saturation", "baseline", 0.40, 0.60),
        ("air-raid", "model", 0.70, 1),
    ],
)
def test_air_win_rate_is_in_the_documented_range(
    scenario_name, player_name, min_win_rate, max_win_rate
):
    assert min_win_rate <= measure_win_rate(scenario_name, player_name) <= max_win_rate


@pytest.mark.parametrize("scenario_name", LAND_SCENARIOS)
@pytest.mark.parametrize(
    ("opponent_name", "min_win_rate"), [("random", 0.95), ("rush", 0.65), ("ambush", 0.65)]
)
def test_hex_expert_beats_the_scripted_opponent(scenario_name, opponent_name, min_win_rate):
    assert measure_win_rate(scenario_name, "expert", opponent_name) >= min_win_rate


@pytest.mark.parametrize("scenario_name", ["skirmish", "tank-company"])
def test_hex_expert_beats_ambush_under_the_stacking_limit(scenario_name):
    assert measure_win_rate(scenario_name, "expert", "ambush", load_built_in_game) >= 0.65


@pytest.mark.parametrize("load_game", [load_original_game, load_built_in_game])
def test_symmetric_map_favors_neither_side(load_game):
    game = load_game("skirmish")
    expert = get_scripted_player(game, "expert")
    result = evaluate_player(game, expert, expert, range(10_000), 0)
    assert abs(result.count_results(WIN) - result.count_results(LOSS)) <= 300
    assert result.count_results(DRAW) < 1_500


@pytest.mark.parametrize("scenario_name", ["air-raid", "air-saturation", *LAND_SCENARIOS])
def test_shipped_model_has_a_trial_for_the_scenario_hash(scenario_name):
    game = load_built_in_game(scenario_name)
    assert game.scenario.hash in OnnxPolicy(shipped_model(game.name).read_bytes()).manifest.trials


if __name__ == "__main__":
    summaries = {name: summarize_playthroughs(name) for name in list_benchmark_scenarios()}
    PLAYTHROUGHS_PATH.write_text(json.dumps(summaries, indent=2) + "\n")
