"""Reward functions, for the Gymnasium and PettingZoo environments and for the trainer.

Each takes one side's views `before` and `after` a turn, and returns an array of shape (games,).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maproom.games.capabilities import compute_goal_distance
from maproom.games.game import Game
from maproom.games.view import DRAW, LOSS, WIN, View
from maproom.kernels.jit import Array, Table

LOSS_REWARD = -1  # in the environments, where a win gives 1
_DRAW_UTILITY = 0.3
_LEAD_UTILITY = 0.3  # the lead tells candidates apart where nearly all games end alike
_HORIZON_WIN_UTILITY = 0.5
# MADM-PPO's reward table, divided by its reward for a win.
_PAPER_WIN_REWARD = 20
_APPROACH_REWARD = 0.5 / _PAPER_WIN_REWARD
_NO_APPROACH_REWARD = -0.3 / _PAPER_WIN_REWARD
_TURN_REWARD = -0.005 / _PAPER_WIN_REWARD
_HIT_REWARD = 5 / _PAPER_WIN_REWARD
_HITS_PER_SCORE_SCALE = 6  # a game's `score_scale` equals about this many of the paper's hits


@dataclass(frozen=True)
class RewardWeights:
    """The weights of the terms of `compute_training_reward`."""

    score: float
    enemy_score: float  # relative to `score`
    approach: float
    threat_shaping: bool


def compute_env_reward(game: Game[Any], before: View, after: View) -> Array:
    """Return the change in the lead over `score_scale`, plus 1 for a win or -1 for a loss."""
    lead_gain = compute_lead(after) - compute_lead(before)
    results = after.header["result"]
    result_reward = (results == WIN) + np.float32(LOSS_REWARD) * (results == LOSS)
    rewards: Array = lead_gain / np.float32(game.score_scale) + result_reward
    return rewards


def compute_search_utility(game: Game[Any], final_view: View) -> Array:
    """Return the objective of the searches for doctrines and plans. A win is worth 1."""
    results = final_view.header["result"]
    lead = np.tanh(compute_lead(final_view) / game.score_scale)
    utilities: Array = (results == WIN) + _DRAW_UTILITY * (results == DRAW) + _LEAD_UTILITY * lead
    return utilities


def compute_horizon_utility(game: Game[Any], view: View) -> Array:
    """Return the objective of playouts that are cut short, in which most games are running."""
    results = view.header["result"]
    outcomes = (results == WIN).astype(np.float64) - (results == LOSS)
    utilities: Array = compute_lead(view) / game.score_scale + _HORIZON_WIN_UTILITY * outcomes
    return utilities


def compute_lead(view: View) -> Array:
    """Return the side's score minus the enemy's, in each game."""
    lead: Array = view.header["score"] - view.header["enemy_score"]
    return lead


def compute_training_reward(
    game: Game[Any], before: View, orders: Table, after: View, weights: RewardWeights
) -> Array:
    """Return the weighted change in the scores, plus 1 for a win, plus the shaping terms.

    A loss has no penalty, because an untrained policy would learn to avoid the enemy.
    """
    own_gain, enemy_gain = (
        (after.header[column] - before.header[column]) / game.score_scale
        for column in ("score", "enemy_score")
    )
    rewards: Array = weights.score * (own_gain - weights.enemy_score * enemy_gain)
    rewards += after.header["result"] == WIN
    if weights.approach:
        approach = compute_goal_distance(game, before) - compute_goal_distance(game, after)
        # The loss of a unit also changes the mean distance, so such turns are excluded.
        rewards += weights.approach * approach * (enemy_gain == 0)
    if weights.threat_shaping:
        rewards += _compute_threat_shaping(game, before, orders, after, own_gain, enemy_gain)
    return rewards


def _compute_threat_shaping(
    game: Game[Any], before: View, orders: Table, after: View, own_gain: Array, enemy_gain: Array
) -> Array:
    """Weight hits by the mean threat of the targets, and hits taken by the maximum threat."""
    threats = game.assess_threats(before).closeness
    is_target = orders["target"][:, :, None] == before.contacts["id"][:, None]
    is_target &= (threats > 0)[:, None]
    target_count = np.maximum(is_target.sum(axis=(1, 2)), 1)
    mean_target_threat = (is_target * threats[:, None]).sum(axis=(1, 2)) / target_count
    weighted_hits = mean_target_threat * own_gain - threats.max(axis=1, initial=0) * enemy_gain
    old_distance = compute_goal_distance(game, before)
    new_distance = compute_goal_distance(game, after)
    approach_reward = np.select(
        [new_distance < old_distance, new_distance > 0], [_APPROACH_REWARD, _NO_APPROACH_REWARD], 0
    )
    hit_reward = _HIT_REWARD * _HITS_PER_SCORE_SCALE * weighted_hits
    rewards: Array = hit_reward + approach_reward + _TURN_REWARD
    return rewards
