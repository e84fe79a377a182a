"""Trains an air model with none of Maproom's trainer, and writes a file that Maproom can serve.

    python examples/bring_a_model.py linear.onnx
    maproom models add linear.onnx

The model is linear and the method is a cross-entropy search, to keep both short. What matters is
`export`: the names and shapes of the tensors, and the manifest.
"""

import sys

import numpy as np
import onnx

from maproom.envs import vector_env
from maproom.inference.manifest import METADATA_KEY, Manifest
from maproom.inference.ranges import Ranges

CANDIDATES, KEPT, GENERATIONS = 64, 8, 8
# Each unit's scores: its plain actions first, then each contact's target actions in turn.
GRAPH = """
<ir_version: 10, opset_import: ["": 20]>
linear (
    float[games, units, {units}] units,
    float[games, contacts, {contacts}] contacts,
    float[games, units, contacts, {pairs}] pairs
) => (float[games, units, actions] scores)
<int64[1] unit_axis = {{1}}, int64[3] one_row_a_unit = {{0, 0, -1}}>
{{
    plain = MatMul(units, units_weights)
    by_contact = MatMul(contacts, contacts_weights)
    for_every_unit = Unsqueeze(by_contact, unit_axis)
    by_pair = MatMul(pairs, pairs_weights)
    by_target = Add(by_pair, for_every_unit)
    targeted = Reshape(by_target, one_row_a_unit)
    scores = Concat<axis = 2>(plain, targeted)
}}
"""


def play(env, weights, seed, ranges):
    """One game for each candidate's weights. Returns their summed rewards."""
    seen, _ = env.reset(seed=seed)
    returns, running = np.zeros(CANDIDATES), np.ones(CANDIDATES, bool)
    while running.any():
        ranges.widen(seen)
        by_contact = seen["contacts"] @ weights["contacts"]
        by_target = seen["pairs"] @ weights["pairs"][:, None] + by_contact[:, None]
        plain = seen["units"] @ weights["units"]
        scores = np.concatenate([plain, by_target.reshape(*plain.shape[:2], -1)], axis=2)
        actions = np.where(seen["action_mask"], scores, -np.inf).argmax(axis=2)
        seen, rewards, terminated, truncated, _ = env.step(actions)
        returns += rewards * running
        running &= ~(terminated | truncated)
    return returns


def train(env, ranges):
    schema, random = env.game.schema, np.random.default_rng(0)
    shapes = {
        "units": (len(schema.units), len(schema.plain_actions)),
        "contacts": (len(schema.contacts), len(schema.target_actions)),
        "pairs": (len(schema.pairs), len(schema.target_actions)),
    }
    mean = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    for generation in range(GENERATIONS):
        tried = {
            name: middle + random.standard_normal((CANDIDATES, *middle.shape), np.float32)
            for name, middle in mean.items()
        }
        returns = play(env, tried, generation, ranges)
        mean = {name: each[returns.argsort()[-KEPT:]].mean(axis=0) for name, each in tried.items()}
        print(f"generation {generation}: mean return {returns.mean():.2f}")
    return mean


def export(game, weights, ranges, file):
    model = onnx.parser.parse_model(GRAPH.format(**{n: len(w) for n, w in weights.items()}))
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, f"{name}_weights"))
    manifest = Manifest.of(game, ranges=ranges.by_name())
    model.metadata_props.add(key=METADATA_KEY, value=manifest.model_dump_json())
    onnx.save(model, file)


if __name__ == "__main__":
    env = vector_env("air-raid", CANDIDATES)
    ranges = Ranges(env.game.schema)
    export(env.game, train(env, ranges), ranges, sys.argv[1])
