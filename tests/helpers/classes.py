"""Starts classes, and signs their students in."""

import uuid

from maproom.client import connect


def create_unique_name():
    return f"n{uuid.uuid4().hex[:10]}"


def sign_in_member(stack, member):
    """Return a member's client, with the extra attributes `name`, `token` and `own_exercise`."""
    student = connect(stack.gateway, member.token)
    student.name = member.user.name
    student.token = member.token
    student.own_exercise = student.exercise(member.user.exercise)
    return student


def start_students(stack, student_count, scenario="tank-duel", seed=3):
    """Start a class, and return its name and its students, in the order of their names."""
    class_name = create_unique_name()
    names = [f"{class_name}-{index}" for index in range(student_count)]
    members = stack.client.start_class(class_name, names, scenario, seed=seed)
    return class_name, [sign_in_member(stack, member) for member in members]


def approve_turn(exercise):
    """Approve the recommended plan, and return the next turn that needs a verdict."""
    exercise.approve(exercise.next_turn().advice.options[0])
    return exercise.next_turn()
