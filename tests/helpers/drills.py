"""Classes and answers for the tests of drills and debriefs."""

import csv
import io
from types import SimpleNamespace

from helpers.classes import start_students
from helpers.exercises import approve_all, start_at_turn

MARKUP = "=1+1 </script><img src=//x.test/a> é"
CRITICAL_TURN = 21  # of `play_air_record`: holding fire in it is clearly worse than the advice


def start_class(stack, scenario, student_count, seed=1):
    """Return the class's `name` and `students`: clients with `name`, `token` and `exercise_id`."""
    class_name, students = start_students(stack, student_count, scenario, seed)
    for student in students:
        student.exercise_id = student.own_exercise.id
    return SimpleNamespace(name=class_name, students=students)


def play_air_record(client):
    exercise = start_at_turn(client, "air-saturation", 0, seed=5)
    approve_all(exercise, "expert")
    return exercise


def answer_drill(student, drill, orders=(), note=""):
    """Submit `orders`, with every other unit holding, and return the attempt."""
    attempt = student.open_drill(drill.id)
    student.submit_answer(attempt, attempt.edit(attempt.turn().advice.options[0], orders), note)
    return attempt


def parse_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
