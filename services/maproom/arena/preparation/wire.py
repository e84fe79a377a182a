"""Converts doctrines and preparations to protocol messages, and doctrines back."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from maproom.arena.preparation.description import describe_doctrine
from maproom.arena.preparation.result import Adviser, Preparation
from maproom.arena.preparation.summary import describe_recommendation
from maproom.common.errors import InvalidArgumentError
from maproom.games.doctrines import WEIGHT_PREFIX
from maproom.games.game import Game
from maproom.games.openings import SupportsOpenings
from maproom.games.scenario import format_suggestion
from maproom.v1 import preparation_pb2 as api
from maproom.v1.advice_pb2 import Doctrine


def build_doctrine_message(game: Game[Any], adviser: Adviser) -> Doctrine | None:
    """Return the adviser's doctrine, or None if it has the expert's standard constants."""
    if not adviser.doctrine:
        return None
    description = describe_doctrine(game, adviser.doctrine)
    return Doctrine(name=adviser.name, values=adviser.doctrine, description=description)


def build_ready_message(
    game: Game[Any],
    side: str,
    opponent: Adviser | None,
    preparation: Preparation,
    model_labels: Mapping[str, str],
) -> api.Preparation:
    """Return a prepared matchup's message. `model_labels` has the models' names by SHA-256."""
    recommended = preparation.recommended
    return api.Preparation(
        scenario_name=game.scenario.name,
        scenario_hash=game.scenario.hash,
        side=side,
        opponent=opponent.name if opponent else "",
        state=api.Preparation.STATE_READY,
        progress=1,
        text=describe_recommendation(game, side, opponent, preparation, model_labels),
        result=api.PreparationResult(
            recommended=recommended.adviser.name,
            doctrine=build_doctrine_message(game, preparation.doctrine.adviser),
            model_sha256=recommended.adviser.model_sha256,
            games=recommended.games,
            wins=recommended.wins,
            expert_wins=preparation.expert.wins,
        ),
    )


def parse_doctrine(game: Game[Any], message: Doctrine) -> dict[str, float]:
    """Return the values by constant, in a fixed order.

    A record may name a constant that this release no longer has, and that one is left out.
    """
    if not message.values:
        return {}
    defaults = _read_defaults(game)
    return {name: value for name, value in sorted(message.values.items()) if name in defaults}


def validate_doctrine(game: Game[Any], message: Doctrine) -> None:
    """Raise InvalidArgumentError unless each value lies among those that preparation may try.

    The expert's kernels do not check their constants, and an extreme one can crash them.
    """
    defaults = _read_defaults(game)
    for name, value in message.values.items():
        if name not in defaults:
            hint = format_suggestion(name[:80], defaults)
            raise InvalidArgumentError(f"doctrine: there is no constant {name[:80]!r}; {hint}")
        low, high = compute_bounds(game, name)
        if not (low <= value <= high or any(_is_rounded(value, bound) for bound in (low, high))):
            raise InvalidArgumentError(
                f"doctrine: {name} must be from {low:g} to {high:g}, not {value:g}"
            )


def compute_bounds(game: Game[Any], name: str) -> tuple[float, float]:
    """Return the span of a constant's default, its named doctrines' values and its search range."""
    values = [doctrine[name] for doctrine in game.doctrines.values() if name in doctrine]
    values.append(_read_defaults(game)[name])
    if search_range := game.doctrine_ranges.get(name):
        values += [search_range.low, search_range.high]
    if isinstance(game, SupportsOpenings) and name in game.opening_limits:
        values += [0, game.opening_limits[name]]
    return min(values), max(values)


def _is_rounded(value: float, bound: float) -> bool:
    return math.isclose(value, bound, rel_tol=0.01)  # a search keeps three significant digits


def _read_defaults(game: Game[Any]) -> dict[str, float]:
    """Return the standard value of each key that a doctrine of `game` may have."""
    tuning = game.tunings["expert"]
    constants = dict(tuning._asdict()) if hasattr(tuning, "_asdict") else {}
    doctrine_keys = itertools.chain(game.doctrine_ranges, *game.doctrines.values())
    return constants | {name: 1.0 for name in doctrine_keys if name.startswith(WEIGHT_PREFIX)}
