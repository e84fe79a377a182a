"""Which calls the audit trail records."""

from importlib import import_module

import pytest

from maproom.gateway.audit.policy import describe_request, find_audited_method
from maproom.gateway.service import _OWNER_BY_PROTO
from maproom.v1.audit_pb2 import AuditEvent

PROTOS = [*_OWNER_BY_PROTO, "v1.gateway", "v1.accounts", "v1.store"]


def test_every_call_with_an_idempotency_key_is_audited():
    files = [import_module(f"maproom.{proto}_pb2").DESCRIPTOR for proto in PROTOS]
    methods = [
        method
        for file in files
        for service in file.services_by_name.values()
        for method in service.methods
        if "idempotency_key" in method.input_type.fields_by_name
    ]
    assert len(methods) >= 9
    for method in methods:
        assert find_audited_method(f"/{method.containing_service.full_name}/{method.name}")


@pytest.mark.parametrize(
    "path",
    ["/maproom.v1.DecisionService/GetTurn", "/maproom.v1.Unknown/AddUser", "", "/maproom.v1.\0/A"],
)
def test_a_read_or_an_unknown_method_is_not_audited(path):
    assert find_audited_method(path) is None


def test_a_malformed_request_gives_an_event_without_details():
    event = AuditEvent(details="unset")
    describe_request(event, find_audited_method("/maproom.v1.DecisionService/Instruct"), b"\xff")
    assert event == AuditEvent()
