"""Limits that more than one service enforces."""

MAX_CLASS_SIZE = 200
MAX_PLAYOUTS = 4_096  # per plan, in one forecast or one turn of a review
# A factor on the number of games that preparing a matchup plays.
DEFAULT_PREPARATION_EFFORT = 1.0
MAX_PREPARATION_EFFORT = 16.0
