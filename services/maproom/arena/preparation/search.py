"""Searches for the doctrine that does best in a matchup, within a share of a budget."""

import math
from collections.abc import Sequence

import numpy as np

from maproom.arena.preparation.budget import Budget
from maproom.arena.preparation.effects import sort_by_effect
from maproom.arena.preparation.matchup_runner import MatchupRunner, Scores
from maproom.arena.preparation.result import SEARCHED_DOCTRINE, Adviser
from maproom.arena.successive_halving import select_by_successive_halving
from maproom.games.doctrines import Doctrine, get_constant
from maproom.games.openings import SupportsOpenings
from maproom.games.seeds import sample_training_seeds
from maproom.kernels.jit import Array

_POPULATION_SIZE = 24
_ELITE_COUNT = 6
_GAMES_PER_CANDIDATE = 16
_MIN_GENERATION_COUNT = 3
# The standard deviation, as a fraction of each constant's range in log space. It falls linearly.
_FIRST_SIGMA = 0.22
_LAST_SIGMA = 0.08
# The shares of a search for selecting a starting point, and for validating the result.
_SELECTION_SHARE = 0.08
_VALIDATION_SHARE = 0.08
_OPENING_SHARE = 0.22  # before the evolution strategy, and again after it
_OPENING_FINAL_SHARE = 0.15  # of that, for the best opening against the incumbent
_VARIATION_SHARE = 0.6  # of the openings: those near the incumbent's
_GAMES_PER_OPENING = 24  # on average
_MIN_SELECTION_GAMES = 8  # for each named doctrine
_EFFECT_GAME_COUNT = 10
_SATURATION_GAME_COUNT = 300  # a doctrine that wins all of these leaves nothing to search for


class DoctrineSearch:
    """Every random choice comes from `rng`, and no limit is on the clock, so a search repeats.

    `runner` must charge its turns to `budget`.
    """

    def __init__(self, runner: MatchupRunner, budget: Budget, rng: np.random.Generator) -> None:
        self._runner = runner
        self._budget = budget
        self._rng = rng
        ranges = runner.game.doctrine_ranges
        self._names = list(ranges)
        self._log_lows = np.log([bounds.low for bounds in ranges.values()])
        self._log_spans = np.log([bounds.high for bounds in ranges.values()]) - self._log_lows

    def find_adviser(self, share: float, incumbent: Adviser | None = None) -> Adviser:
        """Improve on `incumbent`, or on the best named doctrine, with `share` of the budget.

        A search can lose to noise, so its result must beat its starting point on new seeds.
        """
        end_fraction = self._budget.spent_fraction + share * (1 - _VALIDATION_SHARE)
        game_count = self._budget.count_games(share)
        incumbent = incumbent or self._select_named_adviser(int(_SELECTION_SHARE * game_count))
        min_game_count = _MIN_GENERATION_COUNT * _POPULATION_SIZE * _GAMES_PER_CANDIDATE
        if game_count < min_game_count or not self._names or self._is_saturated(incumbent.doctrine):
            return incumbent
        opening_share = share * _OPENING_SHARE * isinstance(self._runner.game, SupportsOpenings)
        doctrine = self._select_opening(incumbent.doctrine, opening_share)
        doctrine = self._evolve_doctrine(doctrine, end_fraction - opening_share)
        doctrine = self._select_opening(doctrine, opening_share)
        seeds = sample_training_seeds(self._rng, _EFFECT_GAME_COUNT)
        doctrine = sort_by_effect(self._runner, doctrine, seeds)
        seed_count = math.ceil(self._budget.count_games(share * _VALIDATION_SHARE) / 2)
        scores = self._score_doctrines([doctrine, incumbent.doctrine], max(seed_count, 1))
        totals = list(zip(scores.wins.sum(axis=1), scores.fitness.sum(axis=1), strict=True))
        if totals[0] > totals[1]:
            return Adviser(name=SEARCHED_DOCTRINE, doctrine=doctrine)
        return incumbent

    def measure_win_rate(self, doctrine: Doctrine, share: float) -> float:
        """Return the win rate of `doctrine`, over the games that `share` of the budget pays for."""
        seed_count = max(self._budget.count_games(share), 1)
        return float(self._score_doctrines([doctrine], seed_count).wins.mean())

    def _score_doctrines(self, doctrines: Sequence[Doctrine], seed_count: int) -> Scores:
        return self._runner.play_doctrines(doctrines, sample_training_seeds(self._rng, seed_count))

    def _measure_fitness(self, doctrines: Sequence[Doctrine], seed_count: int) -> Array:
        return self._score_doctrines(doctrines, seed_count).fitness

    def _select_named_adviser(self, game_count: int) -> Adviser:
        """Return the best, by successive halving with `game_count` games in all."""
        doctrines: dict[str, Doctrine] = {"expert": {}, **self._runner.game.doctrines}
        if game_count < _MIN_SELECTION_GAMES * len(doctrines):
            return Adviser(name="expert")
        name = select_by_successive_halving(
            list(doctrines),
            lambda names, count: self._measure_fitness([doctrines[name] for name in names], count),
            game_count,
        )
        return Adviser(name=name, doctrine=dict(doctrines[name]))

    def _select_opening(self, doctrine: Doctrine, share: float) -> Doctrine:
        """Return `doctrine` with the best of a sample of openings, or unchanged."""
        game = self._runner.game
        if not isinstance(game, SupportsOpenings):
            return doctrine
        game_count = self._budget.count_games(share * (1 - _OPENING_FINAL_SHARE))
        count = game_count // _GAMES_PER_OPENING
        variation_count = int(_VARIATION_SHARE * count) if game.describe_opening(doctrine) else 0
        openings = [game.vary_opening(doctrine, self._rng) for _ in range(variation_count)]
        openings += game.sample_openings(self._runner.side, self._rng, count - variation_count)
        if not openings:
            return doctrine
        candidates = [{**doctrine, **opening} for opening in openings]
        best = select_by_successive_halving(candidates, self._measure_fitness, game_count)
        # The incumbent skips the early rounds, in which bad luck could eliminate it.
        game_count = self._budget.count_games(share * _OPENING_FINAL_SHARE)
        return select_by_successive_halving([doctrine, best], self._measure_fitness, game_count)

    def _is_saturated(self, doctrine: Doctrine) -> bool:
        # The small batch spares most doctrines the large one.
        seed_counts = _SATURATION_GAME_COUNT // 10, _SATURATION_GAME_COUNT
        return all(self._score_doctrines([doctrine], count).wins.all() for count in seed_counts)

    def _evolve_doctrine(self, start: Doctrine, end_fraction: float) -> Doctrine:
        """Run an evolution strategy from `start`, until `end_fraction` of the budget is spent.

        Each generation samples mirrored pairs, and moves to a weighted mean of the best few.
        """
        tuning = self._runner.game.tunings["expert"]
        values = [get_constant(tuning, start, name) for name in self._names]
        logarithms = np.log(np.maximum(values, np.exp(self._log_lows)))
        mean = (logarithms - self._log_lows) / self._log_spans
        rank_weights = np.log(_ELITE_COUNT + 0.5) - np.log(np.arange(_ELITE_COUNT) + 1)
        fractions = self._budget.spent_fraction, end_fraction
        while self._budget.spent_fraction < end_fraction:
            sigma = np.interp(self._budget.spent_fraction, fractions, (_FIRST_SIGMA, _LAST_SIGMA))
            noise = self._rng.normal(size=(_POPULATION_SIZE // 2, len(mean)))
            points = np.clip(mean + sigma * np.concatenate([noise, -noise]), 0, 1)
            doctrines = [self._build_doctrine(start, point) for point in points]
            fitness = self._measure_fitness(doctrines, _GAMES_PER_CANDIDATE).mean(axis=1)
            elite = points[np.argsort(-fitness, kind="stable")[:_ELITE_COUNT]]
            mean = np.average(elite, axis=0, weights=rank_weights)
        doctrine = self._build_doctrine(start, mean)
        return {name: float(f"{value:.3g}") for name, value in doctrine.items()}

    def _build_doctrine(self, start: Doctrine, point: Array) -> Doctrine:
        """Return `start`, with the searched constants at `point` of the unit cube."""
        values = np.exp(self._log_lows + self._log_spans * point)
        return {**start, **dict(zip(self._names, values.tolist(), strict=True))}
