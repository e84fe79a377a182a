"""The hex game as a commander sees it."""

from collections.abc import Collection

import numpy as np

from maproom.games.hex import menus, order_texts, tables, turn_texts
from maproom.games.hex.goal_texts import GoalTexts
from maproom.games.hex.labels import Labels, get_side
from maproom.games.hex.overlay_builder import OVERLAY_KINDS, OverlayBuilder
from maproom.games.hex.queries import warm_up_queries
from maproom.games.hex.rule_texts import describe_purpose
from maproom.games.hex.scenario import HexScenario
from maproom.games.hex.scene_builder import SceneBuilder
from maproom.games.hex.turn_replay import TurnReplayBuilder
from maproom.games.played_turn import PlayedTurn
from maproom.games.presenter import Presenter
from maproom.games.view import View
from maproom.kernels.jit import Row, Table
from maproom.v1 import board_pb2 as board
from maproom.v1.decision_pb2 import Click
from maproom.v1.game_pb2 import OWNER_OURS, Event, Objective, Order
from maproom.v1.overlay_pb2 import Overlay, OverlayQuery, TurnStep


class HexPresenter(Presenter):
    """Assembles the scene, the menus and the texts that the package's other modules build."""

    hint = "Click a unit, then a hex to move there, or an enemy to fire at it."
    overlay_kinds = OVERLAY_KINDS

    def __init__(self, scenario: HexScenario) -> None:
        self._scenario = scenario
        self._labels = Labels(scenario)
        self._scene_builder = SceneBuilder(self._labels)
        if limit := scenario.rules.stacking_limit:
            self.hint += f" A hex holds {limit} of your units."

    def unit_name(self, side: int, unit_id: int) -> str:
        return self._labels.get_unit_name(side, unit_id)

    def scene(self, view: View, orders: Table) -> board.Scene:
        return self._scene_builder.build_scene(view, orders)

    def unit_row(self, view: View, row: int, order: Order) -> board.OrderRow:
        unit = view.units[0, row]
        unit_type = self._labels.get_type(unit)
        order_row = board.OrderRow(
            type=self._labels.type_names[unit["type"]],
            status=self._labels.format_status(view, unit),
        )
        if unit["health"] == 0 or unit["presence"]:
            return order_row
        order_row.gauges.add(label="health", value=unit["health"], full=unit_type.health)
        if max_rounds := sum(self._scenario.weapons[name].rounds for name in unit_type.weapons):
            order_row.gauges.add(label="ammo", value=unit["rounds"].sum(), full=max_rounds)
        if unit_type.fuel:
            order_row.gauges.add(label="fuel", value=unit["fuel"], full=unit_type.fuel)
        order_menus = menus.OrderMenus(self._labels, view, row, order)
        order_row.controls.extend(order_menus.build_controls())
        order_row.click_modes.extend(order_menus.build_click_modes())
        return order_row

    def order_text(self, view: View, order: Order) -> str:
        return order_texts.format_order(self._labels, view, order)

    def reason(self, view: View, row: int, order: Row) -> str:
        return order_texts.explain_order(self._labels, view, row, order)

    def contact_detail(self, view: View, contact: Row) -> str:
        return self._labels.describe_contact(contact)

    def objective_gauges(self, view: View) -> list[board.Gauge]:
        return GoalTexts(self._scenario, get_side(view)).build_gauges(view)

    def event_text(self, side: int, event: Event, contact_label: str) -> str:
        return turn_texts.format_event(self._labels, side, event, contact_label)

    def describe_turn(self, turn: PlayedTurn) -> list[str]:
        return [line.text for line in turn_texts.list_lines(self._labels, turn)]

    def draw_turn(self, turn: PlayedTurn, view: View, orders: Table) -> list[TurnStep]:
        return TurnReplayBuilder(self._labels, turn, view, orders).build_steps()

    def build_overlay(self, view: View, orders: Table, query: OverlayQuery) -> Overlay:
        return OverlayBuilder(self._labels, view, orders, query).build_overlay()

    def order_from_click(self, view: View, row: int, order: Order, click: Click) -> Order:
        return menus.OrderMenus(self._labels, view, row, order).apply_click(click)

    def describe_purpose(self, view: View, row: int, order: Row, rules: Collection[str]) -> str:
        is_on_map = view.units["presence"][0, row] == tables.PRESENCE_ON_MAP
        return describe_purpose(self._labels, view, row, order, rules) if is_on_map else ""

    def describe_plan_conflicts(self, view: View, orders: Table) -> dict[int, str]:
        return order_texts.describe_conflicts(self._labels, view, orders)

    def list_optional_actions(self, side: int) -> list[str]:
        own_side = self._labels.sides[side]
        unit_types = [self._scenario.unit_types[group.type] for group in own_side.units]
        weapons = [
            self._scenario.weapons[name] for unit_type in unit_types for name in unit_type.weapons
        ]
        is_enabled = {
            "exit": own_side.exit is not None,
            "fire": any(weapon.area_fire for weapon in weapons),
            "smoke": any(weapon.smoke_turns for weapon in weapons),
        }
        return [action for action, enabled in is_enabled.items() if enabled]

    def remove_sightings(self, view: View) -> View:
        """Also remove the enemy's minefields, except those that the side is told of."""
        enemy_minefields = self._labels.sides[1 - get_side(view)].minefields
        known_areas = {
            (area.column, area.row, area.radius) for area in enemy_minefields if area.known
        }
        is_kept = [
            kind != tables.ENEMY_MINEFIELD or tuple(area) in known_areas
            for kind, *area in view.hazards[["kind", "x", "y", "radius"]][0].tolist()
        ]
        hazards = view.hazards.compress(np.array(is_kept, np.bool_), axis=1)
        return super().remove_sightings(view)._replace(hazards=hazards)

    def describe_goals(self, side: int) -> list[str]:
        return GoalTexts(self._scenario, side).list_goals()

    def describe_end(self, view: View, condition: str) -> str:
        text = GoalTexts(self._scenario, get_side(view)).describe_end(view, condition)
        return text or super().describe_end(view, condition)

    def infer_end_condition(self, view: View) -> str:
        return GoalTexts(self._scenario, get_side(view)).infer_end_condition(view)

    def describe_objective_loss(self, before: Objective, after: Objective) -> str:
        is_lost = before.owner == OWNER_OURS and after.owner != OWNER_OURS
        return "a control point was lost" if is_lost else ""

    def clear_unused_fields(self, order: Order) -> Order:
        return menus.clear_unused_fields(order)

    def cancel_fire(self, order: Order) -> Order:
        return menus.cancel_fire(order)

    def warm_up_kernels(self, view: View) -> None:
        warm_up_queries(view)
        holds = np.zeros(view.units.shape, tables.ORDER)
        for kind in OVERLAY_KINDS:
            self.build_overlay(view, holds, OverlayQuery(name=kind.name))
