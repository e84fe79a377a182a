"""Fits a scenario's hit probabilities to recorded shots, under the game's own rules."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import yaml

from maproom.common.errors import InvalidArgumentError
from maproom.games.capabilities import RecordedShot, RecordedTurn, SupportsCalibration
from maproom.games.game import Game
from maproom.games.loading import override_parameters
from maproom.games.parameters import list_parameters
from maproom.games.wire import parse_events, parse_orders, parse_situation
from maproom.kernels.jit import Array
from maproom.stats.binomial_fit import BinomialModel, fit_binomial_model, sigmoid
from maproom.stats.wilson import Z_95
from maproom.v1.game_pb2 import Command, Situation
from maproom.v1.record_pb2 import Entry

_MAX_PARAMETERS = 60
# In logits, around the scenario's value. It only matters where the shots are uninformative.
_PRIOR_STD = 3.0
_PRIOR_MEAN_BOUNDS = (0.02, 0.98)  # 0 and 1 have no finite logit
_MAX_IDENTIFIED_WIDTH = 0.5  # of a parameter's confidence interval
_FINITE_DIFFERENCE_STEP = 1e-2
_MIN_PROBABILITY = 1e-3


class FittedParameter(NamedTuple):
    """A scenario parameter's estimate, with its 95% interval."""

    path: str
    original_value: float
    value: float
    low: float
    high: float

    @property
    def is_identified(self) -> bool:
        """Whether the interval is narrow enough for the estimate to be used."""
        return self.high - self.low < _MAX_IDENTIFIED_WIDTH


def extract_shots(game: Game[Any], record: Sequence[Entry], record_name: str) -> list[RecordedShot]:
    """Return a record's shots. It may be from another simulator, or have other probabilities.

    Raises:
        InvalidArgumentError: if the record does not match `game`, or `game` cannot be calibrated.
    """
    situations = defaultdict[str, dict[int, Situation]](dict)  # by side and turn
    commands = defaultdict[str, dict[int, Command]](dict)
    for entry in record:
        for situation in entry.report.situations:
            situations[situation.side][situation.turn] = situation
        command = entry.verdict.command
        commands[command.side][command.turn] = command
    shots = []
    try:
        for side in situations:
            turns = _parse_turns(game, situations[side], commands[side])
            shots += SupportsCalibration.require(game).extract_shots(turns)
    except InvalidArgumentError as error:
        raise InvalidArgumentError(
            f"{record_name} does not fit {game.scenario.name}: {error}"
        ) from None
    return shots


def fit_parameters(
    game: Game[Any], shots: Sequence[RecordedShot], patterns: Sequence[str]
) -> list[FittedParameter]:
    """Fit the parameters that match `patterns`, as logits, so that each stays between 0 and 1.

    Raises:
        InvalidArgumentError: if a parameter is no probability, or the shots identify none.
    """
    original_values = _select_parameters(game, patterns)
    if not shots:
        raise InvalidArgumentError("the records hold no shot whose result is known")
    units, contacts, details, hits = map(np.array, zip(*shots, strict=True))
    model = _create_hit_model(game, list(original_values), units, contacts, details)
    prior_values = np.clip(list(original_values.values()), *_PRIOR_MEAN_BOUNDS)
    prior_logits = np.log(prior_values / (1 - prior_values))
    logits, covariance = fit_binomial_model(
        model, hits, np.ones(len(hits)), prior_logits, _PRIOR_STD
    )
    half_widths = Z_95 * np.sqrt(np.diag(covariance))
    estimates = sigmoid(np.stack([logits, logits - half_widths, logits + half_widths], axis=1))
    parameters = [
        FittedParameter(path, original_values[path], *estimate)
        for path, estimate in zip(original_values, estimates.tolist(), strict=True)
    ]
    if not any(parameter.is_identified for parameter in parameters):
        raise InvalidArgumentError(
            f"these {len(shots):,} shots say too little about {', '.join(patterns)}; give more "
            "records, or fit fewer parameters, and only ones that change a shot's chance"
        )
    return parameters


def format_calibrated_scenario(game: Game[Any], parameters: Sequence[FittedParameter]) -> str:
    """Return the scenario as YAML, with the identified values, and their intervals as `vary`."""
    values = {}
    ranges = {}
    for parameter in parameters:
        if parameter.is_identified:
            values[parameter.path] = round(parameter.value, 4)
            ranges[parameter.path] = [round(parameter.low, 4), round(parameter.high, 4)]
    fields = override_parameters(game, values).scenario.model_dump(mode="json")
    other_ranges = {
        path: bounds for path, bounds in fields.get("vary", {}).items() if path not in ranges
    }
    fields |= {"name": f"{game.scenario.name[:49]}-calibrated", "vary": other_ranges | ranges}
    return yaml.safe_dump(fields, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _parse_turns(
    game: Game[Any], situations: Mapping[int, Situation], commands: Mapping[int, Command]
) -> list[RecordedTurn]:
    """Return those of one side's turns that have a command and a next situation."""
    views = {turn: parse_situation(game, situation) for turn, situation in situations.items()}
    return [
        RecordedTurn(
            view,
            parse_orders(game, view, commands[turn].orders),
            parse_events(game, situations[turn + 1]),
            views[turn + 1],
        )
        for turn, view in views.items()
        if turn + 1 in views and turn in commands
    ]


def _select_parameters(game: Game[Any], patterns: Sequence[str]) -> dict[str, float]:
    values: dict[str, float] = {}
    for pattern in patterns:
        values |= list_parameters(game.scenario, pattern)
    if len(values) > _MAX_PARAMETERS:
        raise InvalidArgumentError(
            f"that is {len(values)} parameters; fit {_MAX_PARAMETERS} at most"
        )
    for path, value in values.items():
        if isinstance(value, int) or not 0 <= value <= 1:
            raise InvalidArgumentError(
                f"{path} is not a chance or a factor from 0 to 1, so it cannot be fitted"
            )
    return values


def _create_hit_model(
    game: Game[Any], paths: Sequence[str], units: Array, contacts: Array, details: Array
) -> BinomialModel:
    """Return the shots' hit probabilities as a function of the parameters' logits."""

    def compute_probabilities(logits: Array) -> Array:
        values = dict(zip(paths, sigmoid(logits).tolist(), strict=True))
        modified_game = SupportsCalibration.require(override_parameters(game, values))
        probabilities = modified_game.compute_hit_probabilities(units, contacts, details)
        return probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)

    def predict_hits(logits: Array) -> tuple[Array, Array]:
        probabilities = compute_probabilities(logits)
        offsets = _FINITE_DIFFERENCE_STEP * np.eye(len(logits))
        perturbed = np.array([compute_probabilities(logits + offset) for offset in offsets])
        derivatives = (perturbed - probabilities) / _FINITE_DIFFERENCE_STEP
        return probabilities, (derivatives / (probabilities * (1 - probabilities))).T

    return predict_hits
