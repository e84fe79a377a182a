"""Ranks targets by threat, from real, interval and fuzzy indicators."""

from maproom.threat.ranking import Ranking, from_intervals, from_reals, rank

__all__ = ["Ranking", "from_intervals", "from_reals", "rank"]
