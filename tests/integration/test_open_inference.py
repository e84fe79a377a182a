"""The Open Inference Protocol, over gRPC and over REST."""

import hashlib
import json
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import grpc
import numpy as np
import pytest

from helpers.cli import run_cli
from maproom.games.samples import iter_initial_views
from maproom.gateway.open_inference_rest import MAX_BODY_BYTES
from maproom.oip import oip_pb2 as oip
from maproom.oip.oip_pb2_grpc import GRPCInferenceServiceStub
from maproom.policy.onnx_policy import OnnxPolicy
from maproom.pretrained import shipped_model

pytestmark = [pytest.mark.database_independent, pytest.mark.usefixtures("client")]
SHIPPED_HASH = hashlib.sha256(shipped_model("air").read_bytes()).hexdigest()[:12]
TRITON_CLIENT_SCRIPT = """
import importlib, sys, numpy as np
protocol, server, token, directory = sys.argv[1:]
triton = importlib.import_module(f"tritonclient.{protocol}")
client, headers = triton.InferenceServerClient(server), {"authorization": f"Bearer {token}"}
as_json = {"as_json": True} if protocol == "grpc" else {}
assert client.is_server_live() and client.is_server_ready(headers)
assert client.get_server_metadata(headers, **as_json)["name"] == "maproom"
assert client.is_model_ready("shipped-air", "1", headers)
assert not client.is_model_ready("nobody", headers=headers)
arrays, inputs = np.load(f"{directory}/inputs.npz"), []
for tensor in client.get_model_metadata("shipped-air", headers=headers, **as_json)["inputs"]:
    assert int(tensor["shape"][0]) == -1
    array = arrays[tensor["name"]]
    inputs.append(triton.InferInput(tensor["name"], list(array.shape), tensor["datatype"]))
    inputs[-1].set_data_from_numpy(array)
answer = client.infer("shipped-air", inputs, headers=headers)
np.save(f"{directory}/scores.npy", answer.as_numpy("scores"))
"""


@pytest.fixture(scope="module")
def observation():
    game, view = next(iter_initial_views())
    return game.encode(view)


@pytest.fixture(scope="module")
def expected_scores(observation):
    (scores,) = OnnxPolicy(shipped_model("air").read_bytes()).run(observation, ["scores"])
    return scores


def build_infer_request(observation):
    request = oip.ModelInferRequest(model_name="@air")
    for name, array in observation.items():
        datatype = "BOOL" if array.dtype == bool else "FP32"
        contents = {f"{datatype.lower()}_contents": array.ravel().tolist()}
        request.inputs.add(name=name, datatype=datatype, shape=array.shape, contents=contents)
    return request


def send_infer_request(stack, request):
    metadata = (("authorization", f"Bearer {stack.token}"),)
    with grpc.insecure_channel(stack.gateway) as channel:
        return GRPCInferenceServiceStub(channel).ModelInfer(request, metadata=metadata)


def send_rest_request(stack, path, body=None, token=None, **headers):
    """Return the HTTP status and the JSON of the response."""
    headers["Authorization"] = f"Bearer {stack.token if token is None else token}"
    content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    url = urlsplit(stack.rest)
    with closing(HTTPConnection(url.netloc, timeout=30)) as connection:
        connection.request("GET" if body is None else "POST", url.path + path, content, headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def build_rest_body(observation):
    inputs = [
        {
            "name": name,
            "shape": array.shape,
            "datatype": "BOOL" if array.dtype == bool else "FP32",
            "data": array.tolist(),
        }
        for name, array in observation.items()
    ]
    return {"id": "first", "inputs": inputs}


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_the_triton_client_is_served(stack, tmp_path, observation, expected_scores, protocol):
    np.savez(tmp_path / "inputs.npz", **observation)
    server = stack.gateway if protocol == "grpc" else urlsplit(stack.rest).netloc
    arguments = protocol, server, stack.user("simulator").token, tmp_path
    # In a process of its own, because its protobuf messages have the same names as Maproom's.
    result = run_cli("-c", TRITON_CLIENT_SCRIPT, *arguments, program=sys.executable)
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "scores.npy"), expected_scores)


def test_rest_takes_and_returns_json(stack, observation, expected_scores):
    status, response = send_rest_request(stack, "/models/@air/infer", build_rest_body(observation))
    assert (status, response["model_name"], response["id"]) == (200, "shipped-air", "first")
    assert response["outputs"][0]["data"] == expected_scores.ravel().tolist()


@pytest.mark.parametrize(
    ("index", "changes", "cause"),
    [
        (0, {"data": ["1"]}, "is not a float"),
        (0, {"data": [None]}, "is not a float"),
        (0, {"data": [[1], [1, 2]]}, "differ in length"),
        (0, {"data": [1]}, "do not fill the shape"),
        (0, {"shape": [2**70]}, "globals is invalid"),
        (0, {"shape": "wide"}, "inputs.0.shape"),
        (0, {"datatype": "BYTES"}, "must be one of FP32"),
        (0, {"parameters": {"binary_data_size": 10**30}}, "globals is invalid"),
        (-1, {"data": [0.5]}, "a value that is not BOOL"),
    ],
)
def test_rest_rejects_an_invalid_tensor(stack, observation, index, changes, cause):
    body = build_rest_body(observation)
    body["inputs"][index] |= changes
    status, response = send_rest_request(stack, "/models/@air/infer", body)
    assert status == 400
    assert cause in response["error"]


@pytest.mark.parametrize(
    ("path", "body", "expected_status"),
    [
        ("/models/@air/infer", b"{", 400),
        ("/models/@air/infer", b" " * (MAX_BODY_BYTES + 1), 413),
        ("/models/nobody", None, 404),
        ("/repository", None, 404),
    ],
    ids=["truncated", "too large", "unknown model", "unknown path"],
)
def test_rest_reports_an_error_as_json(stack, path, body, expected_status):
    status, response = send_rest_request(stack, path, body)
    assert (status, list(response)) == (expected_status, ["error"])


@pytest.mark.parametrize(("path", "body"), [("/health/ready", None), ("/models/@air/infer", {})])
def test_rest_needs_a_token_of_the_right_role(stack, path, body):
    tokens = "", stack.user("observer").token
    assert [send_rest_request(stack, path, body, token)[0] for token in tokens] == [401, 403]


@pytest.mark.parametrize("name", ["@air", "shipped-air", "shipped-air%20v1", SHIPPED_HASH])
def test_only_the_models_own_version_is_ready(stack, name):
    statuses = [
        send_rest_request(stack, f"/models/{name}/versions/{version}/ready")[0]
        for version in (1, 99, 0)
    ]
    assert statuses == [200, 400, 400]


def test_grpc_accepts_typed_contents(stack, observation, expected_scores):
    response = send_infer_request(stack, build_infer_request(observation))
    assert response.outputs[0].contents.fp32_contents == expected_scores.ravel().tolist()


@pytest.mark.parametrize(
    ("edit_request", "cause"),
    [
        (lambda request: request.inputs.pop(), "needs the input 'action_mask'"),
        (lambda request: request.inputs[1].shape.append(2), "do not fill the shape"),
        (lambda request: setattr(request.inputs[0], "datatype", "BYTES"), "must be one of FP32"),
        (lambda request: request.raw_input_contents.append(b""), "one for each input"),
        (lambda request: request.outputs.add(name="nothing"), "cannot run on these inputs"),
    ],
)
def test_grpc_rejects_an_invalid_request(stack, observation, edit_request, cause):
    request = build_infer_request(observation)
    edit_request(request)
    with pytest.raises(grpc.RpcError, match=cause):
        send_infer_request(stack, request)
