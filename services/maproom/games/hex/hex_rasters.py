"""What the overlay kernels give for the hexes around a position, as arrays of (rows, columns)."""

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.hex import overlay_kernels, tables
from maproom.games.hex.geometry import compute_cell_index, get_cell_index
from maproom.games.hex.maps.grid import VOID, compute_distances
from maproom.games.hex.queries import preview_shot
from maproom.games.hex.routes import compute_budgets, compute_costs_to_go
from maproom.games.hex.tables import HEADING_COUNT
from maproom.games.tables import copy_table, select_rows
from maproom.games.view import NO_INDEX, View
from maproom.kernels.jit import Array, Row, Table
from maproom.v1.overlay_pb2 import Raster

# Reach searches a route to each hex in question, in time that grows with the map's size.
MAX_REACH_SEARCHED_CELLS = 500_000_000


class HexRasters:
    """The rasters of one view. A `unit` or a `contact` is a table of one row, left unchanged."""

    def __init__(self, view: View, letters: Array) -> None:
        self._view = view
        self._letters = letters
        self._types = view.rules.types[0]

    def compute_sight_classes(self, unit: Table, target_type: int) -> Array:
        """Return in which postures `unit` would detect an enemy of `target_type` on each hex."""
        cells = self._select_cells(unit[0], max(self._types["scouting_hexes"][unit["type"][0]], 1))
        target = np.zeros(1, tables.UNIT)
        target["type"] = target_type
        classes = np.zeros(len(cells), np.uint8)
        overlay_kernels.fill_sight_classes(self._view, unit[0], target[0], cells, classes)
        return self._scatter_values(cells, classes)

    def compute_reach_classes(self, row: int) -> Array:
        """Return the hexes that a `move` of the deployed unit in `row` would reach this turn."""
        view = self._view
        cells = self._select_affordable_cells(view.units[0, row])
        if len(cells) * self._letters.size > MAX_REACH_SEARCHED_CELLS:
            max_count = MAX_REACH_SEARCHED_CELLS // self._letters.size
            raise InvalidArgumentError(
                f"unit: {len(cells):,} hexes are within its movement points, and on this map "
                f"its reach is computed for {max_count:,} at most"
            )
        classes = np.zeros(len(cells), np.uint8)
        overlay_kernels.fill_reach_classes(view, row, np.zeros(1, tables.ORDER)[0], cells, classes)
        return self._scatter_values(cells, classes)

    def compute_shot_probabilities(self, unit: Table, contact: Table, moves_shooter: bool) -> Array:
        """Return the probability that `unit` hits `contact`, with one of them on each hex."""
        centre = contact[0] if moves_shooter else unit[0]
        cells = self._select_cells(centre, self._types["max_range_hexes"][unit["type"][0]])
        probabilities = np.zeros(len(cells))
        pair_view = self._build_pair_view(unit, contact)
        overlay_kernels.fill_shot_probabilities(pair_view, moves_shooter, cells, probabilities)
        return self._scatter_values(cells, probabilities)

    def preview_pair_shot(self, unit: Table, contact: Table) -> tuple[int, float]:
        """Return the result of `preview_shot` for `unit` and `contact`, where they are."""
        return preview_shot(self._build_pair_view(unit, contact), 0, 0, 0, False)

    def compute_danger(self, unit: Table, contacts: Table) -> Array:
        """Return the probability that any of `contacts` hits `unit`, were it halted on each hex."""
        target = create_probe_contact(unit["type"][0])
        home_target = copy_table(target)
        for column in ("x", "y", "dug_in"):
            home_target[column] = unit[column]
        miss_probabilities = np.ones(self._letters.shape)
        for contact in contacts:
            shooter = np.zeros(1, tables.UNIT)
            for column in ("type", "x", "y", "health"):
                shooter[column] = contact[column]
            shooter["rounds"] = 1  # the side does not know an enemy's rounds
            shooter["suppressed_turns"] = contact["suppressed"] and not contact["age_turns"]
            probabilities = self.compute_shot_probabilities(shooter, target, False)
            probabilities[unit["y"], unit["x"]] = self.preview_pair_shot(shooter, home_target)[1]
            miss_probabilities *= 1 - probabilities
        return 1 - miss_probabilities

    def _build_pair_view(self, unit: Table, contact: Table) -> View:
        header = self._view.header.copy()
        header["units"] = header["contacts"] = 1
        return self._view._replace(
            header=header,
            units=copy_table(unit)[np.newaxis],
            contacts=copy_table(contact)[np.newaxis],
        )

    def _select_cells(self, centre: Row, radius: int) -> Table:
        """Return the CELL rows of the map's hexes within `radius` of `centre`."""
        x, y = int(centre["x"]), int(centre["y"])
        left = max(x - radius, 0)
        top = max(y - radius, 0) // 2 * 2  # an even row, so that the same rows are shifted
        window = self._letters[top : y + radius + 1, left : x + radius + 1]
        distances = compute_distances(x - left, y - top, window.shape)
        rows, columns = np.nonzero((distances <= radius) & (window != VOID))
        terrain = self._view.rules.terrain
        compute_indices = compute_cell_index.py_func  # type: ignore[attr-defined]
        return select_rows(
            terrain.cells, compute_indices(terrain.stride, columns + left, rows + top)
        )

    def _select_affordable_cells(self, unit: Row) -> Table:
        """Return the CELL rows that a turn's movement can pay for, and the unit's neighbours."""
        terrain = self._view.rules.terrain
        unit_type = self._types[unit["type"]]
        costs = terrain.costs[unit_type["mobility"]]
        # With every step reversed, the cost to go to the unit is the cost of coming from it.
        reversed_costs = np.column_stack(
            [
                np.roll(costs[:, (heading + HEADING_COUNT // 2) % HEADING_COUNT], -offset)
                for heading, offset in enumerate(terrain.heading_offsets)
            ]
        )
        start_index = get_cell_index(terrain, unit)
        costs_to_come = compute_costs_to_go(
            terrain._replace(costs=reversed_costs[np.newaxis]),
            0,
            np.array([start_index]),
            NO_INDEX,
        )
        is_affordable = costs_to_come <= compute_budgets(unit, unit_type)[0]
        neighbour_indices = start_index + terrain.heading_offsets[costs[start_index] > 0]
        is_affordable[neighbour_indices] = True  # the first hex may cost more
        return select_rows(terrain.cells, is_affordable)

    def _scatter_values(self, cells: Table, values: Array) -> Array:
        raster = np.zeros(self._letters.shape, values.dtype)
        raster[cells["y"], cells["x"]] = values
        return raster


def create_probe_contact(type_index: int) -> Table:
    """Return a table with one contact that is alive and in sight."""
    contact = np.zeros(1, tables.CONTACT)
    contact["type"] = type_index
    contact["health"] = 1
    return contact


def build_raster(classes: Array, values: Array | None = None) -> Raster:
    """Return the smallest rectangle of a whole map's arrays that holds every class."""
    rows, columns = np.nonzero(classes)
    if not len(rows):
        return Raster()
    window = slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)
    row_count, column_count = classes[window].shape
    return Raster(
        columns=column_count,
        rows=row_count,
        first_column=columns.min(),
        first_row=rows.min(),
        classes=classes[window].tobytes(),
        values=b"" if values is None else values[window].tobytes(),
    )
