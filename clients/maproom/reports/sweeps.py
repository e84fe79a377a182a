"""A parameter sweep: the parsing of its values, and its label, chart and CSV file."""

import math
import re
import textwrap
from dataclasses import dataclass, field
from typing import NamedTuple

from maproom.common.errors import InvalidArgumentError
from maproom.reports.charts import Series, render_chart
from maproom.reports.csv_files import encode_csv
from maproom.v1.inference_pb2 import Estimate

MAX_VALUES = 50
_LEGEND_WIDTH = 60
_CSV_COLUMNS = (
    "scenario side player opponent games first_seed parameter value wins draws losses "
    "win_rate win_rate_low win_rate_high"
)


class SweepPoint(NamedTuple):
    value: float
    wins: int
    draws: int
    losses: int
    win_rate: Estimate


@dataclass
class Sweep:
    """One matchup, played on the same seeds for each value of `parameter`."""

    scenario: str
    parameter: str
    side: str
    player: str
    opponent: str  # empty where the enemy is part of the rules
    game_count: int
    first_seed: int = 0
    points: list[SweepPoint] = field(default_factory=list)

    @property
    def label(self) -> str:
        opponent = self.opponent or "the scenario's own enemy"
        games = "1 game" if self.game_count == 1 else f"{self.game_count:,} games"
        return (
            f"{self.player} in {self.scenario}, as {self.side} against {opponent}, "
            f"{games} for each value"
        )

    def render_chart(self, suffix: str = ".svg") -> bytes:
        """Return the win rate by value, as the content of a file of type `suffix`."""
        values = [point.value for point in self.points]
        win_rates = [point.win_rate for point in self.points]
        series = Series(textwrap.fill(self.label, _LEGEND_WIDTH), values, win_rates)
        return render_chart([series], self.parameter, "games won", suffix)

    def export_csv(self) -> bytes:
        """Return a row for each value, with the 95% interval of its win rate."""
        inputs = self.scenario, self.side, self.player, self.opponent, self.game_count
        rows = (
            [
                *(*inputs, self.first_seed, self.parameter, value, wins, draws, losses),
                *(round(rate, 4) for rate in (win_rate.value, win_rate.low, win_rate.high)),
            ]
            for value, wins, draws, losses, win_rate in self.points
        )
        return encode_csv(_CSV_COLUMNS.split(), rows)


def parse_sweep_values(text: str) -> list[float]:
    """Return the sorted, distinct values that `text` specifies.

    `text` is a list (`10, 20, 40`, or `0,5; 0,7` with decimal commas), or a range
    `first:last[:step]` that includes `last`.

    Raises:
        InvalidArgumentError: If `text` is malformed or has more than `MAX_VALUES` values.
    """
    is_range = ":" in text
    separator = ":" if is_range else ";" if ";" in text else r"[,\s]"
    try:
        parts = [part.replace(",", ".") for part in re.split(separator, text) if part.strip()]
        values = [float(part) for part in parts]
    except ValueError:
        values = []
    if (
        not values
        or not all(map(math.isfinite, values))
        or (is_range and len(values) not in (2, 3))
    ):
        raise InvalidArgumentError(
            f"{text[:80]!r} is no list such as 10,20,40, and no range such as 10:40:5"
        )
    if is_range:
        first, last, step, *_ = *values, 1.0
        if step <= 0 or last < first:
            raise InvalidArgumentError(f"the range {text[:80]!r} must rise, in steps above 0")
        count = int(min((last - first) / step + 1e-9, MAX_VALUES)) + 1
        values = [round(first + index * step, 10) for index in range(count)]
    if len(values) > MAX_VALUES:
        raise InvalidArgumentError(f"a sweep has {MAX_VALUES} values at most")
    return sorted(set(values))
