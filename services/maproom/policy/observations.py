"""The environments' observation of a view, and the check of the actions that answer it."""

from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.capabilities import SupportsExtraFeatures, SupportsImagePlanes
from maproom.games.features import FeatureSchema, Observation
from maproom.games.game import Game
from maproom.games.view import View
from maproom.kernels.jit import Array, Table
from maproom.policy.inputs import select_action_entries


def encode_observation(
    game: Game[Any], view: View, planes: bool = False, extra_features: bool = False
) -> Observation:
    """Return a batch of observations, padded to the scenario's contacts so that shapes are fixed.

    Raises:
        InvalidArgumentError: `game` lacks the requested `planes` or `extra_features`.
    """
    _, max_contact_count = game.capacity(int(view.header["side"][0]))
    # An external simulator may report more contacts than the scenario can produce.
    contact_count = max(max_contact_count, view.contacts.shape[1])
    game_count, unit_count = view.units.shape
    observation = game.schema.allocate_observation(game_count, unit_count, contact_count)
    game.fill_features(view, game.schema.view_as_features(observation))
    add_optional_arrays(game, view, observation, planes, extra_features)
    return observation


def add_optional_arrays(
    game: Game[Any], view: View, observation: Observation, planes: bool, extra_features: bool
) -> None:
    """Add the requested arrays to `observation`, which is that of `view`."""
    if extra_features:
        observation |= SupportsExtraFeatures.require(game).encode_extra_features(view, observation)
    if planes:
        observation["planes"] = SupportsImagePlanes.require(game).render_planes(view)


def decode_checked_actions(game: Game[Any], view: View, mask: Array, actions: Array) -> Table:
    """Return the orders for int64 `actions`, of shape (games, units).

    Raises:
        InvalidArgumentError: naming the unit, if an action is out of range or false in `mask`.
    """
    action_count = mask.shape[2]
    is_in_range = (actions >= 0) & (actions < action_count)
    is_legal = is_in_range & select_action_entries(mask, np.where(is_in_range, actions, 0))
    if is_legal.all():
        return game.decode(view, actions)
    game_index, row = np.argwhere(~is_legal)[0].tolist()
    action = int(actions[game_index, row])
    header = view.header[game_index]
    unit = game.presenter.unit_name(int(header["side"]), int(view.units["id"][game_index, row]))
    cause = f"is outside 0 to {action_count - 1}"
    if is_in_range[game_index, row]:
        cause = f"({_format_action(game.schema, action)}) is false in action_mask"
    raise InvalidArgumentError(
        f"actions[{row}]={action} {cause}, for {unit} in turn {header['turn']}"
    )


def _format_action(schema: FeatureSchema, action: int) -> str:
    if action < len(schema.plain_actions):
        return schema.plain_actions[action]
    row, index = divmod(action - len(schema.plain_actions), len(schema.target_actions))
    return f"{schema.target_actions[index]}, at the contact in row {row}"
