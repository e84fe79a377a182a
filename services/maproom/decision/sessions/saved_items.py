"""Checks a commander's saved groups and drafts, before they enter the record."""

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.decision.exercise.planning_state import PlanningState
from maproom.games.scenario import format_suggestion
from maproom.v1.advice_pb2 import UnitGroup
from maproom.v1.orders_pb2 import UnitAction

MAX_GROUPS = 50
MAX_GROUP_NAME_LENGTH = 40
MAX_SAVES_PER_TURN = 2_000


def normalize_group(planning: PlanningState, group: UnitGroup, unit_count: int) -> UnitGroup:
    """Return `group` as it is stored. The side's unit ids run from 1 to `unit_count`."""
    name = group.name.strip()
    if not (0 < len(name) <= MAX_GROUP_NAME_LENGTH and name.isprintable()):
        raise InvalidArgumentError(
            f"group.name needs 1 to {MAX_GROUP_NAME_LENGTH} printable characters"
        )
    for unit_id in group.units:
        if not 1 <= unit_id <= unit_count:
            raise InvalidArgumentError(f"group.units: there is no unit {unit_id} on this side")
    is_new = group.units and name.casefold() not in planning.groups
    if is_new and len(planning.groups) >= MAX_GROUPS:
        raise FailedPreconditionError(f"this side has reached the limit of {MAX_GROUPS} groups")
    return UnitGroup(name=name, units=sorted(set(group.units)))


def require_save_capacity(planning: PlanningState) -> None:
    if planning.saved_entry_count >= MAX_SAVES_PER_TURN:
        raise FailedPreconditionError(
            f"this turn has reached the limit of {MAX_SAVES_PER_TURN:,} saved drafts and groups"
        )


def expand_groups(planning: PlanningState, action: UnitAction) -> UnitAction:
    """Return a copy of `action`, to whose units those of its saved groups are added."""
    expanded = UnitAction()
    expanded.CopyFrom(action)
    for name_field, unit_ids in (
        ("group", expanded.units),
        ("supported_group", expanded.supported_units),
    ):
        if not (name := getattr(action, name_field).strip()):
            continue
        if (group := planning.groups.get(name.casefold())) is None:
            names = [saved.name for saved in planning.groups.values()]
            hint = format_suggestion(name[:80], names) if names else "none is saved"
            raise InvalidArgumentError(
                f"action.{name_field}: there is no group {name[:80]!r}; {hint}"
            )
        unit_ids.extend(group.units)
    return expanded
