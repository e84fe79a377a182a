"""Users, roles, tokens and quotas."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import grpc
import psutil
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from helpers.assertions import expect_error, wait_until
from helpers.cli import run_cli_error
from helpers.exercises import approve_all, list_entries
from helpers.paths import import_example
from maproom.client import connect
from maproom.v1.decision_pb2 import GetTurnRequest
from maproom.v1.gateway_pb2 import ROLE_COMMANDER, AddUserRequest, User

COMMON_METHODS = "GetStatus GetCaller CreateSignInCode RevokeSignInCodes"
READ_METHODS = (
    "GetTurn GetTurnVersion GetBoard GetOdds GetObservation DecodeActions ListActions "
    "ListOverlays GetOverlay GetLastTurns "
    "GetReview ReadReplay ReadRecord VerifyExercise"
)
LIST_METHODS = (
    "ListScenarios PreviewScenario ListExercises ListModels ListSwaps GetJob ListJobs "
    "ListAlgorithms GetUsage GetMetrics GetPreparation ListPreparations "
    "ListClasses GetClass GetDebrief"
)
ADVICE_METHODS = (
    "Advise Encode Assess Consult Infer FindOptions Forecast FindBetter "
    "ServerReady ModelReady ServerMetadata ModelMetadata ModelInfer"
)
OPERATOR_METHODS = (
    "Replay AddModel CompareModel ActivateModel DeactivateModel RollBack StartShadow "
    "StopShadow StartJob StopJob ResumeJob Drive"
)
START_METHODS = (
    "AddScenario StartExercise BranchExercise ListParameters Evaluate EnlistMember "
    "FindReplacedScenario GetSchema ListTemplates OpenDraft WriteDraft ValidateDraft CheckDraft "
    "GenerateMap ImportMap ComputeLineOfSight Prepare"
)
INSTRUCTOR_METHODS = (
    "Instruct AddUser StartClass InstructClass FinishClass ListInstructions "
    "ListStudents AssignExercise UnassignExercise ReissueTokens RevokeUser ListAssignments "
    "CreateDrill CloseDrill RegradeDrill DeleteDrill ListDrills GetDrillResults"
)
ADMIN_METHODS = (
    "SetQuota ListUsers ListItems ExportItem ImportItem RemoveItem RepairDatabases ListAuditEvents"
)
COMMANDER_METHODS = "EditPlan EnterPlan SaveDraft SaveGroup SubmitVerdict OpenAttempt SubmitAnswer"
STUDENT_METHODS = "ListAssignments ListDrills GetDrillResults BranchExercise"
SIMULATOR_METHODS = "Attach Offer"
METHODS_BY_ROLE = {
    "admin": [
        COMMON_METHODS,
        READ_METHODS,
        LIST_METHODS,
        ADVICE_METHODS,
        OPERATOR_METHODS,
        START_METHODS,
        INSTRUCTOR_METHODS,
        ADMIN_METHODS,
        COMMANDER_METHODS,
        SIMULATOR_METHODS,
    ],
    "operator": [
        COMMON_METHODS,
        READ_METHODS,
        LIST_METHODS,
        ADVICE_METHODS,
        OPERATOR_METHODS,
        START_METHODS,
    ],
    "instructor": [COMMON_METHODS, READ_METHODS, LIST_METHODS, START_METHODS, INSTRUCTOR_METHODS],
    "commander": [COMMON_METHODS, READ_METHODS, COMMANDER_METHODS, STUDENT_METHODS],
    "observer": [COMMON_METHODS, READ_METHODS, LIST_METHODS],
    "simulator": [COMMON_METHODS, ADVICE_METHODS, SIMULATOR_METHODS],
}
ADD_COMMANDER_REQUEST = AddUserRequest(user=User(role=ROLE_COMMANDER)).SerializeToString()
Code = grpc.StatusCode


def build_metadata(token):
    return (("authorization", f"Bearer {token}"),)


class TokenInterceptor(grpc.StreamStreamClientInterceptor):
    def __init__(self, token):
        self.token = token

    def intercept_stream_stream(self, continuation, details, requests):
        return continuation(details._replace(metadata=build_metadata(self.token)), requests)


def call_every_method(stack, token, request):
    """Return by name the status code of every method that the gateway lists by reflection."""
    codes = {}
    with grpc.insecure_channel(stack.gateway) as channel:
        owner_channel = grpc.intercept_channel(channel, TokenInterceptor(stack.token))
        descriptors = ProtoReflectionDescriptorDatabase(owner_channel)
        pool = DescriptorPool(descriptors)
        for service in (
            name for name in descriptors.get_services() if not name.startswith("grpc.")
        ):
            for method in pool.FindServiceByName(service).methods:
                if method.name in ("RedeemSignInCode", "ServerLive"):  # they take no token
                    continue
                body = request if "exercise" in method.input_type.fields_by_name else b""
                body = ADD_COMMANDER_REQUEST if method.name == "AddUser" else body
                start_call = channel.stream_stream(f"/{service}/{method.name}")
                call = start_call(iter([body]), metadata=build_metadata(token), timeout=30)
                with suppress(grpc.RpcError):
                    list(call)
                codes[method.name] = call.code()
    return codes


@pytest.mark.parametrize("role", METHODS_BY_ROLE)
def test_a_role_may_call_exactly_its_methods_until_revoked(stack, client, role):
    exercise = client.start("tank-duel").id
    request = GetTurnRequest(exercise=exercise).SerializeToString()
    with stack.user(role, exercise=exercise if role == "commander" else "") as user:
        codes = call_every_method(stack, user.token, request)
        assert set(codes) == set(" ".join(METHODS_BY_ROLE["admin"]).split())
        allowed_methods = {name for name, code in codes.items() if code != Code.PERMISSION_DENIED}
        assert allowed_methods == set(" ".join(METHODS_BY_ROLE[role]).split())
        expected_codes = {Code.OK, Code.INVALID_ARGUMENT, Code.NOT_FOUND, Code.FAILED_PRECONDITION}
        assert {codes[name] for name in allowed_methods} <= expected_codes
        client.revoke_user(user.name)
        assert set(call_every_method(stack, user.token, request).values()) == {Code.UNAUTHENTICATED}


def test_a_commander_may_not_use_another_exercise(stack, client):
    commander = stack.user("commander", exercise=client.start("tank-duel").id)
    request = GetTurnRequest(exercise=client.start("tank-duel").id).SerializeToString()
    codes = call_every_method(stack, commander.token, request)
    allowed_methods = {name for name, code in codes.items() if code != Code.PERMISSION_DENIED}
    assert allowed_methods == {*COMMON_METHODS.split(), "ListAssignments"}


def test_the_record_names_the_commander_despite_forged_metadata(stack, client):
    exercise = client.start("tank-duel", side="red")
    options = "--role", "Commander", "--exercise", exercise.id
    added = stack.cli("users", "add", "Équipe rouge", *options)
    assert (added["side"], added["added_by"]) == ("red", "owner")
    with connect(stack.gateway, added["token"]) as commander:
        commander._connection.metadata += (
            ("maproom-user-bin", client.whoami().SerializeToString()),
        )
        approve_all(commander.exercise(exercise.id))
    verdicts = list_entries(exercise, "verdict")
    assert {verdict.user for verdict in verdicts if verdict.idempotency_key} == {"Équipe rouge"}


def test_revoking_ends_open_calls(stack, client):
    simulator = stack.user("simulator")
    link = simulator.attach("depot", import_example("simulator").FILES)
    commander = stack.user("commander", exercise=link.exercise)
    with ThreadPoolExecutor() as pool:
        long_poll = pool.submit(expect_error, commander.exercise(link.exercise).turn, wait_s=30)
        stream = pool.submit(expect_error, link.receive, wait_s=30)
        client.exercise(link.exercise).turn(wait_s=0.3)
        for user, call in ((commander, long_poll), (simulator, stream)):
            assert stack.cli("users", "revoke", user.name)["revoked"]
            assert call.result().code == Code.UNAUTHENTICATED
    wait_until(lambda: "not connected" in str(client.exercise(link.exercise).turn().notices))


def test_a_revocation_survives_a_restart(stack, client):
    revoked = stack.user("simulator")
    client.revoke_user(revoked.name)
    observer = stack.user("observer")
    stack.signal("gateway")
    assert observer.whoami().name == observer.name
    assert "has been revoked" in str(expect_error(revoked.whoami))


def test_a_revoked_name_can_be_reused(stack, client):
    revoked = stack.user("simulator")
    client.revoke_user(revoked.name)
    assert client.add_user(revoked.name, "observer").token != revoked.token


def test_no_token_is_stored_or_logged(stack, client):
    token = stack.user("operator").token
    stored = stack.sql("gateway", "SELECT * FROM users")
    assert stored
    files = [file for file in stack.data.rglob("*") if file.is_file() and file.name != "token"]
    stored_bytes = repr(
        [
            [bytes(value) if isinstance(value, memoryview) else value for value in row]
            for row in stored
        ]
    ).encode()
    stored_bytes += b"".join(file.read_bytes() for file in files)
    assert token.encode() not in stored_bytes
    assert stack.token.encode() not in stored_bytes


def test_an_invalid_user_is_rejected_with_the_cause(stack, client):
    exercise = client.start("tank-duel").id
    taken_name = stack.user("observer").name
    for arguments, cause in [
        (["a", "general"], "role: choose admin"),
        (["a", "commander"], "a commander needs one"),
        (["a", "commander", "gone"], "there is no exercise 'gone'"),
        (["a", "commander", exercise, "red"], "commands only blue"),
        (["a", "observer", exercise], "only a commander"),
        (["<b>", "observer"], "cannot name a user"),
        (["Owner", "observer"], "is taken"),
        ([taken_name.upper(), "observer"], "is taken"),
    ]:
        assert cause in str(expect_error(client.add_user, *arguments))


def test_the_owner_cannot_be_revoked(stack, client):
    assert "replace that file" in run_cli_error("users", "revoke", "owner", data=stack.data)


@pytest.mark.database_independent
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_another_local_user_can_reach_no_internal_socket(stack, client):
    services = psutil.Process(stack.process.pid).children(recursive=True)
    paths = {
        connection.laddr for service in services for connection in service.net_connections("unix")
    } - {""}
    assert len(paths) == 13  # ten services, the two ends of the bus, and the fork server
    connect_script = (
        "import os, socket, sys; os.setuid(int(sys.argv[1])); "
        "kind = socket.SOCK_SEQPACKET if 'fork-server' in sys.argv[2] else socket.SOCK_STREAM; "
        "sys.exit(socket.socket(socket.AF_UNIX, kind).connect_ex(sys.argv[2]))"
    )
    for path in paths:
        results = [
            subprocess.call([sys.executable, "-c", connect_script, uid, path])
            for uid in ("0", "65534")
        ]
        assert results == [0, errno.EACCES]
    listening = {
        connection.laddr.port
        for service in services
        for connection in service.net_connections("inet")
        if connection.status == "LISTEN"
    }
    assert listening == {
        urlsplit(f"//{url.split('//')[-1]}").port
        for url in (stack.gateway, stack.link, stack.metrics, stack.rest)
    }


def test_setting_one_limit_keeps_the_other(stack, client):
    name = stack.user("operator").name
    stack.cli("users", "quota", name, "--cores", 4)
    assert stack.cli("users", "quota", name, "--jobs", 1)["quota"] == {"cores": 4, "jobs": 1}


def test_a_limit_can_be_removed(stack, client):
    name = stack.user("operator").name
    client.set_quota(name, 4, 0)
    assert stack.cli("users", "quota", name, "--cores", "none")["quota"] == {"jobs": 0}


@pytest.mark.database_independent
def test_a_sign_in_code_yields_its_token_until_it_is_revoked(stack, client):
    observer = stack.user("observer")
    code = observer.create_sign_in_code().code
    with connect(stack.gateway, "") as visitor:
        assert visitor.redeem_sign_in_code(code) == observer.token
        observer.revoke_sign_in_codes()
        assert expect_error(visitor.redeem_sign_in_code, code).code == Code.UNAUTHENTICATED
