"""A view as image planes, for convolutional networks."""

import numpy as np

from maproom.games.features import CROP_HEXES
from maproom.games.hex.action_space import (
    ACTIONS_PER_TARGET,
    FIRST_MOVE_ACTION,
    FIRST_TARGET_ACTION,
    MOVE_COUNT,
    trace_move,
)
from maproom.games.hex.maps.grid import STANDARD_LETTERS, VOID, Grid
from maproom.games.hex.presence import compute_on_map_mask
from maproom.games.hex.sensing import mark_visible
from maproom.games.hex.side_view import SideView, get_side_view, select_points
from maproom.games.hex.tables import OWNER_NEUTRAL
from maproom.games.hex.transport import is_deployed, is_on_map
from maproom.games.view import NO_INDEX, View
from maproom.kernels.jit import Array, Row, kernel

_UNIT_PLANES = {
    "armour": "1 where {unit} is armoured and has no seats, else 0.",
    "carrier": "1 where {unit} has seats, else 0.",
    "foot": "1 where {unit} has neither armour nor seats, else 0.",
    "health": "The health of {unit} divided by its type's, from 0 to 1; the maximum in the hex.",
}
_ARMOUR_OFFSET, _CARRIER_OFFSET, _FOOT_OFFSET, _HEALTH_OFFSET = range(len(_UNIT_PLANES))
PLANE_DESCRIPTIONS = {
    **{
        name: f"1 where the ground has the letter `{letter}` ({name}), else 0."
        for name, letter in STANDARD_LETTERS.items()
    },
    "other_ground": "1 where the ground has any other letter, else 0. Off the map it is 0.",
    "elevation": "Elevation, scaled from 0 at the map's lowest hex to 1 at its highest.",
    "visible": "1 where the side would see an enemy that had just fired, else 0.",
    **{
        f"{prefix}_{name}": description.format(unit=unit)
        for prefix, unit in (("own", "a living own unit"), ("enemy", "a living enemy in sight"))
        for name, description in _UNIT_PLANES.items()
    },
    "last_known": "1 on the last known hex of a living contact that is out of sight, else 0.",
    "neutral_point": "1 on the centre of a control point that has no owner, else 0.",
    "own_point": "1 on the centre of a control point that the side owns, else 0.",
    "enemy_point": "1 on the centre of a control point that the enemy owns, else 0.",
}
PLANES = tuple(PLANE_DESCRIPTIONS)
_VISIBLE_PLANE = PLANES.index("visible")
_FIRST_OWN_PLANE = PLANES.index("own_armour")
_FIRST_ENEMY_PLANE = PLANES.index("enemy_armour")
_LAST_KNOWN_PLANE = PLANES.index("last_known")
_FIRST_POINT_PLANE = PLANES.index("neutral_point")


class PlaneRenderer:
    """Renders views on one map. An image's `origin` is the (x, y) of its top left hex."""

    def __init__(self, grid: Grid) -> None:
        grounds = [grid.letters == letter for letter in STANDARD_LETTERS.values()]
        other_ground = ~np.isin(grid.letters, [*STANDARD_LETTERS.values(), VOID])
        height_m = grid.elevation_m - grid.elevation_m.min()
        elevation = height_m / max(height_m.max(), 1)
        self._terrain_planes = np.stack([*grounds, other_ground, elevation], 2, dtype=np.float32)
        self._map_shape = grid.letters.shape

    def render_map(self, view: View) -> Array:
        """Return the whole map, with shape (games, planes, rows, columns)."""
        origins = np.zeros((len(view.header), 2), np.int64)
        return self._render_images(view, origins, self._map_shape).transpose(0, 3, 1, 2).copy()

    def render_crop(self, view: View, action_count: int) -> tuple[Array, Array]:
        """Return the result of `SupportsImagePlanes.crop_planes`."""
        is_alive = compute_on_map_mask(view.units)
        alive_counts = is_alive.sum(axis=1).clip(1)
        centres = [(view.units[axis] * is_alive).sum(axis=1) // alive_counts for axis in "xy"]
        origins = np.stack(centres, axis=1) - CROP_HEXES // 2
        origins[:, 1] -= origins[:, 1] % 2  # so that the same rows are shifted in every crop
        action_hexes = np.full((*view.units.shape, action_count), NO_INDEX)
        fill_action_hexes(view, origins, action_hexes)
        return self._render_images(view, origins, (CROP_HEXES, CROP_HEXES)), action_hexes

    def _render_images(self, view: View, origins: Array, shape: tuple[int, ...]) -> Array:
        images = np.zeros((len(origins), *shape, len(PLANES)), np.float32)
        visible = np.empty(self._map_shape, np.bool_)
        fill_images(view, self._terrain_planes, origins, visible, images)
        return images


@kernel
def _is_inside(image: Array, origin: Array, position: Row) -> bool:
    x, y = position.x - origin[0], position.y - origin[1]
    return bool(0 <= y < image.shape[0] and 0 <= x < image.shape[1])


@kernel
def _draw_unit(pixel: Array, first_plane: int, unit: Row, unit_type: Row) -> None:
    if unit_type.seats:
        pixel[first_plane + _CARRIER_OFFSET] = 1
    else:
        pixel[first_plane + (_ARMOUR_OFFSET if unit_type.armoured else _FOOT_OFFSET)] = 1
    health_plane = first_plane + _HEALTH_OFFSET
    pixel[health_plane] = max(pixel[health_plane], unit.health / unit_type.health)


@kernel
def _draw_markers(view: SideView, origin: Array, image: Array) -> None:
    left, top = origin[0], origin[1]
    for unit in view.units:
        if is_on_map(unit) and _is_inside(image, origin, unit):
            pixel = image[unit.y - top, unit.x - left]
            _draw_unit(pixel, _FIRST_OWN_PLANE, unit, view.types[unit.type])
    for contact in view.contacts:
        if contact.health > 0 and _is_inside(image, origin, contact):
            pixel = image[contact.y - top, contact.x - left]
            if contact.age_turns:
                pixel[_LAST_KNOWN_PLANE] = 1
            else:
                _draw_unit(pixel, _FIRST_ENEMY_PLANE, contact, view.types[contact.type])
    for objective in view.objectives:
        if _is_inside(image, origin, objective):
            plane = _FIRST_POINT_PLANE + objective.owner - OWNER_NEUTRAL
            image[objective.y - top, objective.x - left, plane] = 1


@kernel
def fill_images(
    view: View, terrain_planes: Array, origins: Array, visible: Array, images: Array
) -> None:
    """Write into `images`, (games, rows, columns, planes) of zeros. `visible` is scratch."""
    row_count, column_count, terrain_plane_count = terrain_planes.shape
    for index, image in enumerate(images):
        left, top = origins[index, 0], origins[index, 1]
        visible[:] = False
        mark_visible(view, index, visible)
        for y in range(max(top, 0), min(top + image.shape[0], row_count)):
            for x in range(max(left, 0), min(left + image.shape[1], column_count)):
                for plane in range(terrain_plane_count):
                    image[y - top, x - left, plane] = terrain_planes[y, x, plane]
                image[y - top, x - left, _VISIBLE_PLANE] = visible[y, x]
        _draw_markers(get_side_view(view, index), origins[index], image)


@kernel
def _get_crop_index(origin: Array, position: Row) -> int:
    x, y = position.x - origin[0], position.y - origin[1]
    return y * CROP_HEXES + x if 0 <= x < CROP_HEXES and 0 <= y < CROP_HEXES else NO_INDEX


@kernel
def fill_action_hexes(view: View, origins: Array, action_hexes: Array) -> None:
    """Write the crop index where each action ends or fires, (games, units, actions)."""
    for index, origin in enumerate(origins):
        side_view = get_side_view(view, index)
        for row, unit in enumerate(side_view.units):
            crop_indices = action_hexes[index, row]
            crop_indices[:FIRST_MOVE_ACTION] = _get_crop_index(origin, unit)
            if is_deployed(unit):
                main_point, second_point = select_points(side_view, unit)
                for move in range(MOVE_COUNT):
                    cell_index, _ = trace_move(side_view, unit, main_point, second_point, move)
                    cell = side_view.terrain.cells[cell_index]
                    crop_indices[FIRST_MOVE_ACTION + move] = _get_crop_index(origin, cell)
            for contact_row, contact in enumerate(side_view.contacts):
                start = FIRST_TARGET_ACTION + contact_row * ACTIONS_PER_TARGET
                crop_indices[start : start + ACTIONS_PER_TARGET] = _get_crop_index(origin, contact)
