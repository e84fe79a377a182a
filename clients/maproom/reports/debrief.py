"""A class's debrief as a table and as CSV."""

from collections.abc import Iterator

from maproom.client.formatting import Table, format_result, format_score
from maproom.reports.csv_files import encode_csv
from maproom.reports.ranks import (
    RANK_EXPLANATION,
    format_gain,
    format_rank,
    list_percent_cells,
    list_rank_cells,
)
from maproom.reports.scores import format_scores
from maproom.v1.debrief_pb2 import Debrief, DebriefRow
from maproom.v1.drill_pb2 import DrillAnswer, DrillResults, GradedPlan

_CSV_COLUMNS = """
    class commander exercise side result score enemy_score end_condition
    result_rank_first result_rank_last
    decision_points decision_low decision_high decision_rank_first decision_rank_last
    own_plan_percent own_plan_low own_plan_high own_plan_rank_first own_plan_rank_last
    luck_points verdicts followed_advice automatic_turns verdicts_by_others playouts
    costliest_turn costliest_turn_note remarks
"""
_OWN_PLAN_EXPLANATION = (
    "Own plans are those entered before the advice was shown, sent or not. Their score is the "
    "share of the winning chance that such a plan gained or lost in an average turn."
)
_DRILL_COLUMNS = "title win_percent win_low win_high rank_first rank_last note"


def has_own_plans(debrief: Debrief) -> bool:
    """Return whether any of the class entered plans before seeing the advice."""
    return any(row.HasField("own_plan_rank") for row in debrief.rows)


def list_explanations(debrief: Debrief) -> list[str]:
    """Return the sentences that a reader of the table needs."""
    explanations = [
        "Decisions are the points of winning chance that a commander's orders gained or lost "
        "against the recommended plans, summed over the game, with a 95% interval. Each is judged "
        "by what the commander knew then. Approving all of the advice scores 0.",
        "Luck is the rest of the way from the first chance to the result: dice, the enemy's "
        "choices, new sightings and injections.",
        RANK_EXPLANATION,
        "A game with automatic turns, or with someone else's verdicts, ranks below those that "
        "their commanders played alone.",
    ]
    if has_own_plans(debrief):
        explanations.insert(1, _OWN_PLAN_EXPLANATION)
    return explanations


def list_remarks(row: DebriefRow) -> list[str]:
    """Return what qualifies a row's figures."""
    exercise = row.exercise
    remarks = {
        f"still playing, in turn {exercise.turn}": not exercise.result,
        f"no review, because {row.failure}": row.failure,
        "gave no verdict": exercise.result and not exercise.decisions,
        f"turns on automatic: {exercise.automatic_turns}": exercise.automatic_turns,
        f"verdicts by others: {exercise.decisions_by_others}": exercise.decisions_by_others,
        f"overrides without estimates: {row.unrated_deviations}": row.unrated_deviations,
    }
    return [remark for remark, applies in remarks.items() if applies]


def format_commander(row: DebriefRow) -> str:
    """Return the commander's name, or else the exercise's id, and the side if there are two."""
    name = row.exercise.commander or row.exercise.id
    return f"{name} ({row.exercise.side})" if row.exercise.rival_side else name


def build_debrief_table(debrief: Debrief) -> Table:
    """Return a header and rows, with the best decisions first."""
    own_plan_header = ["rank by own plans", "own plans"] if has_own_plans(debrief) else []
    header = ["commander", *own_plan_header, "rank by decisions", "decisions", "rank by result"]
    header += ["result", "luck", "followed advice", "remarks"]
    rows = []
    for row in debrief.rows:
        exercise = row.exercise
        own_plan_text = format_gain(row.own_plan_rate, "%") if row.HasField("own_plan_rank") else ""
        own_plan_cells = [format_rank(row.own_plan_rank), own_plan_text] if own_plan_header else []
        rows.append(
            [
                format_commander(row),
                *own_plan_cells,
                format_rank(row.decision_rank),
                format_gain(row.decision_total) if row.HasField("decision_rank") else "",
                format_rank(row.result_rank),
                f"{format_result(exercise.result)}, {format_scores(exercise)}",
                f"{100 * row.luck_total:+z.0f}" if row.playouts else "",
                f"{exercise.followed} of {exercise.decisions}",
                "; ".join(list_remarks(row)),
            ]
        )
    return header, rows


def export_debrief_csv(debrief: Debrief) -> bytes:
    """Return a CSV file with a row for each commander, and columns for each closed drill."""
    drill_columns = [
        f"drill_{number}_{name}"
        for number in range(1, len(debrief.drills) + 1)
        for name in _DRILL_COLUMNS.split()
    ]
    rows = (list(_iter_csv_cells(debrief, row)) for row in debrief.rows)
    return encode_csv([*_CSV_COLUMNS.split(), *drill_columns], rows)


def _iter_csv_cells(debrief: Debrief, row: DebriefRow) -> Iterator[object]:
    exercise = row.exercise
    yield from (debrief.class_name, exercise.commander, exercise.id, exercise.side)
    yield format_result(exercise.result)
    yield from (float(format_score(score)) for score in (exercise.score, exercise.enemy_score))
    yield exercise.end_condition
    yield from list_rank_cells(row.result_rank)
    for total, rank in (
        (row.decision_total, row.decision_rank),
        (row.own_plan_rate, row.own_plan_rank),
    ):
        yield from list_percent_cells(total if rank.first else None)
        yield from list_rank_cells(rank)
    yield round(100 * row.luck_total, 1) if row.playouts else ""
    yield from (exercise.decisions, exercise.followed, exercise.automatic_turns)
    yield from (exercise.decisions_by_others, row.playouts or "")
    costliest = row.costly_turns[0] if row.costly_turns else None
    yield from (costliest.turn, costliest.verdict.note) if costliest else ("", "")
    yield "; ".join(list_remarks(row))
    for results in debrief.drills:
        plan, answer = _find_answer(results, exercise.commander)
        yield results.drill.title
        yield from list_percent_cells(plan.win if plan.HasField("win") else None)
        yield from list_rank_cells(plan.rank)
        yield answer.note


def _find_answer(results: DrillResults, student: str) -> tuple[GradedPlan, DrillAnswer]:
    """Return a student's plan and answer, which are empty if they gave none."""
    for plan in results.plans:
        for answer in plan.answers:
            if answer.student.casefold() == student.casefold():
                return plan, answer
    return GradedPlan(), DrillAnswer()
