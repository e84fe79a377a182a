"""The rules' log of one game's attacks in one turn. It has no effect on the game.

An `attack_log` is an array of outcomes, with the shape (kinds, attacker rows, target rows).
"""

import numpy as np

from maproom.kernels.jit import Array, internal_kernel

SHOT, AREA, CLOSE_COMBAT, KIND_COUNT = range(4)
# An unobserved miss is a shell on a hex where its target neither started nor ended the turn.
NO_ATTACK, UNOBSERVED_MISS, MISS, HIT = range(4)


def create_attack_log(unit_count: int) -> Array:
    """Return an empty log. `unit_count` covers both sides."""
    return np.full((KIND_COUNT, unit_count, unit_count), NO_ATTACK, np.int8)


NO_ATTACK_LOG = create_attack_log(0)  # disables logging


@internal_kernel
def log_attack(
    attack_log: Array, kind: int, row: int, target_row: int, is_hit: bool, is_observed: bool
) -> None:
    """`is_observed` says whether the target's side learns of a miss."""
    if attack_log.size:
        miss = MISS if is_observed else UNOBSERVED_MISS
        attack_log[kind, row, target_row] = HIT if is_hit else miss
