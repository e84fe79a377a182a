"""A drill's results as a table, as CSV, and as the input of `web/comparison.js`."""

from typing import Any

from maproom import web
from maproom.client.formatting import Table, format_proportion, message_to_dict
from maproom.reports.csv_files import encode_csv
from maproom.reports.pages import render_components
from maproom.reports.ranks import (
    RANK_EXPLANATION,
    format_gain,
    format_rank,
    list_percent_cells,
    list_rank_cells,
)
from maproom.v1.drill_pb2 import Drill, DrillResults, GradedPlan

SCRIPTS = (*web.MAP_SCRIPTS, "comparison.js")
STYLES = (*web.MAP_STYLES, "comparison.css")


def format_drill_title(drill: Drill) -> str:
    """Return the title, and which situation it is."""
    situation = f"{drill.scenario_name}, turn {drill.turn}"
    if drill.title == situation:
        return f"{situation}, as {drill.side}"
    return f"{drill.title} ({situation}, as {drill.side})"


def format_drill_state(drill: Drill) -> str:
    """Return text such as `open, 3 answers`."""
    answers = "1 answer" if drill.answer_count == 1 else f"{drill.answer_count} answers"
    return f"{'closed' if drill.closed else 'open'}, {answers}"


def format_plan_authors(plan: GradedPlan) -> str:
    """Return the students who gave a plan, and whether it is one of the references."""
    references = {"the recommended plan": plan.recommended, "the plan in the record": plan.played}
    names = [answer.student for answer in plan.answers]
    return ", ".join([*names, *(name for name, applies in references.items() if applies)])


def describe_grading(results: DrillResults) -> str:
    """Return how the grades were computed, or why there are none."""
    if not results.playouts:
        return f"There are no grades, because {results.failure}." if results.failure else ""
    return (
        f"Every plan was played out {results.playouts:,} times, from the same guesses and with the "
        f"same dice. Ranges are 95% intervals. {results.assumptions}"
    )


def build_drill_table(results: DrillResults) -> Table:
    """Return a header, and a row for each distinct plan."""
    rows = [
        [
            format_rank(plan.rank),
            format_plan_authors(plan),
            format_proportion(plan.win) if results.playouts else "",
            format_gain(plan.gain) if results.playouts else "",
            " ".join(f"{answer.student}: {answer.note}" for answer in plan.answers if answer.note),
        ]
        for plan in results.plans
    ]
    return ["rank", "plan of", "chance of winning", "points over the advice", "notes"], rows


def export_drill_csv(results: DrillResults) -> bytes:
    """Return a CSV file with a row for each student."""
    header = ["student", "rank_first", "rank_last", "win_percent", "win_low", "win_high"]
    header += ["gain_points", "gain_low", "gain_high", "playouts", "note", "orders"]
    rows: list[list[object]] = [
        [
            answer.student,
            *list_rank_cells(plan.rank),
            *list_percent_cells(plan.win if results.playouts else None),
            *list_percent_cells(plan.gain if results.playouts else None),
            results.playouts,
            answer.note,
            "; ".join(f"{order.unit_name}: {order.text}" for order in plan.orders),
        ]
        for plan in results.plans
        for answer in plan.answers
    ]
    rows += [[name, *[""] * (len(header) - 1)] for name in results.unanswered]
    return encode_csv(header, rows)


def build_comparison_data(results: DrillResults, is_grading: bool = False) -> dict[str, Any]:
    """Return the input of `web/comparison.js`."""
    plans = [
        message_to_dict(plan)
        | {"authors": format_plan_authors(plan), "rank_text": format_rank(plan.rank)}
        for plan in results.plans
    ]
    has_ranks = any(plan.HasField("rank") for plan in results.plans)
    footnotes = (RANK_EXPLANATION * has_ranks, describe_grading(results))
    return {
        "drill": message_to_dict(results.drill),
        "scene": message_to_dict(results.scene),
        "plans": plans,
        "unanswered": list(results.unanswered),
        "footnote": "Grading the answers…" if is_grading else " ".join(filter(None, footnotes)),
    }


def render_comparison(results: DrillResults) -> bytes:
    """Return the map of the answers and their grades as one HTML file."""
    data_by_id = {"comparison": build_comparison_data(results)}
    return render_components(format_drill_title(results.drill), data_by_id, SCRIPTS, STYLES)
