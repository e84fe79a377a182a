"""The hex map, what one side knows of it and that side's orders, as a Scene."""

import hashlib
from functools import cached_property

import numpy as np

from maproom.games.hex import tables
from maproom.games.hex.goal_texts import OWNER_LABELS, GoalTexts
from maproom.games.hex.labels import Labels, get_side
from maproom.games.hex.maps.grid import ROW_HEIGHT, VOID
from maproom.games.hex.overlays import add_area, add_overlays, to_scene_point
from maproom.games.hex.queries import Route, preview_stacking, trace_routes
from maproom.games.hex.sensing import mark_visible
from maproom.games.hex.shot_previews import find_shot
from maproom.games.presenter import add_marker, build_legend, point
from maproom.games.view import View
from maproom.kernels.jit import Row, Table
from maproom.v1 import board_pb2 as board

_LEGEND = {
    board.STYLE_MOVE: "proposed move",
    board.STYLE_FIRE: "proposed shot",
    board.STYLE_RANGE: "selected unit's reach",
}
# These are in the legend only while they are on the map.
_OPTIONAL_LEGEND = {
    board.STYLE_OBJECTIVE: "neutral point",
    board.STYLE_OWN_OBJECTIVE: "our point",
    board.STYLE_ENEMY_OBJECTIVE: "enemy's point",
    board.STYLE_BLOCKED_MOVE: "move that stacking may cut",
    board.STYLE_BLAST: "proposed blast",
    board.STYLE_PLANNED_SMOKE: "proposed smoke",
    board.STYLE_SMOKE: "smoke",
    board.STYLE_OWN_MINEFIELD: "our mines",
    board.STYLE_ENEMY_MINEFIELD: "enemy mines",
    board.STYLE_ZONE_OF_CONTROL: "enemy zone of control",
    board.STYLE_OWN_EXIT: "our exit",
    board.STYLE_ENEMY_EXIT: "enemy's exit",
    board.STYLE_ARRIVAL: "arrival area",
    board.STYLE_DUG_IN: "dug in",
    board.STYLE_SUPPRESSED: "suppressed",
    board.STYLE_WRECK: "destroyed",
}
_POINT_STYLES = {
    tables.OWNER_NEUTRAL: board.STYLE_OBJECTIVE,
    tables.OWNER_OWN: board.STYLE_OWN_OBJECTIVE,
    tables.OWNER_ENEMY: board.STYLE_ENEMY_OBJECTIVE,
}
_VOID_COLOUR = "#f4f7f9"
# A cross on the symbol itself. As a label, it would seem to belong to a unit beside the wreck.
_WRECK_BADGES = (board.STYLE_WRECK,)


class SceneBuilder:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._scenario = labels.scenario

    def build_scene(self, view: View, orders: Table) -> board.Scene:
        """Return the map with legal `orders` drawn on it."""
        scene = self._build_background(view)
        add_overlays(scene, self._labels, view)
        self._add_points(scene, view)
        self._add_orders(scene, view, orders)
        # Wrecks come first, so that living units are drawn over them.
        for contact in sorted(view.contacts[0], key=lambda contact: contact["health"] > 0):
            if not contact["exited"]:
                self._add_contact_marker(scene, contact)
        for unit in sorted(view.units[0], key=lambda unit: unit["health"] > 0):
            if not (unit["carrier"] or unit["presence"]):
                self._add_unit_marker(scene, view, unit)
        styles = {shape.style for shape in scene.shapes}
        styles.update(badge for marker in scene.markers for badge in marker.badges)
        used_entries = {style: text for style, text in _OPTIONAL_LEGEND.items() if style in styles}
        scene.legend.extend(build_legend(_LEGEND | used_entries))
        return scene

    def _build_background(self, view: View) -> board.Scene:
        row_count, column_count = self._scenario.map.grid.letters.shape
        scene = board.Scene(
            top_left=point(-1, -1),
            bottom_right=point(column_count + 0.5, row_count * ROW_HEIGHT),
            grid=self._hex_grid,
            marker_size=0.95,
        )
        visible = np.zeros((row_count, column_count), np.bool_)
        mark_visible(view, 0, visible)
        scene.grid.visible = visible.tobytes()
        return scene

    def _add_points(self, scene: board.Scene, view: View) -> None:
        goal_texts = GoalTexts(self._scenario, get_side(view))
        for objective, control_point in zip(view.objectives[0], self._scenario.points, strict=True):
            title = f"{control_point.name}: {OWNER_LABELS[objective['owner']]}"
            capture_side = goal_texts.describe_capture_side(control_point)
            scene.shapes.add(
                style=_POINT_STYLES[objective["owner"]],
                points=[to_scene_point(objective)],
                radius=control_point.radius + 0.5,
                label="\n".join(filter(None, (title, capture_side))),
                detail="; ".join(filter(None, (title, goal_texts.describe_point(control_point)))),
            )

    def _add_orders(self, scene: board.Scene, view: View, orders: Table) -> None:
        routes = trace_routes(view, orders)
        hex_counts = [len(route.cells) for route in routes]
        if self._scenario.rules.stacking_limit:
            hex_counts = preview_stacking(view, orders, routes).min_hex_counts.tolist()
        for row, unit in enumerate(view.units[0]):
            if unit["health"] and not (unit["carrier"] or unit["presence"]):
                _add_range(scene, view, unit)
                _add_route(scene, unit, routes[row], hex_counts[row])
                _add_shot(scene, view, row, orders[0, row])

    def _add_contact_marker(self, scene: board.Scene, contact: Row) -> None:
        labels = self._labels
        is_alive = contact["health"] > 0
        label = f"T{contact['id']}?" if contact["age_turns"] else f"T{contact['id']}"
        is_suppressed = contact["suppressed"] and not contact["age_turns"]
        add_marker(
            scene,
            f"enemy {labels.get_type(contact).symbol}",
            at=to_scene_point(contact),
            kind=f"enemy {labels.type_names[contact['type']]}",
            label=label if is_alive else "",
            detail=f"{labels.format_track(contact)}: {labels.describe_contact(contact)}",
            contact=contact["id"] if is_alive else 0,
            faded=bool(contact["age_turns"] or not is_alive),
            badges=_list_badges(contact["dug_in"], is_suppressed) if is_alive else _WRECK_BADGES,
        )

    def _add_unit_marker(self, scene: board.Scene, view: View, unit: Row) -> None:
        labels = self._labels
        is_alive = unit["health"] > 0
        name = labels.get_unit_name(get_side(view), unit["id"])
        health_text = f", health {unit['health']}" if is_alive else ""
        add_marker(
            scene,
            f"own {labels.get_type(unit).symbol}",
            at=to_scene_point(unit),
            kind=labels.type_names[unit["type"]],
            label=name if is_alive else "",
            detail=f"{name}: {labels.format_status(view, unit)}{health_text}",
            unit=unit["id"] if is_alive else 0,
            faded=not is_alive,
            badges=_list_badges(unit["dug_in"], unit["suppressed_turns"] > 0)
            if is_alive
            else _WRECK_BADGES,
        )

    @cached_property
    def _hex_grid(self) -> board.HexGrid:
        grid = self._scenario.map.grid
        hex_grid = board.HexGrid(columns=grid.letters.shape[1], rows=grid.letters.shape[0])
        styles = [
            (name, ground.letter, ground.colour, ground.glyph)
            for name, ground in self._scenario.grounds.items()
        ]
        styles.append(("off the map", VOID, _VOID_COLOUR, ""))
        ground_indices = np.zeros(grid.letters.shape, np.uint8)
        for name, letter, colour, glyph in styles:
            if (mask := grid.letters == letter).any():
                ground_indices[mask] = len(hex_grid.grounds)
                hex_grid.grounds.add(name=name, colour=colour, glyph=glyph)
        hex_grid.ground = ground_indices.tobytes()
        hex_grid.elevation_m = grid.elevation_m.astype("<i2").tobytes()
        hex_grid.hash = hashlib.sha256(hex_grid.SerializeToString()).hexdigest()
        return hex_grid


def _list_badges(is_dug_in: bool, is_suppressed: bool) -> list[board.Style.ValueType]:
    states = {board.STYLE_DUG_IN: is_dug_in, board.STYLE_SUPPRESSED: is_suppressed}
    return [style for style, applies in states.items() if applies]


def _add_range(scene: board.Scene, view: View, unit: Row) -> None:
    if range_hexes := view.rules.types[0, unit["type"]]["max_range_hexes"]:
        scene.shapes.add(
            style=board.STYLE_RANGE,
            points=[to_scene_point(unit)],
            radius=range_hexes + 0.5,
            on_select=True,
            unit=unit["id"],
        )


def _add_route(scene: board.Scene, unit: Row, route: Route, hex_count: int) -> None:
    """Draw the first `hex_count` hexes as a move, and the rest as one that may be prevented."""
    points = [to_scene_point(unit), *map(to_scene_point, route.cells)]
    parts = {
        board.STYLE_MOVE: points[: hex_count + 1],
        board.STYLE_BLOCKED_MOVE: points[hex_count:],
    }
    for style, part in parts.items():
        if len(part) > 1:
            scene.shapes.add(style=style, points=part, unit=unit["id"])


def _add_shot(scene: board.Scene, view: View, row: int, order: Row) -> None:
    if (shot := find_shot(view, row, order)) is None:
        return
    unit = view.units[0, row]
    points = [to_scene_point(unit), to_scene_point(shot.position)]
    scene.shapes.add(style=board.STYLE_FIRE, points=points, unit=unit["id"])
    if shot.area_radius is not None:
        style = board.STYLE_PLANNED_SMOKE if order["action"] == tables.SMOKE else board.STYLE_BLAST
        add_area(scene, style, points[1:], shot.area_radius, unit=unit["id"])
