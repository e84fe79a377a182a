"""Optional model inputs, computed by the same code in training and in serving."""

from collections.abc import Collection
from typing import Any

import numpy as np

from maproom.games.capabilities import SupportsExtraFeatures, SupportsImagePlanes
from maproom.games.doctrines import BASELINE, Doctrine
from maproom.games.features import EXTRA_INPUTS, Observation
from maproom.games.game import Game
from maproom.games.view import View
from maproom.kernels.jit import Array, Table

EXPERT_INPUT = "expert_actions"
# The inputs for which zeros can stand in, each with the standard input that has the same rows.
OMISSIBLE_INPUTS = EXTRA_INPUTS | {"prior": "action_mask", EXPERT_INPUT: "action_mask"}


def compute_expert_actions(
    game: Game[Any], view: View, doctrine: Doctrine | None = None
) -> tuple[Array, Array]:
    """Return each unit's action nearest to the expert's order, and whether a rule chose it."""
    orders, cited_rules = _plan_orders(game, view, doctrine)
    return game.nearest_actions(view, orders), cited_rules != 0


class EncodedView:
    """A view as a model's `tensors`, and the decoder of the actions that answer them.

    `tensors` is `observation` with the optional inputs that `input_names` requires. The action
    that `expert_actions` marks decodes to the expert's own order, which may be one that no action
    expresses: a move to any hex, smoke, a reload or a turn of a sector.
    """

    def __init__(
        self, game: Game[Any], view: View, observation: Observation, input_names: Collection[str]
    ) -> None:
        self._game = game
        self._view = view
        self._expert_orders: Table | None = None
        self.tensors = dict(observation)
        mask = observation["action_mask"]
        if "prior" in input_names:
            # The frozen expert, so that a stored model's input never changes.
            actions, has_rule = compute_expert_actions(game, view, game.doctrines.get(BASELINE))
            self.tensors["prior"] = _encode_one_hot(actions, has_rule, mask) * mask
        if EXPERT_INPUT in input_names:
            self._expert_orders, _ = _plan_orders(game, view)
            actions = game.nearest_actions(view, self._expert_orders)
            actions *= select_action_entries(mask, actions)  # action 0 is always legal
            has_decision = game.needs_decision(view)[:, None]
            self.tensors[EXPERT_INPUT] = _encode_one_hot(actions, has_decision, mask)
        if "crop" in input_names or "places" in input_names:
            crop, places = SupportsImagePlanes.require(game).crop_planes(view, mask.shape[2])
            self.tensors |= {"crop": crop, "places": places}
        if any(name in EXTRA_INPUTS for name in input_names):
            extra_game = SupportsExtraFeatures.require(game)
            self.tensors |= extra_game.encode_extra_features(view, observation)

    def decode_actions(self, actions: Array) -> Table:
        """Return the orders for legal `actions`, of shape (games, units)."""
        orders = self._game.decode(self._view, actions)
        if self._expert_orders is not None:
            follows_expert = select_action_entries(self.tensors[EXPERT_INPUT], actions) != 0
            np.copyto(orders, self._expert_orders, where=follows_expert)
        return orders


def _plan_orders(
    game: Game[Any], view: View, doctrine: Doctrine | None = None
) -> tuple[Table, Array]:
    return game.plan_expert_orders(view, game.assess_threats(view).closeness, doctrine=doctrine)


def _encode_one_hot(actions: Array, values: Array, mask: Array) -> Array:
    one_hot = np.zeros(mask.shape, np.float32)
    np.put_along_axis(one_hot, actions[..., None], values[..., None], axis=2)
    return one_hot


def select_action_entries(table: Array, actions: Array) -> Array:
    """Return (games, units): the entry of `table`, (games, units, actions), for each action."""
    return np.take_along_axis(table, actions[..., None], axis=2)[..., 0]
