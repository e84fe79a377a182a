"""The `Game` interface, through which services, the trainer and the environments use any game.

Every method works on a batch of games. A service passes a batch of one, so each rule has a single
implementation. Optional features are in `capabilities`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.detailed_mode import mark_late_orders
from maproom.games.doctrines import ConstantRange, Doctrine, split_doctrine
from maproom.games.features import FeatureSchema, Observation
from maproom.games.presenter import Presenter
from maproom.games.scenario import Scenario, format_suggestion
from maproom.games.tables import copy_table, select_rows
from maproom.games.view import RUNNING, ExpertConstraints, Features, View
from maproom.kernels import ranking
from maproom.kernels.jit import Array, Table, get_float_row_type

ScenarioType = TypeVar("ScenarioType", bound=Scenario)
# A NamedTuple of arrays that each game defines. It must have the fields `games` (a table with the
# columns `turn` and `seed`), `rules` (from `Game.rules`) and `delayed` (one order for each unit of
# all sides).
State: TypeAlias = Any
# Maps a view and one seed per game to orders of shape (games, units).
Player: TypeAlias = Callable[[View, Array], Table]


@dataclass(frozen=True)
class Layout:
    """The row types of a game's tables. Each column is the protocol field of the same name."""

    unit: np.dtype[np.void]
    contact: np.dtype[np.void]
    objective: np.dtype[np.void]
    order: np.dtype[np.void]  # a row of zeros means hold
    actions: tuple[str, ...]  # the values of an order's `action`
    events: tuple[str, ...]  # the values of an event's `kind`
    order_errors: tuple[str, ...]  # the message for each code of `check_orders`; 0 means legal
    hazards: tuple[str, ...] = ()  # the values of a hazard's `kind`; the first is NO_HAZARD's


@dataclass(frozen=True)
class Variant:
    """An alternative to the expert, which is offered to the commander as an option."""

    description: str
    play: Player
    is_persistent: bool = False  # it suits a whole game, so `scenario check` plays it


class ThreatAssessment(NamedTuple):
    """The result of `kernels.ranking.rank_targets`."""

    weights: Array  # (games, indicators)
    closeness: Array  # (games, contacts)
    contributions: Array  # (games, contacts, indicators)


class Game(ABC, Generic[ScenarioType]):
    """One game's rules, bound to one scenario. A subclass implements the abstract methods."""

    name: ClassVar[str]
    rules_version: ClassVar[int]  # incremented whenever the same commands give another result
    scenario_type: ClassVar[type[Scenario]]
    sample_scenario: ClassVar[str]  # the name of a small built-in scenario
    layout: ClassVar[Layout]
    schema: ClassVar[FeatureSchema]
    indicators: ClassVar[Mapping[str, bool]]  # by name: whether a greater value is a lesser threat
    expert_rules: ClassVar[Mapping[str, str]]  # by name: the rule's text
    spreads_fire: ClassVar[bool]  # whether a second shot at one target is usually wasted
    table_features: ClassVar[tuple[str, ...]]  # the features that tabular learners use
    doctrines: ClassVar[Mapping[str, Doctrine]] = {}  # by name; preparation tries each of them
    doctrine_ranges: ClassVar[Mapping[str, ConstantRange]] = {}  # the constants to search
    # Roughly the CPU time of one side's turn: a fixed part, and one for each unit-contact pair.
    turn_cost_s: ClassVar[float] = 18e-6
    pair_cost_s: ClassVar[float] = 1e-6
    # The turns after which the lead in score shows what an order was worth. None if it never does.
    search_horizon_turns: ClassVar[int | None] = None
    skip_reason: ClassVar[str] = "there was nothing to decide"  # a clause for the commander

    # A subclass sets these from its scenario.
    sides: tuple[str, ...]  # the sides that take orders
    usual_side: int  # the commander's default side
    usual_opponent: str  # the default opponent; empty if the enemy is part of the rules
    unit_types: tuple[str, ...]
    contact_types: tuple[str, ...]
    score_scale: float  # a decisive score difference, which normalizes rewards
    presenter: Presenter
    scripts: Mapping[str, Player]  # the scripted players other than `expert` and `random`
    variants: Mapping[str, Variant]  # in descending order of use to a commander
    tunings: dict[str, Any]  # by player name: a NamedTuple of its constants

    def __init__(self, scenario: ScenarioType) -> None:
        self.scenario = scenario

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the scenario, so that the receiver uses its own compiled kernels."""
        return type(self), (self.scenario,)

    # Simulation.

    @abstractmethod
    def rules(self, game_count: int) -> Any:
        """Return the numeric parameters, with one copy per game so that a batch can vary them."""

    @abstractmethod
    def capacity(self, side: int) -> tuple[int, int]:
        """Return the unit count of `side`, and its maximum number of simultaneous contacts."""

    @abstractmethod
    def blank_state(self, game_count: int) -> State:
        """Allocate a state, which `restart` initializes."""

    @abstractmethod
    def restart(self, state: State, seeds: Array, reset_mask: Array) -> None:
        """Reset, in place, the games for which `reset_mask` is true."""

    @abstractmethod
    def run_rules(self, state: State, orders: tuple[Table, ...]) -> None:
        """Advance every running game by one turn. Callers use `step`, which adds order delays."""

    @abstractmethod
    def tables_of(self, state: State, game_index: int) -> Sequence[Array]:
        """Return the tables that determine one game's future, for `serialize_state`."""

    @abstractmethod
    def sample_state(self, view: View, seeds: Array) -> State:
        """Return, for each seed, a full state that is consistent with `view`, a batch of one.

        `view` must have a row for each of the side's units, and contact ids that a game assigned.
        """

    @abstractmethod
    def resupply(self, state: State, side: int) -> None:
        """Restore the supplies of the living units of `side`, in a batch of one."""

    def reset(self, seeds: Array) -> State:
        """Return a new batch with one game for each seed."""
        state = self.blank_state(len(seeds))
        self.restart(state, np.array(seeds, np.int64), np.ones(len(seeds), np.bool_))
        return state

    def step(self, state: State, orders: tuple[Table, ...]) -> None:
        """Advance every running game by one turn. `orders` has a table of legal orders per side."""
        self.run_rules(state, self._delay_orders(state, orders))

    def get_end_conditions(self, state: State) -> list[str]:
        """Return the condition that ended each game, or "" if it is running or has no name."""
        return [""] * len(state.games)

    def reseed(self, state: State, seed: int) -> None:
        """Make `seed` determine all future random draws, in a batch of one."""
        state.games["seed"] = seed

    def serialize_state(self, state: State, game_index: int) -> bytes:
        """Return the bytes that determine one game's future, from which its hash is computed."""
        tables = list(self.tables_of(state, game_index))
        if self.scenario.detailed:
            tables.append(state.delayed[game_index])
        return b"".join(table.tobytes() for table in tables)

    def get_shared_tables(self) -> Sequence[Array]:
        """Return the data that must be equal for all games of a batch. Only `rules` may differ."""
        return [np.frombuffer(self.scenario.document, np.uint8)]

    def _delay_orders(self, state: State, issued: tuple[Table, ...]) -> tuple[Table, ...]:
        """In detailed mode, replace each late order with the last turn's, if that is legal."""
        if not self.scenario.detailed:
            return issued
        orders = np.concatenate(issued, axis=1)
        is_late = np.zeros(state.delayed.shape, np.bool_)
        mark_late_orders(state.games, is_late)
        state.delayed[state.games["turn"] == 0] = 0
        due_orders = np.where(is_late, state.delayed, orders)
        state.delayed[:] = orders
        state.delayed[~is_late] = 0
        side_offsets = np.cumsum([side_orders.shape[1] for side_orders in issued])[:-1]
        delivered = tuple(map(np.ascontiguousarray, np.split(due_orders, side_offsets, axis=1)))
        for side, side_orders in enumerate(delivered):
            side_orders[self.check_orders(self.observe(state, side), side_orders) != 0] = 0
        return delivered

    # Views and orders.

    @abstractmethod
    def observe(self, state: State, side: int) -> View:
        """Return what `side` knows in each game."""

    @abstractmethod
    def events(self, state: State, side: int, game_index: int) -> Table:
        """Return the events that `side` observed in the last turn of one game."""

    @abstractmethod
    def ammunition(self, view: View) -> Array:
        """Return each unit's round count, with shape (games, units)."""

    @abstractmethod
    def check_view(self, view: View) -> None:
        """Raise InvalidArgumentError if the kernels could not safely read an external `view`."""

    @abstractmethod
    def needs_decision(self, view: View) -> Array:
        """Return, for each game, whether there is anything to decide. If not, the side holds."""

    @abstractmethod
    def check_orders(self, view: View, orders: Table) -> Array:
        """Return each order's index in `layout.order_errors`, which is 0 if it is legal."""

    def is_idle_turn(self, view: View, orders: Table) -> bool:
        """Return whether the turn of one game can be skipped, given the recommended `orders`.

        That needs a turn with no real choice, and orders that have the same effect as holds.
        """
        return False

    def holds(self, view: View) -> Table:
        """Return a hold order for every unit."""
        return np.zeros(view.units.shape, self.layout.order)

    def select_games(self, view: View, selection: Array) -> View:
        """Return the games that a mask or an index array selects, without unused contact rows."""
        header = view.header[selection]
        contacts = view.contacts[:, : header["contacts"].max()]
        rules = view.rules._make(
            select_rows(table, selection) if isinstance(table, np.ndarray) else table
            for table in view.rules
        )
        return View(
            header=header,
            units=select_rows(view.units, selection),
            contacts=select_rows(contacts, selection),
            objectives=select_rows(view.objectives, selection),
            rules=rules,
            hazards=select_rows(view.hazards, selection) if len(view.hazards) else view.hazards,
        )

    def merge_orders(
        self, view: View, seeds: Array, players: Sequence[Player], owners: Array
    ) -> Table:
        """Return the orders of a batch in which `owners` has each game's index in `players`."""
        orders = self.holds(view)
        is_running = view.header["result"] == RUNNING
        for owner in np.unique(owners[is_running]).tolist():
            rows = np.flatnonzero(is_running & (owners == owner))
            part_orders = players[owner](self.select_games(view, rows), seeds[rows])
            orders.view(np.uint8)[rows] = part_orders.view(np.uint8)
        return orders

    def estimate_cost_factor(self) -> float:
        """Return the factor on `turn_cost_s` and `pair_cost_s` for this scenario's rules."""
        return 1.0

    def get_briefing(self, side: int) -> str:
        """Return what the commander of `side` is told."""
        return self.scenario.briefing

    def list_warnings(self) -> list[str]:
        """Return the flaws that a valid scenario shows without being played, as sentences."""
        return []

    def get_side_index(self, name: str) -> int:
        """Return the index of the side `name`, in any case, or `usual_side` if `name` is empty."""
        if not name:
            return self.usual_side
        if name.lower() not in self.sides:
            suggestion = format_suggestion(name, self.sides)
            raise InvalidArgumentError(f"there is no side {name!r}; {suggestion}")
        return self.sides.index(name.lower())

    # A policy's observations and actions.

    @abstractmethod
    def fill_features(self, view: View, out: Features) -> None:
        """Write the features and the action mask into `out`, which must be zeros."""

    @abstractmethod
    def decode(self, view: View, actions: Array) -> Table:
        """Return the orders for `actions`, which must be legal under the action mask."""

    @abstractmethod
    def nearest_actions(self, view: View, orders: Table) -> Array:
        """Return the action indices that best approximate `orders`, for behavior cloning."""

    def encode(self, view: View) -> Observation:
        """Return the features and the action mask, with at least one contact row."""
        game_count, unit_count = view.units.shape
        contact_count = max(view.contacts.shape[1], 1)
        observation = self.schema.allocate_observation(game_count, unit_count, contact_count)
        self.fill_features(view, self.schema.view_as_features(observation))
        return observation

    # Threat assessment and the rule expert.

    @abstractmethod
    def measure_indicators(self, view: View, low: Table, high: Table) -> None:
        """Write each contact's bounds into `low` and `high`, which have a column per indicator."""

    @abstractmethod
    def run_expert(
        self,
        view: View,
        closeness: Array,
        tuning: Any,
        constraints: ExpertConstraints,
        rule_masks: Array,
    ) -> None:
        """Write the unpinned units' orders into `constraints.orders`, and their `rule_masks`."""

    def get_threat_mask(self, view: View) -> Array:
        """Return which contact rows are ranked, with shape (games, contacts)."""
        is_used: Array = np.arange(view.contacts.shape[1]) < view.header["contacts"][:, None]
        return is_used

    def assess_threats(self, view: View) -> ThreatAssessment:
        """Rank each game's contacts by `indicators`."""
        game_count, contact_count = view.contacts.shape
        shape = (game_count, contact_count, len(self.indicators))
        low = np.zeros(shape, np.float32)
        high = np.zeros(shape, np.float32)
        row_type = get_float_row_type(tuple(self.indicators))
        self.measure_indicators(view, low.view(row_type)[..., 0], high.view(row_type)[..., 0])
        threats = ThreatAssessment(
            weights=np.zeros((game_count, len(self.indicators))),
            closeness=np.zeros((game_count, contact_count)),
            contributions=np.zeros(shape),
        )
        is_cost = np.array(list(self.indicators.values()))
        ranking.rank_targets(low, high, is_cost, self.get_threat_mask(view), *threats)
        # The protocol uses float32. Rounding here gives a batch the same advice as a service.
        return threats._replace(closeness=threats.closeness.astype(np.float32))

    def plan_expert_orders(
        self,
        view: View,
        closeness: Array,
        constraints: ExpertConstraints | None = None,
        doctrine: Doctrine | None = None,
    ) -> tuple[Table, Array]:
        """Return the expert's orders, and for each a bit mask of the `expert_rules` behind it."""
        constraints = constraints or self.create_empty_constraints(view)
        rule_masks = np.zeros(view.units.shape, np.int64)
        tuning = self.tunings["expert"]
        if doctrine:
            constants, weight_factors = split_doctrine(doctrine)
            tuning = tuning._replace(**constants)
            view = scale_rule_weights(view, weight_factors)
        self.run_expert(view, closeness, tuning, constraints, rule_masks)
        return constraints.orders, rule_masks

    def create_empty_constraints(self, view: View) -> ExpertConstraints:
        """Return constraints that pin no unit and bar no shot."""
        return ExpertConstraints(
            orders=self.holds(view),
            pinned=np.zeros(view.units.shape, np.bool_),
            barred=np.zeros((*view.units.shape, view.contacts.shape[1]), np.bool_),
        )

    def create_expert(self, doctrine: Doctrine) -> Player:
        """Return a player that is the expert with `doctrine`."""

        def plan_orders(view: View, seeds: Array) -> Table:
            closeness = self.assess_threats(view).closeness
            return self.plan_expert_orders(view, closeness, doctrine=doctrine)[0]

        return plan_orders

    def create_batch_expert(self, doctrines: Sequence[Doctrine]) -> Player:
        """Return a player that gives each doctrine an equal, contiguous share of a batch."""
        experts = [self.create_expert(doctrine) for doctrine in doctrines]

        def plan_orders(view: View, seeds: Array) -> Table:
            owners = list_batch_owners(len(seeds), len(experts))
            return self.merge_orders(view, seeds, experts, owners)

        return plan_orders


def list_batch_owners(game_count: int, owner_count: int) -> Array:
    """Return each game's owner, if each has an equal, contiguous share of a batch."""
    return np.arange(game_count) * owner_count // game_count


def scale_rule_weights(view: View, factors: Mapping[str, float | Array]) -> View:
    """Return `view` with rule weights multiplied by one factor each, or by one for each game."""
    if not factors:
        return view
    weights = copy_table(view.rules.weights)
    for name, factor in factors.items():
        weights[name] *= factor
    return view._replace(rules=view.rules._replace(weights=weights))
