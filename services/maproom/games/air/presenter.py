"""Presents the air game to a commander."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.air import ammunition, geometry, tables
from maproom.games.air.identification import get_decoy_probability
from maproom.games.air.overlay_builder import OVERLAY_KINDS, OverlayBuilder
from maproom.games.air.queries import compute_kill_probabilities, find_gained_contacts
from maproom.games.air.scenario import AirScenario
from maproom.games.air.scene_builder import SceneBuilder, is_radar_on_after
from maproom.games.air.turn_replay import TurnReplayBuilder
from maproom.games.played_turn import PlayedTurn
from maproom.games.presenter import (
    Presenter,
    build_control,
    format_count,
    format_track_label,
    select_menu_targets,
)
from maproom.games.view import LOSS, NO_INDEX, WIN, View, find_row
from maproom.kernels.jit import Row, Table
from maproom.orders import changed
from maproom.v1 import board_pb2
from maproom.v1.decision_pb2 import Click
from maproom.v1.game_pb2 import Event, Objective, Order
from maproom.v1.overlay_pb2 import Overlay, OverlayQuery, TurnStep

_RADAR_ORDER_TEXTS = {"hold": "Hold", "silent": "Radar silent", "watch": "Radar on, no fire"}
_EVENT_TEMPLATES = {
    "kill": "{unit} destroyed {contact}.",
    "miss": "{unit} missed {contact} with {shots}.",
    "unguided": "{unit} went silent and lost {shots} in flight at {contact}.",
    "site_hit": "{site} was hit by {contact}, for {amount} damage.",
    "unit_hit": "{unit} was hit by {contact}, and has {amount} health left.",
    "unit_missed": "{contact} missed {unit}.",
    "wave_over": "Wave {amount} is over.",
    "reload_started": "{unit} began to reload, which takes {turns}.",
    "reloaded": "{unit} has reloaded {interceptors}.",
    "decoy_identified": "Identified {contact}.",
    "decoy_arrived": "{site} was reached by {contact}, which was a harmless decoy.",
}
_WIN_TEXTS = {
    "raid_defeated": "No raider can do any more harm.",
    "time_limit": "Every site still stood at the turn limit.",
}
_MENU_TURNS_DEG = (-135, -90, -60, -30, -15, 0, 15, 30, 60, 90, 135, 180)


class AirPresenter(Presenter):
    """The texts and menus of the air game. `SceneBuilder` draws its map."""

    hint = "Click a unit, then a track to engage it, or open sky to turn its sector there."
    overlay_kinds = OVERLAY_KINDS

    def __init__(self, scenario: AirScenario) -> None:
        self._scenario = scenario
        self._unit_types = list(scenario.unit_types.items())
        self._raider_types = list(scenario.contact_types.items())

    def unit_name(self, side: int, unit_id: int) -> str:
        return self._scenario.units[unit_id - 1].name

    def scene(self, view: View, orders: Table) -> board_pb2.Scene:
        builder = SceneBuilder(self._scenario)
        builder.add_sites(view.objectives[0])
        for unit, order in zip(view.units[0], orders[0], strict=True):
            status = f"{_format_status(unit)}, {format_count(unit['ammo'], 'interceptor')}"
            if unit["reserve_ammo"]:
                status += f" and {unit['reserve_ammo']} in reserve"
            builder.add_unit(unit, status, order, view.contacts[0])
        for contact in view.contacts[0]:
            detail = f"{self._format_label(contact)}: {self.contact_detail(view, contact)}"
            builder.add_contact(contact, detail)
        return builder.scene

    def unit_row(self, view: View, row: int, order: Order) -> board_pb2.OrderRow:
        unit = view.units[0, row]
        type_name, unit_type = self._unit_types[unit["type"]]
        order_row = board_pb2.OrderRow(type=type_name, status=_format_status(unit))
        order_row.gauges.add(label="ammunition", value=unit["ammo"], full=unit_type.ammo)
        if unit_type.reserve_ammo:
            order_row.gauges.add(
                label="reserve", value=unit["reserve_ammo"], full=unit_type.reserve_ammo
            )
        if unit["health"] > 0:
            order_row.controls.append(
                build_control("Order", order, self._iter_order_choices(view, row, order))
            )
        if order.action == "engage":
            shot_counts = range(1, min(unit_type.max_salvo, unit["ammo"]) + 1)
            salvo_choices = (
                (format_count(shots, "shot"), {"shots": shots}) for shots in shot_counts
            )
            order_row.controls.append(build_control("Salvo", order, salvo_choices))
        if unit["health"] > 0 and (order.turn_deg or unit_type.sector_width_deg < 360):
            angles = sorted({*_MENU_TURNS_DEG, order.turn_deg})
            turn_choices = ((_format_turn(angle), {"turn_deg": angle}) for angle in angles)
            order_row.controls.append(build_control("Sector", order, turn_choices))
        return order_row

    def order_text(self, view: View, order: Order) -> str:
        text = _RADAR_ORDER_TEXTS.get(order.action or "hold")
        if order.action == "reload":
            unit = view.units[0, find_row(view.units[0], order.unit)]
            text = self._format_reload(unit)
        elif text is None:
            contact = view.contacts[0, find_row(view.contacts[0], order.target)]
            text = f"Engage {self._format_label(contact)} with {format_count(order.shots, 'shot')}"
        if order.turn_deg:
            text += f", turn the sector {order.turn_deg:+g}°"
        return text

    def reason(self, view: View, row: int, order: Row) -> str:
        text = self._explain_action(view, row, order)
        if not order["turn_deg"]:
            return text
        bearing_deg = round(view.units[0, row]["sector_deg"] + order["turn_deg"]) % 360
        text += f" Its sector faces {bearing_deg:03}° from the next turn."
        gained = view.contacts[0, find_gained_contacts(view, row, float(order["turn_deg"]))]
        if len(gained):
            more = f" and {len(gained) - 1} more" if len(gained) > 1 else ""
            text += f" It then covers {self._format_label(gained[0])}{more}."
        return text

    def _explain_action(self, view: View, row: int, order: Row) -> str:
        unit = view.units[0, row]
        if order["action"] == tables.ENGAGE:
            index = find_row(view.contacts[0], order["target"])
            contact = view.contacts[0, index]
            probability = compute_kill_probabilities(view, row, int(order["shots"]))[index]
            distance_km = geometry.compute_distance_km(unit, contact)
            facts = "; ".join(self._describe_contact(view, contact))
            return f"{probability:.0%} to destroy it at {distance_km:.0f} km; {facts}."
        if unit["health"] == 0:
            return ""
        unit_type = view.rules.unit_types[0, unit["type"]]
        if order["action"] == tables.RELOAD:
            loaded = format_count(ammunition.count_reloadable(unit, unit_type), "interceptor")
            duration = format_count(unit_type["reload_turns"], "turn")
            return f"Loads {loaded}, and can fire again in {duration}."
        if unit["reload_turns"]:
            text = f"Reloading: it can fire again in {format_count(unit['reload_turns'], 'turn')}."
            return f"{text} {_explain_radar(view, unit, order)}"
        return _explain_radar(view, unit, order) + _explain_held_fire(view, row)

    def contact_detail(self, view: View, contact: Row) -> str:
        facts = [
            f"{math.hypot(contact['x'], contact['y']):.0f} km out",
            *self._describe_contact(view, contact),
        ]
        if contact["kill_chance"]:
            facts.append(f"shots in flight ({contact['kill_chance']:.0%})")
        if contact["age_turns"]:
            facts.append(f"lost {format_count(contact['age_turns'], 'turn')} ago")
        return ", ".join(facts)

    def objective_gauges(self, view: View) -> list[board_pb2.Gauge]:
        return [
            board_pb2.Gauge(label=site_spec.name, value=site["health"], full=site_spec.health)
            for site, site_spec in zip(view.objectives[0], self._scenario.sites, strict=True)
        ]

    def event_text(self, side: int, event: Event, contact_label: str) -> str:
        return _EVENT_TEMPLATES[event.kind].format(
            unit=self.unit_name(side, event.unit),
            site=self._scenario.sites[event.objective - 1].name,
            contact=contact_label or "an unseen raider",
            amount=event.amount,
            shots=format_count(event.amount, "shot"),
            turns=format_count(event.amount, "turn"),
            interceptors=format_count(event.amount, "interceptor"),
        )

    def draw_turn(self, turn: PlayedTurn, view: View, orders: Table) -> list[TurnStep]:
        return TurnReplayBuilder(self, turn).build_steps()

    def build_overlay(self, view: View, orders: Table, query: OverlayQuery) -> Overlay:
        return OverlayBuilder(self._scenario, view, orders, query).build_overlay()

    def warm_up_kernels(self, view: View) -> None:
        holds = np.zeros(view.units.shape, tables.ORDER)
        for kind in OVERLAY_KINDS:
            self.build_overlay(view, holds, OverlayQuery(name=kind.name))

    def list_optional_actions(self, side: int) -> list[str]:
        unit_types = (self._scenario.unit_types[unit.type] for unit in self._scenario.units)
        return ["reload"] if any(unit_type.reserve_ammo for unit_type in unit_types) else []

    def describe_goals(self, side: int) -> list[str]:
        sites = self._scenario.sites
        return [
            f"You lose if {' or '.join(site.name for site in sites)} is destroyed.",
            "You win once no raider can do any more harm, or after "
            f"{format_count(self._scenario.max_turns, 'turn')}.",
        ]

    def describe_end(self, view: View, condition: str) -> str:
        if condition == "site_destroyed":
            sites = zip(self._scenario.sites, view.objectives["health"][0], strict=True)
            names = [site.name for site, health in sites if health <= 0] or ["A site"]
            return f"{' and '.join(names)} {'was' if len(names) == 1 else 'were'} destroyed."
        return _WIN_TEXTS.get(condition) or super().describe_end(view, condition)

    def infer_end_condition(self, view: View) -> str:
        header = view.header[0]
        if header["result"] == LOSS and (view.objectives["health"] <= 0).any():
            return "site_destroyed"
        if header["result"] != WIN:
            return ""
        return "time_limit" if header["turn"] >= self._scenario.max_turns else "raid_defeated"

    def order_from_click(self, view: View, row: int, order: Order, click: Click) -> Order:
        if click.contact:
            return changed(order, action="engage", target=click.contact, shots=order.shots or 1)
        unit = view.units[0, row]
        if self._unit_types[unit["type"]][1].sector_width_deg >= 360:
            raise InvalidArgumentError(
                f"{self.unit_name(0, order.unit)} covers 360°, and has no sector to turn"
            )
        bearing_deg = math.degrees(math.atan2(click.at.x - unit["x"], -click.at.y - unit["y"]))
        return changed(order, turn_deg=round((bearing_deg - unit["sector_deg"] + 180) % 360 - 180))

    def describe_objective_loss(self, before: Objective, after: Objective) -> str:
        return "a site was hit" if after.health < before.health else ""

    def cancel_fire(self, order: Order) -> Order:
        return changed(order, action="hold", target=0, shots=0)

    def _iter_order_choices(
        self, view: View, row: int, order: Order
    ) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for action, text in _RADAR_ORDER_TEXTS.items():
            yield text, {"action": action, "target": 0, "shots": 0}
        unit = view.units[0, row]
        if ammunition.can_reload(unit, view.rules.unit_types[0, unit["type"]]):
            yield self._format_reload(unit), {"action": "reload", "target": 0, "shots": 0}
        contacts = view.contacts[0]
        shots = order.shots or 1
        probabilities = compute_kill_probabilities(view, row, shots)
        for index in select_menu_targets(probabilities, contacts["id"] == order.target):
            fields = {"action": "engage", "target": contacts["id"][index], "shots": shots}
            label = self._format_label(contacts[index])
            if contacts["unidentified"][index]:
                label += "?"
            yield f"Engage {label} ({probabilities[index]:.0%})", fields

    def _format_label(self, contact: Row) -> str:
        return format_track_label(contact["id"], self._raider_types[contact["type"]][0])

    def _format_reload(self, unit: Row) -> str:
        _, unit_type = self._unit_types[unit["type"]]
        return f"Reload ({format_count(unit_type.reload_turns, 'turn')})"

    def _describe_contact(self, view: View, contact: Row) -> Iterator[str]:
        yield self._describe_intent(view, contact)
        raider_type = view.rules.raider_types[0, contact["type"]]
        if contact["unidentified"]:
            yield f"unidentified ({get_decoy_probability(contact, raider_type):.0%} are decoys)"
        elif raider_type["decoy_share"]:
            yield "identified as real"

    def _describe_intent(self, view: View, contact: Row) -> str:
        raider_type = view.rules.raider_types[0, contact["type"]]
        if raider_type["is_decoy"]:
            return "harmless"
        if contact["leaving"]:
            return "leaving"
        units = view.units[0]
        sites = view.objectives[0]
        turns = math.ceil(geometry.estimate_turns_to_strike(contact, raider_type, units, sites))
        arrival = _format_arrival(turns)
        if contact["payload"]:
            return f"can release {format_count(contact['payload'], 'missile')} {arrival}"
        if raider_type["jam_km"]:
            return "jamming"
        target_unit = geometry.find_target_unit(contact, raider_type, units)
        if target_unit != NO_INDEX:
            return f"reaches {self.unit_name(0, units['id'][target_unit])} {arrival}"
        site = self._scenario.sites[geometry.find_target_site(contact, sites)]
        return f"reaches {site.name} {arrival}"


def _explain_radar(view: View, unit: Row, order: Row) -> str:
    if not is_radar_on_after(unit, order):
        if unit["guiding"]:
            return "Gives up its shots in flight to stay hidden."
        return (
            "Stays hidden." if unit["ammo"] or unit["reserve_ammo"] else "Has no ammunition left."
        )
    if unit["guiding"]:
        return "Guides its shots in flight."
    identify_km = view.rules.unit_types["identify_km"][0, unit["type"]]
    if identify_km and view.contacts["unidentified"].any():
        return f"Searches its sector, and identifies tracks within {identify_km:g} km."
    return "Searches its sector."


def _explain_held_fire(view: View, row: int) -> str:
    """Return a sentence on the best shot that a unit does not take, or "" if it has none."""
    probabilities = compute_kill_probabilities(view, row, 1)[~view.contacts[0]["leaving"]]
    if not (probabilities > 0).any():
        return ""
    kept = format_count(ammunition.count_interceptors(view.units[0, row]), "interceptor")
    return f" Keeps its {kept}; its best shot now is {probabilities.max():.0%}."


def _format_status(unit: Row) -> str:
    if unit["health"] == 0:
        return "destroyed"
    if unit["reload_turns"]:
        return f"reloading for {format_count(unit['reload_turns'], 'turn')}, {_format_radar(unit)}"
    return _format_radar(unit)


def _format_radar(unit: Row) -> str:
    if unit["guiding"]:
        return f"guiding {format_count(unit['guiding'], 'salvo')}"
    return "radar on" if unit["radar_on"] else "silent"


def _format_arrival(turns: int) -> str:
    if turns >= geometry.HORIZON_TURNS:
        return f"in {turns} turns or more"
    return "this turn" if turns <= 1 else f"in {turns} turns"


def _format_turn(turn_deg: float) -> str:
    return f"Turn {turn_deg:+g}°" if turn_deg else "No turn"
