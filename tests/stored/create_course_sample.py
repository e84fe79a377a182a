"""Writes a sample of what a course stores: a data directory, its backup and the users' tokens.

In `tests/`, run `python -m stored.create_course_sample stored/course/format-N.zip`. Give each new
format its own file, and never regenerate one.
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

from helpers.classes import approve_turn, sign_in_member
from helpers.drills import answer_drill
from helpers.exercises import approve_all
from helpers.stack import Stack
from maproom.client import connect, instructions
from maproom.client.rosters import Student

CLASS_NAME = "course"
# The other services' databases hold only the shipped models, and are created again at start.
SAMPLE_FILES = (
    *("data/decision.db", "data/decision.lock", "data/gateway.db", "data/gateway.lock"),
    *("backup.zip", "tokens.json"),
)


def play_with_standing_orders(exercise):
    """Leave the exercise in turn 1, with standing orders, a group, and a draft with a note."""
    plan = exercise.next_turn().advice.options[0]
    exercise.save_group("Alpha", [1, 2])
    plan = exercise.give_order(exercise.give_order(plan, "hold", [1]), "silent", "Alpha")
    exercise.approve(plan, note="A sent note")
    plan = exercise.give_order(exercise.next_turn().advice.options[0], "hold", [2])
    exercise.save_draft(plan, "A draft note")


def create_drills(instructor, students, source_id):
    closed_drill = instructor.create_drill(CLASS_NAME, source_id, 1, title="Closed", playouts=16)
    answer_drill(students[0], closed_drill, note="An answer")
    instructor.close_drill(closed_drill)
    instructor.get_drill_results(closed_drill)
    open_drill = instructor.create_drill(CLASS_NAME, source_id, 0, title="Open", question="Where?")
    attempt = students[0].open_drill(open_drill)
    plan = attempt.give_order(attempt.turn().advice.options[0], "silent", [1])
    attempt.save_draft(plan, "An attempt's note")


def run_course(stack):
    """Return the users' tokens by name."""
    instructor_token = stack.client.add_user("Instructor", "instructor").token
    instructor = connect(stack.gateway, instructor_token)
    roster = [Student(f"Student {number}", f"student{number}@example.org") for number in (1, 2)]
    members = instructor.start_class(
        CLASS_NAME, roster, "tank-duel", [instructions.brief("Welcome.")], seed=3
    )
    students = [sign_in_member(stack, member) for member in members]
    instructor.instruct_class(CLASS_NAME, instructions.reinforce("tank", due_turn=2))
    sent = instructor.instruct_class(CLASS_NAME, instructions.brief("Turn back.", due_turn=2))
    instructor.instruct_class(CLASS_NAME, instructions.withdraw_instruction(sent.instruction.id))
    play_with_standing_orders(students[0].own_exercise)
    approve_turn(students[1].own_exercise)
    create_drills(instructor, students, students[1].own_exercise.id)
    approve_all(students[1].own_exercise)
    instructor.assign_exercise("Student 2", instructor.start("tank-duel", 4).id)
    return {"Instructor": instructor_token} | {student.name: student.token for student in students}


def create_sample(output_file):
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        with Stack(directory / "data", "--no-console") as stack:
            (directory / "tokens.json").write_text(json.dumps(run_course(stack)))
            stack.client.back_up(directory / "backup.zip")
        with zipfile.ZipFile(output_file, "x", zipfile.ZIP_DEFLATED) as archive:
            for name in SAMPLE_FILES:
                archive.write(directory / name, name)


if __name__ == "__main__":
    create_sample(Path(sys.argv[1]))
