"""Standing orders, from the SDK through the advisers, the odds and the record."""

import pytest
import yaml

from helpers.assertions import expect_error
from helpers.cli import run_cli
from helpers.drills import parse_csv
from helpers.exercises import approve_all, list_entries, start_at_turn
from helpers.games import read_scenario_data
from maproom.client import instructions
from maproom.orders import changed, get_unit_order
from maproom.reports.records import export_orders_csv
from maproom.v1.game_pb2 import Order
from maproom.v1.orders_pb2 import StandingOrderStatus as Status

pytestmark = pytest.mark.database_independent
TANK_IDS = [1, 2, 3, 4, 5, 6]


def start_with_order(client, scenario, *order, **options):
    """Return an exercise in its first turn, and an open plan with `give_order(*order)`."""
    exercise = start_at_turn(client, scenario, 0)
    return exercise, exercise.give_order(exercise.turn().advice.options[0], *order, **options)


def fetch_final_odds(exercise, plan):
    return list(exercise.estimates(plan))[-1]


def is_moving(order):
    return order.action in ("move", "advance", "march", "cover", "overwatch", "exit")


def test_one_order_and_five_approvals_take_six_tanks_to_a_distant_hex(client):
    goal = (52, 79)
    exercise, plan = start_with_order(client, "jungle", "", TANK_IDS, goal)
    assert plan.change == "Go to (52, 79): Tank 1, Tank 2 and 4 more"
    assert max(status.arrival_turn for status in exercise.board(plan).standing_orders) == 5
    for _ in range(5):
        exercise.approve(plan)
        turn = exercise.next_turn()
        plan = turn.advice.options[0]
    assert {(unit.x, unit.y) for unit in turn.situation.units[:6]} == {goal}
    assert not turn.standing_orders
    board = exercise.board()
    assert [status.state for status in board.standing_orders] == [Status.STATE_DONE] * 6
    assert {priority.unit for priority in board.priorities[:6]} == set(TANK_IDS)


def test_every_option_follows_the_standing_orders_and_the_odds_say_so(client):
    exercise, plan = start_with_order(client, "tank-duel", "hold", [1])
    exercise.approve(exercise.give_order(plan, "silent", [2]))
    turn = exercise.next_turn()
    response = fetch_final_odds(exercise, "")
    assert {"expert", "model"} < {option.source for option in response.options}
    for option in response.options:
        assert option.standing_orders == turn.standing_orders
        assert not is_moving(get_unit_order(option.orders, 1))
    assert "standing orders stay in force" in response.odds.assumptions


def test_the_orders_csv_has_the_standing_orders_of_each_turn(client):
    exercise, plan = start_with_order(client, "tank-duel", "silent", [2])
    exercise.approve(plan)
    exercise.reject(exercise.next_turn().advice.options[0])
    approve_all(exercise)
    rows = [row for row in parse_csv(export_orders_csv(exercise)) if row["side"] == "blue"]
    assert [(row["turn"], row["unit"], row["standing_orders"]) for row in rows[:3]] == [
        ("0", "1", ""),
        ("0", "2", "Hold fire"),
        ("1", "", "Tank 2: Hold fire"),
    ]


def test_the_odds_include_the_later_turns_of_a_standing_order(client):
    """In this turn no unit has a shot, so the two plans differ only in what they leave in force."""
    exercise, plan = start_with_order(client, "tank-duel", "silent", [1, 2])
    response = fetch_final_odds(exercise, plan)
    assert list(map(changed, plan.orders)) == list(map(changed, response.options[0].orders))
    gains = {odds.recommendation_id: odds.gain for odds in response.odds.plans}
    assert gains[plan.id].high < 0


def test_a_rejection_keeps_the_orders_in_force_and_drops_those_of_the_draft(client):
    exercise, plan = start_with_order(client, "tank-duel", "hold", [1])
    exercise.approve(plan)
    draft = exercise.give_order(exercise.next_turn().advice.options[0], "hold", [2])
    exercise.reject(exercise.cancel_orders(draft, [1]))
    assert exercise.next_turn().standing_orders == plan.standing_orders


def test_a_cancelled_order_returns_its_unit_to_the_adviser(client):
    exercise, plan = start_with_order(client, "tank-duel", "hold", [1])
    exercise.approve(plan)
    for option in exercise.next_turn().advice.options:
        released = exercise.cancel_orders(option, [1])
        assert not released.standing_orders
        assert is_moving(get_unit_order(released.orders, 1))


def test_an_order_for_this_turn_overrides_a_standing_order_and_the_latest_counts(client):
    exercise, plan = start_with_order(client, "tank-duel", "go", [1, 2], (9, 5))
    plan = exercise.edit(plan, [Order(unit=1, action="hide")])
    plan = exercise.plan_around(exercise.give_order(plan, "silent", [1]), pinned=[2])
    board = exercise.board(plan)
    assert [row.order.action for row in board.board.rows] == ["hide", "move"]
    assert [row.edited for row in board.board.rows] == [True, False]
    assert board.standing_orders[0].state == Status.STATE_OVERRIDDEN
    board = exercise.board(exercise.give_order(plan, "go", [1, 2], (9, 4)))
    assert [(row.order.y, row.edited) for row in board.board.rows] == [(4, False)] * 2


def test_deciding_first_shows_no_advice_through_a_standing_order(client):
    exercise = start_at_turn(client, "tank-duel", 0)
    exercise.instruct(instructions.mode("decide-first"))
    plan = exercise.give_order(exercise.turn().advice.options[0], "go", [1, 2], (9, 5))
    plan = exercise.cancel_orders(plan, [2])
    assert [order.action for order in plan.orders] == ["move", "hold"]
    exercise.approve(exercise.enter(plan))
    (blank,) = exercise.next_turn().advice.options
    assert blank.standing_orders == plan.standing_orders
    assert [order.action for order in blank.orders] == ["move", "hold"]


def test_a_record_with_standing_orders_verifies_and_its_branch_inherits_them(client):
    exercise, plan = start_with_order(client, "tank-duel", "hold", [1])
    groups = exercise.save_group("Guard", [1])
    exercise.approve(plan)
    approve_all(exercise)
    assert exercise.verify().ok
    assert plan.standing_orders in [v.standing_orders for v in list_entries(exercise, "verdict")]
    turn = exercise.branch(1).next_turn()
    assert (turn.standing_orders, list(turn.groups)) == (plan.standing_orders, groups)
    assert not exercise.branch(0).next_turn().standing_orders


def test_a_guarded_sector_is_kept_from_turn_to_turn(client):
    exercise, plan = start_with_order(client, "air-raid", "guard", [2], (-113, 30))
    assert exercise.board(plan).standing_orders[0].label == "Guard the sector at 270°"
    for _ in range(3):
        exercise.approve(plan)
        turn = exercise.next_turn()
        plan = turn.advice.options[0]
        assert turn.situation.units[1].sector_deg == 270


def test_every_available_action_can_be_applied(client):
    for scenario in ("air-raid", "skirmish"):
        exercise = client.start(scenario, 3)
        for turn in exercise.decisions():
            plan = turn.advice.options[0]
            if target := max(order.target for order in plan.orders):
                break
            exercise.approve(plan)
        unit_ids = [order.unit for order in plan.orders]
        entries = exercise.list_actions(plan, unit_ids, contact=target)
        assert entries[0].action.kind == "fire"
        assert len(entries[0].hit_probabilities) == len(entries[0].action.units)
        for entry in entries:
            if entry.unavailable_reason:
                error = expect_error(exercise.apply_action, plan, entry.action)
                assert entry.unavailable_reason in str(error)
            else:
                assert not exercise.apply_action(plan, entry.action).omissions


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (("charge", [1]), "action.kind: 'charge' is unknown"),
        (("go", [7], (3, 3)), "there is no unit 7"),
        (("go", [], (3, 3)), "select at least one unit"),
        (("go", [1]), "`go` needs `at`, `position` or `contact`"),
        (("go", [1], (900, 3)), "Tank 1 cannot move to a hex that is off the map"),
        (("go", [1], (float("nan"), 3)), "action.position is not a point of the map"),
        (("go", "Reserve", (3, 3)), "there is no group 'Reserve'"),
        (("fire", [1], None, 5), "there is no track 5"),
        (("support", [1], None, 0, [1]), "Tank 1 cannot support its own group"),
        (("cancel", [1]), "Tank 1 has no standing order"),
    ],
)
def test_a_bad_action_is_refused_with_its_cause(client, order, message):
    exercise = start_at_turn(client, "tank-duel", 0)
    plan = exercise.turn().advice.options[0]
    assert message in str(expect_error(exercise.give_order, plan, *order))


def test_play_takes_orders_at_its_prompt(stack, tmp_path):
    path = tmp_path / "scenario.yaml"
    path.write_text(yaml.safe_dump(read_scenario_data("tank-duel") | {"name": "a", "max_turns": 2}))
    commands = [
        "group Both 1-2",
        "hold both",
        "go 2 9;5",
        "go 2 9,5",
        "undo",
        "note Stay",
        "y",
        "y",
    ]
    output = run_cli("play", path, data=stack.data, input="\n".join(commands)).stderr
    assert "Refused: '9;5' is neither a point" in output
    assert "Standing order of Tank 2: Go to (9, 5); " in output
    exercise = stack.client.exercise(stack.client.exercises()[0].id)
    first, second = (entry for entry in list_entries(exercise, "verdict") if entry.user == "owner")
    assert first.note == "Stay"
    assert [order.kind for order in second.standing_orders] == ["hold", "hold"]


def test_turns_in_which_the_advice_changes_nothing_are_skipped_with_a_reason(client):
    exercise = start_at_turn(client, "air-raid", 1)
    turn = exercise.turn()
    (run,) = turn.skipped_turns
    assert (run.first_turn, run.last_turn, turn.exercise.turn) == (1, 5, 6)
    assert run.text.startswith("Turns 1 to 5 were skipped, because no unit could fire")
    exercise.approve(turn.advice.options[0])
    assert not exercise.next_turn().skipped_turns
