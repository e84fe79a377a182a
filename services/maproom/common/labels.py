"""Labels of enum values, roles, sides and models, shared by the services and the clients."""

from typing import Any, Protocol

from maproom.v1.advice_pb2 import Swap
from maproom.v1.audit_pb2 import AuditEvent
from maproom.v1.decision_pb2 import Exercise
from maproom.v1.gateway_pb2 import Role, User
from maproom.v1.inference_pb2 import Model
from maproom.v1.record_pb2 import Verdict


class ProtobufEnum(Protocol):
    def Name(self, number: Any) -> str: ...


def get_enum_label(enum_type: ProtobufEnum, number: int) -> str:
    """Return a value's name in lower case and without its prefix: KIND_EDITED gives "edited".

    Raises `ValueError` if `enum_type` has no such value.
    """
    prefix = enum_type.Name(0).removesuffix("UNSPECIFIED")
    return enum_type.Name(number).removeprefix(prefix).lower()


ROLE_NAMES = [get_enum_label(Role, number) for number in Role.values() if number]
OUTCOME_NAMES = [
    get_enum_label(AuditEvent.Outcome, number) for number in AuditEvent.Outcome.values() if number
]
HUMAN_VERDICT_KINDS = (Verdict.KIND_APPROVED, Verdict.KIND_EDITED, Verdict.KIND_REJECTED)


def get_role_name(user: User) -> str:
    return ROLE_NAMES[user.role - 1]


def may_command(user: User, started_by: str, parent_id: str) -> bool:
    """Return whether `user` may give verdicts in an exercise that they have access to."""
    is_own_branch = bool(parent_id) and started_by == user.name
    return is_own_branch or get_role_name(user) in ("admin", "commander")


def get_commanded_sides(exercise: Exercise) -> list[str]:
    """Return the sides that a person commands."""
    return [side for side in (exercise.side, exercise.rival_side) if side]


def format_model_label(model: Model | Swap) -> str:
    return f"{model.name} v{model.version}"
