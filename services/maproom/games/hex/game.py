"""The hex game's implementation of the `Game` interface."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.attacks import SupportsAttackReports
from maproom.games.capabilities import (
    RecordedShot,
    RecordedTurn,
    SupportsCalibration,
    SupportsCurriculum,
    SupportsExtraFeatures,
    SupportsImagePlanes,
    SupportsReinforcements,
)
from maproom.games.doctrines import BASELINE, Doctrine
from maproom.games.game import Game, Layout, Player
from maproom.games.hex import (
    action_space,
    arrivals,
    calibration,
    doctrine,
    features,
    injections,
    map_crop,
    openings,
    order_validation,
    players,
    rules,
    scripts,
    sensing,
    standing_plan,
    standing_statuses,
    state_sampling,
    tables,
)
from maproom.games.hex.action_menu import HexActionMenu
from maproom.games.hex.attack_log import NO_ATTACK_LOG
from maproom.games.hex.attack_reports import AttackReporter
from maproom.games.hex.doctrine_ranges import DOCTRINE_RANGES
from maproom.games.hex.extra_features import EXTRA_FEATURES, write_extra_features
from maproom.games.hex.feature_schema import SCHEMA
from maproom.games.hex.hazards import build_sampled_hazards
from maproom.games.hex.indicators import INDICATORS, measure_indicators
from maproom.games.hex.labels import Labels
from maproom.games.hex.named_doctrines import DOCTRINES
from maproom.games.hex.planes import PLANES, PlaneRenderer
from maproom.games.hex.presence import compute_on_map_mask
from maproom.games.hex.presenter import HexPresenter
from maproom.games.hex.scenario import HexScenario
from maproom.games.hex.state_hash import list_hashed_tables
from maproom.games.hex.table_builder import (
    allocate_workspace,
    build_deployment,
    build_rules,
    compute_hazard_capacity,
)
from maproom.games.hex.tables import Rules, State, Workspace
from maproom.games.hex.variants import create_variants
from maproom.games.hex.view_validation import validate_view
from maproom.games.hex.warnings import list_warnings
from maproom.games.openings import SupportsOpenings
from maproom.games.standing_orders import StandingPlan, SupportsStandingOrders
from maproom.games.tables import repeat_per_game
from maproom.games.unit_actions import ActionMenu, SupportsActionMenu
from maproom.games.view import EVENT, HAZARD, HEADER, RUNNING, ExpertConstraints, Features, View
from maproom.kernels.jit import Array, Table
from maproom.v1.advice_pb2 import Recommendation, StandingOrder
from maproom.v1.game_pb2 import Attack, Reinforcement

# In a turn, a side observes at most these many events of each of its units, and of each enemy.
_MAX_EVENTS_PER_UNIT = 11
_MAX_EVENTS_PER_ENEMY = 2
# The scripted players plan longer under optional rules, and with several points.
_REFINEMENT_COST_FACTOR = 1.4
_RAID_COST_FACTOR = 1.1


class HexGame(
    Game[HexScenario],
    SupportsAttackReports,
    SupportsActionMenu,
    SupportsCalibration,
    SupportsCurriculum,
    SupportsExtraFeatures,
    SupportsImagePlanes,
    SupportsOpenings,
    SupportsReinforcements,
    SupportsStandingOrders,
):
    name = "hex"
    rules_version = 1
    scenario_type = HexScenario
    sample_scenario = "skirmish"
    layout = Layout(
        tables.UNIT,
        tables.CONTACT,
        tables.OBJECTIVE,
        tables.ORDER,
        tables.ACTIONS,
        tables.EVENTS,
        order_validation.ORDER_ERRORS,
        tables.HAZARDS,
    )
    schema = SCHEMA
    indicators = INDICATORS
    expert_rules = doctrine.RULES
    doctrines = DOCTRINES
    doctrine_ranges = DOCTRINE_RANGES
    opening_limits = openings.OPENING_LIMITS
    turn_cost_s = 9e-6
    pair_cost_s = 0.72e-6
    spreads_fire = False
    hit_parameters = ("weapons.*.against_*",)
    table_features = (
        "units.turns_to_main",
        "units.on_main",
        "units.cover",
        "units.enemy_nearness",
        "units.best_hit_chance",
        "globals.main_owner",
        "globals.lead",
    )
    plane_count = len(PLANES)
    extra_features = EXTRA_FEATURES
    standing_order_kinds = standing_plan.KINDS
    search_horizon_turns = 8
    skip_reason = "none of your units was on the map"

    def __init__(self, scenario: HexScenario) -> None:
        super().__init__(scenario)
        self.sides = tuple(scenario.sides)
        self.usual_side = self.sides.index(scenario.side) if scenario.side else 0
        self.usual_opponent = scenario.opponent
        self.unit_types = self.contact_types = tuple(scenario.unit_types)
        self._rules = build_rules(scenario)
        self._deployment = build_deployment(scenario, self._rules.terrain)
        self._unit_counts: list[int] = self._rules.terrain.sides["unit_count"].tolist()
        unit_values = self._rules.types["value"][self._deployment.units["type"]]
        self.score_scale = max(float(unit_values.sum()) / 2, 1.0)
        self._hazard_capacity = compute_hazard_capacity(scenario)
        self._has_arrivals = bool(self._deployment.units["max_arrival_turn"].any())
        self._thread_data = threading.local()
        self._has_exits = any(side.exit for side in scenario.sides.values())
        self.presenter = HexPresenter(scenario)
        self._planner = players.Planner(self)
        self.scripts = {
            BASELINE: self.create_expert(DOCTRINES[BASELINE]),
            "rush": partial(self._run_script, scripts.plan_rush, "rush"),
            "ambush": partial(self._run_script, scripts.plan_ambush, "ambush"),
        }
        self.variants = create_variants(self)
        self.tunings = {
            "expert": doctrine.ExpertTuning(),
            "rush": scripts.RushTuning(),
            "ambush": scripts.AmbushTuning(),
        }

    def list_warnings(self) -> list[str]:
        return list_warnings(self.scenario, self._rules.terrain)

    def rules(self, game_count: int) -> Rules:
        return Rules(
            parameters=repeat_per_game(self._rules.parameters, game_count),
            types=repeat_per_game(self._rules.types, game_count),
            weapons=repeat_per_game(self._rules.weapons, game_count),
            weights=repeat_per_game(self._rules.weights, game_count),
            terrain=self._rules.terrain,
        )

    def capacity(self, side: int) -> tuple[int, int]:
        return self._unit_counts[side], self._unit_counts[1 - side]

    def blank_state(self, game_count: int) -> State:
        unit_count = sum(self._unit_counts)
        point_count = len(self.scenario.points)
        shape = game_count, unit_count
        max_event_count = (
            _MAX_EVENTS_PER_UNIT * max(self._unit_counts)
            + _MAX_EVENTS_PER_ENEMY * min(self._unit_counts)
            + point_count
        )
        return State(
            games=np.zeros(game_count, tables.GAME),
            units=np.zeros(shape, tables.UNIT),
            internals=np.zeros(shape, tables.UNIT_INTERNALS),
            tracks=np.zeros(shape, tables.CONTACT),
            tracked_rows=np.zeros(shape, np.int32),
            control=np.zeros((game_count, point_count), tables.CONTROL),
            events=np.zeros((game_count, 2, max_event_count), EVENT),
            delayed=np.zeros(shape, tables.ORDER),
            hazards=np.zeros((game_count, 2, self._hazard_capacity), HAZARD),
            rules=self.rules(game_count),
        )

    def restart(self, state: State, seeds: Array, mask: Array) -> None:
        rules.reset_games(state, self._deployment, self._get_workspace(), seeds, mask)

    def run_rules(self, state: State, orders: tuple[Table, ...]) -> None:
        self._step_games(state, orders, NO_ATTACK_LOG)

    def step_with_attacks(self, state: State, orders: tuple[Table, ...]) -> list[list[Attack]]:
        orders = self._delay_orders(state, orders)
        reporter = AttackReporter(state, orders)
        self._step_games(state, orders, reporter.attack_log)
        return [reporter.list_attacks(side) for side in range(2)]

    def observe(self, state: State, side: int) -> View:
        game_count = len(state.games)
        contact_count, hazard_count = sensing.count_view_rows(state.games, state.hazards, side)
        view = View(
            np.zeros(game_count, HEADER),
            np.empty((game_count, self._unit_counts[side]), tables.UNIT),
            np.zeros((game_count, contact_count), tables.CONTACT),
            np.zeros(state.control.shape, tables.OBJECTIVE),
            state.rules,
            np.zeros((game_count, hazard_count), HAZARD),
        )
        sensing.fill_view(state, side, view)
        return view

    def events(self, state: State, side: int, index: int) -> Table:
        return state.events[index, side, : state.games["event_counts"][index, side]]

    def tables_of(self, state: State, index: int) -> Sequence[Array]:
        return list_hashed_tables(state, index)

    def get_shared_tables(self) -> Sequence[Array]:
        terrain = self._rules.terrain
        return (
            *self._deployment,
            terrain.cells,
            terrain.costs,
            terrain.sight_lines,
            terrain.points,
            terrain.sides,
            terrain.defiles,
        )

    def get_end_conditions(self, state: State) -> list[str]:
        return [tables.END_CONDITIONS[index] for index in state.games["end_condition"].tolist()]

    def estimate_cost_factor(self) -> float:
        refines_orders = self._planner.starts_with_missions or self.scenario.rules.stacking_limit
        factor = _REFINEMENT_COST_FACTOR if refines_orders else 1.0
        return factor * (_RAID_COST_FACTOR if len(self.scenario.points) > 1 else 1.0)

    def get_briefing(self, side: int) -> str:
        side_briefing = self.scenario.sides[self.sides[side]].briefing
        return "\n\n".join(filter(None, (self.scenario.briefing, side_briefing)))

    def sample_state(self, view: View, seeds: Array) -> State:
        contact_count = view.header["contacts"][0]
        enemy_count = self._unit_counts[1 - view.header["side"][0]]
        if contact_count > enemy_count:
            raise InvalidArgumentError(
                f"there are {contact_count} contacts, and the scenario has {enemy_count} enemies"
            )
        state: State = self.reset(seeds)
        last_turn = int(view.header["turn"][0]) if self._has_arrivals else 0
        arrivals.replay_arrivals(state, self._deployment, self._get_workspace(), 1, last_turn)
        # This discards the scenario's minefields, so that the undetected ones cannot leak.
        hazards = build_sampled_hazards(
            view.hazards, view.header["side"][0], self._deployment.hazards, self._hazard_capacity
        )
        state = state._replace(hazards=repeat_per_game(hazards, len(seeds)))
        state_sampling.fit_to_view(state, self._deployment, view)
        return state

    def resupply(self, state: State, side: int) -> None:
        injections.resupply_side(state, side)

    def ammunition(self, view: View) -> Array:
        rounds: Array = view.units["rounds"].sum(axis=2)
        return rounds

    def check_view(self, view: View) -> None:
        validate_view(view)

    def needs_decision(self, view: View) -> Array:
        is_running: Array = view.header["result"] == RUNNING
        if self._has_arrivals or self._has_exits:
            is_running &= compute_on_map_mask(view.units).any(axis=1)
        return is_running

    def get_threat_mask(self, view: View) -> Array:
        is_alive: Array = view.contacts["health"] > 0
        return is_alive

    def check_orders(self, view: View, orders: Table) -> Array:
        error_codes = np.zeros(orders.shape, np.int32)
        order_validation.check_orders(view, orders, error_codes)
        return error_codes

    def fill_features(self, view: View, out: Features) -> None:
        move_features = features.view_move_features(out)
        if not move_features.flags.c_contiguous:
            features.fill_features(view, out, move_features)
            return
        # One unit's moves are contiguous, and Numba would compile again for that layout.
        strided_features = np.repeat(move_features, 2, axis=2)[..., ::2]
        features.fill_features(view, out, strided_features)
        move_features[:] = strided_features

    def fill_extra_features(self, view: View, out: Mapping[str, Table]) -> None:
        write_extra_features(view, out)

    def decode(self, view: View, actions: Array) -> Table:
        orders = self.holds(view)
        action_space.decode_actions(view, actions, orders)
        return orders

    def nearest_actions(self, view: View, orders: Table) -> Array:
        actions = np.zeros(orders.shape, np.int64)
        action_space.find_nearest_actions(view, orders, actions)
        return actions

    def measure_indicators(self, view: View, low: Table, high: Table) -> None:
        measure_indicators(view, low, high)

    def run_expert(
        self,
        view: View,
        closeness: Array,
        tuning: Any,
        constraints: ExpertConstraints,
        rule_masks: Array,
    ) -> None:
        tunings = players.get_tuning_table(tuning)
        self._planner.run_expert(view, closeness, tunings, constraints, rule_masks)

    def create_batch_expert(self, doctrines: Sequence[Doctrine]) -> Player:
        return self._planner.create_batch_expert(doctrines)

    def sample_openings(self, side: int, rng: np.random.Generator, count: int) -> list[Doctrine]:
        units = self.observe(self.reset(np.zeros(1, np.int64)), side).units[0]
        return openings.sample_openings(self.scenario, self._rules.terrain, units, rng, count)

    def vary_opening(self, doctrine: Doctrine, rng: np.random.Generator) -> Doctrine:
        return openings.vary_opening(self.scenario, doctrine, rng)

    def describe_opening(self, doctrine: Doctrine) -> str:
        return openings.describe_opening(doctrine)

    def extract_shots(self, turns: Sequence[RecordedTurn]) -> list[RecordedShot]:
        weapons = self._rules.weapons
        return [shot for turn in turns for shot in calibration.iter_shots(turn, weapons)]

    def compute_hit_probabilities(self, units: Table, contacts: Table, details: Array) -> Array:
        probabilities = np.zeros(len(units))
        calibration.fill_hit_probabilities(self.rules(1), units, contacts, details, probabilities)
        return probabilities

    def build_shrunk_fields(self, share: float) -> dict[str, Any]:
        return map_crop.build_cropped_fields(self.scenario, share)

    def compute_goal_distance(self, view: View) -> Array:
        units = view.units
        point = self.scenario.points[0]
        distances = np.hypot(units["x"] - point.column, units["y"] - point.row) - point.radius - 1
        is_alive = compute_on_map_mask(units)
        mean: Array = (distances.clip(0) * is_alive).sum(axis=1) / is_alive.sum(axis=1).clip(1)
        return mean

    def render_planes(self, view: View) -> Array:
        return self._plane_renderer.render_map(view)

    def crop_planes(self, view: View, action_count: int) -> tuple[Array, Array]:
        return self._plane_renderer.render_crop(view, action_count)

    def build_reinforced_fields(self, reinforcement: Reinforcement, turn: int) -> dict[str, Any]:
        side_name = self.sides[self.get_side_index(reinforcement.side)]
        return injections.build_reinforced_fields(self.scenario, side_name, reinforcement)

    def migrate_state(self, previous_game: Game[Any], state: State) -> State:
        new_state: State = self.reset(state.games["seed"])
        injections.copy_state(state, new_state)
        injections.deploy_reinforcements(new_state, self._deployment)
        return new_state

    def create_standing_plan(self, view: View, orders: Sequence[StandingOrder]) -> StandingPlan:
        return standing_plan.HexStandingPlan(self, self._labels, view, orders)

    def format_standing_order(self, side: int, order: StandingOrder) -> str:
        return standing_statuses.format_standing_order(self._labels, side, order)

    def create_action_menu(self, view: View, plan: Recommendation) -> ActionMenu:
        return HexActionMenu(self, self._labels, view, plan)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.scenario)

    @cached_property
    def _plane_renderer(self) -> PlaneRenderer:
        return PlaneRenderer(self.scenario.map.grid)

    def _step_games(self, state: State, orders: tuple[Table, ...], attack_log: Array) -> None:
        # The kernel indexes the sides' tables as a tuple, so they must have one layout.
        side_0_orders, side_1_orders = map(np.ascontiguousarray, orders)
        workspace = self._get_workspace()
        rules.step_games(
            state, self._deployment, workspace, side_0_orders, side_1_orders, attack_log
        )

    def _get_workspace(self) -> Workspace:
        """Return this thread's scratch arrays. The kernels release the GIL, so none is shared."""
        workspace: Workspace | None = getattr(self._thread_data, "workspace", None)
        if workspace is None:
            workspace = allocate_workspace(self._rules.terrain, len(self._deployment.units))
            self._thread_data.workspace = workspace
        return workspace

    def _run_script(
        self, kernel: Callable[..., None], name: str, view: View, seeds: Array
    ) -> Table:
        return self._planner.run_script(kernel, view, self.tunings[name])


GAME = HexGame
