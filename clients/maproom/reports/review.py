"""The data for the review's browser components, and the self-contained HTML report."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from maproom import web
from maproom.client import Exercise
from maproom.client.formatting import (
    build_class_table,
    format_exercise_title,
    format_result,
    message_to_dict,
)
from maproom.reports.pages import render_components
from maproom.reports.scores import format_scores
from maproom.v1.review_pb2 import ReadReplayResponse, Review

SCRIPTS = (*web.MAP_SCRIPTS, *web.TURN_SCRIPTS, "replay.js", "chance_chart.js", "analysis.js")
STYLES = (*web.MAP_STYLES, "map_panels.css", "review.css")


def build_replay_data(exercise: Exercise, review: Review) -> dict[str, Any]:
    """Return the input of `web/replay.js`: every side's frames, and the timeline's marks."""
    return {
        "view_key": f"review-{exercise.id}-{review.exercise.side}",
        "side": review.exercise.side,
        "turns": [
            {"turn": turn.turn, "marks": list(map(message_to_dict, turn.marks))}
            for turn in review.turns
        ],
        "replays": {
            side: list(map(_convert_frame, exercise.replay(side))) for side in review.sides
        },
    }


def _convert_frame(frame: ReadReplayResponse) -> dict[str, Any]:
    frame.ClearField("order_details")  # `orders` has the same text
    return message_to_dict(frame) | {"score_text": format_scores(frame)}


def build_analysis_data(review: Review, is_computing: bool = False) -> dict[str, Any]:
    """Return the input of `web/analysis.js`. `is_computing` shows a placeholder for the chart."""
    header, rows = build_class_table(review.classmates)
    return {
        "review": message_to_dict(review),
        "result": format_result(review.exercise.result),
        "score_text": format_scores(review.exercise),
        "classmates": {"header": header, "rows": rows},
        "is_computing": is_computing,
    }


def render_report(exercise: Exercise, playouts: int | None = None) -> tuple[bytes, Review]:
    """Return the HTML report of an ended exercise, and the review that it shows."""
    with ThreadPoolExecutor(1) as executor:
        review_future = executor.submit(exercise.review, playouts)
        replay = build_replay_data(exercise, exercise.review(0))
        review = review_future.result()
    title = f"Review of {exercise.id}: {format_exercise_title(review.exercise)}"
    data_by_id = {"replay": replay, "analysis": build_analysis_data(review)}
    return render_components(title, data_by_id, SCRIPTS, STYLES), review
