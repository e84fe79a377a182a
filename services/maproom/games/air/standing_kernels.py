"""The kernel behind the standing order `guard`."""

from maproom.games.air import geometry
from maproom.games.view import View
from maproom.kernels.jit import Array, kernel


@kernel
def mark_outside_sectors(view: View, bearings_deg: Array, is_guard: Array, mask: Array) -> None:
    """Set in `mask`, (games, units, contacts), the contacts outside each guarded sector."""
    for game_index, header in enumerate(view.header):
        for row, unit in enumerate(view.units[game_index]):
            if not is_guard[game_index, row]:
                continue
            unit_type = view.rules.unit_types[game_index, unit.type]
            facing = geometry.compute_direction(bearings_deg[game_index, row])
            for column, contact in enumerate(view.contacts[game_index, : header.contacts]):
                distance_km = geometry.compute_distance_km(unit, contact)
                if not geometry.is_in_sector(unit, unit_type, facing, contact, distance_km):
                    mask[game_index, row, column] = True
