"""The player `lookahead`, which the forecast service runs as an opponent."""

import pytest

from helpers.games import make_seeds
from maproom.arena import lookahead
from maproom.arena.match import play_to_end
from maproom.arena.player_registry import load_player
from maproom.games.loading import load_built_in_game


def play_against_expert(player_name):
    """Return the serialized final state."""
    game = load_built_in_game("tank-duel")
    state = game.reset(make_seeds(1, 4))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(lookahead, "_GROUP_PLAYOUTS", 32)
        monkeypatch.setattr(lookahead, "_VALIDATION_PLAYOUTS", (32,))
        play_to_end(game, state, [load_player(game, player_name), load_player(game, "expert")])
    return game.serialize_state(state, 0)


@pytest.fixture(scope="module")
def final_state():
    return play_against_expert("lookahead")


def test_lookahead_is_deterministic(final_state):
    assert play_against_expert("lookahead") == final_state


def test_lookahead_deviates_from_the_expert(final_state):
    assert play_against_expert("expert") != final_state
