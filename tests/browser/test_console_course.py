"""Running a course in a real browser: as the instructor, as students, and as the admin."""

import csv
import re

import pytest
from playwright.sync_api import expect

from helpers.accessibility import assert_accessible
from helpers.assertions import expect_error
from helpers.classes import create_unique_name, start_students
from helpers.console_input import (
    get_button,
    get_console_url,
    get_drop_down,
    open_console,
    select_option,
    type_text,
)
from helpers.exercises import approve_all
from maproom.client import connect, instructions
from maproom.client.links import build_join_link

pytestmark = pytest.mark.database_independent


def open_class(page, stack, class_name, tab="Live"):
    open_console(page, stack, f"page=classes&class={class_name}", stack.user("instructor").token)
    page.get_by_role("tab", name=tab).click()


def get_outcome(page):
    return page.locator(".st-key-outcome")


def test_an_uploaded_roster_gives_links_that_sign_students_in(page, stack):
    name = create_unique_name()
    roster = f"Last name,First name,Email\nLima,{name},a@example.org\nChen,{name},\n"
    open_console(page, stack, "page=classes", stack.user("instructor").token)
    type_text(page, "Name of the class", name)
    get_button(page, "Start an exercise for each").click()
    expect(get_outcome(page)).to_contain_text("type or paste the students' names")
    file = {"name": "roster.csv", "mimeType": "text/csv", "buffer": roster.encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("button", name="Remove roster.csv")).to_be_visible()
    get_button(page, "Check the roster").click()
    expect(get_outcome(page)).to_contain_text(f"{name} Lima; {name} Chen.")
    get_button(page, "Start an exercise for each").click()
    expect(page.get_by_role("link", name=f"{name} Lima")).to_be_visible()
    assert_accessible(page)
    with page.expect_download() as download:
        get_button(page, "Download as CSV").click()
    first, second = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert first["email"] == "a@example.org"
    for student in (first, second):  # the second link only changes the page's fragment
        page.goto(student["link"])
        expect(page.get_by_text(f"{student['name']} (commander)")).to_be_visible()
        assert "mr_" not in page.url


def test_a_student_moves_between_their_exercises_and_no_others(page, stack):
    _, (student, classmate) = start_students(stack, 2)
    approve_all(student.own_exercise)
    stack.client.assign_exercise(student.name, stack.client.start("air-raid").id)
    page.goto(build_join_link(get_console_url(stack), student.token))
    expect(page.get_by_text("The review opens when the whole class has finished")).to_be_visible()
    assert_accessible(page)
    get_button(page, "Play").click()
    expect(page.get_by_text("air-raid, as blue")).to_be_visible()
    page.goto(f"{get_console_url(stack)}?exercise={classmate.own_exercise.id}")
    expect(page.get_by_role("alert")).to_contain_text("is not assigned to the exercise")
    approve_all(classmate.own_exercise)
    get_button(page, "My exercises").click()
    expect(get_button(page, "Review")).to_be_visible()


def test_the_class_page_follows_a_pause_and_a_finish(page, stack):
    class_name, (student, _) = start_students(stack, 2)
    open_class(page, stack, class_name)
    row = page.get_by_role("row").filter(has_text=student.name)
    expect(row).to_contain_text(re.compile(r"deciding0no limit\d+% \("))
    row.get_by_role("link").focus()
    stack.client.instruct_class(class_name, instructions.clock(600))
    expect(row).to_contain_text(re.compile(r"\d:\d\d left"))
    expect(row.get_by_role("link")).to_be_focused()
    get_button(page, "Pause everyone").click()
    expect(get_outcome(page)).to_contain_text("Paused 2 exercises")
    stack.client.exercise(student.own_exercise.id).instruct(instructions.resume())
    expect(page.get_by_text("1 playing, 1 paused, 0 ended.")).to_be_visible()
    expect(get_outcome(page)).to_have_text("")
    row.get_by_role("link").click()
    expect(page.get_by_text(f"{student.name}, blue (advised)")).to_be_visible()
    page.get_by_role("tab", name="Commanders").click()
    expect(page.get_by_role("table", name="Students")).to_contain_text(student.name)
    assert_accessible(page)
    get_button(page, "Whole class").click()
    page.get_by_role("button", name="Finish everyone").click()
    get_button(page, "Finish the class").click()
    expect(page.get_by_text("Every exercise has ended")).to_be_visible(timeout=60_000)
    assert student.own_exercise.record()


def test_a_scheduled_briefing_is_withdrawn_from_the_whole_class(page, stack):
    class_name, _ = start_students(stack, 2)
    open_class(page, stack, class_name, "Instruct everyone")
    type_text(page, "Briefing", "<b>Fog</b>")
    type_text(page, "Show in turn", "3")
    get_button(page, "Send the briefing").click()
    expect(page.get_by_text("Turn 3: will arrive for 2")).to_be_visible()
    assert_accessible(page)
    get_button(page, "Withdraw").click()
    expect(page.get_by_role("table")).to_contain_text("<b>Fog</b>Turn 3: withdrawn for 2")
    expect(get_button(page, "Withdraw")).to_have_count(0)


def test_a_link_is_reissued_and_revoked_for_the_selected_student(page, stack):
    class_name, (other, student) = start_students(stack, 2)
    open_class(page, stack, class_name, "Students")
    select_option(page, "Student", student.name)
    page.get_by_role("button", name=re.compile("^Reissue(?! all)")).click()
    expect(page.get_by_text(f"{student.name} gets a new link")).to_be_visible()
    get_button(page, "Reissue the link").click()
    reissued = connect(stack.gateway, page.locator("code").inner_text().split("#join=")[1])
    assert reissued.whoami().name == student.name and expect_error(student.whoami)
    expect(get_drop_down(page, "Student")).to_have_value(student.name)
    assert_accessible(page)
    page.get_by_role("button", name="Revoke").click()
    get_button(page, "Revoke the link").click()
    expect(page.get_by_role("row").filter(has_text=student.name)).to_contain_text("revoked")
    expect(page.locator("code")).to_have_count(0)
    assert expect_error(reissued.whoami) and other.whoami()


def test_the_audit_trail_is_filtered_and_paged(page, stack):
    observer = stack.user("observer")
    expect_error(observer.start, "<b>first</b>")
    for _ in range(50):
        observer.revoke_sign_in_codes()
    open_console(page, stack, "page=admin")
    expect(get_button(page, "Add user")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("tab", name="Audit trail").click()
    type_text(page, "User", observer.name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("row").filter(has_not_text=observer.name)).to_have_count(1)
    assert_accessible(page)
    get_button(page, "Older").click()
    expect(page.get_by_role("row")).to_have_count(2)
    expect(page.get_by_role("table")).to_contain_text(re.compile("refused: .*=<b>first</b>"))
    expect(get_button(page, "Older")).to_be_disabled()
