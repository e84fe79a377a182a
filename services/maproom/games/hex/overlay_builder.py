"""The hex game's overlays: sight, reach, known danger and hit chance, with their texts."""

import math
from collections import Counter

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.hex import tables
from maproom.games.hex.hex_rasters import HexRasters, build_raster, create_probe_contact
from maproom.games.hex.labels import Labels, get_side
from maproom.games.hex.maps.grid import VOID, find_nearest_hex
from maproom.games.hex.overlays import to_scene_point
from maproom.games.hex.queries import trace_route
from maproom.games.hex.transport import is_deployed
from maproom.games.overlay_parts import (
    PROBABILITY_CLASS_COUNT,
    classify_probabilities,
    list_probability_classes,
    require_living_row,
    select_target,
)
from maproom.games.presenter import format_count
from maproom.games.tables import copy_table, select_rows
from maproom.games.view import NO_INDEX, View
from maproom.kernels.jit import Table
from maproom.v1.overlay_pb2 import Overlay, OverlayClass, OverlayKind, OverlayQuery, OverlayReading

OVERLAY_KINDS = (
    OverlayKind(name="sight", label="Sight", description="What a unit would see from a hex"),
    OverlayKind(name="reach", label="Reach", description="Where a unit can move this turn"),
    OverlayKind(name="danger", label="Danger", description="Where known enemies could hit a unit"),
    OverlayKind(name="hit", label="Hit", description="A unit's hit chance from a hex"),
)
# These two are in the order of the classes in `overlay_kernels`.
_SIGHT_CLASSES = (
    OverlayClass(label="seen only if it fires", level=1),
    OverlayClass(label="seen unless it hides", level=2),
    OverlayClass(label="seen even if it hides", level=3),
)
_REACH_CLASSES = (
    OverlayClass(label="reached this turn", level=2),
    OverlayClass(label="in an enemy's zone of control", level=2, adverse=True),
    OverlayClass(label="in a minefield", level=4, adverse=True),
    OverlayClass(label="leaves the map", level=4),
)
_STALE_DANGER_CLASS = OverlayClass(label="only from a last-known position", level=0, adverse=True)


class OverlayBuilder:
    """Builds one query's overlay. `orders` is the plan, which must be legal."""

    def __init__(self, labels: Labels, view: View, orders: Table, query: OverlayQuery) -> None:
        self._labels = labels
        self._view = view
        self._orders = orders
        self._query = query
        self._rasters = HexRasters(view, labels.scenario.map.grid.letters)
        self._row = require_living_row(view, query.unit) if query.unit else _find_default_row(view)
        self._unit = select_rows(view.units[0], np.array([self._row]))
        self._name = labels.get_unit_name(get_side(view), self._unit["id"][0])
        self._contacts = select_rows(view.contacts[0], view.contacts["health"][0] > 0)

    def build_overlay(self) -> Overlay:
        """The query's name must be that of one of OVERLAY_KINDS."""
        builders = {
            "sight": self._build_sight,
            "reach": self._build_reach,
            "danger": self._build_danger,
            "hit": self._build_hit,
        }
        return builders[self._query.name]()

    def _build_sight(self) -> Overlay:
        unit = self._locate_unit()
        targets = self._list_enemy_types()
        target = select_target(self._query.target, targets)
        classes = self._rasters.compute_sight_classes(unit, self._labels.type_names.index(target))
        return Overlay(
            title=f"What {self._name} would see from {self._labels.format_position(unit[0])}",
            assumptions=f"For an enemy {target}, with the smoke that there is now.",
            classes=_SIGHT_CLASSES,
            raster=build_raster(classes),
            origin=to_scene_point(unit[0]),
            targets=targets,
            target=target,
        )

    def _build_reach(self) -> Overlay:
        overlay = Overlay(title=f"Where {self._name} can move this turn", classes=_REACH_CLASSES)
        unit = self._unit[0]
        if not is_deployed(unit) or unit["holds_position"]:
            status = self._labels.format_status(self._view, unit)
            overlay.assumptions = f"Nowhere: {status}."
            return overlay
        overlay.raster.CopyFrom(build_raster(self._rasters.compute_reach_classes(self._row)))
        scenario = self._labels.scenario
        obstacles = {
            "the stacking limit": scenario.rules.stacking_limit,
            "an unseen enemy": scenario.rules.zone_of_control,
            "an unknown minefield": self._labels.sides[1 - get_side(self._view)].minefields,
        }
        overlay.assumptions = "With the order Move to that hex."
        if names := [name for name, applies in obstacles.items() if applies]:
            overlay.assumptions += f" It may be stopped short by {' or '.join(names)}."
        return overlay

    def _build_danger(self) -> Overlay:
        is_stale = self._contacts["age_turns"] > 0
        danger = self._rasters.compute_danger(self._unit, self._contacts[~is_stale])
        stale_danger = self._rasters.compute_danger(self._unit, self._contacts[is_stale])
        classes, values = classify_probabilities(danger)
        classes[(classes == 0) & (stale_danger > 0)] = PROBABILITY_CLASS_COUNT + 1
        return Overlay(
            title=f"The chance that {self._name} is hit in a turn, on each hex",
            assumptions=(
                f"If it is halted and detected, and is the target of every enemy in sight "
                f"({(~is_stale).sum()}). Enemies that were never seen are not counted."
            ),
            classes=[*list_probability_classes(is_adverse=True), _STALE_DANGER_CLASS],
            raster=build_raster(classes, values),
            value_label="to be hit",
        )

    def _build_hit(self) -> Overlay:
        track_labels = [self._labels.format_track(contact) for contact in self._contacts]
        targets = [*self._list_enemy_types(), *track_labels]
        target = select_target(self._query.target, targets)
        overlay = Overlay(
            classes=list_probability_classes(), value_label="to hit", targets=targets, target=target
        )
        if target in track_labels:
            contact = select_rows(self._contacts, np.array([track_labels.index(target)]))
            probabilities = self._rasters.compute_shot_probabilities(self._unit, contact, True)
            overlay.title = f"The chance that {self._name} hits {target}, from each hex"
            overlay.assumptions = "With both halted, and the weapon that does most damage."
            if contact["age_turns"][0]:
                overlay.assumptions += " It is out of sight, so only indirect fire counts."
        else:
            unit = self._locate_unit()
            contact = create_probe_contact(self._labels.type_names.index(target))
            probabilities = self._rasters.compute_shot_probabilities(unit, contact, False)
            position = self._labels.format_position(unit[0])
            overlay.title = f"The hit chance of {self._name} from {position}"
            overlay.assumptions = (
                f"At an enemy {target} in sight on each hex, with both halted, and the weapon "
                "that does most damage."
            )
            overlay.origin.CopyFrom(to_scene_point(unit[0]))
            overlay.readings.extend(self._list_readings(unit))
        overlay.raster.CopyFrom(build_raster(*classify_probabilities(probabilities)))
        return overlay

    def _list_readings(self, unit: Table) -> list[OverlayReading]:
        """Return the shots that `unit` would have at the contacts, the best first."""
        readings = []
        for row, contact in enumerate(self._contacts):
            slot, probability = self._rasters.preview_pair_shot(unit, self._contacts[row : row + 1])
            if slot == NO_INDEX:
                continue
            weapon_name = self._labels.get_type(unit[0]).weapons[slot]
            text = f"{self._labels.format_track(contact)}: {probability:.0%} with {weapon_name}"
            if age_turns := contact["age_turns"]:
                text += f", if it is where it was {format_count(age_turns, 'turn')} ago"
            reading = OverlayReading(
                contact=contact["id"],
                at=to_scene_point(contact),
                probability=probability,
                text=text,
            )
            readings.append(reading)
        return sorted(readings, key=lambda reading: -reading.probability)

    def _locate_unit(self) -> Table:
        """Return the unit on the query's hex, or else where the plan takes it."""
        unit = copy_table(self._unit)
        if self._query.HasField("at"):
            unit["x"], unit["y"] = self._find_query_hex()
        elif len(cells := trace_route(self._view, self._row, self._orders[0, self._row]).cells):
            unit["x"], unit["y"] = cells[-1]["x"], cells[-1]["y"]
        return unit

    def _find_query_hex(self) -> tuple[int, int]:
        at = self._query.at
        letters = self._labels.scenario.map.grid.letters
        if math.isfinite(at.x + at.y):
            x, y = find_nearest_hex(at.x, at.y)
            if 0 <= y < letters.shape[0] and 0 <= x < letters.shape[1] and letters[y, x] != VOID:
                return x, y
        raise InvalidArgumentError(f"at: ({at.x:g}, {at.y:g}) is off the map")

    def _list_enemy_types(self) -> list[str]:
        """Return the types in the scenario's enemy force, the most numerous first."""
        groups = self._labels.sides[1 - get_side(self._view)].groups_by_unit
        return [name for name, _ in Counter(group.type for group in groups).most_common()]


def _find_default_row(view: View) -> int:
    """Return the row of the first deployed unit, or else of the first living one."""
    units = view.units[0]
    is_alive = units["health"] > 0
    if not is_alive.any():
        raise InvalidArgumentError("unit: this side has no units left")
    is_on_map = is_alive & (units["presence"] == tables.PRESENCE_ON_MAP) & (units["carrier"] == 0)
    return int((is_on_map if is_on_map.any() else is_alive).argmax())
