"""Which side a caller may see or command. The gateway has checked the role and the exercise."""

from collections.abc import Sequence

from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    PermissionDeniedError,
)
from maproom.common.labels import get_role_name, may_command
from maproom.decision.exercise.state import Exercise
from maproom.decision.storage.record_store import RecordStore
from maproom.decision.storage.scenario_repository import build_side_briefing
from maproom.v1.decision_pb2 import SideBriefing
from maproom.v1.gateway_pb2 import ROLE_ADMIN, ROLE_COMMANDER, ROLE_INSTRUCTOR, User
from maproom.v1.record_pb2 import Instruction


def is_instructor(user: User) -> bool:
    """Return whether `user` has an instructor's rights, as an admin does too."""
    return user.role in (ROLE_ADMIN, ROLE_INSTRUCTOR)


def require_instructor(user: User, instructions: Sequence[Instruction]) -> None:
    """Raise PermissionDeniedError if there are `instructions` and `user` may not give them."""
    if instructions and not is_instructor(user):
        raise PermissionDeniedError("instructions: only an admin or an instructor may give them")


def resolve_visible_side(
    records: RecordStore, exercise: Exercise, user: User, requested_side: str
) -> str:
    """Return the requested side, or the user's default, if `user` may see its view."""
    side = _resolve_side(exercise, user, requested_side)
    own_sides = (user.side,) if user.role == ROLE_COMMANDER else exercise.commanded_sides
    if side in own_sides or is_instructor(user):
        return side
    if reason := get_seal_reason(records, exercise, user):
        raise PermissionDeniedError(f"the view of {side} is closed to {user.name}: {reason}")
    return side


def resolve_commanded_side(exercise: Exercise, user: User, requested_side: str) -> str:
    """Return the requested side, or the user's default, if `user` may command it."""
    if not may_command(user, exercise.start.user, exercise.start.branch.parent):
        raise PermissionDeniedError(
            f"this needs the role admin or commander, and {user.name} is {get_role_name(user)}; "
            "other roles command only the branches that they start"
        )
    side = _resolve_own_side(exercise, user, requested_side)
    if side not in exercise.commanded_sides:
        raise InvalidArgumentError(f"side: a person commands only {exercise.side} in this exercise")
    return side


def resolve_branch_side(
    records: RecordStore, parent: Exercise, user: User, requested_side: str
) -> str:
    """Return the side of a commander's branch, which holds its parent's seed and commands."""
    require_unsealed(records, parent, user)
    return _resolve_own_side(parent, user, requested_side)


def build_visible_briefing(exercise: Exercise, user: User, side: str) -> SideBriefing:
    """Return the briefing of a side whose view `user` may see; empty for its enemy's commander."""
    if user.role == ROLE_COMMANDER and side != user.side:
        return SideBriefing()
    return build_side_briefing(exercise.game, side)


def get_seal_reason(records: RecordStore, exercise: Exercise, user: User) -> str:
    """Return why the seed and the other side's view are still hidden from `user`, or ""."""
    if not exercise.has_ended:
        return "finish first"
    if is_class_sealed(records, exercise.start.class_name, user, exercise.start.branch.parent):
        return "wait until the rest of the class has finished"
    return ""


def is_class_sealed(records: RecordStore, class_name: str, user: User, parent_id: str = "") -> bool:
    """Return whether `user` is a commander, and a class is still playing an exercise's seed.

    That is the exercise's own class, or for a branch of `parent_id` the class of any ancestor.
    """
    if user.role != ROLE_COMMANDER:
        return False
    class_names = {class_name}
    visited_ids = {""}  # a restored record may name any parent
    while parent_id not in visited_ids:
        visited_ids.add(parent_id)
        if parent := records.find_summaries([parent_id]).get(parent_id):
            class_names.add(parent.class_name)
            parent_id = parent.parent
    return any(map(records.is_class_running, filter(None, class_names)))


def require_unsealed(records: RecordStore, exercise: Exercise, user: User) -> None:
    """Raise FailedPreconditionError unless `user` may read the whole record."""
    if reason := get_seal_reason(records, exercise, user):
        raise FailedPreconditionError(
            f"the record holds the seed and the other side's view; {reason}"
        )


def _resolve_own_side(exercise: Exercise, user: User, requested_side: str) -> str:
    side = _resolve_side(exercise, user, requested_side)
    if user.role == ROLE_COMMANDER and side != user.side:
        raise PermissionDeniedError(f"{user.name} commands only {user.side}")
    return side


def _resolve_side(exercise: Exercise, user: User, requested_side: str) -> str:
    game = exercise.game
    side = game.sides[game.get_side_index(requested_side or user.side or exercise.side)]
    if side not in exercise.sides:
        raise InvalidArgumentError(f"side: the simulator reports only what {exercise.side} knows")
    return side
