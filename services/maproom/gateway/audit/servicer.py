"""The servicer that pages through the audit trail."""

import asyncio

from maproom.gateway.audit.trail import AuditTrail
from maproom.runtime.rpc import Context
from maproom.v1 import audit_pb2 as api
from maproom.v1.audit_pb2_grpc import AuditServiceServicer

DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 1_000


class AuditServicer(AuditServiceServicer):
    def __init__(self, trail: AuditTrail) -> None:
        self._trail = trail

    async def ListAuditEvents(
        self, request: api.ListAuditEventsRequest, context: Context
    ) -> api.ListAuditEventsResponse:
        page_size = min(request.page_size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
        await self._trail.flush_events()
        events = await asyncio.to_thread(self._trail.store.list_events, request, page_size + 1)
        page = events[:page_size]
        next_page_token = page[-1].id if len(events) > page_size else ""
        return api.ListAuditEventsResponse(events=page, next_page_token=next_page_token)
