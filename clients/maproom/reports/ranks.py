"""Ranks and estimates as the cells of a table or of a CSV file."""

from maproom.v1.drill_pb2 import RankRange
from maproom.v1.inference_pb2 import Estimate

RANK_EXPLANATION = (
    "A rank such as “2 to 5” is a tie: the playouts cannot tell these students apart. A student is "
    "placed below another only if the difference is clear, allowing for the number of comparisons."
)


def format_rank(rank: RankRange) -> str:
    """Return `3`, `2 to 5`, or an empty string for no rank."""
    if rank.first == rank.last:
        return str(rank.first or "")
    return f"{rank.first} to {rank.last}"


def format_gain(gain: Estimate, unit: str = "") -> str:
    """Return 100 times a gain, with its interval: `-12 (-15 to -9)`, or `0` if it is exact."""
    if gain.low == gain.high:
        return "0"
    value, low, high = (f"{100 * bound:+z.0f}" for bound in (gain.value, gain.low, gain.high))
    return f"{value}{unit} ({low} to {high})"


def list_rank_cells(rank: RankRange) -> list[object]:
    return [rank.first or "", rank.last or ""]


def list_percent_cells(estimate: Estimate | None) -> list[object]:
    """Return the value and its bounds, times 100, or three empty cells."""
    if estimate is None:
        return ["", "", ""]
    return [round(100 * value, 1) + 0 for value in (estimate.value, estimate.low, estimate.high)]
