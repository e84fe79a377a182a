"""Runs kernels on each game's sample scenario, so that Numba compiles them or loads its cache.

The supervisor runs every group, to fill the cache. A service runs those that it needs, so that
its first turn does not wait for them to load.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np
from numba.core import event

from maproom.arena.players import get_scripted_player, list_script_names
from maproom.arena.playouts import PlayoutRunner
from maproom.games.authoring import get_authoring
from maproom.games.capabilities import SupportsExtraFeatures, SupportsImagePlanes
from maproom.games.detailed_mode import mark_late_orders
from maproom.games.doctrines import BASELINE
from maproom.games.game import Game
from maproom.games.registry import GAMES
from maproom.games.samples import load_sample_game
from maproom.games.unit_actions import warm_up_actions
from maproom.games.view import RUNNING, View, find_row
from maproom.games.wire import build_situation, explain_orders, parse_orders, parse_situation
from maproom.kernels.jit import Array
from maproom.runtime.compilation import list_compiling_games, require_compiled


class KernelGroup(Enum):
    """Kernels that are used together. The value names them in a progress message."""

    RULES = "the rules"
    ORDER_CHECKS = "the order checks"
    FEATURES = "the features"
    THREATS = "the threat ranking"
    SCRIPTS = "the scripted players"
    PLAYERS = "the expert"  # and every other player
    STATE_SAMPLING = "the sampling of hidden units"
    FORECAST = "the forecast"
    PRESENTER = "the map and the reasons"


class _CompilationGuard(event.Listener):  # type: ignore[misc]
    """Fails a call that misses the cache while the cache is filled, so that no service stalls."""

    def on_start(self, compile_event: event.Event) -> None:
        require_compiled(*GAMES)

    def on_end(self, compile_event: event.Event) -> None:
        """Numba requires this method."""


def warm_up_kernels(*groups: KernelGroup) -> None:
    """Run the kernels of `groups`, for every game that another process is not compiling."""
    if compiling_games := list_compiling_games():
        event.register("numba:compile", _CompilationGuard())
    for game_name in (name for name in GAMES if name not in compiling_games):
        for group in groups:
            warm_up_group(group, load_sample_game(game_name))


def warm_up_group(group: KernelGroup, game: Game[Any]) -> None:
    initial_view = game.observe(game.reset(_create_seeds()), game.usual_side)
    _RUNNERS[group](game, initial_view)


def _create_seeds() -> Array:
    return np.zeros(1, np.int64)


def _observe_all_sides(game: Game[Any], state: Any) -> list[View]:
    return [game.observe(state, side) for side in range(len(game.sides))]


def _run_rules(game: Game[Any], view: View) -> None:
    state = game.reset(_create_seeds())
    game.step(state, tuple(map(game.holds, _observe_all_sides(game, state))))
    game.get_end_conditions(state)
    mark_late_orders(state.games, np.zeros(state.delayed.shape, np.bool_))


def _run_order_checks(game: Game[Any], view: View) -> None:
    game.needs_decision(view)
    game.check_orders(view, game.holds(view))


def _run_features(game: Game[Any], view: View) -> None:
    observation = game.encode(view)
    if isinstance(game, SupportsImagePlanes):
        game.crop_planes(view, observation["action_mask"].shape[2])
    if isinstance(game, SupportsExtraFeatures):
        game.encode_extra_features(view, observation)


def _run_threats(game: Game[Any], view: View) -> None:
    game.assess_threats(view)


def _run_scripts(game: Game[Any], view: View) -> None:
    for name, player in game.scripts.items():
        if name != BASELINE:  # that is the expert's kernel
            player(view, _create_seeds())


def _run_state_sampling(game: Game[Any], view: View) -> None:
    game.sample_state(view, _create_seeds())


def _run_players(game: Game[Any], view: View) -> None:
    for name in list_script_names(game):
        orders = get_scripted_player(game, name)(view, _create_seeds())
        if name == "expert":
            explain_orders(game, view, orders)
    warm_up_actions(game, view)


def _run_forecast(game: Game[Any], view: View) -> None:
    situation = build_situation(game, game.reset(_create_seeds()), game.usual_side)
    view = parse_situation(game, situation)
    for variant in game.variants.values():
        orders = variant.play(view, _create_seeds())
        game.nearest_actions(view, orders)
        explain_orders(game, view, orders)
    hold_orders = parse_orders(game, view, [])
    expert = get_scripted_player(game, "expert")
    scripts = [get_scripted_player(game, name) for name in list_script_names(game)]
    for opponent in scripts if game.usual_opponent else [None]:
        PlayoutRunner(game, view, opponent, salt=0).play_plans(hold_orders, expert, range(2))
    if terrain_editor := get_authoring(game.name).terrain:
        terrain_editor.warm_up()


def _run_presenter(game: Game[Any], view: View) -> None:
    """Present a whole game, since some kernels run only with an enemy in sight."""
    for table in (view.units[0], view.contacts[0]):
        find_row(table, 1)
    game.presenter.warm_up_kernels(view)
    seeds = _create_seeds()
    state = game.reset(seeds)
    expert = get_scripted_player(game, "expert")
    while (view := game.observe(state, game.usual_side)).header["result"][0] == RUNNING:
        tables = tuple(expert(side_view, seeds) for side_view in _observe_all_sides(game, state))
        orders = explain_orders(game, view, tables[game.usual_side])
        game.presenter.scene(view, parse_orders(game, view, orders))
        for order in orders:
            game.presenter.unit_row(view, order.unit - 1, order)
        for contact in view.contacts[0]:
            game.presenter.contact_detail(view, contact)
        game.step(state, tables)


_RUNNERS: dict[KernelGroup, Callable[[Game[Any], View], None]] = {
    KernelGroup.RULES: _run_rules,
    KernelGroup.ORDER_CHECKS: _run_order_checks,
    KernelGroup.FEATURES: _run_features,
    KernelGroup.THREATS: _run_threats,
    KernelGroup.SCRIPTS: _run_scripts,
    KernelGroup.PLAYERS: _run_players,
    KernelGroup.STATE_SAMPLING: _run_state_sampling,
    KernelGroup.FORECAST: _run_forecast,
    KernelGroup.PRESENTER: _run_presenter,
}
