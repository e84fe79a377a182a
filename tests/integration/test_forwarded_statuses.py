"""The error that a failed call to another service becomes."""

import asyncio

import grpc
import pytest

from maproom.common import errors
from maproom.runtime.rpc import translate_rpc_errors


async def call_failing_server(method, is_proxy):
    async def wait_forever(request, context):
        await asyncio.Event().wait()

    async def fail_internally(request, context):
        await context.abort(grpc.StatusCode.INTERNAL, "a broken frame")

    handlers = {
        "Wait": grpc.unary_unary_rpc_method_handler(wait_forever),
        "Fail": grpc.unary_unary_rpc_method_handler(fail_internally),
    }
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("Test", handlers)])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    try:
        async with grpc.aio.insecure_channel(address) as channel:
            call = channel.unary_unary(f"/Test/{method}")
            async with translate_rpc_errors("test", is_proxy=is_proxy):
                await call(b"", timeout=0.05 if method == "Wait" else 30)
    finally:
        await server.stop(None)


@pytest.mark.parametrize(
    ("method", "is_proxy", "expected_error"),
    [
        ("Wait", True, errors.DeadlineExceededError),
        ("Fail", True, errors.InternalError),
        ("Missing", True, errors.UnimplementedError),
        ("Wait", False, errors.UnavailableError),
    ],
)
def test_only_a_proxy_passes_the_status_on(method, is_proxy, expected_error):
    with pytest.raises(expected_error, match="the test service"):
        asyncio.run(call_failing_server(method, is_proxy))
