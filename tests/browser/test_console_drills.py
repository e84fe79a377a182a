"""Drills, retries, the debrief and sweeps, in a real browser."""

import pytest
from playwright.sync_api import expect

from helpers.accessibility import assert_accessible
from helpers.console_input import get_button, get_textbox, open_console, select_option, type_text
from helpers.drills import (
    CRITICAL_TURN,
    MARKUP,
    answer_drill,
    parse_csv,
    play_air_record,
    start_class,
)
from helpers.exercises import approve_all
from maproom.v1.game_pb2 import Order

pytestmark = pytest.mark.database_independent


@pytest.fixture(scope="module")
def course(stack):
    """A class of two who have finished, the first after rejecting every plan, and a `record`."""
    stack.wait_until_ready()
    course = start_class(stack, "tank-duel", 2)
    rejecter, follower = (student.exercise(student.exercise_id) for student in course.students)
    for turn in rejecter.decisions():
        rejecter.reject(turn.advice.options[0])
    approve_all(follower)
    course.record = play_air_record(stack.client)
    course.instructor = stack.user("instructor")
    return course


def download_file(page, button_name):
    with page.expect_download() as download:
        get_button(page, button_name).click()
    return download.value


def test_an_instructor_sets_a_reviews_turn_as_a_drill(page, stack, course):
    source_id = course.students[1].exercise_id
    open_console(page, stack, f"exercise={source_id}&view=review", course.instructor.token)
    page.get_by_role("slider", name="Turn").press("ArrowRight")
    get_button(page, "Set turn 1 as a drill").click()
    type_text(page, "Question", MARKUP)
    assert_accessible(page)
    get_button(page, "Set the drill").click()
    expect(page.locator(".question")).to_have_text(MARKUP)
    drill = course.instructor.list_drills(course.name)[0]
    assert (drill.source_exercise, drill.turn) == (source_id, 1)


def test_a_student_answers_a_drill_on_the_board(page, stack, course):
    student = course.students[0]
    drill = stack.client.create_drill(course.name, course.record.id, CRITICAL_TURN, playouts=16)
    open_console(page, stack, "page=drills", student.token)
    page.locator(f".st-key-drill-{drill.id}").get_by_role("button", name="Answer").click()
    get_button(page, "Submit answer").click()
    expect(page.get_by_text("This plan is your answer")).to_be_visible()
    assert student.list_drills()[0].HasField("own_answer")


def test_an_instructor_sees_answers_arrive_on_one_map(page, stack, course, tmp_path):
    first, second = course.students
    drill = stack.client.create_drill(course.name, course.record.id, CRITICAL_TURN, playouts=16)
    answer_drill(first, drill, note=MARKUP)
    open_console(page, stack, f"page=drills&drill={drill.id}", course.instructor.token)
    expect(page.get_by_text(f"No answer: {second.name}.")).to_be_visible()
    answer_drill(second, drill, [Order(unit=1, action="watch", turn_deg=30)])

    def check_comparison():
        expect(page.get_by_text("played out 16 times")).to_be_visible()
        expect(page.get_by_label("Answers", exact=True)).to_contain_text(MARKUP)
        get_button(page, second.name).click()
        expect(page.get_by_label("Orders", exact=True)).to_contain_text("turn the sector +30°")
        assert_accessible(page)

    check_comparison()
    page.get_by_role("button", name="Export").click()
    download_file(page, "Map (HTML)").save_as(tmp_path / "drill.html")
    page.goto((tmp_path / "drill.html").as_uri())
    check_comparison()


def test_a_student_retries_a_turning_point(page, stack, course):
    student = course.students[0]
    open_console(page, stack, f"exercise={student.exercise_id}&view=review", student.token)
    expect(page.get_by_label("Overrides")).to_contain_text("Rejected: all held")
    retry_button = page.get_by_label("Turning points").get_by_role("button", name="Retry").first
    turn = retry_button.get_attribute("aria-label").split()[-1]
    assert_accessible(page)
    retry_button.dblclick()
    expect(page.get_by_text(f"from turn {turn} of {student.exercise_id}")).to_be_visible()
    expect(get_button(page, "Approve")).to_be_enabled()
    parent_ids = [summary.parent for summary in stack.client.exercises()]
    assert parent_ids.count(student.exercise_id) == 1


def test_an_instructors_branch_opens_playable(page, stack, course):
    source_id = course.students[1].exercise_id
    open_console(page, stack, f"exercise={source_id}&view=review", course.instructor.token)
    get_button(page, "Play on from turn 0").click()
    get_button(page, "Approve").click()
    expect(page.get_by_role("heading", name="Turn 1")).to_be_visible()


def test_the_classes_page_makes_a_debrief(page, stack, course):
    open_console(page, stack, "page=classes", course.instructor.token)
    select_option(page, "Class", course.name)
    page.get_by_role("tab", name="Debrief").click()
    get_button(page, "Make the debrief").click()
    expect(page.get_by_role("table", name="Debrief")).to_contain_text(course.students[0].name)
    assert_accessible(page)
    rows = parse_csv(download_file(page, "Debrief (CSV)").path().read_bytes())
    assert {row["commander"] for row in rows} == {student.name for student in course.students}


def test_a_sweep_survives_a_reload_and_downloads_as_csv(page, stack):
    open_console(page, stack, "page=analysis")
    select_option(page, "Scenario", "tank-duel")
    select_option(page, "Parameter", "max_turns")
    select_option(page, "Opponent", "rush")
    type_text(page, "Values", "5, 30")
    type_text(page, "Games for each", "20")
    get_button(page, "Run the sweep").click()
    label = page.get_by_text("expert in tank-duel, as blue against rush, 20 games for each value")
    expect(label).to_be_visible()
    page.reload()
    expect(label).to_be_visible()
    expect(get_textbox(page, "Values")).to_have_value("5, 30")
    assert_accessible(page)
    rows = parse_csv(download_file(page, "Save as CSV").path().read_bytes())
    expected = stack.client.evaluate("tank-duel", 20, ("max_turns", 30), "expert", "rush")
    assert [row["opponent"] for row in rows] == ["rush", "rush"]
    assert int(rows[1]["wins"]) == expected.wins
