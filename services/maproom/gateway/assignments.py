"""The exercises and sides that a commander's account may command."""

from maproom.common.errors import FailedPreconditionError, NotFoundError
from maproom.v1.gateway_pb2 import User

MAX_ASSIGNMENTS = 1_000  # per account


def upgrade_user(user: User) -> User:
    """Return `user`, whose `exercise` is now listed in `assignments` too.

    Release 0.4.0 stored only `exercise` and `side`, in its databases and in its backups.
    """
    if user.exercise and not user.assignments:
        user.assignments.add(exercise=user.exercise, side=user.side)
    return user


def find_assigned_side(user: User, exercise: str) -> str:
    """Return the side that `user` commands in `exercise`, or ""."""
    sides = (item.side for item in reversed(user.assignments) if item.exercise == exercise)
    return next(sides, "")


def require_assignment_capacity(user: User) -> None:
    """Raise `FailedPreconditionError` if `user` can take no further exercise."""
    if len(user.assignments) >= MAX_ASSIGNMENTS:
        raise FailedPreconditionError(
            f"{user.name} has reached the limit of {MAX_ASSIGNMENTS:,} exercises"
        )


def add_assignment(user: User, exercise: str, side: str) -> bool:
    """Assign `side` of `exercise` to `user`, in place, and return whether that is new."""
    assigned_side = find_assigned_side(user, exercise)
    if assigned_side == side:
        return False
    if assigned_side:
        raise FailedPreconditionError(
            f"{user.name} commands {assigned_side} in {exercise}, and cannot command {side} too"
        )
    require_assignment_capacity(user)
    user.assignments.add(exercise=exercise, side=side)
    if exercise in user.unassigned_exercises:
        user.unassigned_exercises.remove(exercise)
    return True


def remove_assignment(user: User, exercise: str) -> None:
    """Take `exercise` from `user`, in place. A repeat changes nothing."""
    if exercise in user.unassigned_exercises:
        return
    index = next((i for i, item in enumerate(user.assignments) if item.exercise == exercise), None)
    if index is None:
        raise NotFoundError(f"{user.name} is not assigned to the exercise {exercise[:80]!r}")
    if len(user.assignments) == 1:
        raise FailedPreconditionError(
            f"{exercise} is the only exercise of {user.name}; revoke their link instead"
        )
    del user.assignments[index]
    user.unassigned_exercises.append(exercise)
    if user.exercise == exercise:
        user.exercise = user.assignments[-1].exercise
        user.side = user.assignments[-1].side


def merge_assignments(user: User, other: User) -> None:
    """Add to `user` the assignments that only `other`, another copy of the account, has."""
    known_ids = {*(item.exercise for item in user.assignments), *user.unassigned_exercises}
    if known_ids and other.exercise not in (*known_ids, ""):
        user.exercise = other.exercise
        user.side = other.side
    user.assignments.extend(item for item in other.assignments if item.exercise not in known_ids)
    user.email = user.email or other.email
