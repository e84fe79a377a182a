"""The air game's implementation of `Game`, which allocates arrays and calls the kernels."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from maproom.games.air import (
    calibration,
    doctrine,
    expert,
    extra_features,
    features,
    first_come,
    injections,
    rules,
    sensing,
    standing_plan,
    state_sampling,
    tables,
    warnings,
)
from maproom.games.air.action_menu import AirActionMenu
from maproom.games.air.expected_raid import ExpectedRaid, build_expected_raid
from maproom.games.air.feature_schema import SCHEMA
from maproom.games.air.named_doctrines import DOCTRINE_RANGES, DOCTRINES
from maproom.games.air.orders import (
    ORDER_ERRORS,
    decode_actions,
    encode_orders,
    fill_decision_mask,
    validate_orders,
)
from maproom.games.air.presenter import AirPresenter
from maproom.games.air.scenario import AirScenario
from maproom.games.air.table_builder import build_initial_setup, build_rules
from maproom.games.air.view_validation import validate_view
from maproom.games.air.wave_inference import WAVE_BOUNDS
from maproom.games.capabilities import (
    RecordedShot,
    RecordedTurn,
    SupportsCalibration,
    SupportsExtraFeatures,
    SupportsReinforcements,
)
from maproom.games.doctrines import BASELINE
from maproom.games.game import Game, Layout, Variant
from maproom.games.standing_orders import StandingPlan, SupportsStandingOrders
from maproom.games.tables import copy_table, repeat_per_game
from maproom.games.unit_actions import ActionMenu, SupportsActionMenu
from maproom.games.view import EVENT, HEADER, ExpertConstraints, Features, View
from maproom.kernels.jit import Array, Table
from maproom.v1.advice_pb2 import Recommendation, StandingOrder
from maproom.v1.game_pb2 import Reinforcement


class AirGame(
    Game[AirScenario],
    SupportsActionMenu,
    SupportsCalibration,
    SupportsExtraFeatures,
    SupportsReinforcements,
    SupportsStandingOrders,
):
    """One side, the defender, against a raid that is part of the rules."""

    name = "air"
    rules_version = 1
    scenario_type = AirScenario
    sample_scenario = "air-raid"
    layout = Layout(
        unit=tables.UNIT,
        contact=tables.CONTACT,
        objective=tables.SITE,
        order=tables.ORDER,
        actions=tables.ACTIONS,
        events=tables.EVENTS,
        order_errors=ORDER_ERRORS,
    )
    schema = SCHEMA
    extra_features = extra_features.DESCRIPTIONS
    indicators = features.INDICATORS
    expert_rules = doctrine.RULES
    doctrines = DOCTRINES
    doctrine_ranges = DOCTRINE_RANGES
    pair_cost_s = 0.22e-6
    spreads_fire = True
    standing_order_kinds = standing_plan.KINDS
    skip_reason = "no unit could fire, reload or identify, and no radar needed a change"
    hit_parameters = ("unit_types.*.hit_chance",)
    table_features = (
        "units.ammo_share",
        "units.range",
        "units.radar_on",
        "units.guiding",
        "units.best_hit_chance",
        "units.missile_near",
        "globals.time",
    )

    sides = ("blue",)
    usual_side = 0
    usual_opponent = ""

    def __init__(self, scenario: AirScenario) -> None:
        super().__init__(scenario)
        self.unit_types = tuple(scenario.unit_types)
        self.contact_types = tuple(scenario.contact_types)
        self.score_scale = 200.0
        self.presenter = AirPresenter(scenario)
        self.scripts = {
            BASELINE: self.create_expert(DOCTRINES[BASELINE]),
            "first-come": self._play_first_come,
        }
        self.variants = {
            "save-ammunition": Variant(
                "Takes only the better shots, and fires fewer salvos.",
                self.create_expert(DOCTRINES["save-ammunition"]),
            ),
            "stay-silent": Variant(
                "Switches a radar on only for a shot that is worth being found for.",
                self.create_expert(DOCTRINES["stay-silent"]),
            ),
            "turn-sectors": Variant(
                "Turns a sector for even a slight gain.",
                self.create_expert(DOCTRINES["turn-sectors"]),
                is_persistent=True,
            ),
            "fire-freely": Variant(
                "Takes poorer shots too, and fires larger salvos.",
                self.create_expert(DOCTRINES["fire-freely"]),
            ),
        }
        self.tunings = {"expert": doctrine.Tuning()}
        self._rules = build_rules(scenario)
        self._setup = build_initial_setup(scenario)

    @cached_property
    def _expected_raid(self) -> ExpectedRaid:
        """Built on first use, since that loads a kernel."""
        return build_expected_raid(self._rules, self._setup)

    def rules(self, game_count: int) -> tables.Rules:
        return tables.Rules(*(repeat_per_game(table, game_count) for table in self._rules))

    def capacity(self, side: int) -> tuple[int, int]:
        return len(self.scenario.units), self.scenario.max_raider_count

    def blank_state(self, game_count: int, extra_raider_count: int = 0) -> tables.State:
        unit_count = len(self.scenario.units)
        raider_count = self.scenario.max_raider_count + extra_raider_count
        max_flight_turns = max(
            math.ceil(unit_type.range_km / unit_type.interceptor_km_per_turn)
            for unit_type in self.scenario.unit_types.values()
        )
        events_per_unit = max_flight_turns + 2  # a reload may start and end in one turn
        max_event_count = unit_count * events_per_unit + raider_count + len(self.scenario.waves)
        return tables.State(
            games=np.zeros(game_count, tables.GAME),
            units=np.zeros((game_count, unit_count), tables.UNIT),
            sites=np.zeros((game_count, len(self.scenario.sites)), tables.SITE),
            raiders=np.zeros((game_count, raider_count), tables.RAIDER),
            found_until_turn=np.zeros((game_count, unit_count), np.int32),
            salvos=np.zeros((game_count, unit_count, max_flight_turns), tables.SALVO),
            tracks=np.zeros((game_count, raider_count), tables.CONTACT),
            track_raider_rows=np.zeros((game_count, raider_count), np.int32),
            events=np.zeros((game_count, max_event_count), EVENT),
            delayed=np.zeros((game_count, unit_count), tables.ORDER),
            rules=self.rules(game_count),
        )

    def restart(self, state: tables.State, seeds: Array, reset_mask: Array) -> None:
        rules.reset_games(state, self._setup, seeds, reset_mask)

    def run_rules(self, state: tables.State, orders: tuple[Table, ...]) -> None:
        rules.step_games(state, orders[0])

    def observe(self, state: tables.State, side: int) -> View:
        game_count = len(state.games)
        view = View(
            header=np.zeros(game_count, HEADER),
            units=copy_table(state.units),
            contacts=np.zeros((game_count, state.games["contact_count"].max()), tables.CONTACT),
            objectives=copy_table(state.sites),
            rules=state.rules,
        )
        sensing.fill_view(state, view)
        return view

    def events(self, state: tables.State, side: int, game_index: int) -> Table:
        return state.events[game_index, : state.games["event_count"][game_index]]

    def tables_of(self, state: tables.State, game_index: int) -> Sequence[Array]:
        game = state.games[game_index]
        units = state.units[game_index]
        raiders = state.raiders[game_index, : game["raider_count"]]
        tracks = state.tracks[game_index, : game["track_count"]]
        # The columns of an unused rule are left out, so that stored state hashes still verify.
        if not self.scenario.has_reloading:
            units = _get_bytes_before(units, "reserve_ammo")
        if not self._rules.parameters["has_decoys"]:
            raiders = _get_bytes_before(raiders, "is_decoy")
            tracks = _get_bytes_before(tracks, "unidentified")
        return (
            game,
            units,
            state.sites[game_index],
            raiders,
            state.found_until_turn[game_index],
            state.salvos[game_index],
            tracks,
        )

    def get_end_conditions(self, state: tables.State) -> list[str]:
        conditions = np.full(len(state.games), tables.NOT_ENDED)
        rules.fill_end_conditions(state, conditions)
        return [tables.END_CONDITIONS[index] for index in conditions.tolist()]

    def list_warnings(self) -> list[str]:
        return warnings.list_warnings(self.scenario)

    def get_shared_tables(self) -> Sequence[Array]:
        blank_state = self.blank_state(1)
        return *self._setup, blank_state.raiders, blank_state.salvos

    def extract_shots(self, turns: Sequence[RecordedTurn]) -> list[RecordedShot]:
        return list(calibration.extract_shots(turns))

    def compute_hit_probabilities(self, units: Table, contacts: Table, details: Array) -> Array:
        probabilities = np.zeros(len(units))
        calibration.fill_kill_probabilities(self.rules(1), units, contacts, details, probabilities)
        return probabilities

    def sample_state(self, view: View, seeds: Array) -> tables.State:
        contacts = view.contacts[0, : view.header["contacts"][0]]
        # Beside the generated raid, allow for every track id so far and every contact's missiles.
        initial_payloads = self._rules.raider_types["payload"][contacts["type"]]
        missile_count = np.maximum(contacts["payload"], initial_payloads).sum()
        state = self.blank_state(len(seeds), int(contacts["id"].max(initial=0) + missile_count))
        self.restart(state, np.array(seeds, np.int64), np.ones(len(seeds), np.bool_))
        wave_bounds = np.empty(len(self._setup.waves), WAVE_BOUNDS)
        state_sampling.fit_to_view(state, self._setup, view, wave_bounds)
        return state

    def build_reinforced_fields(self, reinforcement: Reinforcement, turn: int) -> dict[str, Any]:
        return injections.build_reinforced_fields(self.scenario, reinforcement, turn)

    def migrate_state(self, previous_game: Game[Any], state: tables.State) -> tables.State:
        new_state: tables.State = self.reset(state.games["seed"])
        injections.migrate_state(state, new_state, first_new_wave=len(previous_game.scenario.waves))
        return new_state

    def resupply(self, state: tables.State, side: int) -> None:
        units = state.units[0]
        for column in ("ammo", "reserve_ammo"):
            initial_counts = state.rules.unit_types[column][0, units["type"]]
            units[column] = np.where(units["health"] > 0, initial_counts, units[column])
        units["reload_turns"] = 0

    def reseed(self, state: tables.State, seed: int) -> None:
        super().reseed(state, seed)
        injections.resample_pending_waves(state, self.reset(state.games["seed"]))

    def ammunition(self, view: View) -> Array:
        counts: Array = view.units["ammo"] + view.units["reserve_ammo"]
        return counts

    def check_view(self, view: View) -> None:
        validate_view(self.scenario, view)

    def needs_decision(self, view: View) -> Array:
        decision_mask = np.zeros(len(view.header), np.bool_)
        fill_decision_mask(view, decision_mask)
        return decision_mask

    def is_idle_turn(self, view: View, orders: Table) -> bool:
        units = copy_table(view.units)
        keeps_radar = orders["action"] == np.where(units["radar_on"], tables.WATCH, tables.SILENT)
        is_unchanged = (keeps_radar | (orders["action"] == tables.HOLD)) & (orders["turn_deg"] == 0)
        units["radar_on"] = False
        return bool(is_unchanged.all() and not self.needs_decision(view._replace(units=units))[0])

    def check_orders(self, view: View, orders: Table) -> Array:
        error_codes = np.zeros(orders.shape, np.int32)
        validate_orders(view, orders, error_codes)
        return error_codes

    def fill_features(self, view: View, out: Features) -> None:
        features.fill_features(view, out)

    def fill_extra_features(self, view: View, out: Mapping[str, Table]) -> None:
        extra_features.fill_extra_features(view, out["extra_units"], out["extra_contacts"])

    def decode(self, view: View, actions: Array) -> Table:
        orders = self.holds(view)
        decode_actions(view, actions, orders)
        return orders

    def nearest_actions(self, view: View, orders: Table) -> Array:
        actions = np.zeros(orders.shape, np.int64)
        encode_orders(view, orders, actions)
        return actions

    def get_threat_mask(self, view: View) -> Array:
        is_ranked = super().get_threat_mask(view)
        if self._rules.parameters["has_decoys"]:  # the types of identified decoys come last
            is_ranked &= view.contacts["type"] < len(self.scenario.raider_types)
        return is_ranked

    def measure_indicators(self, view: View, low: Table, high: Table) -> None:
        features.measure_indicators(view, low, high)

    def run_expert(
        self,
        view: View,
        closeness: Array,
        tuning: Any,
        constraints: ExpertConstraints,
        rule_masks: Array,
    ) -> None:
        expert.plan_orders(view, closeness, self._expected_raid, tuning, constraints, rule_masks)

    def create_standing_plan(self, view: View, orders: Sequence[StandingOrder]) -> StandingPlan:
        return standing_plan.AirStandingPlan(self, view, orders)

    def format_standing_order(self, side: int, order: StandingOrder) -> str:
        return standing_plan.format_standing_order(order)

    def create_action_menu(self, view: View, plan: Recommendation) -> ActionMenu:
        return AirActionMenu(self, view, plan)

    def _play_first_come(self, view: View, seeds: Array) -> Table:
        orders = self.holds(view)
        first_come.plan_orders(view, orders)
        return orders


def _get_bytes_before(table: Table, column: str) -> Array:
    """Return the bytes of each row of `table` that precede `column`."""
    assert table.dtype.fields is not None
    offset = table.dtype.fields[column][1]
    return table.view(np.uint8).reshape(len(table), table.itemsize)[:, :offset]


GAME = AirGame
