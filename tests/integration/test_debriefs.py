"""A class's debrief, a student's retry, and who may command a branch."""

from types import SimpleNamespace

import grpc
import pytest

from helpers.accessibility import assert_accessible
from helpers.assertions import expect_error
from helpers.drills import CRITICAL_TURN, MARKUP, answer_drill, parse_csv, start_class
from helpers.exercises import approve_all
from maproom.client import instructions

pytestmark = [pytest.mark.slow, pytest.mark.database_independent]
Code = grpc.StatusCode
PLAYOUTS = 48


@pytest.fixture(scope="module")
def course(stack):
    """Of three students, one follows the expert, one rejects two critical turns, and one waits."""
    stack.wait_until_ready()
    course = start_class(stack, "air-saturation", 3, seed=5)
    follower, rejecter, _ = course.students
    approve_all(follower.exercise(follower.exercise_id))
    exercise = rejecter.exercise(rejecter.exercise_id)
    for turn in exercise.decisions():
        is_critical = turn.exercise.turn in (CRITICAL_TURN, CRITICAL_TURN + 1)
        decide = exercise.reject if is_critical else exercise.approve
        decide(turn.advice.options[0], note=MARKUP * is_critical)
    drill = stack.client.create_drill(
        course.name, exercise.id, CRITICAL_TURN, title=MARKUP, question=MARKUP, playouts=16
    )
    answer_drill(follower, drill, note=MARKUP)
    stack.client.close_drill(drill)
    stack.client.create_drill(course.name, exercise.id, 3, title="still open")
    return course


@pytest.fixture(scope="module")
def exports(stack, course, tmp_path_factory):
    directory = tmp_path_factory.mktemp("debrief")
    html_path = directory / "debrief.html"
    csv_path = directory / "debrief.csv"
    options = "--out", html_path, "--out", csv_path, "--playouts", PLAYOUTS
    stack.cli("class", "debrief", course.name, *options)
    return SimpleNamespace(html_path=html_path, rows=parse_csv(csv_path.read_bytes()))


def test_a_debrief_ranks_costly_decisions_below_the_advice(course, exports):
    ranks = [(row["commander"], row["decision_rank_first"]) for row in exports.rows]
    names = [student.name for student in course.students]
    assert ranks == list(zip(names, ["1", "2", ""], strict=True))
    assert float(exports.rows[1]["decision_high"]) < 0


def test_a_debriefs_total_is_the_sum_of_the_reviews_decisions(client, course, exports):
    review = client.exercise(course.students[1].exercise_id).review(PLAYOUTS)
    expected = 100 * sum(turn.decision.value for turn in review.turns)
    assert float(exports.rows[1]["decision_points"]) == pytest.approx(expected, abs=0.06)


def test_a_debrief_lists_who_is_still_playing(exports):
    assert exports.rows[2]["remarks"].startswith("still playing")


def test_the_csv_debrief_escapes_formulas(exports):
    follower, rejecter, _ = exports.rows
    texts = follower["drill_1_title"], follower["drill_1_note"], rejecter["costliest_turn_note"]
    assert set(texts) == {f"'{MARKUP}"}


def test_the_html_debrief_shows_users_text_as_text(browser, exports):
    page = browser.new_page()
    page.goto(exports.html_path.as_uri())
    assert page.locator("main").inner_text().count(MARKUP) >= 4
    assert page.locator("img, script").count() == 0
    assert_accessible(page)


def test_a_debrief_leaves_out_an_open_drill(exports):
    assert "still open" not in exports.html_path.read_text()


def test_an_unknown_class_has_no_debrief(client):
    assert "there is no class" in str(expect_error(client.get_debrief, "no such class"))


def test_a_review_says_what_a_rejected_turn_sent(client, course):
    rejecter = course.students[1]
    turn = client.exercise(rejecter.exercise_id).review(0).turns[CRITICAL_TURN]
    expected = f"Every unit was sent Hold, because {rejecter.name} rejected the recommended plan."
    assert turn.sent_text == expected


def test_a_review_grades_the_plans_entered_before_the_advice(client):
    exercise = client.start("tank-duel", 1, instructions=[instructions.mode("decide-first")])
    for turn in exercise.decisions():
        exercise.enter(turn.advice.options[0])  # every unit holds
        exercise.approve(exercise.turn().advice.options[0])
    review = exercise.review(16)
    effects = [turn.own_plan_effect.value for turn in review.turns]
    assert review.decision_total.value == 0
    assert any(effects)
    assert review.own_plan_total.value == pytest.approx(sum(effects))


def test_a_student_cannot_retry_while_the_class_is_playing(course):
    follower = course.students[0]
    error = expect_error(follower.exercise(follower.exercise_id).branch, 3)
    assert "rest of the class" in str(error)


def test_a_commander_retries_their_own_side_against_the_expert(stack, client):
    parent = client.start("tank-duel", 1, opponent="commander")
    parent.instruct(instructions.mode("automatic", until=()))
    assert parent.next_turn().exercise.result
    with stack.user("commander", exercise=parent.id, side="red") as commander:
        own_view = commander.exercise(parent.id)
        assert expect_error(own_view.branch, 1, side="blue").code == Code.PERMISSION_DENIED
        summary = approve_all(own_view.branch(1)).exercise
    assert (summary.side, summary.opponent, summary.commander) == ("red", "expert", commander.name)


@pytest.mark.parametrize("role", ["instructor", "operator"])
def test_only_the_staff_member_who_started_a_branch_commands_it(stack, course, role):
    with stack.user(role) as owner, stack.user(role) as colleague:
        branch = owner.exercise(course.students[0].exercise_id).branch(CRITICAL_TURN)
        plan = branch.next_turn().advice.options[0]
        error = expect_error(colleague.exercise(branch.id).approve, plan)
        assert error.code == Code.PERMISSION_DENIED
        assert branch.approve(plan).user == owner.name


@pytest.mark.parametrize(
    ("scenario", "side", "expected_text"),
    [("tank-duel", "red", "for red"), ("air-raid", "", "for the enemy")],
)
def test_a_review_names_the_side_of_a_reinforcement(client, scenario, side, expected_text):
    exercise = client.start(scenario, 1)
    exercise.next_turn()
    unit_type = exercise.board().briefing.types[-1]
    exercise.instruct(instructions.reinforce(unit_type, 1, side))
    exercise.instruct(instructions.mode("automatic", until=()))
    exercise.next_turn()
    texts = [mark.text for turn in exercise.review(0).turns for mark in turn.marks]
    assert f"owner sent in 1 of the type {unit_type} {expected_text}." in texts


def test_a_review_lists_a_standing_order_when_it_is_given(client):
    exercise = client.start("tank-duel", 1)
    plan = exercise.give_order(exercise.next_turn().advice.options[0], "silent", [1])
    exercise.approve(plan)
    approve_all(exercise)
    marks = [(turn.turn, mark) for turn in exercise.review(0).turns for mark in turn.marks]
    given = [(turn, mark.text) for turn, mark in marks if "orders given" in mark.text]
    assert given == [(0, "Standing orders given. Tank 1: Hold fire.")]
