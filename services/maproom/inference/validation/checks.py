"""Validates an uploaded model in the sandbox, before it may serve."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from maproom.arena.players import get_scripted_player
from maproom.common.errors import InvalidArgumentError
from maproom.games.features import Observation
from maproom.games.game import Game
from maproom.games.loading import load_built_in_game
from maproom.games.registry import get_game_class, list_built_in_scenarios
from maproom.games.view import RUNNING
from maproom.inference.validation.sandbox import MODEL_FILE, run_in_sandbox, run_sandbox_job
from maproom.policy.axes import count_actions, measure_axes, pad_tensors
from maproom.policy.fixed_shapes import DYNAMIC_EXPORT_HINT
from maproom.policy.onnx_policy import OnnxPolicy

_MAX_MEDIAN_CALL_S = 0.25


async def validate_model(chunks: Sequence[bytes]) -> str:
    """Return the name of the game that the model plays, or raise `InvalidArgumentError`."""
    return str(await run_in_sandbox(__name__, {MODEL_FILE: chunks}))


def _select_test_side(policy: OnnxPolicy) -> tuple[Game[Any], int]:
    """Return a built-in scenario and a side that fit the model: the game's sample, if it does."""
    game_name = policy.manifest.game
    errors = []
    for name in (get_game_class(game_name).sample_scenario, *list_built_in_scenarios(game_name)):
        game = load_built_in_game(name)
        for side in dict.fromkeys((game.usual_side, *range(len(game.sides)))):
            try:
                policy.fixed_shapes.require_capacity(game, side)
            except InvalidArgumentError as error:
                errors.append((sum(game.capacity(side)), str(error)))
            else:
                return game, side
    raise InvalidArgumentError(f"no built-in scenario fits the model: {min(errors)[1]}")


def _check_predictions(policy: OnnxPolicy) -> None:
    """Run the model on every turn of one game between experts, and check its speed and axes."""
    game, own_side = _select_test_side(policy)
    seeds = np.zeros(1, np.int64)
    state = game.reset(seeds)
    expert = get_scripted_player(game, "expert")
    call_times_s = []
    memory = None
    while (view := game.observe(state, own_side)).header["result"][0] == RUNNING:
        observation = game.encode(view)
        start_cpu_s = time.process_time()
        tensors = policy.build_inputs(game, view, observation, memory).tensors
        try:
            _, memory = policy.select_actions(tensors)
        except InvalidArgumentError as error:
            raise _describe_failure(policy, tensors, error) from None
        call_times_s.append(time.process_time() - start_cpu_s)
        median_s = np.median(call_times_s)
        if len(call_times_s) >= 3 and median_s > _MAX_MEDIAN_CALL_S:
            raise InvalidArgumentError(
                f"a call takes {median_s:.2f} s; the limit is {_MAX_MEDIAN_CALL_S} s"
            )
        views = [game.observe(state, side) for side in range(len(game.sides))]
        game.step(state, tuple(expert(side_view, seeds) for side_view in views))
    _check_dynamic_axes(policy, tensors)


def _check_dynamic_axes(policy: OnnxPolicy, tensors: Observation) -> None:
    """Extend each dynamic axis in turn, since a traced graph may still hold its example's size."""
    sizes = measure_axes(policy.schema, tensors)
    for axis in ("games", "units", "contacts"):
        if axis in policy.fixed_shapes.sizes:
            continue
        new_sizes = sizes | {axis: sizes[axis] + 1}
        new_sizes["actions"] = count_actions(policy.schema, new_sizes["contacts"])
        padded = pad_tensors(tensors, new_sizes)
        try:
            policy.select_actions(padded)
        except InvalidArgumentError as error:
            raise _describe_failure(policy, padded, error) from None


def _describe_failure(
    policy: OnnxPolicy, tensors: Observation, error: InvalidArgumentError
) -> InvalidArgumentError:
    """Add the sizes of the dynamic axes to `error`, since the graph may depend on them."""
    dynamic_sizes = [
        f"{axis}={size}"
        for axis, size in measure_axes(policy.schema, tensors).items()
        if axis != "actions" and axis not in policy.fixed_shapes.sizes
    ]
    if not dynamic_sizes:
        return error
    return InvalidArgumentError(
        f"with {', '.join(dynamic_sizes)}: {error}. If the graph assumes a size, fix that size in "
        f"the inputs' shapes, or {DYNAMIC_EXPORT_HINT}"
    )


def _validate_in_sandbox(directory: Path) -> str:
    # Importing onnx takes a second, so only the child does it.
    from maproom.inference.validation.graph_checks import validate_graph

    model = (directory / MODEL_FILE).read_bytes()
    validate_graph(model)
    _check_predictions(policy := OnnxPolicy(model))
    return policy.manifest.game


if __name__ == "__main__":
    run_sandbox_job(_validate_in_sandbox)
