"""The air game's overlays: radar cover, engagement cover and hit chance.

Each applies the rules' kernels to an imagined raider, a probe, in every cell of a square grid.
"""

import numpy as np

from maproom.games.air import tables
from maproom.games.air.overlay_kernels import apply_jamming, count_detections
from maproom.games.air.queries import compute_kill_probabilities
from maproom.games.air.scenario import AirScenario
from maproom.games.air.scene_builder import is_radar_on_after
from maproom.games.overlay_parts import (
    classify_probabilities,
    list_probability_classes,
    require_living_row,
    select_target,
)
from maproom.games.presenter import point
from maproom.games.tables import copy_table, select_rows
from maproom.games.view import EVENT, View
from maproom.kernels.jit import Array, Table
from maproom.v1.overlay_pb2 import Overlay, OverlayClass, OverlayKind, OverlayQuery, Raster

OVERLAY_KINDS = (
    OverlayKind(name="radar", label="Radar", description="Where a raider would be detected"),
    OverlayKind(name="engagement", label="Cover", description="Where a raider can be engaged"),
    OverlayKind(name="hit", label="Hit", description="An interceptor's hit chance"),
)
GRID_SIZE = 160  # cells along each side
_RADAR_CLASSES = (
    OverlayClass(label="early warning only", level=1),
    OverlayClass(label="1 radar", level=2),
    OverlayClass(label="2 radars or more", level=3),
)
_ENGAGEMENT_CLASSES = (
    OverlayClass(label="in range, but in no sector", level=1),
    OverlayClass(label="in the sector of 1 unit", level=2),
    OverlayClass(label="of 2 units", level=3),
    OverlayClass(label="of 3 or more", level=4),
)


class OverlayBuilder:
    """Builds one query's overlay, for the radars and sectors as the legal `orders` leave them."""

    def __init__(
        self, scenario: AirScenario, view: View, orders: Table, query: OverlayQuery
    ) -> None:
        self._view = view
        self._query = query
        self._unit_types = view.rules.unit_types[0]
        mean_counts = view.rules.raider_types["mean_count"][0, : len(scenario.raider_types)]
        type_names = list(scenario.raider_types)
        self._targets = [type_names[index] for index in np.argsort(-mean_counts, kind="stable")]
        self._target = select_target(query.target, self._targets)
        self._type_index = type_names.index(self._target)
        units = copy_table(view.units)[0]
        for unit, order in zip(units, orders[0], strict=True):
            unit["radar_on"] = is_radar_on_after(unit, order)
            unit["sector_deg"] += order["turn_deg"]
        if query.unit:
            self._units = select_rows(units, np.array([require_living_row(view, query.unit)]))
            self._subject = scenario.units[query.unit - 1].name
        else:
            self._units = select_rows(units, units["health"] > 0)
            self._subject = "all units"

    def build_overlay(self) -> Overlay:
        """The query's name must be that of one of OVERLAY_KINDS."""
        builders = {
            "radar": self._build_radar,
            "engagement": self._build_engagement,
            "hit": self._build_hit,
        }
        overlay = builders[self._query.name]()
        overlay.targets.extend(self._targets)
        overlay.target = self._target
        return overlay

    def _build_radar(self) -> Overlay:
        rules = self._view.rules
        parameters = rules.parameters[0]
        sites = self._view.objectives[0]
        radars = select_rows(self._units, self._units["radar_on"])
        signature = rules.raider_types["signature"][0, self._type_index]
        raster, raiders = self._create_probes(
            (sites, signature * parameters["early_warning_km"]),
            (radars, signature * self._unit_types["radar_km"][radars["type"]]),
        )
        sensors = self._build_sensors(raiders)
        warning_counts = np.zeros(len(raiders), np.int64)
        count_detections(parameters, sensors._replace(sites=sites), warning_counts)
        radar_counts = np.zeros(len(raiders), np.int64)
        for row in range(len(radars)):
            radar_sensors = sensors._replace(units=radars[row : row + 1])
            count_detections(parameters, radar_sensors, radar_counts)
        classes = np.where(radar_counts, 1 + radar_counts.clip(max=2), warning_counts)
        raster.classes = classes.astype(np.uint8).tobytes()
        return Overlay(
            title=f"Radar cover of {self._subject}, against one {self._target}",
            assumptions="With this plan's radars and sectors, and the known jammers.",
            classes=_RADAR_CLASSES,
            raster=raster,
        )

    def _build_engagement(self) -> Overlay:
        raster, view = self._build_probe_view()
        # With these parameters, a shot's probability is above 0 exactly within the sector.
        parameters = np.zeros(1, tables.PARAMETERS)
        parameters["jammed_hit_factor"] = 1
        view = view._replace(rules=view.rules._replace(parameters=parameters))
        is_in_range = np.zeros(view.contacts.shape[1], np.bool_)
        sector_counts = np.zeros(view.contacts.shape[1], np.int64)
        for row in range(len(self._units)):
            probabilities = compute_kill_probabilities(view, row, 1)
            is_in_range |= probabilities >= 0
            sector_counts += probabilities > 0
        raster.classes = (is_in_range + sector_counts.clip(max=3)).astype(np.uint8).tobytes()
        return Overlay(
            title=f"Engagement cover of {self._subject}, against one {self._target}",
            assumptions="If it is in sight, with this plan's sectors and the units loaded now.",
            classes=_ENGAGEMENT_CLASSES,
            raster=raster,
        )

    def _build_hit(self) -> Overlay:
        raster, view = self._build_probe_view()
        probabilities = np.zeros(view.contacts.shape[1])
        for row in range(len(self._units)):
            np.maximum(probabilities, compute_kill_probabilities(view, row, 1), out=probabilities)
        classes, values = classify_probabilities(probabilities)
        raster.classes = classes.tobytes()
        raster.values = values.tobytes()
        subject = self._subject if self._query.unit else "the best-placed unit"
        return Overlay(
            title=f"The hit chance of {subject}, against one {self._target}",
            assumptions=(
                "For one interceptor, at a raider in sight that flies at the nearest site, with "
                "this plan's sectors, the units loaded now and the known jammers."
            ),
            classes=list_probability_classes(),
            raster=raster,
            value_label="to hit",
        )

    def _build_probe_view(self) -> tuple[Raster, View]:
        """Return a view whose contacts are probes that cover the units' ranges."""
        ranges_km = self._unit_types["range_km"][self._units["type"]]
        raster, raiders = self._create_probes((self._units, ranges_km))
        contacts = np.zeros(len(raiders), tables.CONTACT)
        for column in ("type", "x", "y", "jammed"):
            contacts[column] = raiders[column]
        # Only the direction of a velocity affects a hit.
        min_distances_km = np.full(len(contacts), np.inf)
        for site in self._view.objectives[0]:
            east_km = site["x"] - contacts["x"]
            north_km = site["y"] - contacts["y"]
            distances_km = np.hypot(east_km, north_km)
            is_nearest = distances_km < min_distances_km
            contacts["vx"] = np.where(is_nearest, east_km, contacts["vx"])
            contacts["vy"] = np.where(is_nearest, north_km, contacts["vy"])
            min_distances_km = np.minimum(min_distances_km, distances_km)
        view = self._view._replace(units=self._units[np.newaxis], contacts=contacts[np.newaxis])
        return raster, view

    def _create_probes(self, *circles: tuple[Table, Array]) -> tuple[Raster, Table]:
        """Return a grid that covers `circles`, as centres and radii in km, and its RAIDER rows."""
        corners = np.concatenate(
            [
                np.column_stack((centres["x"] + sign * radii, -centres["y"] + sign * radii))
                for centres, radii in circles
                for sign in (-1, 1)
            ]
        )
        if not len(corners):
            return Raster(), np.zeros(0, tables.RAIDER)
        cell_size = max(float(np.ptp(corners, axis=0).max()), 1.0) / GRID_SIZE
        left, top = corners.min(axis=0) + cell_size / 2
        offsets = cell_size * np.arange(GRID_SIZE)
        contacts = self._view.contacts[0]
        probe_count = GRID_SIZE**2
        raiders = np.zeros(probe_count + len(contacts), tables.RAIDER)
        raiders["status"] = tables.FLYING
        for column in ("type", "x", "y", "leaving"):
            raiders[column][probe_count:] = contacts[column]
        probes = raiders[:probe_count]
        probes["type"] = self._type_index
        probes["x"] = np.tile(left + offsets, GRID_SIZE)
        probes["y"] = -np.repeat(top + offsets, GRID_SIZE)
        probes["leaving"] = True  # so that no probe jams the others
        game = np.zeros(1, tables.GAME)
        game["raider_count"] = len(raiders)
        apply_jamming(game[0], self._build_sensors(raiders))
        if self._view.rules.raider_types["jam_km"][0, self._type_index]:
            probes["jammed"] = True  # a jammer covers itself
        raster = Raster(
            columns=GRID_SIZE, rows=GRID_SIZE, cell_size=cell_size, first_centre=point(left, top)
        )
        return raster, probes

    def _build_sensors(self, raiders: Table) -> tables.GameSlice:
        """Return a slice with `raiders` and the types, whose other tables are empty."""
        view = self._view
        return tables.GameSlice(
            units=view.units[0, :0],
            sites=view.objectives[0, :0],
            raiders=raiders,
            found_until_turn=np.zeros(0, np.int32),
            salvos=np.zeros((0, 0), tables.SALVO),
            tracks=view.contacts[0, :0],
            track_raider_rows=np.zeros(0, np.int32),
            events=np.zeros(0, EVENT),
            unit_types=self._unit_types,
            raider_types=view.rules.raider_types[0],
        )
