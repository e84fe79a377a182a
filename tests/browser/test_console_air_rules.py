"""Reloading and decoys on the exercise screen."""

import pytest
from playwright.sync_api import expect

from helpers.board_input import (
    choose_option,
    get_plan_id,
    open_exercise,
    open_legend,
    wait_for_new_plan,
)
from helpers.console_input import get_button

pytestmark = pytest.mark.database_independent


def test_a_commander_reloads_a_unit_and_sees_identified_decoys(page, stack):
    exercise = open_exercise(page, stack, "two-fronts", 8)
    expect(open_legend(page)).to_contain_text("cruise-missile-decoy")
    turn = exercise.turn()
    board = exercise.board(get_plan_id(page)).board
    row = next(
        row
        for row in board.rows
        if row.order.action != "reload"
        and any(choice.order.action == "reload" for choice in row.controls[0].choices)
    )
    plan_id = get_plan_id(page)
    label = next(choice.label for choice in row.controls[0].choices if "Reload" in choice.label)
    choose_option(page.get_by_label(f"Order of {row.name}"), label)
    wait_for_new_plan(page, plan_id)
    get_button(page, "Approve").click()
    expect(page.locator(".plan")).to_have_attribute("data-turn", str(turn.exercise.turn + 1))
    expect(page.locator(f'tr[data-unit="{row.order.unit}"]')).to_contain_text("reloading for")
