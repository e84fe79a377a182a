"""What can be checked on Linux about macOS and Windows, and the distribution of the SDK alone."""

import os
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from helpers.cli import run_cli_error
from helpers.exercises import approve_all
from helpers.paths import ROOT
from helpers.stack import Stack
from maproom.common import platforms
from maproom.pretrained import shipped_model

MACOS = "aarch64-apple-darwin"
WINDOWS = "x86_64-pc-windows-msvc"
CLIENT_DEPENDENCY_FILES = ("grpc", "google", "typing_extensions.py")
# Every Python process of a stack runs this first, and then lacks what macOS lacks.
MACOS_SITECUSTOMIZE = """
import os, socket
for name in [name for name in dir(os) if name.lower().startswith("sched_") and "yield" not in name]:
    delattr(os, name)
del socket.SOCK_SEQPACKET
from maproom.common import platforms
platforms.IS_LINUX = False
"""


def read_project(directory):
    return tomllib.loads((directory / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("directory", "platform", "python_version"),
    [
        (".", MACOS, "3.11"),
        (".", MACOS, "3.14"),
        (".", WINDOWS, "3.11"),
        (".", WINDOWS, "3.14"),
        ("clients", "x86_64-apple-darwin", "3.14"),
        ("clients", WINDOWS, "3.14"),
    ],
)
def test_every_dependency_has_a_wheel(directory, platform, python_version):
    command = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "compile",
        "--system-certs",
        "--only-binary=:all:",
    ]
    command += ["--python-platform", platform, "--python-version", python_version]
    result = subprocess.run(
        [*command, ROOT / directory / "pyproject.toml"],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0", "UV_PYTHON_DOWNLOADS": "never"},
        capture_output=True,
        text=True,
    )
    assert "grpcio==" in result.stdout, result.stderr


def test_a_stack_runs_without_the_calls_that_only_linux_has(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(MACOS_SITECUSTOMIZE)
    environment = {"PYTHONPATH": str(tmp_path), "MAPROOM_PREPARATION_EFFORT": "0.01"}
    with Stack(tmp_path / "data", "--no-console", environment=environment) as stack:
        assert stack.cli("play", "tank-duel", "--approve-all", "--seed", 1)["degraded_turns"] == 0
        assert stack.cli("models", "add", shipped_model("air"), "--name", "copy")["version"] == 1


@pytest.mark.parametrize("arguments", [["up"], ["serve", "gateway"]])
def test_on_windows_the_services_say_where_they_run(monkeypatch, arguments):
    monkeypatch.setattr(platforms, "IS_POSIX", False)
    assert "run it in WSL" in run_cli_error(*arguments)


def test_the_client_has_the_version_and_the_requirements_of_the_whole():
    client, whole = read_project(ROOT / "clients"), read_project(ROOT)
    assert client["version"] == whole["version"]
    assert set(client["dependencies"]) <= set(whole["dependencies"])


@pytest.mark.database_independent
def test_the_example_simulator_runs_on_the_client_alone(stack, client, tmp_path):
    packages = tmp_path / "packages"
    install = "-m", "pip", "install", "-q", "--no-build-isolation", "--no-deps", "--target"
    subprocess.run([sys.executable, *install, packages, ROOT / "clients"], check=True)
    for name in CLIENT_DEPENDENCY_FILES:
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    variables = {"MAPROOM_SERVER": stack.gateway, "MAPROOM_TOKEN": stack.user("simulator").token}
    command = [sys.executable, "-S", ROOT / "examples" / "simulator.py", "--seed", "1"]
    environment = os.environ | variables | {"PYTHONPATH": str(packages)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            approve_all(client.exercise(process.stdout.readline().strip()))
            assert process.communicate(timeout=30)[0] in ("won\n", "lost\n")
        finally:
            process.kill()
