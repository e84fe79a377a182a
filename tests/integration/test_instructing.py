"""An instructor's pauses, clocks, modes and injections."""

import time

import grpc
import pytest

from helpers.assertions import expect_error, wait_until
from helpers.cli import run_cli_error
from helpers.exercises import approve_all, list_entries, start_at_turn
from helpers.games import build_relabelled_model
from maproom.client import connect, instructions
from maproom.v1.decision_pb2 import Turn
from maproom.v1.game_pb2 import Order
from maproom.v1.record_pb2 import Verdict


def finish_automatically(exercise):
    exercise.instruct(instructions.mode("automatic", until=()))
    wait_until(lambda: exercise.turn(1).phase == Turn.PHASE_ENDED)


def list_instruction_users(exercise):
    return [instruction.user for instruction in list_entries(exercise, "instruction")]


@pytest.mark.database_independent
def test_only_an_instructor_sees_a_scripted_side(stack, client):
    exercise = start_at_turn(client, "tank-duel", 0)
    error = expect_error(stack.user("operator").exercise(exercise.id, "red").turn)
    assert error.code == grpc.StatusCode.PERMISSION_DENIED
    assert client.exercise(exercise.id, "red").board().board.rows


@pytest.mark.database_independent
def test_an_operator_cannot_start_on_automatic(stack, client):
    automatic = [instructions.mode("automatic")]
    error = expect_error(stack.user("operator").start, "tank-duel", instructions=automatic)
    assert error.code == grpc.StatusCode.PERMISSION_DENIED


@pytest.mark.database_independent
def test_a_pause_blocks_verdicts(client):
    exercise = start_at_turn(client, "tank-duel", 0)
    plan = exercise.turn().advice.options[0]
    exercise.instruct(instructions.pause())
    turn = exercise.turn()
    assert (turn.waiting_for, list(turn.advice.options)) == ("the instructor", [])
    assert "has paused" in str(expect_error(exercise.approve, plan))


def check_that_a_pause_takes_no_time(exercise):
    """The turn clock may advance only by the time that passed outside the pause."""
    start_s = time.time()
    left_s = exercise.turn().conditions.seconds_left
    exercise.instruct(instructions.pause())
    pause_start_s = time.time()
    assert exercise.turn(wait_s=1).phase == Turn.PHASE_WAITING
    pause_duration_s = time.time() - pause_start_s
    exercise.instruct(instructions.resume())
    spent_s = left_s - exercise.turn().conditions.seconds_left
    assert 0 <= spent_s <= time.time() - start_s - pause_duration_s


@pytest.mark.database_independent
def test_a_pause_stops_the_clock(stack, client):
    exercise = start_at_turn(client, "tank-duel", 0)
    stack.cli("instruct", "clock", exercise.id, 1_000)
    check_that_a_pause_takes_no_time(exercise)


@pytest.mark.database_independent
def test_an_expired_clock_records_a_hold(client):
    exercise = start_at_turn(client, "tank-duel", 0)
    plan = exercise.turn().advice.options[0]
    for instruction in (instructions.pause(), instructions.resume(), instructions.clock(1)):
        exercise.instruct(instruction)
    wait_until(lambda: exercise.turn().exercise.turn)
    exercise.instruct(instructions.clock(0))
    assert "the clock ran out" in exercise.next_turn().notices[0]
    assert "is not open" in str(expect_error(exercise.approve, plan))
    finish_automatically(exercise)
    verdicts = list_entries(exercise, "verdict")
    expiry = next(verdict for verdict in verdicts if verdict.command.side == "blue")
    assert (expiry.kind, list(expiry.command.orders)) == (Verdict.KIND_EXPIRED, [])
    assert list_instruction_users(exercise) == ["owner"] * 5


@pytest.mark.database_independent
def test_a_pause_after_a_restart_keeps_the_restarted_clock(stack, client):
    exercise = start_at_turn(client, "tank-duel", 0)
    exercise.instruct(instructions.clock(1_000))
    stack.signal("decision")
    stack.wait_until_ready()
    check_that_a_pause_takes_no_time(exercise)


def test_a_branch_against_an_archived_model_is_refused(client, tmp_path):
    model = client.add_model(
        build_relabelled_model("archived opponent", "hex"), "archived-opponent"
    )
    approve_all(parent := client.start("tank-duel", seed=3, opponent=model.name))
    client.archive(tmp_path / "model.zip", models=[model.name])
    assert "has been archived; restore" in str(expect_error(parent.branch, 1))
    client.restore(tmp_path / "model.zip")
    assert approve_all(parent.branch(1)).phase == Turn.PHASE_ENDED


@pytest.mark.database_independent
@pytest.mark.parametrize(
    ("scenario", "trigger", "reason"),
    [
        ("air-raid", "wave", "new contact"),
        ("jungle-contact", "loss", "was lost"),
        ("jungle", "disagreement", "the advisers differ on"),
    ],
)
def test_automatic_play_stops_at_its_trigger(client, scenario, trigger, reason):
    exercise = start_at_turn(client, scenario, 0)
    exercise.instruct(instructions.mode("automatic", until=[trigger]))
    turn = exercise.next_turn()
    assert (turn.phase, turn.conditions.steering.mode) == (Turn.PHASE_DECIDING, 0)
    assert turn.exercise.turn > 0 == turn.exercise.decisions
    assert reason in next(text for text in turn.notices if "Automatic play has stopped" in text)
    finish_automatically(exercise)
    verdicts = [
        verdict for verdict in list_entries(exercise, "verdict") if verdict.recommendation_id
    ]
    assert {(verdict.kind, verdict.user) for verdict in verdicts} == {
        (Verdict.KIND_AUTOMATIC, "owner")
    }
    assert list_instruction_users(exercise) == ["owner", "maproom", "owner"]


@pytest.mark.database_independent
def test_in_decide_first_no_advice_leaves_the_server_until_a_plan_is_entered(client):
    control = start_at_turn(client, "air-raid", 9)
    exercise = start_at_turn(client, "air-raid", 9)
    advised_plan = exercise.turn().advice.options[0]
    exercise.instruct(instructions.mode("Decide first"))
    response = exercise.board(advised_plan)
    (blank,) = response.turn.advice.options
    assert not any(order.target for order in blank.orders)
    for hidden_text in ("proposals {", "ranking", "contributions", "engaged_by", "why:"):
        assert hidden_text not in str(response)
        assert hidden_text in str(control.board())
    assert not exercise.odds().options
    assert "is not open" in str(expect_error(exercise.approve, advised_plan))
    assert "enter a plan" in str(expect_error(exercise.approve, blank))
    assert "enter a plan" in str(expect_error(exercise.plan_around, blank, [1]))

    edited_plan = exercise.edit(blank, [Order(unit=1, action="silent")])
    own_plan = exercise.enter(edited_plan)
    assert exercise.enter(edited_plan) == own_plan
    assert exercise.turn().advice.options[0] == advised_plan
    assert own_plan.id in [
        plan.recommendation_id for plan in list(exercise.estimates())[-1].odds.plans
    ]
    assert exercise.approve(own_plan, note="Mine is fine").kind == Verdict.KIND_EDITED
    assert exercise.next_turn().conditions.advice_hidden


def test_decide_first_hides_where_the_advisers_differ(client):
    exercise = start_at_turn(client, "jungle", 0)
    assert "dissent" in str(exercise.board())
    exercise.instruct(instructions.mode("Decide first"))
    assert "dissent" not in str(exercise.board())


def test_injections_are_announced_to_the_commander(client):
    exercise = start_at_turn(client, "skirmish", 0)
    exercise.instruct(instructions.reinforce("tank", 2))
    exercise.instruct(instructions.reinforce("infantry", side="red"))
    exercise.instruct(instructions.resupply())
    assert [notice.split(" after")[0] for notice in exercise.turn().notices] == [
        "You get 2 units of the type tank",
        "The enemy gets 1 unit of the type infantry",
        "Your units are resupplied",
    ]


@pytest.fixture(scope="module")
def reinforced_skirmish(stack):
    """A finished exercise with injections in turn 2 and a later crash, and turn 3's board."""
    stack.wait_until_ready()
    exercise = start_at_turn(stack.client, "skirmish", 2)
    stack.cli("instruct", "reinforce", exercise.id, "Tank", "--count", 2, "--at", 20, 10)
    exercise.instruct(instructions.reinforce("infantry", side="red"))
    exercise.instruct(instructions.resupply())
    exercise.approve(exercise.turn().advice.options[0])
    exercise.next_turn()
    board_response = exercise.board()
    for service in ("simulation", "decision"):
        stack.signal(service)
    stack.wait_until_ready()
    approve_all(exercise)
    return exercise, board_response


def test_reinforcements_get_advice_in_their_first_turn(reinforced_skirmish):
    _, response = reinforced_skirmish
    assert not response.turn.advice.warnings
    unit_names = [row.name for row in response.board.rows[4:]]
    assert unit_names == ["Infantry", "Reserve tank 1", "Reserve tank 2"]


def test_injections_survive_a_crash(reinforced_skirmish):
    exercise, _ = reinforced_skirmish
    verification = exercise.verify()
    assert (verification.ok, verification.replayed) == (True, True)


def test_a_replay_includes_reinforcements(reinforced_skirmish):
    exercise, _ = reinforced_skirmish
    red_units = list_entries(exercise, "report")[3].situations[1].units
    assert len(exercise.replay("red")[-2].orders) <= len(red_units) == 6


def test_a_branch_keeps_only_the_injections_before_its_turn(reinforced_skirmish):
    exercise, _ = reinforced_skirmish
    expected = list_entries(exercise, "report")[3].situations[0]
    assert exercise.branch(3).next_turn().situation == expected
    assert len(exercise.branch(2).next_turn().situation.units) == 5


@pytest.mark.database_independent
def test_invalid_instructions_are_refused_with_the_cause(stack, client):
    exercise = start_at_turn(client, "skirmish", 0)
    for instruction, cause in [
        (instructions.reinforce("tnak"), "did you mean 'tank'"),
        (instructions.reinforce("tank", 0), "count: give 1"),
        (instructions.reinforce("tank", 500), "keep to 500"),
        (instructions.reinforce("tank", at=(400, 3)), "keep to columns 0 to 48"),
        (instructions.reinforce("tank", at=(float("nan"), 3)), "column"),
        (instructions.resupply("green"), "no side 'green'"),
        (instructions.brief(" "), "1 to 4,000"),
        (instructions.brief("Go", "red"), "commands only blue"),
        (instructions.clock(10**6), "86,400"),
    ]:
        assert cause in str(expect_error(exercise.instruct, instruction))
    assert "no mode 'fast'" in run_cli_error(
        "instruct", "mode", exercise.id, "fast", data=stack.data
    )
    assert not exercise.turn().notices


def test_a_class_shares_a_seed_that_is_sealed_until_all_have_finished(stack, client):
    members = stack.cli("class", "start", "Équipe A", "tank-duel", "First", "Second")["commanders"]
    first, second = (
        connect(stack.gateway, member["token"]).exercise(member["exercise"]) for member in members
    )
    assert first.next_turn().situation == second.next_turn().situation
    last_turn = approve_all(first)
    assert (last_turn.sealed, last_turn.seed, last_turn.final_hash) == (True, 0, "")
    for call in (first.record, first.review, first.replay):
        assert "rest of the class" in str(expect_error(call))
    assert "another scenario" in str(expect_error(client.start, "skirmish", class_name="équipe a"))
    assert "is taken" in str(expect_error(client.start_class, "Équipe A", ["first"], "tank-duel"))
    for turn in second.decisions():
        second.reject(turn.advice.options[0])
    assert first.turn().seed == second.turn().seed != 0
    assert {member.commander for member in first.review(0).classmates} == {"First", "Second"}
    rows = stack.cli("class", "results", "équipe a")["members"]
    second_row = next(row for row in rows if row["commander"] == "Second")
    assert second_row["followed advice"].startswith("0 of")
