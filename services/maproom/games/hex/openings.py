"""The hex expert's openings: where the main body gathers, and until which turn."""

import numpy as np

from maproom.games.doctrines import Doctrine
from maproom.games.hex.maps.grid import MAX_SIDE
from maproom.games.hex.scenario import HexScenario
from maproom.games.hex.tables import Terrain
from maproom.kernels.jit import Table

_MAX_ASSEMBLY_TURNS = 1_000
OPENING_LIMITS = {
    "assembly_turns": _MAX_ASSEMBLY_TURNS,
    "assembly_column": MAX_SIDE,
    "assembly_row": MAX_SIDE,
    "assembly_includes_leader": 1,
}
_ROUTE_FRACTION_RANGE = 0.35, 1.15  # of the way from the start to a point
_SCATTER_HEXES = 3.5  # the standard deviation around that position
_COVER_PREFERENCE = 6  # a hex with cover is this much likelier than one without
_MAX_TURN_FRACTION = 0.65  # of the game's length
# The standard deviations of a variation.
_HEX_SIGMA = 1.0
_TURN_SIGMA_FRACTION = 0.15


def sample_openings(
    scenario: HexScenario, terrain: Terrain, units: Table, rng: np.random.Generator, count: int
) -> list[Doctrine]:
    """Return openings along the ways from `units` to the points."""
    start = np.array([units["x"].mean(), units["y"].mean()])
    points = np.array([(point.column, point.row) for point in scenario.points])
    cells = terrain.cells[terrain.costs.any(axis=(0, 2))]
    preferences = np.where(cells["cover"] > 0, _COVER_PREFERENCE, 1)
    turn_limit = min(int(_MAX_TURN_FRACTION * scenario.max_turns), _MAX_ASSEMBLY_TURNS)
    openings: list[Doctrine] = []
    for _ in range(count if len(cells) else 0):
        x, y = start + rng.uniform(*_ROUTE_FRACTION_RANGE) * (rng.choice(points) - start)
        squared_distances = (cells["x"] - x) ** 2 + (cells["y"] - y) ** 2
        squared_distances -= squared_distances.min()
        weights = preferences * np.exp(-squared_distances / (2 * _SCATTER_HEXES**2))
        cell = cells[rng.choice(len(cells), p=weights / weights.sum())]
        openings.append(
            {
                "assembly_turns": float(rng.integers(turn_limit + 1) + 1),
                "assembly_column": float(cell["x"]),
                "assembly_row": float(cell["y"]),
                "assembly_includes_leader": float(rng.random() < 0.6),
            }
        )
    return openings


def vary_opening(scenario: HexScenario, doctrine: Doctrine, rng: np.random.Generator) -> Doctrine:
    row_count, column_count = scenario.map.grid.letters.shape
    bounds = {
        "assembly_turns": (1, min(scenario.max_turns, _MAX_ASSEMBLY_TURNS)),
        "assembly_column": (0, column_count - 1),
        "assembly_row": (0, row_count - 1),
    }
    sigmas = _TURN_SIGMA_FRACTION * doctrine["assembly_turns"] + 1, _HEX_SIGMA, _HEX_SIGMA
    return {
        name: float(np.clip(round(rng.normal(doctrine[name], sigma)), *bounds[name]))
        for name, sigma in zip(bounds, sigmas, strict=True)
    }


def describe_opening(doctrine: Doctrine) -> str:
    turn_count = doctrine.get("assembly_turns")
    if not turn_count:
        return ""
    column = doctrine.get("assembly_column", 0)
    row = doctrine.get("assembly_row", 0)
    period = "turn" if turn_count == 1 else f"{turn_count:g} turns"
    return f"gathers near ({column:g}, {row:g}) for the first {period}"
