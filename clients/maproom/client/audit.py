"""The `Client` method that reads the audit trail."""

import grpc

from maproom.client.connection import Connection
from maproom.client.errors import MaproomError
from maproom.common.labels import OUTCOME_NAMES
from maproom.v1 import audit_pb2 as api
from maproom.v1.audit_pb2_grpc import AuditServiceStub


class AuditMixin:
    """The method of `Client` that pages through the audit trail."""

    _connection: Connection

    def list_audit_events(
        self,
        page_size: int = 50,
        page_token: str = "",
        user: str = "",
        method: str = "",
        exercise_id: str = "",
        outcome: str = "",
        text: str = "",
        since_s: float = 0,
        until_s: float = 0,
    ) -> api.ListAuditEventsResponse:
        """Return a page of the `events` that match every filter, the latest first. For an admin.

        Args:
            page_size: At most 1,000.
            page_token: The previous page's `next_page_token`, which is empty on the last page.
            user: The caller's name.
            method: The RPC's name, such as `AddModel`.
            exercise_id: The exercise that the call named or created.
            outcome: `done`, `refused` or `unconfirmed`.
            text: A part of the event's details, such as a model's or a student's name.
            since_s: The earliest time, as a Unix timestamp.
            until_s: The time before which the events lie.
        """
        outcomes = ("", *OUTCOME_NAMES)
        if outcome.lower() not in outcomes:
            message = f"there is no outcome {outcome!r}; choose from {', '.join(OUTCOME_NAMES)}"
            raise MaproomError(message, grpc.StatusCode.INVALID_ARGUMENT)
        request = api.ListAuditEventsRequest(
            page_size=page_size,
            page_token=page_token,
            user=user,
            method=method,
            exercise=exercise_id,
            outcome=api.AuditEvent.Outcome.ValueType(outcomes.index(outcome.lower())),
            text=text,
            since_s=since_s,
            until_s=until_s,
        )
        stub = AuditServiceStub(self._connection.channel)
        return self._connection.call(stub.ListAuditEvents, request)
