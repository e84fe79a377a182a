"""The JSON that the commander's page (`web/commander/`) draws."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from maproom.client import Exercise
from maproom.client.formatting import format_result, message_to_dict
from maproom.common.instruction_text import format_steering
from maproom.orders import changed
from maproom.reports.scores import format_scores
from maproom.v1.advice_pb2 import Constraints, Recommendation
from maproom.v1.board_pb2 import OrderRow
from maproom.v1.decision_pb2 import Turn

_NEXT_TURN_WAIT_S = 1.0
_CACHED_ROW_COUNT = 512


def fetch_board_data(
    exercise: Exercise,
    plan_id: str = "",
    grid_hash: str = "",
    waits_for_turn: bool = False,
    known_turn: int | None = None,
) -> dict[str, Any]:
    """Return the board with the plan `plan_id`, and all that `fetch_turn_data` returns.

    Args:
        exercise: The exercise and side.
        plan_id: The plan to draw. If it is not open, the recommended plan is drawn.
        grid_hash: The terrain that the page already has, which is left out.
        waits_for_turn: Wait briefly for the next turn, unless it depends on a person.
        known_turn: The turn that the page shows. Any other turn's data includes `last_turns`, so
            that the page draws its map once.
    """
    response = exercise.board(plan_id, _NEXT_TURN_WAIT_S if waits_for_turn else 0)
    data = _convert_turn(response.turn, response.recommendation_id)
    if not response.HasField("board"):
        return message_to_dict(response) | data
    if response.turn.exercise.turn != known_turn:
        data["last_turns"] = message_to_dict(exercise.get_last_turns())
    if grid_hash and (grid := response.board.scene.grid).hash == grid_hash:
        grid.ClearField("ground")
        grid.ClearField("elevation_m")
    rows = [_convert_row(row.SerializeToString()) for row in response.board.rows]
    response.board.ClearField("rows")
    response.ClearField("turn")
    data |= message_to_dict(response)
    data["board"]["rows"] = rows
    return data


@lru_cache(_CACHED_ROW_COUNT)
def _convert_row(serialized_row: bytes) -> dict[str, Any]:
    """Rows are most of a board's conversion time, and an edit changes few. Do not mutate one."""
    return message_to_dict(OrderRow.FromString(serialized_row))


def fetch_turn_data(exercise: Exercise, plan_id: str = "") -> dict[str, Any]:
    """Return the turn and its plans. The board is current for as long as `board_key` is."""
    return _convert_turn(exercise.turn(), plan_id)


def fetch_odds_data(
    exercise: Exercise, plan_id: str = "", known_version: str = "", wait_s: float = 0
) -> dict[str, Any]:
    """Return the response of `Exercise.odds`, without the plans' orders."""
    response = exercise.odds(plan_id, known_version, wait_s)
    response.ClearField("options")
    return message_to_dict(response)


def get_header_key(turn: Turn) -> str:
    """Return a text that changes when the links above the board have to."""
    return f"{turn.phase == Turn.PHASE_ENDED} {turn.sealed}"


def _convert_turn(turn: Turn, plan_id: str) -> dict[str, Any]:
    """Return the data of `turn`, which is stripped of what the page does not show."""
    options = turn.advice.options
    plan = next((option for option in options if option.id == plan_id), Recommendation())
    plan_summary = Recommendation(
        source=plan.source,
        based_on=plan.based_on,
        change=plan.change,
        omissions=plan.omissions,
        constraints=Constraints(
            pinned=plan.constraints.pinned, forbidden=plan.constraints.forbidden
        ),
    )
    data = {
        "board_key": _get_board_key(turn),
        "header_key": get_header_key(turn),
        "plan": message_to_dict(plan_summary),
        "groups": group_options(options, plan_id),
        "mode": format_steering(turn.conditions.steering),
        "result": format_result(turn.exercise.result),
        "score_text": format_scores(turn.exercise),
    }
    for field_name in ("units", "contacts", "objectives", "events", "hazards"):
        turn.situation.ClearField(field_name)
    for proposal in turn.advice.proposals:
        proposal.ClearField("orders")
        proposal.ClearField("doctrine")
    turn.advice.ClearField("options")
    return data | {"turn": message_to_dict(turn)}


def _get_board_key(turn: Turn) -> str:
    recommended_ids = [option.id for option in turn.advice.options[:1]]
    state = (turn.exercise.turn, turn.phase, turn.waiting_for, turn.conditions.advice_hidden)
    return repr((*state, *recommended_ids, *turn.notices))


def group_options(
    options: Sequence[Recommendation], displayed_id: str
) -> list[list[dict[str, str]]]:
    """Return the plans to list, with the advisers' grouped by their orders.

    Of the edits, it lists the one on screen and the last of every sequence of edits, so that no
    draft is lost to another tab or to an undo. "edit" is the one on screen, or else the latest.
    """
    parent_ids = {option.based_on for option in options if option.user}
    edit_ids = [
        option.id
        for option in options
        if option.source == "edit" and (option.id == displayed_id or option.id not in parent_ids)
    ]
    current_id = displayed_id if displayed_id in edit_ids else next(reversed(edit_ids), "")
    other_ids = [edit_id for edit_id in edit_ids if edit_id != current_id]
    sources = {
        edit_id: "other-edit" if number == 1 else f"other-edit-{number}"
        for number, edit_id in enumerate(other_ids, 1)
    }
    groups: dict[object, list[dict[str, str]]] = {}
    for option in options:
        if option.source != "edit" or option.id in edit_ids:
            source = sources.get(option.id, option.source)
            entry = {"id": option.id, "source": source, "about": option.about}
            groups.setdefault(option.id if option.user else _serialize_orders(option), []).append(
                entry
            )
    return list(groups.values())


def _serialize_orders(plan: Recommendation) -> tuple[bytes, ...]:
    return tuple(changed(order).SerializeToString() for order in plan.orders)
