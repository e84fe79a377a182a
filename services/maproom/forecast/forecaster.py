"""Computes the options, the odds and a better plan for one situation."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maproom.arena import lookahead
from maproom.arena.players import (
    create_search_opponent,
    get_scripted_player,
    select_stand_in_script,
)
from maproom.arena.playouts import PlayoutRunner
from maproom.arena.preparation.budget import estimate_turn_cost_s
from maproom.arena.preparation.wire import parse_doctrine
from maproom.arena.unit_search import SEARCH_SOURCE
from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Game, Player
from maproom.games.standing_orders import StandingPlan, parse_standing_orders
from maproom.games.wire import explain_orders, parse_orders, parse_situation
from maproom.kernels.jit import Table
from maproom.policy.onnx_policy import MEMORY_INPUT, OnnxPolicy
from maproom.stats.intervals import (
    estimate_censored_proportion,
    estimate_mean,
    estimate_paired_difference,
)
from maproom.v1.advice_pb2 import Recommendation, StandingOrder
from maproom.v1.forecast_pb2 import Continuation, Odds
from maproom.v1.game_pb2 import Situation

MAX_OPTIONS = 4
MAX_PLANS = 8
DEFAULT_PLAYOUT_COUNT = 256
_MAX_NAMED_UNITS = 4  # for each source, in the description of a better plan
_STANDING_ASSUMPTION = "Each plan's standing orders stay in force, and you cancel none."


class Forecaster:
    """Evaluates plans by Monte Carlo playouts from one side's situation."""

    def __init__(
        self,
        game: Game[Any],
        situation: Situation,
        plans: Sequence[Recommendation],
        opponent: str = "",
        salt: int | None = None,
        yield_cpu: Callable[[], None] = lambda: None,
        continuation: Continuation | None = None,
        policy: OnnxPolicy | None = None,
    ) -> None:
        """Validate the situation and the plans.

        Args:
            plans: the first is the baseline that the others are compared with.
            opponent: who plays the enemy. The expert substitutes for any that is not a script.
            salt: selects the playouts' seeds. By default it is derived from `situation`.
            yield_cpu: called before each turn of a batch of playouts.
            continuation: who plays the side's later turns; by default the standard expert.
            policy: the model that `continuation` names, unless it is no longer stored.
        """
        if situation.result:
            raise InvalidArgumentError(
                "situation.result: the game is over, so there is nothing to forecast"
            )
        if not 0 < len(plans) <= MAX_PLANS:
            raise InvalidArgumentError(f"plans: give 1 to {MAX_PLANS}, not {len(plans)}")
        self._game = game
        self._view = parse_situation(game, situation)
        self._plans = plans
        self.order_tables = [parse_orders(game, self._view, plan.orders) for plan in plans]
        self._standing_keys = [get_standing_key(plan.standing_orders) for plan in plans]
        self._requested_opponent = opponent
        self._opponent = select_stand_in_script(game, opponent)
        digest = hashlib.sha256(situation.SerializeToString(deterministic=True)).digest()
        salt = int.from_bytes(digest[:8]) if salt is None else salt
        self._salt = salt
        self._yield_cpu = yield_cpu
        opponent_player = get_scripted_player(game, self._opponent) if self._opponent else None
        is_recurrent = policy is not None and MEMORY_INPUT in policy.input_names
        self._runner = PlayoutRunner(
            game, self._view, opponent_player, salt, yield_cpu, is_recurrent
        )
        self._continuation = continuation or Continuation()
        self._doctrine = parse_doctrine(game, self._continuation.doctrine)
        if policy:
            policy.require_game(game)
        self._model_player = policy.create_player(game) if policy else None
        self._standing_plans: dict[bytes, StandingPlan | None] = {}  # by `get_standing_key`
        self._standing_assumptions: dict[str, None] = {}  # an ordered set
        for plan in plans:
            self._add_standing_plan(plan.standing_orders)
        # The options and the search keep to the standing orders of the first plan.
        self._standing_orders = plans[0].standing_orders
        self._standing_plan = self._standing_plans[get_standing_key(self._standing_orders)]
        self._later_play = "model" if policy else "expert"
        adviser_key = self._continuation.model_sha256 if policy else self._doctrine
        key_prefix = digest + repr((salt, self._opponent, adviser_key)).encode()
        # Equal, across forecasters, for plans with the same playouts.
        self.cache_keys = [
            hashlib.sha256(key_prefix + orders.tobytes() + standing_key).hexdigest()
            for orders, standing_key in zip(self.order_tables, self._standing_keys, strict=True)
        ]

    def estimate_max_cost_s(self) -> float:
        """Return the CPU time of one playout of each plan, if all units fight to the last turn."""
        game = self._game
        header = self._view.header[0]
        turn_cost_s: float = estimate_turn_cost_s(game, *game.capacity(int(header["side"])))
        turn_count = max(game.scenario.max_turns - int(header["turn"]), 1)
        return turn_cost_s * len(game.sides) * turn_count * len(set(self.cache_keys))

    def run_playouts(
        self,
        playout_indices: range,
        plan_indices: Sequence[int] = (),
        max_turn_count: float = math.inf,
    ) -> list[Table]:
        """Return a PLAYOUT_RESULT table for each of `plan_indices`, by default for every plan."""
        plan_indices = plan_indices or range(len(self._plans))
        batches = defaultdict(list)
        for index in plan_indices:
            batches[self._standing_keys[index]].append(index)
        results: dict[int, Table] = {}
        for standing_key, batch in batches.items():
            plans = np.concatenate([self.order_tables[index] for index in batch])
            player = self._create_rollout_player(self._standing_plans[standing_key])
            rows = self._runner.play_plans(plans, player, playout_indices, max_turn_count)
            results.update(zip(batch, rows, strict=True))
        return [results[index] for index in plan_indices]

    def find_options(self) -> list[Recommendation]:
        """Return the game's variants whose actions differ from the plans' and from each other's.

        Orders that are worded differently but have the same effect count as the same.
        """
        action_keys = {self._get_action_key(orders) for orders in self.order_tables}
        options = []
        for name, orders in self._plan_variants().items():
            if len(action_keys) >= MAX_OPTIONS:
                break
            if (action_key := self._get_action_key(orders)) not in action_keys:
                action_keys.add(action_key)
                options.append(self._build_option(name, orders))
        return options

    def find_better_plan(self) -> Recommendation | None:
        """Return a plan that clearly beats the first: another of the plans, or a new one."""
        first_orders, *other_orders = self.order_tables
        other_names = [plan.source or plan.id for plan in self._plans[1:]]
        improvement = lookahead.find_better_orders(
            self._game,
            self._view,
            first_orders,
            self._create_rollout_player(self._standing_plan),
            create_search_opponent(self._game, self._requested_opponent),
            salt=self._salt,
            doctrine=self._doctrine,
            alternatives=dict(zip(other_names, other_orders, strict=True)),
            constrain_orders=self._constrain_orders,
            yield_cpu=self._yield_cpu,
        )
        if improvement is None:
            return None
        for plan, orders in zip(self._plans, self.order_tables, strict=True):
            is_same_standing = plan.standing_orders == self._standing_orders
            if is_same_standing and orders.tobytes() == improvement.orders.tobytes():
                return plan
        return Recommendation(
            source="forecast",
            about=self._describe_sources(improvement.sources),
            orders=explain_orders(self._game, self._view, improvement.orders),
            standing_orders=self._standing_orders,
        )

    def compute_odds(self, results_by_plan: Sequence[Table], with_wins: bool = False) -> Odds:
        """Summarise each plan's playouts. Plans are compared on those that all of them have."""
        paired_count = min(map(len, results_by_plan))
        all_results = np.concatenate(results_by_plan)
        horizon_turns = int(all_results["turn_count"][all_results["is_running"]].max(initial=0))
        odds = Odds(
            playouts=paired_count,
            horizon_turns=horizon_turns,
            opponent=self._opponent,
            later_play=self._later_play,
            assumptions=_describe_horizon(horizon_turns) + self._describe_assumptions(),
        )
        wins_by_plan = [results["win"][:paired_count] for results in results_by_plan]
        for plan, results, wins in zip(self._plans, results_by_plan, wins_by_plan, strict=True):
            gains = [estimate_paired_difference(wins, other_wins) for other_wins in wins_by_plan]
            odds.plans.add(
                recommendation_id=plan.id,
                win=estimate_censored_proportion(results["win"], results["is_running"]),
                losses=estimate_mean(results["losses"]),
                ammunition=estimate_mean(results["ammunition"]),
                gain=gains[0],
                tied_with=[
                    other.id
                    for other, gain in zip(self._plans, gains, strict=True)
                    if other.id != plan.id and gain.low <= 0 <= gain.high
                ],
                wins=wins.tolist() if with_wins else (),
            )
        return odds

    def _describe_assumptions(self) -> str:
        player = "the expert" if self._opponent == "expert" else f"the script {self._opponent}"
        if self._requested_opponent not in ("", self._opponent):
            player += f", standing in for the {self._requested_opponent[:40]},"
        enemy = f"{player} plays the enemy" if self._opponent else "the enemy follows the rules"
        return (
            f"After this turn {self._describe_adviser()} gives your orders, and {enemy}. "
            "What you cannot see is guessed from what you know."
        ) + "".join(f" {text}" for text in self._standing_assumptions if text)

    def _add_standing_plan(self, standing_orders: Sequence[StandingOrder]) -> None:
        if (key := get_standing_key(standing_orders)) in self._standing_plans:
            return
        plan = parse_standing_orders(self._game, self._view, standing_orders)
        self._standing_plans[key] = plan
        if plan:
            self._standing_assumptions[_STANDING_ASSUMPTION] = None
            self._standing_assumptions[plan.schedule_endings()] = None

    def _create_rollout_player(self, standing_plan: StandingPlan | None) -> Player:
        if self._model_player is None:
            return (standing_plan or self._game).create_expert(self._doctrine)
        return (
            standing_plan.wrap_player(self._model_player) if standing_plan else self._model_player
        )

    def _constrain_orders(self, orders: Table) -> Table:
        return self._standing_plan.build_compliant_orders(orders) if self._standing_plan else orders

    def _describe_adviser(self) -> str:
        if self._later_play == "model":
            return "the model"
        text = "the expert with its prepared doctrine" if self._doctrine else "the expert"
        if self._continuation.model_sha256:
            text += ", standing in for a model that is no longer stored,"
        return text

    def _describe_sources(self, sources: Sequence[str]) -> str:
        """Say which units get new orders, or those of another plan."""
        side = int(self._view.header["side"][0])
        names_by_source = defaultdict(list)
        for unit_id, source in zip(self._view.units["id"][0].tolist(), sources, strict=True):
            if source:
                names_by_source[source].append(self._game.presenter.unit_name(side, unit_id))
        clauses = []
        for source, names in names_by_source.items():
            units = ", ".join(names) if len(names) <= _MAX_NAMED_UNITS else f"{len(names)} units"
            orders = "new orders" if source == SEARCH_SOURCE else f"the orders of {source}"
            clauses.append(f"{orders} for {units}")
        return f"The recommended plan, with {' and '.join(clauses)}."

    def _plan_variants(self) -> dict[str, Table]:
        seeds = np.zeros(1, np.int64)
        game = self._game
        players = {name: variant.play for name, variant in game.variants.items()}
        if plan := self._standing_plan:
            players = {
                name: plan.create_expert(game.doctrines[name])
                if name in game.doctrines
                else plan.wrap_player(player)
                for name, player in players.items()
            }
        return {name: player(self._view, seeds) for name, player in players.items()}

    def _get_action_key(self, orders: Table) -> bytes:
        return self._game.nearest_actions(self._view, orders).tobytes()

    def _build_option(self, variant_name: str, orders: Table) -> Recommendation:
        return Recommendation(
            source=variant_name,
            about=self._game.variants[variant_name].description,
            orders=explain_orders(self._game, self._view, orders),
            standing_orders=self._standing_orders,
        )


def _describe_horizon(turn_count: int) -> str:
    if not turn_count:
        return ""
    turns = "this turn" if turn_count == 1 else f"{turn_count} turns"
    return (
        f"The scenario is large, so these first playouts stop after {turns}. Losses and rounds "
        "are counted until then, and a game that is still running may end either way. "
    )


def get_standing_key(standing_orders: Sequence[StandingOrder]) -> bytes:
    """Return bytes that are equal for equal standing orders, and empty for none."""
    return Recommendation(standing_orders=standing_orders).SerializeToString()
