"""The gateway's port: what it forwards, to whom, and which sockets the stack opens."""

import socket
import stat
import time
from importlib import import_module
from pathlib import Path

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from maproom.common.transport import MIN_PING_INTERVAL_MS
from maproom.runtime.settings import SERVICE_NAMES
from maproom.v1 import (
    decision_pb2,
    encoder_pb2,
    expert_pb2,
    inference_pb2,
    simulation_pb2,
    threat_pb2,
)
from maproom.v1.game_pb2 import Command

pytestmark = pytest.mark.database_independent
HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
PUBLIC_SERVICES = [name for name in SERVICE_NAMES if name != "bus"]


def get_service_descriptor(name):
    return import_module(f"maproom.v1.{name}_pb2").DESCRIPTOR.services_by_name[
        f"{name.title()}Service"
    ]


def get_status_code(call):
    try:
        list(call)
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK


@pytest.fixture
def channel(stack):
    with grpc.insecure_channel(stack.gateway) as channel:
        yield channel


@pytest.mark.parametrize("metadata", [(), (("authorization", "Bearer wrong"),)])
def test_every_method_needs_a_valid_token(channel, metadata):
    services = map(get_service_descriptor, PUBLIC_SERVICES)
    paths = [
        f"/{service.full_name}/{method.name}" for service in services for method in service.methods
    ]
    for path in [*paths, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]:
        call = channel.stream_stream(path)(iter([b""]), metadata=metadata, timeout=10)
        assert get_status_code(call) == grpc.StatusCode.UNAUTHENTICATED, path


def test_the_health_check_needs_no_token(client, channel):
    check = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=10)
    assert check.status == health_pb2.HealthCheckResponse.SERVING


def test_the_gateway_does_not_forward_the_internal_scenario_service(stack, channel):
    request = decision_pb2.GetScenarioRequest(scenario="air-raid").SerializeToString()
    call = channel.unary_stream("/maproom.v1.LibraryService/GetScenario")
    metadata = (("authorization", f"Bearer {stack.token}"),)
    assert get_status_code(call(request, metadata=metadata)) == grpc.StatusCode.UNIMPLEMENTED


@pytest.fixture
def call_service(stack, client, channel):
    """Calls through the gateway the method that a request's type is named after."""

    def send_request(name, request):
        stub = getattr(import_module(f"maproom.v1.{name}_pb2_grpc"), f"{name.title()}ServiceStub")
        method = getattr(stub(channel), type(request).__name__.removesuffix("Request"))
        return method(request, metadata=(("authorization", f"Bearer {stack.token}"),), timeout=30)

    return send_request


@pytest.fixture(scope="module")
def turn(stack):
    """The first turn of a skirmish with a contact, as advised through the bus."""
    stack.wait_until_ready()
    exercise = stack.client.start("skirmish", seed=3, opponent="rush")
    while not (turn := exercise.next_turn()).advice.ranking.contacts:
        exercise.approve(turn.advice.options[0])
    return turn


def test_a_direct_call_of_threat_matches_the_bus(call_service, turn):
    response = call_service("threat", threat_pb2.AssessRequest(situation=turn.situation))
    assert response.ranking == turn.advice.ranking


def test_a_direct_call_of_the_expert_matches_the_bus(call_service, turn):
    expected, _ = turn.advice.proposals
    response = call_service("expert", expert_pb2.ConsultRequest(situation=turn.situation))
    assert response.proposal == expected


def test_a_direct_call_of_inference_matches_the_bus(call_service, turn):
    _, expected = turn.advice.proposals
    response = call_service("inference", inference_pb2.InferRequest(situation=turn.situation))
    assert response.proposal == expected


def test_a_direct_call_of_the_encoder_returns_features(call_service, turn):
    request = encoder_pb2.EncodeRequest(situation=turn.situation, planes=True)
    features = call_service("encoder", request).picture.features
    assert features["units"].shape[:2] == [1, 5]
    assert features["planes"].shape[2:] == [41, 49]


def test_the_encoder_adds_extra_features_on_request(call_service, turn):
    request = encoder_pb2.EncodeRequest(situation=turn.situation, extra_features=True)
    features = call_service("encoder", request).picture.features
    assert features["extra_units"].shape[:2] == [1, 5]


def test_a_direct_call_of_simulation_replays_commands(call_service, turn):
    request = simulation_pb2.ReplayRequest(
        scenario_hash=turn.situation.scenario_hash,
        commands=[Command(side="blue"), Command(side="red")],
    )
    situations = call_service("simulation", request).situations
    assert [situation.turn for situation in situations] == [1, 1]


def test_a_direct_call_validates_its_situation(call_service, turn):
    request = expert_pb2.ConsultRequest(situation=turn.situation)
    request.situation.units[0].x = 5_000
    with pytest.raises(grpc.RpcError, match="units: id 1 has x 5000, outside 0 to 48"):
        call_service("expert", request)


@pytest.mark.parametrize("name", [name for name in PUBLIC_SERVICES if name != "gateway"])
def test_each_service_has_reflection_on_a_socket_that_only_the_owner_can_reach(stack, client, name):
    connections = psutil.Process(stack.pid(name)).net_connections("unix")
    paths = {connection.laddr for connection in connections}
    (socket_path,) = (path for path in paths if path.endswith(f"{name}.sock"))
    assert stat.S_IMODE(Path(socket_path).parent.stat().st_mode) == 0o700
    with grpc.insecure_channel(f"unix:{socket_path}") as direct_channel:
        service_names = ProtoReflectionDescriptorDatabase(direct_channel).get_services()
    assert get_service_descriptor(name).full_name in service_names


def test_only_the_owner_can_read_the_token_file(stack):
    assert stat.S_IMODE((stack.data / "token").stat().st_mode) == 0o600


def test_the_printed_link_has_a_code_instead_of_the_token(stack):
    assert "?code=" in stack.printed_link
    assert stack.token not in stack.printed_link


def test_every_socket_is_on_loopback(stack, client):
    stack.cli("play", "air-raid", "--approve-all")
    children = psutil.Process(stack.process.pid).children(recursive=True)
    connections = [connection for child in children for connection in child.net_connections("inet")]
    hosts = {
        address.ip.removeprefix("::ffff:")
        for connection in connections
        for address in (connection.laddr, connection.raddr)
        if address
    }
    assert hosts == {"127.0.0.1"}


@pytest.mark.database_independent
def test_a_status_is_reused_only_for_a_caller_who_accepts_its_age(stack, client):
    assert client.status().ready
    with stack.frozen(stack.pid("trainer")):
        assert client.status(max_age_s=600).ready
        assert not client.status().ready


def test_a_forwarded_service_reports_its_own_health(stack, client, channel):
    stub = health_pb2_grpc.HealthStub(channel)
    request = health_pb2.HealthCheckRequest(service="maproom.v1.TrainerService")
    client.status()  # or the gateway may answer from a check that an earlier test caused
    updates = stub.Watch(request, timeout=60)
    assert next(updates).status == health_pb2.HealthCheckResponse.SERVING
    with stack.frozen(stack.pid("trainer")):
        assert next(updates).status == health_pb2.HealthCheckResponse.NOT_SERVING
        assert stub.Check(request).status == health_pb2.HealthCheckResponse.NOT_SERVING
    assert next(updates).status == health_pb2.HealthCheckResponse.SERVING
    updates.cancel()


def build_http2_frame(frame_type, flags=0, payload=b""):
    return len(payload).to_bytes(3) + bytes([frame_type, flags]) + bytes(4) + payload


@pytest.mark.slow
def test_an_idle_connection_may_keep_pinging(stack):
    settings, ping, goaway, ack = 4, 6, 7, 1
    host, _, port = stack.gateway.rpartition(":")
    with socket.create_connection((host, int(port)), 30) as connection:
        connection.sendall(HTTP2_PREFACE + build_http2_frame(settings))
        connection.sendall(build_http2_frame(settings, ack))
        stream = connection.makefile("rb")
        for index in range(6):  # gRPC closes a connection at the third ping that comes too early
            connection.sendall(build_http2_frame(ping, payload=index.to_bytes(8)))
            header = bytes(9)
            while tuple(header[3:5]) != (ping, ack):
                header = stream.read(9)
                payload = stream.read(int.from_bytes(header[:3]))
                assert header[3] != goaway, payload
            time.sleep(1.2 * MIN_PING_INTERVAL_MS / 1_000)
