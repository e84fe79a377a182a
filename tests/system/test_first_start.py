"""A stack whose second game is still being compiled. The test holds the compiler's lock."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from filelock import FileLock

from helpers.assertions import expect_error, wait_until
from helpers.cli import run_cli_json
from helpers.stack import Stack
from maproom.client import connect
from maproom.common import discovery
from maproom.kernels.cache import get_cache_root
from maproom.runtime.compilation import get_marker_file

CALL_NEW_KERNEL = """
import numba
from maproom.runtime.warmup import warm_up_kernels
warm_up_kernels()
print(numba.njit(lambda: 7)())
"""


@pytest.fixture
def cache_root(tmp_path):
    """A cache with every kernel, in which only the air game is marked as compiled."""
    root = tmp_path / "kernels"
    root.mkdir()
    for directory in filter(os.path.isdir, get_cache_root().iterdir()):
        (root / directory.name).symlink_to(directory)
    (root / get_marker_file("air").name).touch()
    return root


def test_the_first_game_is_played_before_the_stack_is_ready(tmp_path, cache_root):
    data = tmp_path / "data"
    environment = {"NUMBA_CACHE_DIR": str(cache_root)}
    with ThreadPoolExecutor() as executor:
        with FileLock(cache_root / "compiling.lock"):
            stack_future = executor.submit(Stack, data, "--no-console", environment=environment)
            wait_until(discovery.get_token_file(data).exists, 60)
            address = discovery.get_address_file(data).read_text()
            token = wait_until(discovery.get_token_file(data).read_text)
            client = connect(address, token, patience_s=60)
            wait_until(lambda: all(service.healthy for service in client.status().services), 60)
            result = run_cli_json("play", "air-raid", "--approve-all", "--seed", 1, data=data)
            error = expect_error(connect(address, token, patience_s=0).start, "tank-duel")
            was_ready = client.status().ready or stack_future.done()
        with stack_future.result() as stack:
            assert stack.client.status().ready
            assert stack.cli("play", "tank-duel", "--approve-all")["turns"]
    assert result["degraded_turns"] == 0
    assert error.code == grpc.StatusCode.UNAVAILABLE
    assert "the hex game is still being compiled" in str(error)
    assert not was_ready


def test_a_service_compiles_nothing_while_the_cache_is_filled(cache_root):
    def call_new_kernel():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_root)}
        command = [sys.executable, "-c", CALL_NEW_KERNEL]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    with FileLock(cache_root / "compiling.lock"):
        assert "UnavailableError: the hex game" in call_new_kernel().stderr
    assert call_new_kernel().stdout == "7\n"
