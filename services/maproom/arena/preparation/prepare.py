"""Selects the best adviser for a matchup, and measures it on other seeds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, Literal

import numpy as np

from maproom.arena.preparation.budget import Budget
from maproom.arena.preparation.matchup_runner import MatchupRunner
from maproom.arena.preparation.pool import (
    create_pool_players,
    grow_opponent_pool,
    list_script_members,
)
from maproom.arena.preparation.result import Adviser, Measurement, Preparation
from maproom.arena.preparation.search import DoctrineSearch
from maproom.games.game import Game, Player
from maproom.games.seeds import FIRST_TRAINING_SEED, FIRST_TRIAL_SEED, sample_training_seeds
from maproom.games.view import View
from maproom.stats.intervals import estimate_paired_difference

PERSON: Final = "person"
# The estimated CPU time of the games at effort 1.
_NAMED_OPPONENT_SECONDS = 25.0
_PERSON_SECONDS = 100.0
_MEASUREMENT_SHARE = 0.04  # of the budget, for each adviser that is reported
_MEASUREMENT_GAME_RANGE = 16, 400
_SEARCH_SHARE = 0.84
_SAMPLE_GAME_COUNT = 8


def prepare_matchup(
    game: Game[Any],
    side: int,
    opponent: Player | Literal["person"] | None,
    models: Mapping[str, Player],
    *,
    effort: float = 1.0,
    previous: Preparation | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
    yield_cpu: Callable[[], None] = lambda: None,
) -> Preparation:
    """Return the advisers for `side`. Equal arguments give an equal result.

    Args:
        opponent: None if the enemy is part of the rules.
        models: the candidate models, by SHA-256.
        effort: a factor on the number of games.
        previous: a result for the same matchup with other models, whose doctrine is reused.
        on_progress: receives the fraction of the work that is done.
        yield_cpu: called before each turn of a batch of games. It may raise, to cancel.
    """
    is_person = isinstance(opponent, str) and len(game.sides) > 1
    seconds = _PERSON_SECONDS if is_person else _NAMED_OPPONENT_SECONDS
    budget = Budget(game, seconds * effort, on_progress)
    rng = np.random.default_rng(0)
    named_opponents = [opponent] if callable(opponent) else []

    def record_turn(view: View) -> None:
        yield_cpu()
        budget.record_turn(view)

    def create_search(own_side: int, players: Sequence[Player]) -> DoctrineSearch:
        return DoctrineSearch(MatchupRunner(game, own_side, players, record_turn), budget, rng)

    def create_runner(pool: Sequence[Adviser]) -> MatchupRunner:
        return MatchupRunner(
            game, side, named_opponents or create_pool_players(game, pool), record_turn
        )

    # A few games show what one costs.
    pool: Sequence[Adviser] = list_script_members(game) if is_person else ()
    create_runner(pool).play_doctrines([{}], sample_training_seeds(rng, _SAMPLE_GAME_COUNT))
    game_count = int(np.clip(budget.count_games(_MEASUREMENT_SHARE), *_MEASUREMENT_GAME_RANGE))
    if previous:
        best, pool = previous.doctrine.adviser, previous.opponent_pool
    elif is_person:
        best, pool = grow_opponent_pool(game, side, create_search, _SEARCH_SHARE)
    else:
        best = create_search(side, named_opponents).find_adviser(_SEARCH_SHARE)
    preparation = _measure_advisers(create_runner(pool), best, models, previous, game_count)
    on_progress(1.0)
    return preparation.model_copy(update={"opponent_pool": tuple(pool)})


def _measure_advisers(
    runner: MatchupRunner,
    best: Adviser,
    models: Mapping[str, Player],
    previous: Preparation | None,
    game_count: int,
) -> Preparation:
    """Measure the `best` doctrine, the standard expert and the models, and recommend one."""
    game = runner.game

    def measure_adviser(adviser: Adviser) -> Measurement:
        player = models.get(adviser.model_sha256) or game.create_expert(adviser.doctrine)
        wins = runner.play_player(player, FIRST_TRIAL_SEED + np.arange(game_count)).wins
        return Measurement(adviser=adviser, games=game_count, wins=int(wins.sum()))

    if previous:
        doctrine, expert = previous.doctrine, previous.expert
    else:
        doctrine = measure_adviser(best)
        expert = measure_adviser(Adviser(name="expert")) if best.doctrine else doctrine
    measured_models = {
        sha256: measure_adviser(Adviser(name="model", model_sha256=sha256)) for sha256 in models
    }
    selected = _select_model(runner, game.create_expert(best.doctrine), models, game_count)
    return Preparation(
        recommended=measured_models[selected] if selected else doctrine,
        doctrine=doctrine,
        expert=expert,
        models=tuple(measured_models.values()),
    )


def _select_model(
    runner: MatchupRunner, expert: Player, models: Mapping[str, Player], game_count: int
) -> str | None:
    """Return the key of the model that wins most, if it significantly beats `expert`.

    The expert is preferred, because it can explain its orders and plan around a commander's.
    """
    if not models:
        return None
    seeds = FIRST_TRAINING_SEED + np.arange(game_count)
    wins = {key: runner.play_player(model, seeds).wins[0] for key, model in models.items()}
    best = max(wins, key=lambda key: wins[key].sum())
    gain = estimate_paired_difference(wins[best], runner.play_player(expert, seeds).wins[0])
    return best if gain.low > 0 else None
