"""CSV export of an exercise's orders."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from maproom.client import Exercise
from maproom.client.formatting import format_score
from maproom.common.labels import get_enum_label
from maproom.reports.csv_files import encode_csv
from maproom.v1.game_pb2 import Order, Situation
from maproom.v1.record_pb2 import Entry, Verdict
from maproom.v1.review_pb2 import ReadReplayResponse

_ORDER_FIELDS = [
    field.name for field in Order.DESCRIPTOR.fields if field.name not in ("rules", "reason")
]
_COLUMNS = ["exercise", "turn", "side", "score", "enemy_score", "verdict", "user", "plan", "note"]
_TEXT_COLUMNS = ["unit_name", "order", "end_condition", "standing_orders"]


def export_orders_csv(exercise: Exercise) -> bytes:
    """Return a CSV file with a row per order to a unit on the map, or per verdict without any."""
    entries = exercise.record()
    situations = [situation for entry in entries for situation in entry.report.situations]
    frames = {
        (side, frame.turn): frame
        for side in {situation.side for situation in situations}
        for frame in exercise.replay(side)
    }
    rows = _generate_rows(entries, frames, situations[-1].end_condition)
    return encode_csv([*_COLUMNS, *_ORDER_FIELDS, *_TEXT_COLUMNS], rows)


def _generate_rows(
    entries: Sequence[Entry],
    frames: Mapping[tuple[str, int], ReadReplayResponse],
    end_condition: str,
) -> Iterator[list[object]]:
    """`frames` is by side and turn."""
    situations: dict[str, Situation] = {}
    sources: dict[str, str] = {}
    for entry in entries:
        situations |= {situation.side: situation for situation in entry.report.situations}
        plans = (*entry.advice.options, entry.edit, entry.option, entry.own_plan)
        sources |= {plan.id: plan.source for plan in plans}
        if not entry.HasField("verdict"):
            continue
        verdict = entry.verdict
        command = verdict.command
        situation = situations[command.side]
        verdict_cells: list[object] = [entries[0].start.exercise, command.turn, command.side]
        # As numbers, or a negative score would be escaped like a formula.
        verdict_cells += [
            Decimal(format_score(score)) for score in (situation.score, situation.enemy_score)
        ]
        verdict_cells += [get_enum_label(Verdict.Kind, verdict.kind), verdict.user]
        verdict_cells += [sources.get(verdict.recommendation_id, ""), verdict.note]
        frame = frames[command.side, command.turn]
        details_by_unit = {details.unit: details for details in frame.order_details}
        for order in command.orders:
            if details := details_by_unit.get(order.unit):
                fields = [getattr(order, name) for name in _ORDER_FIELDS]
                texts = [item.text for item in frame.standing_orders if item.unit == order.unit]
                text_cells = [details.unit_name, details.text, end_condition, "; ".join(texts)]
                yield [*verdict_cells, *fields, *text_cells]
        if not command.orders:
            texts = [f"{item.unit_name}: {item.text}" for item in frame.standing_orders]
            text_cells = ["", "Every unit holds", end_condition, "; ".join(texts)]
            yield [*verdict_cells, *[""] * len(_ORDER_FIELDS), *text_cells]
