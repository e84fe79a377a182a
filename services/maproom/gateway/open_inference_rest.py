"""The Open Inference Protocol over REST.

Each request becomes a call of the gateway's own gRPC form, which applies its limits and metrics.
"""

from http import HTTPStatus
from typing import Any

import grpc
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from maproom.common.errors import InvalidArgumentError
from maproom.gateway.http_server import authorize_request
from maproom.gateway.rest_tensors import (
    JSON_LENGTH_HEADER,
    describe_tensor,
    parse_infer_body,
    render_infer_response,
)
from maproom.gateway.users import UserRepository
from maproom.oip import oip_pb2 as api
from maproom.oip.oip_pb2_grpc import GRPCInferenceServiceStub

MAX_BODY_BYTES = 8 * 2**20  # the JSON is parsed on the gateway's event loop
_HTTP_STATUS_BY_CODE = {
    grpc.StatusCode.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    grpc.StatusCode.FAILED_PRECONDITION: HTTPStatus.BAD_REQUEST,
    grpc.StatusCode.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    grpc.StatusCode.NOT_FOUND: HTTPStatus.NOT_FOUND,
    grpc.StatusCode.RESOURCE_EXHAUSTED: HTTPStatus.TOO_MANY_REQUESTS,
    grpc.StatusCode.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED: HTTPStatus.GATEWAY_TIMEOUT,
}


class OpenInferenceRestApi:
    def __init__(self, gateway_channel: grpc.aio.Channel, users: UserRepository) -> None:
        self._stub = GRPCInferenceServiceStub(gateway_channel)
        self._users = users

    def create_routes(self) -> list[Route]:
        routes = [
            Route("/v2", self._get_server_metadata),
            Route("/v2/health/live", self._get_liveness),
            Route("/v2/health/ready", self._get_readiness),
        ]
        for path in ("/v2/models/{name}", "/v2/models/{name}/versions/{version}"):
            routes += [
                Route(path, self._get_model_metadata),
                Route(f"{path}/ready", self._get_model_readiness),
                Route(f"{path}/infer", self._run_model, methods=["POST"]),
            ]
        return routes

    async def _get_liveness(self, request: Request) -> Response:
        return JSONResponse({"live": True})

    async def _get_readiness(self, request: Request) -> Response:
        response = await self._call_method("ServerReady", api.ServerReadyRequest(), request)
        return _render_readiness(ready=response.ready)

    async def _get_server_metadata(self, request: Request) -> Response:
        server = await self._call_method("ServerMetadata", api.ServerMetadataRequest(), request)
        return JSONResponse(
            {"name": server.name, "version": server.version, "extensions": ["binary_tensor_data"]}
        )

    async def _get_model_readiness(self, request: Request) -> Response:
        message = api.ModelReadyRequest(**request.path_params)
        response = await self._call_method("ModelReady", message, request)
        return _render_readiness(name=message.name, ready=response.ready)

    async def _get_model_metadata(self, request: Request) -> Response:
        message = api.ModelMetadataRequest(**request.path_params)
        model = await self._call_method("ModelMetadata", message, request)
        return JSONResponse(
            {
                "name": model.name,
                "versions": list(model.versions),
                "platform": model.platform,
                "inputs": list(map(describe_tensor, model.inputs)),
                "outputs": list(map(describe_tensor, model.outputs)),
            }
        )

    async def _run_model(self, request: Request) -> Response:
        authorize_request(request, self._users, "ModelInfer")  # before the body is read
        content = await _read_body(request)
        try:
            body, message = parse_infer_body(content, request.headers.get(JSON_LENGTH_HEADER, ""))
        except InvalidArgumentError as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, str(error)) from None
        message.model_name = request.path_params["name"]
        message.model_version = request.path_params.get("version", "")
        response = await self._call_method("ModelInfer", message, request)
        json_content, binary_data = render_infer_response(body, response)
        if not binary_data:
            return Response(json_content, media_type="application/json")
        headers = {JSON_LENGTH_HEADER: str(len(json_content))}
        return Response(
            json_content + binary_data, headers=headers, media_type="application/octet-stream"
        )

    async def _call_method(self, method: str, message: Any, request: Request) -> Any:
        metadata = (("authorization", f"Bearer {authorize_request(request, self._users, method)}"),)
        try:
            return await getattr(self._stub, method)(message, metadata=metadata)
        except grpc.aio.AioRpcError as error:
            status = _HTTP_STATUS_BY_CODE.get(error.code(), HTTPStatus.INTERNAL_SERVER_ERROR)
            raise HTTPException(status, error.details()) from None


def _render_readiness(**document: Any) -> Response:
    """The protocol says false with a 4xx status."""
    return JSONResponse(document, HTTPStatus.OK if document["ready"] else HTTPStatus.BAD_REQUEST)


async def _read_body(request: Request) -> bytes:
    if encoding := request.headers.get("content-encoding"):
        message = f"Content-Encoding: {encoding[:80]} is not supported"
        raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, message)
    content = bytearray()
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > MAX_BODY_BYTES:
                message = f"the body is over {MAX_BODY_BYTES // 2**20} MB; gRPC takes larger ones"
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
    except ClientDisconnect:
        raise HTTPException(HTTPStatus.BAD_REQUEST, "the body is incomplete") from None
    return bytes(content)
