"""Resolves the two players of a match, where either may be prepared for the other."""

from maproom.arena.lookahead import create_lookahead_player
from maproom.arena.player_registry import load_opponent, load_player
from maproom.arena.players import create_search_opponent
from maproom.arena.preparation.local import (
    PREPARED_PLAYERS,
    RECOMMENDED,
    LocalPreparer,
    get_other_side,
)
from maproom.games.game import Player


def load_match_players(
    preparer: LocalPreparer, side: int, player_name: str, opponent_name: str
) -> tuple[Player, Player | None]:
    """Return the player of `side` and its opponent, and prepare those that need it.

    `recommended` and `lookahead` on `side` are prepared against the opponent. `recommended` as the
    opponent is prepared against the player, or if that is one of those two, against the default.
    """
    game = preparer.game
    # Loading prepares nothing, so an unknown name is rejected before any search starts.
    player = load_player(game, player_name)
    opponent = load_opponent(game, opponent_name)
    player_key = player_name.lower()
    opponent_key = opponent_name.lower()
    if opponent_key in PREPARED_PLAYERS:
        enemy_name = "" if player_key in (RECOMMENDED, "lookahead") else player_name
        adviser = preparer.select_adviser(opponent_key, get_other_side(game, side), enemy_name)
        opponent = preparer.create_player(adviser)
    if player_key in PREPARED_PLAYERS:
        player = preparer.create_player(preparer.select_adviser(player_key, side, opponent_name))
    elif player_key == "lookahead":
        player = _create_prepared_lookahead(preparer, side, opponent_name)
    return player, opponent


def _create_prepared_lookahead(preparer: LocalPreparer, side: int, opponent_name: str) -> Player:
    """Return `recommended` with the search of each turn, as an exercise runs it."""
    game = preparer.game
    preparation = preparer.prepare(side, preparer.identify_opponent(side, opponent_name))
    recommended = preparation.recommended.adviser
    others = [entry.adviser for entry in (preparation.doctrine, *preparation.models)]
    return create_lookahead_player(
        game,
        preparer.create_player(recommended),
        create_search_opponent(game, opponent_name.lower() or game.usual_opponent),
        doctrine=preparation.doctrine.adviser.doctrine,
        alternatives={
            adviser.model_sha256 or "expert": preparer.create_player(adviser)
            for adviser in others
            if adviser != recommended
        },
    )
