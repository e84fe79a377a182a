"""The Compose files, key generation, TLS and replicas."""

import itertools
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from playwright.sync_api import expect
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from helpers.assertions import expect_error, wait_until
from helpers.cli import run_cli_error, run_cli_json
from helpers.paths import ROOT
from helpers.stack import Stack
from maproom.client import connect

COMPOSE_FILE = "docker-compose.yml"
REPLICAS_FILE = "deploy/replicas.yml"
TLS_HANDSHAKE_PREFIX = b"\x16\x03"


def generate_keys(key_directory):
    run_cli_json("keys", key_directory, "--host", "localhost", "--host", "maps.example")
    return key_directory


def read_files(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir()}


def load_compose_config(directory, *files):
    """Copy the deployment files to `directory`, and return Compose's resolved configuration."""
    if not all(map(shutil.which, ("docker-compose", "prometheus"))):
        pytest.skip("docker-compose or prometheus is not on the PATH")
    generate_keys(directory / "keys")
    shutil.copy(ROOT / COMPOSE_FILE, directory)
    shutil.copytree(ROOT / "deploy", directory / "deploy")
    command = ["docker-compose", *(f"--file={file}" for file in files), "config", "--format=json"]
    return json.loads(subprocess.check_output(command, cwd=directory))


@pytest.fixture
def key_directory(tmp_path):
    return generate_keys(tmp_path / "keys")


@pytest.fixture(scope="module")
def compose_services(tmp_path_factory):
    services = load_compose_config(tmp_path_factory.mktemp("compose"), COMPOSE_FILE)["services"]
    assert len(services) == 12
    return services


def test_no_compose_service_runs_as_root(compose_services):
    for name, service in compose_services.items():
        assert int(service["user"]) > 0, name


def test_every_compose_service_has_a_health_check(compose_services):
    for name, service in compose_services.items():
        assert service["healthcheck"]["test"], name


def test_compose_publishes_only_the_public_services_on_loopback(compose_services):
    host_ips_by_service = {
        name: {port["host_ip"] for port in service["ports"]}
        for name, service in compose_services.items()
        if service.get("ports")
    }
    assert host_ips_by_service == {"gateway": {"127.0.0.1"}, "console": {"127.0.0.1"}}


def test_the_compose_console_has_no_internal_credentials(compose_services):
    secret_names = {secret["source"] for secret in compose_services["console"]["secrets"]}
    assert secret_names.isdisjoint({"internal.pem", "token"})


def test_the_compose_files_describe_a_working_system(tmp_path):
    config_file = tmp_path / "config.json"
    config_file.write_text(json.dumps(load_compose_config(tmp_path, COMPOSE_FILE, REPLICAS_FILE)))
    # The PID namespace makes every service exit with the script.
    sandbox = "bwrap --dev-bind / / --unshare-net --unshare-pid --proc /proc --die-with-parent"
    script = Path(__file__).with_name("containers.py")
    output = subprocess.check_output(
        [*sandbox.split(), sys.executable, script, config_file, tmp_path],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests")},
        timeout=300,
    )
    assert output.endswith(b"all checks passed\n")


def test_each_key_directory_has_its_own_secrets(key_directory, tmp_path):
    run_cli_json("keys", tmp_path / "other")
    for name in ("database-password", "token", "bus.secret"):
        assert (key_directory / name).read_text() != (tmp_path / "other" / name).read_text()


def test_the_key_directory_is_private(key_directory):
    assert stat.S_IMODE(key_directory.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "pass --renew"), (["--renew", "--host", "https://maps.example"], "is not a host")],
)
def test_a_rejected_keys_command_overwrites_nothing(key_directory, options, cause):
    files_before = read_files(key_directory)
    assert cause in run_cli_error("keys", key_directory, *options)
    assert read_files(key_directory) == files_before


def test_renewal_replaces_every_key_but_the_passwords(key_directory):
    files_before = read_files(key_directory)
    run_cli_json("keys", key_directory, "--renew")
    files_after = read_files(key_directory)
    unchanged_names = {name for name in files_before if files_after[name] == files_before[name]}
    assert unchanged_names == {"database-password", "token"}


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["up", "--host", "0.0.0.0"], {}, "0.0.0.0 is not loopback, so it needs TLS"),
        (
            ["up", "--port", "0", "--no-console", "--keys", "gone"],
            {},
            "cannot read gone/gateway.crt",
        ),
        (["serve", "decision"], {}, "need TLS and CURVE"),
        (["serve", "nobody"], {"MAPROOM_KEYS": "keys"}, "there is no service 'nobody'"),
        (["up"], {"MAPROOM_REPLICAS": "many"}, "MAPROOM_REPLICAS: Input should be a valid integer"),
    ],
)
def test_unsafe_or_invalid_settings_are_rejected(
    arguments, variables, cause, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "environ", os.environ | variables)
    assert cause in run_cli_error(*arguments, data=tmp_path)


@pytest.fixture(scope="module")
def deployed_stack(tmp_path_factory):
    """A stack with TLS and replicas. The xdist group `deployed` shares one."""
    directory = tmp_path_factory.mktemp("deployed")
    run_cli_json("keys", directory / "keys", "--host", "localhost")
    with Stack(directory / "data", "--keys", directory / "keys", "--replicas", "2") as stack:
        yield stack


@pytest.mark.xdist_group("deployed")
def test_a_local_command_finds_the_ca_certificate(deployed_stack):
    assert deployed_stack.cli("status")["ready"]


@pytest.mark.xdist_group("deployed")
def test_a_gateway_with_keys_rejects_plaintext(deployed_stack):
    with connect(deployed_stack.gateway, deployed_stack.token, patience_s=0) as client:
        assert expect_error(client.status).code == grpc.StatusCode.UNAVAILABLE


@pytest.mark.xdist_group("deployed")
def test_a_client_rejects_the_certificate_of_another_ca(deployed_stack, key_directory):
    other_ca = key_directory / "ca.crt"
    with connect(deployed_stack.gateway, deployed_stack.token, patience_s=0, ca=other_ca) as client:
        assert "no trusted TLS link" in str(expect_error(client.status))


@pytest.mark.xdist_group("deployed")
def test_a_console_with_keys_serves_https(deployed_stack, browser):
    assert deployed_stack.printed_link.startswith("https://localhost:")
    page = browser.new_page(ignore_https_errors=True)
    page.goto(deployed_stack.printed_link)
    expect(page.get_by_text("All 14 services healthy").first).to_be_visible()
    page.close()


@pytest.mark.xdist_group("deployed")
def test_link_prints_a_new_sign_in_code_instead_of_the_token(deployed_stack, monkeypatch):
    monkeypatch.setenv("MAPROOM_TOKEN", "the token of some other system")
    document = deployed_stack.cli("link")
    assert document["console_expires_in_s"] == 15 * 60
    url, code = document["console"].split("?code=")
    assert deployed_stack.printed_link.startswith(url)
    assert code not in deployed_stack.printed_link
    assert deployed_stack.client.redeem_sign_in_code(code) == deployed_stack.token
    logs = "".join(file.read_text() for file in deployed_stack.data.glob("logs/*"))
    assert deployed_stack.token not in document["console"] + logs


@pytest.mark.xdist_group("deployed")
def test_a_frozen_replicas_exercises_move_to_its_twin(deployed_stack):
    exercises = [deployed_stack.client.start("air-raid", seed) for seed in range(24)]
    assert not any(exercise.next_turn().advice.warnings for exercise in exercises)
    with deployed_stack.frozen(deployed_stack.pid("expert-2")):
        for exercise in exercises:
            exercise.reject(exercise.turn().advice.options[0])
        assert not any(exercise.next_turn().advice.warnings for exercise in exercises)


def count_calls(stack, method):
    """Return the calls of `method` that each instance has served."""
    return {
        sample.labels["service"]: sample.value
        for family in text_string_to_metric_families(stack.client.metrics())
        for sample in family.samples
        if sample.name == "maproom_call_seconds_count" and sample.labels["method"] == method
    }


def fetch_first_odds(client, seed):
    exercise = client.start("tank-duel", seed)
    exercise.next_turn()
    return wait_until(lambda: exercise.odds().odds.playouts)


@pytest.mark.xdist_group("deployed")
def test_the_replicas_of_forecast_share_the_odds_and_either_can_serve_all(deployed_stack):
    deployed_stack.wait_until_ready()
    seeds = itertools.count()

    def have_both_served():
        fetch_first_odds(deployed_stack.client, next(seeds))
        return len(count_calls(deployed_stack, "FindOptions")) == 2

    wait_until(have_both_served)
    pid = deployed_stack.pid("forecast")
    with deployed_stack.frozen(pid):  # the supervisor too, so that nothing restarts it
        os.kill(pid, signal.SIGKILL)
        for seed in itertools.islice(seeds, 6):
            assert fetch_first_odds(deployed_stack.client, seed) > 0
        for _ in range(2):
            assert deployed_stack.client.parameters("tank-duel")


def test_the_sdk_uses_tls_for_an_address_that_is_not_loopback(monkeypatch):
    monkeypatch.setattr("maproom.client.connection.is_loopback", lambda host: False)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        connect(f"127.0.0.1:{listener.getsockname()[1]}", "secret", 0) as client,
        ThreadPoolExecutor() as pool,
    ):
        error_future = pool.submit(expect_error, client.status)
        with listener.accept()[0] as connection:
            assert connection.recv(2) == TLS_HANDSHAKE_PREFIX
        assert error_future.result().code == grpc.StatusCode.UNAVAILABLE
