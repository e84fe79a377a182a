"""Drills: setting, answering, grading and storing them."""

import json
from types import SimpleNamespace

import grpc
import pytest

from helpers.assertions import expect_error, wait_until
from helpers.cli import run_cli_error, run_cli_json
from helpers.drills import (
    CRITICAL_TURN,
    MARKUP,
    answer_drill,
    parse_csv,
    play_air_record,
    start_class,
)
from helpers.exercises import list_entries, start_at_turn
from helpers.external_streams import build_situation, depot
from maproom.client import instructions
from maproom.decision.advice.odds_tracker import BUILT_IN_RULES_NOTICE
from maproom.v1.game_pb2 import RESULT_DRAW, Order

pytestmark = pytest.mark.slow
Code = grpc.StatusCode


@pytest.fixture(scope="module")
def course(stack):
    """A class of four, a finished `record`, and the `advised_orders` of its critical turn."""
    stack.wait_until_ready()
    course = start_class(stack, "tank-duel", 4)
    course.record = play_air_record(stack.client)
    advice = list_entries(course.record, "advice")
    course.advised_orders = next(
        item.options[0].orders for item in advice if item.turn == CRITICAL_TURN
    )
    return course


@pytest.fixture
def drill(client, course):
    return client.create_drill(course.name, course.record.id, CRITICAL_TURN, playouts=16)


@pytest.fixture(scope="module")
def graded(stack, course):
    """A closed drill in which two students gave the advised orders, one held, and one is absent."""
    client = stack.client
    drill = client.create_drill(
        course.name, course.record.id, CRITICAL_TURN, title=MARKUP, question=MARKUP, playouts=128
    )
    first, second, third, _ = course.students
    answer_drill(first, drill, course.advised_orders)
    answer_drill(second, drill, course.advised_orders[::-1], "a private note")
    answer_drill(third, drill, note=MARKUP)
    client.close_drill(drill)
    return SimpleNamespace(drill=drill, results=client.get_drill_results(drill))


def list_students(plan):
    return [answer.student for answer in plan.answers]


def test_an_attempt_has_the_situation_of_the_records_turn(course, drill):
    expected = list_entries(course.record, "report")[CRITICAL_TURN].situations[0]
    assert course.students[0].open_drill(drill.id).turn().situation == expected


def test_an_attempt_shows_no_advice_even_after_its_answer(course, drill):
    attempt = answer_drill(course.students[0], drill, [Order(unit=1, action="watch")])
    response = attempt.board()
    advice = response.turn.advice
    assert [option.source for option in advice.options] == ["none", "edit"]
    assert not (advice.proposals or advice.ranking.contacts or advice.why)
    assert not any(row.dissent or row.order.rules for row in response.board.rows)
    assert not attempt.odds().options


@pytest.mark.parametrize("call", ["enter", "approve", "reject", "plan_around", "record", "review"])
def test_no_call_of_a_commander_uncovers_an_attempt(course, drill, call):
    attempt = course.students[0].open_drill(drill.id)
    plan = attempt.turn().advice.options[0]
    arguments = {"plan_around": (plan, [1]), "record": (), "review": ()}.get(call, (plan,))
    assert expect_error(getattr(attempt, call), *arguments).code == Code.FAILED_PRECONDITION
    assert attempt.turn().conditions.advice_hidden


def test_an_instruction_cannot_uncover_an_attempt(client, course, drill):
    attempt = client.exercise(course.students[0].open_drill(drill.id).id)
    error = expect_error(attempt.instruct, instructions.mode("advised"))
    assert "takes no instructions" in str(error)


def test_a_student_cannot_read_the_record_or_a_classmates_attempt(course, drill):
    first, second, *_ = course.students
    attempt = answer_drill(first, drill)
    for exercise_id in (attempt.id, course.record.id):
        assert expect_error(second.exercise(exercise_id).turn).code == Code.PERMISSION_DENIED
    listed = next(item for item in second.list_drills() if item.id == drill.id)
    assert not (listed.source_exercise or listed.HasField("own_answer"))


def test_a_student_cannot_see_the_other_side_of_a_drill(client, course):
    source = start_at_turn(client, "tank-duel", 2)
    drill = client.create_drill(course.name, source.id, 1, "red")
    student = course.students[0]
    attempt = student.open_drill(drill.id)
    assert attempt.turn().situation.side == "red"
    expect_error(student.exercise(attempt.id, "blue").turn)


def test_a_scripted_sides_turn_is_graded_against_the_expert(client, course):
    source = start_at_turn(client, "tank-duel", 2, opponent="rush")
    drill = client.create_drill(course.name, source.id, 1, "red", playouts=16)
    results = client.get_drill_results(drill)
    assert results.playouts == 16
    assert [len(plan.orders) for plan in results.plans if plan.recommended] == [2]


def test_a_student_gets_no_results_while_the_drill_is_open(course, drill):
    error = expect_error(course.students[0].get_drill_results, drill.id)
    assert "wait until the instructor closes" in str(error)


def test_another_class_cannot_see_a_drill(stack, course, drill):
    (outsider,) = start_class(stack, "tank-duel", 1).students
    assert outsider.list_drills() == []
    drill.member_exercise = outsider.exercise_id  # so that the server decides, and not the SDK
    assert expect_error(outsider.open_drill, drill).code == Code.NOT_FOUND


def test_a_later_answer_replaces_the_first(client, course, drill):
    answer_drill(course.students[0], drill, note="first")
    answer_drill(course.students[0], drill, course.advised_orders, "second")
    results = client.get_drill_results(drill, skip_grading=True)
    answers = [(plan.recommended, answer.note) for plan in results.plans for answer in plan.answers]
    assert answers == [(True, "second")]


def test_a_closed_drill_takes_no_answer(client, course, drill):
    student = course.students[0]
    attempt = student.open_drill(drill.id)
    plan = attempt.turn().advice.options[0]
    client.close_drill(drill)
    assert "the drill is closed" in str(expect_error(student.submit_answer, attempt, plan))
    assert attempt.turn().drill_closed


def test_an_illegal_order_is_refused_with_its_unit(course, drill):
    orders = [Order(unit=1, action="engage", target=999_999, shots=1)]
    assert expect_error(answer_drill, course.students[0], drill, orders).code == (
        Code.INVALID_ARGUMENT
    )


@pytest.mark.parametrize(
    ("changes", "expected_text"),
    [
        ({"turn": 5_000}, "choose from 0 to"),
        ({"class_name": "no such class"}, "there is no class"),
        ({"exercise_id": "missing"}, "there is no exercise"),
        ({"side": "green"}, "green"),
        ({"title": "x" * 101}, "title: give at most 100"),
        ({"question": "x" * 4_001}, "question: keep it to 4,000"),
        ({"playouts": 4_097}, "playouts: give 16 to 4,096"),
    ],
)
def test_an_invalid_drill_is_refused_with_the_cause(client, course, changes, expected_text):
    arguments = {"class_name": course.name, "exercise_id": course.record.id, "turn": 0} | changes
    assert expected_text in str(expect_error(client.create_drill, **arguments))


def test_a_repeated_request_creates_one_drill(client, course):
    first, second = (
        client.create_drill(course.name, course.record.id, 3, idempotency_key=course.name)
        for _ in range(2)
    )
    assert first == second


def test_equal_answers_share_a_grade_and_a_range_of_ranks(course, graded):
    best = graded.results.plans[0]
    assert list_students(best) == [student.name for student in course.students[:2]]
    assert (best.recommended, best.rank.first, best.rank.last) == (True, 1, 2)


def test_a_clearly_worse_answer_ranks_last(course, graded):
    worst = graded.results.plans[-1]
    assert list_students(worst) == [course.students[2].name]
    assert (worst.rank.first, worst.rank.last) == (3, 3)
    assert worst.gain.high < 0


def test_the_results_name_who_has_not_answered(course, graded):
    assert list(graded.results.unanswered) == [course.students[3].name]


def test_each_answers_shots_are_drawn(course, graded):
    shot_counts = [
        sum(shape.unit > 0 and len(shape.points) == 2 for shape in plan.shapes)
        for plan in graded.results.plans
    ]
    assert shot_counts[0] >= sum(order.action == "engage" for order in course.advised_orders) > 0
    assert shot_counts[-1] == 0


def test_a_student_sees_only_their_own_result(course, graded):
    student = course.students[0]
    results = student.get_drill_results(graded.drill.id)
    assert [list_students(plan) for plan in results.plans] == [[student.name]]
    assert results.plans[0].win == graded.results.plans[0].win
    assert not (results.unanswered or results.drill.source_exercise)


def test_more_answers_than_one_forecast_takes_share_their_playouts(stack, client, course):
    """The hold's grade must not depend on the request, of 8 plans, in which it is played."""
    large_class = start_class(stack, "tank-duel", 8)
    drill = client.create_drill(large_class.name, course.record.id, CRITICAL_TURN, playouts=32)
    *others, last = large_class.students
    answer_drill(last, drill)
    expected = next(plan for plan in client.get_drill_results(drill).plans if plan.answers)
    for index, student in enumerate(others):
        answer_drill(student, drill, [Order(unit=1, action="watch", turn_deg=index + 1)])
    plans = client.get_drill_results(drill).plans
    actual = next(plan for plan in plans if list_students(plan) == [last.name])
    assert len(plans) > 8
    assert (actual.win, actual.gain) == (expected.win, expected.gain)


def test_a_regrading_narrows_the_intervals(client, drill):
    rough = client.get_drill_results(drill).plans[0].win
    client.regrade_drill(drill, 64)
    results = client.get_drill_results(drill)
    assert results.playouts == 64
    assert results.plans[0].win.high - results.plans[0].win.low < rough.high - rough.low


def test_a_deleted_drill_is_gone_for_its_students(client, course, drill):
    attempt = course.students[0].open_drill(drill.id)
    client.delete_drill(drill)
    assert expect_error(attempt.turn).code == Code.NOT_FOUND


def test_a_draft_and_an_answer_survive_a_restart(stack, client, course, drill):
    attempt = answer_drill(course.students[0], drill, course.advised_orders)
    attempt.edit(attempt.turn().submitted_plan, [Order(unit=1, action="silent")])
    expected = attempt.turn()
    previous_pid = stack.signal("decision")
    wait_until(lambda: stack.pid("decision") != previous_pid and client.status().ready)
    actual = attempt.turn()
    assert (actual.advice, actual.submitted_plan) == (expected.advice, expected.submitted_plan)


def test_a_drill_is_archived_with_its_class_and_restored_whole(stack, client, course, tmp_path):
    small_class = start_class(stack, "tank-duel", 1)
    drill = client.create_drill(small_class.name, course.record.id, CRITICAL_TURN, playouts=16)
    (student,) = small_class.students
    answer_drill(student, drill, note="kept")
    client.close_drill(drill)
    expected = client.get_drill_results(drill)
    client.exercise(student.exercise_id).instruct(instructions.mode("automatic", until=()))
    wait_until(lambda: client.exercise(student.exercise_id).turn().exercise.result)
    client.archive(tmp_path / "class.zip", exercises=[student.exercise_id])
    assert client.list_drills(small_class.name) == []
    assert client.restore(tmp_path / "class.zip").counts["drills"] == 1
    assert client.get_drill_results(drill, skip_grading=True) == expected


def test_a_restore_keeps_a_newer_answer(stack, client, course, tmp_path):
    small_class = start_class(stack, "tank-duel", 1)
    drill = client.create_drill(small_class.name, course.record.id, CRITICAL_TURN)
    (student,) = small_class.students
    answer_drill(student, drill, note="older")
    client.archive(tmp_path / "class.zip", exercises=[student.exercise_id])
    client.restore(tmp_path / "class.zip")
    answer_drill(student, drill, note="newer")
    client.restore(tmp_path / "class.zip")
    assert student.list_drills()[0].own_answer.note == "newer"


def test_a_drill_runs_on_the_command_line(stack, course, monkeypatch, tmp_path):
    arguments = course.name, course.record.id, "--turn", CRITICAL_TURN, "--playouts", 16
    drill_id = stack.cli("drills", "create", *arguments, "--question", "Why?")["id"]
    student = course.students[0]
    with monkeypatch.context() as patch:
        patch.setenv("MAPROOM_TOKEN", student.token)
        assert run_cli_json("drills", "show", drill_id, data=stack.data)["question"] == "Why?"
        error = run_cli_error("drills", "answer", drill_id, "--order", "[", data=stack.data)
        assert "is not an order" in error
        order = json.dumps({"unit": 1, "action": "silent"})
        stack.cli("drills", "answer", drill_id, "--order", order, "--note", MARKUP)
    stack.cli("drills", "close", drill_id)
    stack.cli("drills", "results", drill_id, "--out", tmp_path / "grades.csv")
    row = parse_csv((tmp_path / "grades.csv").read_bytes())[0]
    assert (row["student"], row["rank_first"], row["note"]) == (student.name, "1", f"'{MARKUP}")


def test_answers_that_differ_only_in_standing_orders_are_graded_apart(client, course):
    source = start_at_turn(client, "tank-duel", 0)
    drill = client.create_drill(course.name, source.id, 0, playouts=16)
    first, second, *_ = course.students
    attempt = first.open_drill(drill.id)
    unit = attempt.turn().situation.units[0]
    plan = attempt.give_order(attempt.turn().advice.options[0], "hold", [unit.id])
    first.submit_answer(attempt, plan)
    answer_drill(second, drill, plan.orders)
    plans = [plan for plan in client.get_drill_results(drill).plans if plan.answers]
    assert sorted("standing order" in plan.orders[0].text for plan in plans) == [False, True]


def test_a_turn_of_an_external_simulator_can_be_a_drill(client, course):
    with client.attach("depot", depot.FILES) as link:
        link.send(build_situation(4))
        client.exercise(link.exercise).next_turn()
        link.send(build_situation(7, result=RESULT_DRAW))
    drill = client.create_drill(course.name, link.exercise, 4, playouts=16)
    answer_drill(course.students[0], drill)
    results = client.get_drill_results(drill)
    assert [plan.rank.first for plan in results.plans if plan.answers] == [1]
    assert results.assumptions.endswith(BUILT_IN_RULES_NOTICE)
