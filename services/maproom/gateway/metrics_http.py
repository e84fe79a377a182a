"""The page of metrics that Prometheus scrapes."""

from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from maproom.gateway.http_server import authorize_request
from maproom.gateway.metrics import AggregatingMonitor
from maproom.gateway.users import UserRepository


def create_metrics_routes(users: UserRepository, monitor: AggregatingMonitor) -> list[Route]:
    """Labels hold exercise ids, so the page needs a token."""

    async def get_metrics(request: Request) -> Response:
        authorize_request(request, users, "GetMetrics")
        encode_metrics, content_type = choose_encoder(request.headers.get("accept", ""))
        content = encode_metrics(await monitor.build_collector())
        return Response(content, headers={"Content-Type": content_type})

    return [Route("/{path:path}", get_metrics)]
