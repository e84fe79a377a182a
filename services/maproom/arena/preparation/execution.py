"""Prepares a `Matchup` with models from files, as a command and the services' worker both do."""

from collections.abc import Callable, Collection
from typing import Any, Literal

from maproom.arena.preparation.adviser_players import ModelFiles, create_adviser_player
from maproom.arena.preparation.matchup import PERSON_OPPONENT, Matchup
from maproom.arena.preparation.prepare import PERSON, prepare_matchup
from maproom.arena.preparation.result import Adviser, Preparation
from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Game, Player
from maproom.games.view import View
from maproom.kernels.jit import Array, Table


class _CandidateError(Exception):
    """A candidate model cannot play. Its argument is the model's SHA-256."""


def run_preparation(
    game: Game[Any],
    matchup: Matchup,
    candidate_hashes: Collection[str],
    model_files: ModelFiles,
    previous: Preparation | None,
    on_progress: Callable[[float], None],
) -> Preparation:
    """Return the matchup's advisers. A candidate model that cannot play it is left out.

    `model_files` holds the candidates, and the opponent if that is a model.
    """
    remaining_hashes = sorted(set(candidate_hashes))
    while True:
        try:
            return prepare_matchup(
                game,
                game.sides.index(matchup.side),
                _create_opponent(game, matchup.opponent, model_files),
                {
                    sha256: _create_candidate(game, sha256, model_files)
                    for sha256 in remaining_hashes
                },
                effort=matchup.effort,
                previous=previous,
                on_progress=on_progress,
            )
        except _CandidateError as error:
            remaining_hashes.remove(error.args[0])


def _create_opponent(
    game: Game[Any], opponent: Adviser | None, model_files: ModelFiles
) -> Player | Literal["person"] | None:
    if opponent == PERSON_OPPONENT:
        return PERSON
    return create_adviser_player(game, opponent, model_files) if opponent else None


def _create_candidate(game: Game[Any], sha256: str, model_files: ModelFiles) -> Player:
    def play(view: View, seeds: Array) -> Table:
        try:
            return player(view, seeds)
        except InvalidArgumentError as error:
            raise _CandidateError(sha256) from error

    try:
        player = create_adviser_player(
            game, Adviser(name="model", model_sha256=sha256), model_files
        )
    except InvalidArgumentError as error:
        raise _CandidateError(sha256) from error
    return play
