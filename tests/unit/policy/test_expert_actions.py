"""The input `expert_actions`, and the decoding of the action that it marks."""

import numpy as np
import pytest

from helpers.games import make_seeds, play_turns
from maproom.arena.match import select_orders
from maproom.arena.players import get_scripted_player
from maproom.games.loading import load_built_in_game
from maproom.policy.inputs import EXPERT_INPUT, EncodedView

SCENARIO_NAMES = ("two-fronts", "river-crossing")
SEEDS = make_seeds(3)


def iterate_encoded_views(game):
    for views, _ in play_turns(game, game.reset(SEEDS), "expert"):
        yield views[0], EncodedView(game, views[0], game.encode(views[0]), [EXPERT_INPUT])


@pytest.mark.parametrize("scenario_name", SCENARIO_NAMES)
def test_the_marked_actions_decode_to_the_experts_orders(scenario_name):
    game = load_built_in_game(scenario_name)
    expert = get_scripted_player(game, "expert")
    inexpressible_count = 0
    for view, encoded in iterate_encoded_views(game):
        actions = encoded.tensors[EXPERT_INPUT].argmax(axis=2)
        has_decision = game.needs_decision(view)
        expected = select_orders(game, expert, view, SEEDS)[has_decision]
        assert (encoded.decode_actions(actions)[has_decision] == expected).all()
        inexpressible_count += (game.decode(view, actions)[has_decision] != expected).sum()
    assert inexpressible_count > 0


@pytest.mark.parametrize("scenario_name", SCENARIO_NAMES)
def test_one_legal_action_is_marked_where_there_is_a_decision(scenario_name):
    game = load_built_in_game(scenario_name)
    for view, encoded in iterate_encoded_views(game):
        marked_counts = (encoded.tensors[EXPERT_INPUT] * encoded.tensors["action_mask"]).sum(axis=2)
        assert (marked_counts == game.needs_decision(view)[:, None]).all()


@pytest.mark.parametrize("scenario_name", SCENARIO_NAMES)
def test_other_actions_keep_their_meaning_and_mix_legally_with_the_experts(scenario_name):
    game = load_built_in_game(scenario_name)
    rng = np.random.default_rng(0)
    for view, encoded in iterate_encoded_views(game):
        marks = encoded.tensors[EXPERT_INPUT]
        scores = (1 + rng.random(marks.shape) + marks / 2) * encoded.tensors["action_mask"]
        actions = scores.argmax(axis=2)
        orders = encoded.decode_actions(actions)
        is_unmarked = actions != marks.argmax(axis=2)
        assert (orders == game.decode(view, actions))[is_unmarked].all()
        assert not game.check_orders(view, orders).any()
