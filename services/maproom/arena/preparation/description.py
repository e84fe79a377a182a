"""Describes a doctrine to a commander."""

import math
from typing import Any

from maproom.games.doctrines import Doctrine, get_constant
from maproom.games.game import Game
from maproom.games.openings import SupportsOpenings

_MAX_PHRASES = 4
_MIN_RANGE_FRACTION = 0.1  # a smaller change is not mentioned


def describe_doctrine(game: Game[Any], doctrine: Doctrine) -> str:
    """Return the first few differences from the default expert, as a list of verb phrases.

    A searched doctrine lists its constants by their effect. The result is empty if no difference
    is worth mentioning.
    """
    opening = game.describe_opening(doctrine) if isinstance(game, SupportsOpenings) else ""
    phrases = [opening] if opening else []
    for name, value in doctrine.items():
        if name not in game.doctrine_ranges:
            continue
        low, high, if_higher, if_lower = game.doctrine_ranges[name]
        default = get_constant(game.tunings["expert"], {}, name)
        change = math.log(max(value, low) / max(default, low)) / math.log(high / low)
        # Two constants may share their phrases, and the one with more effect decides.
        if abs(change) >= _MIN_RANGE_FRACTION and not {if_higher, if_lower} & set(phrases):
            phrases.append(if_higher if change > 0 else if_lower)
    return ", ".join(phrases[:_MAX_PHRASES])
