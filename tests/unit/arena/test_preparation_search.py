"""The search for a matchup's doctrine, and the figures that it reports."""

import pytest

from helpers.games import make_seeds
from maproom.arena.match import evaluate_player
from maproom.arena.players import get_scripted_player
from maproom.arena.preparation.description import describe_doctrine
from maproom.arena.preparation.effects import sort_by_effect
from maproom.arena.preparation.matchup_runner import MatchupRunner
from maproom.arena.preparation.pool import list_mixture_indices, select_robust_index
from maproom.arena.preparation.prepare import PERSON, prepare_matchup
from maproom.games.doctrines import get_constant
from maproom.games.loading import create_game_from_fields, load_built_in_game
from maproom.games.seeds import FIRST_TRIAL_SEED
from maproom.games.view import WIN
from maproom.generator.splits import Split, generate_fields

SMALL_EFFORT = 0.02


@pytest.fixture(scope="module")
def game():
    return load_built_in_game("tank-duel")


@pytest.mark.parametrize("scenario_name", ["skirmish", "air-saturation"])
def test_doctrines_that_share_a_batch_play_as_they_do_alone(scenario_name):
    game = load_built_in_game(scenario_name)
    opponent = game.scripts.get("rush")
    doctrines = [{}, *game.doctrines.values()][:3]
    scores = MatchupRunner(game, 0, [opponent]).play_doctrines(doctrines, make_seeds(12))
    for doctrine, wins in zip(doctrines, scores.wins, strict=True):
        result = evaluate_player(game, game.create_expert(doctrine), opponent, range(12), 0)
        assert wins.tolist() == (result.results == WIN).tolist()


def test_the_opponents_of_a_pool_take_the_seeds_in_turn(game):
    opponents = [game.scripts["baseline"], get_scripted_player(game, "random")]
    scores = MatchupRunner(game, 0, opponents).play_doctrines([{}, {}], make_seeds(40))
    for index, opponent in enumerate(opponents):
        result = evaluate_player(game, game.create_expert({}), opponent, range(index, 40, 2), 0)
        assert scores.wins[1, index::2].tolist() == (result.results == WIN).tolist()


def test_a_prepared_doctrine_beats_the_expert_on_other_seeds():
    game = create_game_from_fields(generate_fields("infantry-only", Split.TRAINING, 10))
    opponent = game.scripts["baseline"]
    doctrine = prepare_matchup(game, 0, opponent, {}, effort=0.3).recommended.adviser.doctrine
    prepared, unprepared = (
        evaluate_player(game, game.create_expert(values), opponent, range(300), 0).win_rate
        for values in (doctrine, {})
    )
    assert prepared > unprepared + 0.15


def test_the_reported_wins_are_those_of_the_trial_seeds(game):
    opponent = game.scripts["ambush"]
    measurement = prepare_matchup(game, 1, opponent, {}, effort=SMALL_EFFORT).recommended
    seeds = range(FIRST_TRIAL_SEED, FIRST_TRIAL_SEED + measurement.games)
    player = game.create_expert(measurement.adviser.doctrine)
    assert evaluate_player(game, player, opponent, seeds, 1).count_results(WIN) == measurement.wins


def test_reusing_a_result_gives_what_starting_again_gives(game):
    models = {"a" * 64: game.scripts["rush"]}
    previous = prepare_matchup(game, 0, PERSON, {}, effort=SMALL_EFFORT)
    reused = prepare_matchup(game, 0, PERSON, models, effort=SMALL_EFFORT, previous=previous)
    assert reused == prepare_matchup(game, 0, PERSON, models, effort=SMALL_EFFORT)
    assert {"expert", "baseline", "rush", "ambush"} <= {
        member.name for member in reused.opponent_pool
    }


def test_an_opponent_gets_more_games_the_less_is_gained_against_it():
    assert sorted(list_mixture_indices([[0.3, 0.0, -0.2, 0.1]])) == [0, 1, 1, 2, 2, 2, 3]


def test_an_opponent_keeps_the_games_that_an_earlier_round_gave_it():
    assert sorted(list_mixture_indices([[0.3, 0.0], [0.0, 0.0]])) == [0, 0, 1, 1, 1]


def test_a_large_loss_against_one_opponent_outweighs_a_better_mean():
    assert select_robust_index([[0.1, 0.1, 0.1], [0.4, 0.4, -0.2]]) == 0
    assert select_robust_index([[0.1, 0.1, 0.1], [0.4, 0.4, -0.02]]) == 1


def test_a_weaker_model_is_not_recommended(game):
    models = {"a" * 64: get_scripted_player(game, "random")}
    preparation = prepare_matchup(game, 0, game.scripts["rush"], models, effort=SMALL_EFFORT)
    assert preparation.recommended == preparation.doctrine
    assert preparation.models[0].wins < preparation.doctrine.wins


def test_progress_rises_to_one(game):
    fractions = []
    opponent = game.scripts["rush"]
    prepare_matchup(game, 0, opponent, {}, effort=SMALL_EFFORT, on_progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[0] < 0.5
    assert fractions[-1] == 1


@pytest.mark.parametrize("scenario_name", ["skirmish", "air-raid"])
def test_every_searched_constant_has_its_default_within_its_range(scenario_name):
    game = load_built_in_game(scenario_name)
    assert game.doctrine_ranges
    for name, bounds in game.doctrine_ranges.items():
        assert bounds.low <= get_constant(game.tunings["expert"], {}, name) <= bounds.high, name


def test_a_description_omits_small_and_contrary_changes(game):
    tuning = game.tunings["expert"]
    doctrine = {
        "enemy_point_weight": tuning.enemy_point_weight * 10,
        "losing_urgency": tuning.losing_urgency / 3,
        "hiding_weight": tuning.hiding_weight * 1.01,
        "danger_weight": tuning.danger_weight / 3,
    }
    assert describe_doctrine(game, doctrine) == "presses on harder, accepts more risk"


def test_a_doctrine_keeps_only_the_constants_that_change_orders(game):
    doctrine = {"exit_urgency": 0.1, "focus_ratio": 5, "point_field_weight": 10}
    runner = MatchupRunner(game, 0, [game.scripts["rush"]])
    names = list(sort_by_effect(runner, doctrine, make_seeds(8)))
    assert names[0] == "point_field_weight"
    assert "exit_urgency" not in names
