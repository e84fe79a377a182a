"""Runs Compose's services as processes: `python containers.py CONFIG.json DIRECTORY`.

test_deployment.py starts this in a network namespace with no route out. Each service gets its
command, environment, user, secrets and volumes, a read-only view of this machine, and a host name
that resolves to a loopback address.
"""

import json
import shutil
import ssl
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import grpc
import zmq
from grpc_health.v1 import health_pb2, health_pb2_grpc

from helpers.assertions import wait_until
from helpers.paths import ROOT
from maproom.client import connect
from maproom.kernels.cache import get_cache_root

START_TIMEOUT_S = 240
PROMETHEUS_ADDRESS = "127.0.0.1:9090"
BUS_TIMEOUT_MS = 30_000
HANDSHAKE_FAILURE_EVENTS = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


class Deployment:
    """Starts the services of a resolved Compose configuration, each in a bubblewrap sandbox."""

    def __init__(self, config, directory):
        self.services = config["services"]
        self.addresses = {name: f"127.0.1.{index}" for index, name in enumerate(self.services, 1)}
        self.key_directory = directory / "keys"
        self._secrets = config["secrets"]
        self._directory = directory

    def write_system_files(self):
        hosts = "".join(f"{address} {name}\n" for name, address in self.addresses.items())
        (self._directory / "hosts").write_text(f"127.0.0.1 localhost\n{hosts}")
        users = "postgres:x:999:999::/:\nmaproom:x:10001:10001::/:\n"
        (self._directory / "passwd").write_text(users)

    def read_key(self, name):
        return (self.key_directory / name).read_bytes()

    def start_service(self, name):
        service = self.services[name]
        return self._start_sandboxed(service, service.get("entrypoint") or service["command"])

    def wait_until_healthy(self, name, process):
        service = self.services[name]
        kind, *command = service["healthcheck"]["test"]
        assert kind == "CMD"

        def is_healthy():
            assert process.poll() is None, f"{name} exited with status {process.returncode}"
            return self._start_sandboxed(service, command).wait() == 0

        wait_until(is_healthy, START_TIMEOUT_S)

    def _start_sandboxed(self, service, command):
        assert service["read_only"]
        assert service["user"] != "0"
        options = [*self._prepare_mounts(service), "--unshare-user", "--uid", service["user"]]
        postgresql_directories = Path("/usr/lib/postgresql").glob("*/bin")
        search_path = [Path(sys.executable).parent, *postgresql_directories, "/usr/bin"]
        environment = service["environment"] | {"PATH": ":".join(map(str, search_path))}
        # Compose prints a dollar sign in its escaped form.
        arguments = [argument.replace("$$", "$") for argument in command]
        return subprocess.Popen(
            ["bwrap", *options, "--chdir", "/", "--", *arguments], env=environment
        )

    def _prepare_mounts(self, service):
        """Create the volumes of `service`, and return bubblewrap's mount options."""
        options = ["--ro-bind", "/", "/", "--dev", "/dev"]
        for path in ("/run", "/var/lib", *service["tmpfs"]):
            options += ["--tmpfs", path]
        for path in {ROOT, sys.prefix, sys.base_prefix}:  # a tmpfs may have hidden them
            options += ["--ro-bind", path, path]
        for file_name in ("hosts", "passwd"):
            options += ["--ro-bind", self._directory / file_name, f"/etc/{file_name}"]
        for secret in service["secrets"]:
            options += ["--ro-bind", self._secrets[secret["source"]]["file"], secret["target"]]
        for volume in service.get("volumes", ()):
            source = self._directory / "volumes" / volume["source"]
            if volume["source"] == "kernels":  # the host's cache saves a compilation
                source = get_cache_root()
            source.mkdir(parents=True, exist_ok=True)
            options += ["--bind", source, volume["target"]]
        return options


def check_exercises(client):
    for scenario in ("air-raid", "tank-duel"):
        exercise = client.start(scenario, seed=1)
        for turn in exercise.decisions():
            assert not turn.advice.warnings
            exercise.approve(turn.advice.options[0])
        assert exercise.verify().ok


def check_model_upload(client):
    """Inference validates an upload in a child process, which must work inside the sandbox."""
    model_file = ROOT / "models" / "maproom" / "pretrained" / "air.onnx"
    assert client.add_model(model_file, "validated in a child process").version == 1


def check_preparation(client, directory):
    """Decision prepares in a child process, and keeps the result in its volume."""
    assert client.prepare("tank-duel").result.games
    assert list(directory.glob("volumes/preparations/preparations/*/*.json"))


def fetch_text(url, ca_file, token=""):
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    context = ssl.create_default_context(cafile=ca_file)
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    return opener.open(request, timeout=30).read().decode()


def check_https_endpoints(ca_file, observer_token, owner_token):
    metrics = fetch_text("https://localhost:7459/metrics", ca_file, observer_token)
    assert 'maproom_up{service="expert-2"} 1.0' in metrics
    assert "shipped-air" in fetch_text(
        "https://localhost:7458/v2/models/@air", ca_file, owner_token
    )
    assert fetch_text("https://localhost:8501/_stcore/health", ca_file) == "ok"


def start_prometheus(directory, ca_file, observer_token):
    """Run Prometheus with the shipped configuration, beside the files that it names."""
    directory.mkdir()
    for file in (ROOT / "deploy" / "prometheus.yml", ca_file):
        shutil.copy(file, directory)
    (directory / "maproom-token").write_text(f"{observer_token}\n")
    command = ["prometheus", f"--web.listen-address={PROMETHEUS_ADDRESS}", "--log.level=warn"]
    subprocess.Popen(command, cwd=directory)  # it ends with the PID namespace


def count_scraped_services(ca_file):
    with suppress(OSError):  # Prometheus is starting
        url = f"http://{PROMETHEUS_ADDRESS}/api/v1/query?query=maproom_up==1"
        return len(json.loads(fetch_text(url, ca_file))["data"]["result"])


def can_call(channel):
    try:
        health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
    except grpc.RpcError:
        return False
    return True


def check_internal_ports(deployment):
    """Each internal port must accept only the internal client certificate."""
    ca_certificate = deployment.read_key("internal-ca.crt")
    internal_pem = deployment.read_key("internal.pem")  # the key and the certificate
    gateway_identity = deployment.read_key("gateway.key"), deployment.read_key("gateway.crt")

    def open_tls_channel(address, *identity):
        credentials = grpc.ssl_channel_credentials(ca_certificate, *identity)
        options = [("grpc.ssl_target_name_override", "maproom")]
        return grpc.secure_channel(address, credentials, options)

    for name in set(deployment.services) - {"postgres", "console"}:
        address = f"{deployment.addresses[name]}:7451"
        assert not can_call(grpc.insecure_channel(address)), name
        assert can_call(open_tls_channel(address, internal_pem, internal_pem)), name
        assert not can_call(open_tls_channel(address)), name
        assert not can_call(open_tls_channel(address, *gateway_identity)), name


def can_subscribe(deployment, secret_key):
    """Return True once a bus message arrives, or False once the handshake fails."""
    with (
        zmq.Context() as context,
        context.socket(zmq.SUB) as subscriber,
        subscriber.get_monitor_socket(HANDSHAKE_FAILURE_EVENTS) as failure_monitor,
    ):
        if secret_key:
            subscriber.curve_secretkey = secret_key
            subscriber.curve_publickey = zmq.curve_public(secret_key)
            subscriber.curve_serverkey = deployment.read_key("bus.public")
        subscriber.linger = 0
        subscriber.subscribe("")
        subscriber.connect(f"tcp://{deployment.addresses['bus']}:7453")
        poller = zmq.Poller()
        poller.register(subscriber, zmq.POLLIN)  # heartbeats arrive several times a second
        poller.register(failure_monitor, zmq.POLLIN)
        readable_sockets = dict(poller.poll(BUS_TIMEOUT_MS))
        subscriber.disable_monitor()
        assert readable_sockets, f"no message or handshake failure within {BUS_TIMEOUT_MS} ms"
        return subscriber in readable_sockets


def check_bus_authentication(deployment):
    _, unknown_secret_key = zmq.curve_keypair()
    assert can_subscribe(deployment, deployment.read_key("member.secret"))
    assert not can_subscribe(deployment, unknown_secret_key)
    assert not can_subscribe(deployment, secret_key=None)


def main(config_file, directory):
    deployment = Deployment(json.loads(config_file.read_text()), directory)
    deployment.write_system_files()
    deployment.wait_until_healthy("postgres", deployment.start_service("postgres"))
    processes = {
        name: deployment.start_service(name) for name in deployment.services if name != "postgres"
    }
    token = deployment.read_key("token").decode()
    ca_file = deployment.key_directory / "ca.crt"
    with connect("localhost:7450", token, patience_s=START_TIMEOUT_S, ca=ca_file) as client:
        wait_until(lambda: client.status().ready, START_TIMEOUT_S)
        service_names = {service.name for service in client.status().services}
        assert service_names | {"console"} == set(processes)
        for name, process in processes.items():
            deployment.wait_until_healthy(name, process)
        observer_token = client.add_user("prometheus", "observer").token
        start_prometheus(directory / "prometheus", ca_file, observer_token)
        check_exercises(client)
        check_model_upload(client)
        check_preparation(client, directory)
    wait_until(lambda: count_scraped_services(ca_file) == len(service_names))
    check_https_endpoints(ca_file, observer_token, token)
    check_internal_ports(deployment)
    check_bus_authentication(deployment)
    print("all checks passed")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
