"""Which calls the audit trail records, and which of their fields."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from maproom.common.limits import MAX_CLASS_SIZE
from maproom.v1.audit_pb2 import AuditEvent

# Every other method is audited, so that a new one cannot be forgotten.
_READ_PREFIXES = ("Get", "List", "Read", "Find", "Preview", "Compute", "Validate", "Verify")
_UNAUDITED_METHODS = frozenset(
    (
        *("Advise", "Encode", "Assess", "Consult", "Infer", "Forecast", "Replay", "DecodeActions"),
        *("OpenDraft", "WriteDraft", "CheckDraft", "GenerateMap", "ImportMap"),
        "SaveDraft",  # a commander's autosave, which is in the exercise's record
    )
)
# Only these are recorded, so that a new field cannot leak a secret.
_VALUE_FIELDS = frozenset(
    (
        *("name", "names", "commander", "commanders", "class_name", "role", "side", "id"),
        *("scenario", "scenarios", "for_scenario", "opponent", "turn", "same_dice", "files"),
        *("recommendation_id", "decision", "paused", "clock_s", "mode", "due_turn"),
        *("resupply", "type", "count", "game", "version", "force", "algorithm", "model_name"),
        *("member", "simulator", "player", "games", "path", "value", "kind", "key"),
        *("cores", "jobs", "only_check", "reuse_accounts", "restore_tokens"),
        *("drill", "source_exercise", "playouts"),
    )
)
_NESTED_FIELDS = frozenset(
    ("user", "quota", "instruction", "steering", "injection", "reinforcement", "withdrawal")
) | {"matchup", "change", "hello", "opening"}
# What a response says about the resource that its call created or changed, by message type.
_RESULT_FIELDS = {
    "Exercise": ("id",),
    "Job": ("id",),
    "Drill": ("id",),
    "Model": ("name", "version"),
    "Briefing": ("name", "hash"),
    "Instruction": ("id",),
}
_MAX_VALUE_LENGTH = 80
_MAX_ERROR_LENGTH = 500
_TOKEN_PATTERN = re.compile(r"mr_[\w-]{20,}")  # a token may be pasted in place of a name


@lru_cache(512)
def find_audited_method(path: str) -> MethodDescriptor | None:
    """Return the method at the gRPC `path`, unless it is unknown or only reads."""
    service_name, _, name = path.removeprefix("/").partition("/")
    is_read = name.startswith(_READ_PREFIXES) or name in _UNAUDITED_METHODS
    if is_read or not service_name.startswith("maproom.v1."):
        return None
    try:
        service = descriptor_pool.Default().FindServiceByName(service_name)
    except KeyError:
        return None
    method: MethodDescriptor | None = service.methods_by_name.get(name)
    return method


def describe_request(event: AuditEvent, method: MethodDescriptor, request: Any) -> None:
    """Set the event's `exercise` and `details` from `request`, a message or its bytes."""
    message = _parse_message(method.input_type, request)
    new_user = getattr(message, "user", None)
    exercise = getattr(message, "exercise", "") or getattr(new_user, "exercise", "")
    event.exercise = _format_value(exercise) if isinstance(exercise, str) else ""
    event.details = "; ".join(_iter_details(message))


def describe_response(event: AuditEvent, method: MethodDescriptor, response: Any) -> None:
    """Add to the event what `response`, a message or its bytes, says was created."""
    details = [event.details]
    for field, resource in _parse_message(method.output_type, response).ListFields():
        if field.is_repeated or not field.message_type:
            continue
        names = _RESULT_FIELDS.get(field.message_type.name, ())
        details += [f"{field.name}.{name}={getattr(resource, name)}" for name in names]
        if field.message_type.name == "Exercise":
            event.exercise = event.exercise or resource.id
    event.details = "; ".join(detail for detail in details if detail and detail[-1] != "=")


def format_error(message: str) -> str:
    return _redact_text(message)[:_MAX_ERROR_LENGTH]


def _parse_message(descriptor: Descriptor, content: Any) -> Any:
    """A forwarded call's messages are bytes. Malformed ones give an empty message."""
    message_type = GetMessageClass(descriptor)
    if isinstance(content, message_type):
        return content
    try:
        return message_type.FromString(content or b"")
    except DecodeError:
        return message_type()


def _iter_details(message: Any) -> Iterator[str]:
    for field, value in message.ListFields():
        if field.name == "briefing" and isinstance(value, str):
            yield f"briefing={len(value)} characters"
        elif field.name in _NESTED_FIELDS and field.message_type and not field.is_repeated:
            if field.name in ("withdrawal", "steering", "reinforcement"):
                yield field.name
            yield from _iter_details(value)
        elif field.name in _VALUE_FIELDS:
            values = list(value) if field.is_repeated else [value]  # of a map, its keys
            texts = [_format_value(item, field) for item in values[:MAX_CLASS_SIZE]]
            yield f"{field.name}={' | '.join(texts)}"


def _format_value(value: Any, field: FieldDescriptor | None = None) -> str:
    if field and field.enum_type and (known := field.enum_type.values_by_number.get(value)):
        return str(known.name).partition("_")[2].lower()
    if isinstance(value, str):
        return _redact_text(value[: 2 * _MAX_VALUE_LENGTH])[:_MAX_VALUE_LENGTH]
    return str(value).lower() if isinstance(value, int | float) else "..."


def _redact_text(text: str) -> str:
    """Control characters could forge a line of the trail, and PostgreSQL cannot store NUL."""
    return _TOKEN_PATTERN.sub("[token]", re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))
