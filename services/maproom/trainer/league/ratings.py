"""Bradley-Terry ratings from a pay-off table, with a term for the side played."""

import math

import numpy as np

from maproom.stats.binomial_fit import BinomialFit, fit_binomial_model, sigmoid
from maproom.stats.wilson import Z_95
from maproom.v1.inference_pb2 import Estimate
from maproom.v1.league_pb2 import Standings

_ELO_PER_LOGIT = 400 / math.log(10)
_MEAN_RATING = 1_000
_PRIOR_STD = 5.0  # in logits; it keeps the rating of a member that never won finite


def update_ratings(standings: Standings) -> None:
    """Set each member's rating and the first side's advantage, on the Elo scale.

    A draw counts as half a win. The 95% intervals are from the Fisher information.
    """
    member_count = len(standings.members)
    fit = _fit_strengths(standings)
    # Only differences are identifiable, so each strength is taken relative to the mean.
    centering = np.eye(member_count + 1)
    centering[:member_count, :member_count] -= 1 / member_count
    values = _ELO_PER_LOGIT * centering @ fit.parameters
    values[:member_count] += _MEAN_RATING
    half_widths = _ELO_PER_LOGIT * Z_95 * np.sqrt(np.diag(centering @ fit.covariance @ centering.T))
    estimates = [*(member.rating for member in standings.members), standings.first_side_advantage]
    for estimate, value, half_width in zip(estimates, values, half_widths, strict=True):
        estimate.CopyFrom(Estimate(value=value, low=value - half_width, high=value + half_width))


def _fit_strengths(standings: Standings) -> BinomialFit:
    """Fit each member's strength in logits, and as the last parameter the first side's."""
    indices = {member.name: index for index, member in enumerate(standings.members)}
    pairings = standings.pairings
    design = np.zeros((len(pairings), len(indices) + 1))
    for row, pairing in zip(design, pairings, strict=True):
        row[indices[pairing.first]] = 1
        row[indices[pairing.second]] = -1
    design[:, -1] = 1
    game_counts = np.array([pairing.games for pairing in pairings])
    net_wins = np.array([pairing.first_wins - pairing.second_wins for pairing in pairings])
    return fit_binomial_model(
        lambda strengths: (sigmoid(design @ strengths), design),
        successes=(game_counts + net_wins) / 2,
        trials=game_counts,
        prior_mean=np.zeros(design.shape[1]),
        prior_std=_PRIOR_STD,
    )
