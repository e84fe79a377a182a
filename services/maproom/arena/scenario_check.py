"""Finds what would spoil a lesson: the game's static warnings, and those of a few hundred games."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from maproom.arena.match import EvaluationResult, evaluate_player
from maproom.arena.matchups import Matchup
from maproom.arena.player_registry import load_player
from maproom.arena.players import list_script_names
from maproom.games.authoring import EARLY_TURN, get_authoring
from maproom.games.doctrines import BASELINE
from maproom.games.game import Game, Player
from maproom.games.view import DRAW, WIN, View
from maproom.kernels.jit import Array, Table
from maproom.stats.wilson import compute_wilson_interval

MAX_GAMES = 400
MIN_EARLY_SHARE = 0.25
MIN_DRAW_SHARE = 0.5
MAX_RARE_SHARE = 0.1  # a result is rare at this share or less,
_MAX_RARE_BOUND = 0.25  # if there are enough games to put its 95% interval below this
# Work is counted and not timed, so that every machine gives the same warnings. The unit is one
# unit-contact pair in one turn of one game.
MAX_WORK = 40_000_000
_WORK_PER_UNIT = 20
_WORK_PER_CALL = 1_000
_FIRST_ROUND_GAMES = 2  # per matchup; they measure the work of a game
_ROUND_GROWTH = 8
_MIN_INFORMATIVE_GAMES = 12  # with fewer, no result is rare


@dataclass(frozen=True)
class CheckReport:
    warnings: list[str]
    results: dict[Matchup, EvaluationResult]
    notes: list[str]  # what was left out to bound the work


def check_game(game: Game[Any], yield_cpu: Callable[[], None] = lambda: None) -> CheckReport:
    """Return a scenario's warnings, and the games behind them. `yield_cpu` is called every turn."""
    matchups = _list_matchups(game)
    requested_count = MAX_GAMES // len(matchups)
    results = _play_matchups(game, matchups, requested_count, _WorkMeter(yield_cpu))
    warnings = game.list_warnings()
    if results:
        warnings += [*_warn_of_early_ends(game, results), *_warn_of_balance(game, results)]
    notes = []
    game_count = min((result.game_count for result in results.values()), default=0)
    if game_count < requested_count:
        consequence = ", too few to judge its balance" * (game_count < _MIN_INFORMATIVE_GAMES)
        notes.append(
            f"the scenario is large, so each matchup had {game_count} of {requested_count} games"
            f"{consequence}; `maproom evaluate --table` plays more."
        )
    return CheckReport(warnings, results, notes)


def _list_matchups(game: Game[Any]) -> list[Matchup]:
    """Return each script for the commander against the usual opponent, and for the enemy."""
    script_names = [name for name in list_script_names(game) if name not in ("random", BASELINE)]
    names = script_names + [
        name for name, variant in game.variants.items() if variant.is_persistent
    ]
    opponent = game.usual_opponent
    if opponent and opponent not in list_script_names(game):
        opponent = "expert"  # as in a forecast, it substitutes for a model
    own_side = game.sides[game.usual_side]
    matchups = [Matchup(own_side, name, opponent) for name in names]
    enemy_sides = [side for side in game.sides if side != own_side]
    return matchups + [Matchup(side, name, "expert") for side in enemy_sides for name in names]


class _WorkExhaustedError(Exception):
    pass


class _WorkMeter:
    """Counts the work of the players that it wraps, and stops them at MAX_WORK."""

    def __init__(self, yield_cpu: Callable[[], None]) -> None:
        self.work = 0
        self._yield_cpu = yield_cpu

    def wrap(self, player: Player) -> Player:
        def play(view: View, seeds: Array) -> Table:
            self._yield_cpu()
            self.work += view.units.size * (view.contacts.shape[1] + _WORK_PER_UNIT)
            self.work += _WORK_PER_CALL
            if self.work > MAX_WORK:
                raise _WorkExhaustedError
            return player(view, seeds)

        return play


def _play_matchups(
    game: Game[Any], matchups: list[Matchup], requested_count: int, meter: _WorkMeter
) -> dict[Matchup, EvaluationResult]:
    """Play all matchups on the same seeds, in growing rounds, for as long as the work allows."""

    def play(matchup: Matchup, seeds: range) -> EvaluationResult:
        player = meter.wrap(load_player(game, matchup.player))
        opponent = meter.wrap(load_player(game, matchup.opponent)) if matchup.opponent else None
        return evaluate_player(game, player, opponent, seeds, game.get_side_index(matchup.side))

    rounds = []
    seeds = range(_FIRST_ROUND_GAMES)
    while seeds:
        work_before = meter.work
        try:
            rounds.append([play(matchup, seeds) for matchup in matchups])
        except _WorkExhaustedError:
            break
        # A tenth is kept in reserve, since a round that runs out of work is lost.
        affordable_count = (
            0.9 * (MAX_WORK - meter.work) * len(seeds) / (meter.work - work_before + 1)
        )
        next_count = min(int(affordable_count), _ROUND_GROWTH * len(seeds))
        seeds = range(seeds.stop, min(seeds.stop + next_count, requested_count))
    parts_by_matchup = zip(matchups, zip(*rounds, strict=True), strict=bool(rounds))
    return {matchup: EvaluationResult.concatenate(parts) for matchup, parts in parts_by_matchup}


def _describe_matchup(matchup: Matchup) -> str:
    against = f" against `{matchup.opponent}`" if matchup.opponent else ""
    return f"`{matchup.player}` as {matchup.side}{against}"


def _is_rare(count: int, game_count: int) -> bool:
    upper_bound = compute_wilson_interval(count, game_count)[1]
    return count <= MAX_RARE_SHARE * game_count and upper_bound < _MAX_RARE_BOUND


def _warn_of_early_ends(game: Game[Any], results: dict[Matchup, EvaluationResult]) -> Iterator[str]:
    if game.scenario.max_turns <= EARLY_TURN:
        yield f"max_turns: every game ends by turn {game.scenario.max_turns}; raise it"
        return
    matchup = max(results, key=lambda key: (results[key].turn_counts <= EARLY_TURN).sum())
    result = results[matchup]
    is_early = result.turn_counts <= EARLY_TURN
    if is_early.mean() < MIN_EARLY_SHARE:
        return
    endings = zip(result.results[is_early], result.end_conditions[is_early], strict=True)
    (code, condition), _ = Counter(endings).most_common(1)[0]
    enemy = next((side for side in game.sides if side != matchup.side), "the enemy")
    outcome = "a draw" if code == DRAW else f"a win for {matchup.side if code == WIN else enemy}"
    authoring = get_authoring(game.name)
    default_fix = authoring.forces_key, authoring.early_end_fix
    location, fix = authoring.early_end_fixes.get(condition, default_fix)
    yield (
        f"{location}: games end at once: {is_early.sum()} of {result.game_count} with "
        f"{_describe_matchup(matchup)} were over by turn {np.max(result.turn_counts[is_early])}, "
        f"most often as {outcome}{f' by {condition}' if condition else ''}; {fix}"
    )


def _warn_of_balance(game: Game[Any], results: dict[Matchup, EvaluationResult]) -> Iterator[str]:
    """Yield at most one warning: for draws, or for a result that no script can change."""
    authoring = get_authoring(game.name)
    own_side = game.sides[game.usual_side]
    own = {matchup: result for matchup, result in results.items() if matchup.side == own_side}
    enemy = {matchup: result for matchup, result in results.items() if matchup.side != own_side}
    game_count = next(iter(results.values())).game_count

    def count_wins(matchup: Matchup) -> int:
        return results[matchup].count_results(WIN)

    def describe(matchup: Matchup) -> str:
        return f"{_describe_matchup(matchup)}, won {count_wins(matchup)} of {game_count} games"

    draw_count = min(result.count_results(DRAW) for result in own.values())
    best = max(own, key=count_wins)
    worst = min(reversed(own), key=count_wins)  # in a tie, not the expert
    best_enemy = max(enemy, key=count_wins, default=None)
    prefix = f"{authoring.forces_key}: the result is one-sided:"
    weaken_fix = authoring.weaken_fix.format(side=own_side)
    if draw_count >= MIN_DRAW_SHARE * game_count and game_count >= _MIN_INFORMATIVE_GAMES:
        yield (
            f"max_turns: most games are draws, at least {draw_count} of {game_count} with every "
            "player; raise max_turns, or bring the forces and their goals closer together"
        )
    elif _is_rare(count_wins(best), game_count):
        fix = authoring.strengthen_fix.format(side=own_side)
        yield f"{prefix} {own_side}'s best player, {describe(best)}; {fix}"
    elif _is_rare(game_count - count_wins(worst), game_count):
        yield f"{prefix} even {own_side}'s weakest player, {describe(worst)}; {weaken_fix}"
    elif best_enemy and _is_rare(count_wins(best_enemy), game_count):
        yield f"{prefix} {best_enemy.side}'s best player, {describe(best_enemy)}; {weaken_fix}"
