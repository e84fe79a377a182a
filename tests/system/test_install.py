"""The wheel, away from the checkout and without the `train` extra."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from helpers.cli import run_cli_error
from helpers.paths import ROOT
from helpers.stack import Stack
from maproom.games.registry import GAMES

pytestmark = pytest.mark.xdist_group("wheel")
EXCLUDED_PACKAGE_PREFIXES = ("maproom", "editable", "torch", "onnxscript", "pycache")


def copy_warm_up_kernels(cache_root):
    """Copy to `cache_root` only the cached kernels that a first start would compile."""
    warm_up = subprocess.run(
        [sys.executable, "-m", "maproom.supervisor.kernel_warmup", *GAMES],
        env=os.environ | {"NUMBA_DEBUG_CACHE": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    paths = set(re.findall(r"(?:loaded from|saved to) '(.*)'", warm_up.stdout))
    assert paths
    for path in map(Path, paths):
        (cache_root / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, cache_root / path.parent.name)


def link_dependencies(site_packages):
    """Link this environment's packages into `site_packages`, except Maproom and torch."""
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.lstrip("_").startswith(EXCLUDED_PACKAGE_PREFIXES):
            (site_packages / path.name).symlink_to(path)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The `maproom` of a new virtual environment, in which the wheel is installed."""
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "-nw", "-o", directory, ROOT], check=True)
    (wheel,) = directory.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory / "env"], check=True)
    python = directory / "env/bin/python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel], check=True
    )
    (site_packages,) = directory.glob("env/lib/*/site-packages")
    link_dependencies(site_packages)
    return python.with_name("maproom")


@pytest.fixture(scope="module")
def cache_root(tmp_path_factory):
    directory = tmp_path_factory.mktemp("kernels")
    copy_warm_up_kernels(directory)
    return directory


@pytest.fixture(scope="module")
def installed_stack(tmp_path_factory, program, cache_root):
    data = tmp_path_factory.mktemp("installed") / "data"
    with Stack(data, program=program, environment={"NUMBA_CACHE_DIR": str(cache_root)}) as stack:
        yield stack


@pytest.mark.parametrize("scenario", ["air-raid", "jungle-contact"])
def test_the_wheel_plays_on_the_warm_up_kernels_alone(installed_stack, cache_root, scenario):
    kernels_before = set(cache_root.rglob("*.nbc"))
    result = installed_stack.cli("play", scenario, "--approve-all", "--seed", 1)
    assert result["degraded_turns"] == 0
    exercise = installed_stack.client.start(scenario, seed=1)
    for turn in exercise.decisions():
        exercise.board()
        exercise.approve(turn.advice.options[0])
    assert set(cache_root.rglob("*.nbc")) == kernels_before, "a service compiled a kernel"


def test_a_training_job_says_how_to_install_the_train_extra(installed_stack, program):
    arguments = "jobs", "start", "air-raid", "--name", "new"
    error = run_cli_error(*arguments, data=installed_stack.data, program=program)
    assert 'pip install ".[train]"' in error
