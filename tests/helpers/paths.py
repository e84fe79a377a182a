"""Paths of the checkout, and of the programs that tests run."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OUTSIDE = ROOT.parent / "shared" / "data"  # third-party reference data
MAPROOM = Path(sys.executable).with_name("maproom")
# A command prefix: new network and PID namespaces, so that all descendants exit with the command.
ISOLATED = ["unshare", "-Urnp", "--fork", "--kill-child", "--mount-proc"]
SYSTEM_PATH = f"{MAPROOM.parent}:{os.environ['PATH']}:/usr/sbin"
needs_outside_data = pytest.mark.skipif(not OUTSIDE.is_dir(), reason="../shared/data is missing")


def get_released_model(game_name):
    """Return the model that release 0.4.0 shipped, which users' data directories still hold."""
    return ROOT / "tests" / "stored" / "models" / f"{game_name}-0.4.0.onnx"


def import_example(name):
    """Return `examples/NAME.py` as a new module."""
    spec = importlib.util.spec_from_file_location(name, ROOT / "examples" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
