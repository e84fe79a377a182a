"""One account for a student's many exercises, and what an instructor may do to it."""

import csv

import grpc
import pytest

from helpers.assertions import expect_error
from helpers.classes import create_unique_name, sign_in_member, start_students
from helpers.cli import run_cli_error
from helpers.exercises import approve_all
from maproom.client import connect
from maproom.client.rosters import Student

Code = grpc.StatusCode


@pytest.fixture
def instructor(stack, client):
    return stack.user("instructor")


def list_assigned_ids(student):
    return [assigned.summary.id for assigned in student.list_assignments()]


def test_one_token_plays_the_exercises_of_two_classes(stack, instructor):
    _, (student,) = start_students(stack, 1)
    (member,) = instructor.start_class(
        create_unique_name(), [student.name.upper()], "air-raid", reuse_accounts=True
    )
    assert (member.token, member.user.name) == ("", student.name)
    stack.signal("gateway")
    stack.wait_until_ready()
    assert list_assigned_ids(student) == [member.user.exercise, student.own_exercise.id]
    for exercise in (student.own_exercise, student.exercise(member.user.exercise)):
        assert exercise.approve(exercise.next_turn().advice.options[0]).user == student.name


@pytest.mark.database_independent
def test_a_student_sees_nothing_of_a_classmate(stack, client):
    class_name, (first, second) = start_students(stack, 2)
    other = first.exercise(second.own_exercise.id)
    for call in (other.turn, other.board, other.odds, other.record, other.verify, other.replay):
        assert expect_error(call).code == Code.PERMISSION_DENIED
    assert expect_error(first.list_assignments, second.name).code == Code.PERMISSION_DENIED
    assert expect_error(first.get_class, class_name).code == Code.PERMISSION_DENIED
    assert list_assigned_ids(first) == [first.own_exercise.id]


@pytest.mark.database_independent
def test_each_assignment_has_its_own_side(stack, instructor):
    _, (student,) = start_students(stack, 1)
    duel = instructor.start("tank-duel", opponent="commander")
    stack.cli("users", "assign", student.name, duel.id, "--side", "red")
    listed = stack.cli("users", "exercises", student.name)["exercises"]
    assert [item["summary"]["side"] for item in listed] == ["red", "blue"]
    assert student.exercise(duel.id).turn().exercise.side == "red"
    assert student.own_exercise.turn().exercise.side == "blue"
    assert expect_error(student.exercise(duel.id, "blue").turn).code == Code.PERMISSION_DENIED
    error = expect_error(instructor.assign_exercise, student.name, duel.id, "blue")
    assert "cannot command blue too" in str(error)


@pytest.mark.database_independent
def test_a_wrong_assignment_can_be_taken_back_but_not_the_only_one(stack, instructor):
    _, (student, classmate) = start_students(stack, 2)
    own_id = student.own_exercise.id
    instructor.assign_exercise(student.name, other_id := classmate.own_exercise.id)
    assert stack.cli("users", "unassign", student.name, other_id)["exercise"] == own_id
    assert expect_error(student.exercise(other_id).turn).code == Code.PERMISSION_DENIED
    assert "only exercise" in str(expect_error(instructor.unassign_exercise, student.name, own_id))


def test_a_branch_hides_the_seed_while_its_ancestors_class_plays(stack, instructor):
    _, (first, second) = start_students(stack, 2)
    approve_all(first.own_exercise)
    approve_all(parent := stack.client.exercise(first.own_exercise.id).branch(1))
    instructor.assign_exercise(first.name, branch_id := parent.branch(2).id)
    branch = first.exercise(branch_id)
    turn = approve_all(branch)
    assert (turn.sealed, turn.seed, branch.verify().final_hash) == (True, 0, "")
    assert "rest of the class" in str(expect_error(branch.record))
    assert [assigned.sealed for assigned in first.list_assignments()] == [True, True]
    approve_all(second.own_exercise)
    assert branch.turn().seed == 3
    assert [assigned.sealed for assigned in first.list_assignments()] == [False, False]


@pytest.mark.database_independent
def test_the_whole_roster_again_adds_only_latecomers(stack, instructor):
    class_name, (finished, revoked) = start_students(stack, 2)
    approve_all(finished.own_exercise)
    instructor.revoke_user(revoked.name)
    names = [finished.name, revoked.name, f"{class_name}-late"]
    members = instructor.start_class(class_name, names, "tank-duel", reuse_accounts=True)
    assert [bool(member.token) for member in members] == [False, False, True]
    assert members[0].user.exercise == finished.own_exercise.id
    assert expect_error(revoked.whoami).code == Code.UNAUTHENTICATED
    assert len(instructor.exercises(class_name=class_name)) == 3


@pytest.mark.database_independent
def test_a_namesake_with_another_address_does_not_get_the_account(instructor):
    name = create_unique_name()
    instructor.start_class(name, [Student(name, "first@example.org")], "tank-duel")
    namesake = [Student(name, "second@example.org")]
    error = expect_error(
        instructor.start_class, f"{name}-2", namesake, "tank-duel", reuse_accounts=True
    )
    assert "has the address first@example.org" in str(error)
    assert not instructor.exercises(class_name=f"{name}-2")


@pytest.mark.database_independent
def test_a_reused_name_inherits_no_exercise(stack, instructor):
    _, (student,) = start_students(stack, 1)
    instructor.revoke_user(student.name)
    added = instructor.add_user(student.name, "commander", instructor.start("tank-duel").id)
    assert list_assigned_ids(sign_in_member(stack, added)) == [added.user.exercise]


@pytest.mark.parametrize("is_revoked", [False, True])
def test_a_reissued_token_replaces_the_old_one_and_keeps_the_exercises(
    stack, instructor, is_revoked
):
    _, (student,) = start_students(stack, 1)
    instructor.assign_exercise(student.name, instructor.start("tank-duel").id)
    expected_ids = list_assigned_ids(student)
    if is_revoked:
        instructor.revoke_user(student.name)
    (member,) = instructor.reissue_tokens([student.name], idempotency_key="key")
    assert instructor.reissue_tokens([student.name], idempotency_key="key") == [member]
    assert expect_error(student.whoami).code == Code.UNAUTHENTICATED
    assert list_assigned_ids(sign_in_member(stack, member)) == expected_ids


@pytest.mark.database_independent
@pytest.mark.parametrize("role", ["admin", "instructor", "operator", "observer", "simulator"])
def test_an_instructor_has_no_power_over_another_role(stack, instructor, role):
    other = stack.user(role)
    class_name, (student,) = start_students(stack, 1)
    for name in (other.name, "Owner"):
        errors = [
            expect_error(instructor.revoke_user, name),
            expect_error(instructor.reissue_tokens, [student.name, name]),
            expect_error(instructor.assign_exercise, name, student.own_exercise.id),
            expect_error(instructor.unassign_exercise, name, student.own_exercise.id),
            expect_error(instructor.list_assignments, name),
        ]
        assert {error.code for error in errors} == {Code.PERMISSION_DENIED}
        error = expect_error(
            instructor.start_class, class_name, [name], "tank-duel", reuse_accounts=True
        )
        assert "is taken" in str(error)
    assert other.name not in [user.name for user in instructor.list_students()]
    assert other.whoami() and student.whoami()
    stack.client.revoke_user(other.name)
    assert expect_error(instructor.reissue_tokens, [other.name]).code == Code.PERMISSION_DENIED


@pytest.mark.database_independent
def test_a_roster_file_gives_a_file_of_working_join_links(stack, client, tmp_path):
    name = create_unique_name()
    roster = tmp_path / "roster.csv"
    roster.write_text(f"Last name;First name;E-mail\nO'Néill;{name};a@example.org\n", "utf-8")
    arguments = (
        "class",
        "start",
        name,
        "tank-duel",
        "--roster",
        roster,
        "--links",
        tmp_path / "a.csv",
    )
    stack.cli(*arguments)
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    console_url, token = row["link"].split("#join=")
    assert stack.link.startswith(console_url)
    assert connect(stack.gateway, token).whoami().name == row["name"] == f"{name} O'Néill"
    assert row["email"] == stack.cli("class", "students", name)["students"][0]["email"] != ""
    assert "exists already" in run_cli_error(*arguments, data=stack.data)
