"""Runs an untrusted model in a child process, with limits on memory and time."""

import asyncio
import json
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from maproom.common.errors import InvalidArgumentError, ServiceError, UnavailableError
from maproom.common.fork_client import start_child, wait_for_exit
from maproom.runtime.resource_limits import limit_resources

MODEL_FILE = "model.onnx"
_CPU_LIMIT_S = 60
_TIMEOUT_S = 140  # wall time, which is longer because the child has a low priority
_MEMORY_LIMIT_BYTES = 4 * 2**30
_sandbox_lock = asyncio.Lock()


async def run_in_sandbox(module: str, files: Mapping[str, Sequence[bytes]]) -> Any:
    """Run `module`, which calls `run_sandbox_job`, in a child process, and return its result.

    The job receives a directory with `files`, each of which is given as chunks. Raises
    `InvalidArgumentError` if the job fails, crashes or exceeds a limit.
    """
    async with _sandbox_lock:
        with await asyncio.to_thread(_write_input_directory, files) as directory:
            try:
                output, exit_status = await _run_child([module, directory])
            finally:
                await asyncio.to_thread(_delete_files, directory)
    if exit_status == -signal.SIGXCPU:
        raise InvalidArgumentError(f"trying the model took over {_CPU_LIMIT_S} s of processor time")
    if not output:
        raise InvalidArgumentError("the model crashed the process that was trying it")
    reply = json.loads(output)
    if "error" in reply:
        raise InvalidArgumentError(reply["error"])
    return reply["result"]


def run_sandbox_job(job: Callable[[Path], Any]) -> None:
    """In the child: apply the limits, run `job`, print its result as JSON, and exit."""
    os.nice(10)
    limit_resources(_MEMORY_LIMIT_BYTES, _CPU_LIMIT_S)
    try:
        reply = {"result": job(Path(sys.argv[1]))}
    except ServiceError as error:
        reply = {"error": str(error)}
    except MemoryError:
        reply = {"error": f"the model needs over {_MEMORY_LIMIT_BYTES // 2**30} GB of memory"}
    print(json.dumps(reply), flush=True)
    os._exit(0)


def _write_input_directory(
    files: Mapping[str, Sequence[bytes]],
) -> tempfile.TemporaryDirectory[str]:
    try:
        directory = tempfile.TemporaryDirectory(prefix="maproom-trial-")
        for name, chunks in files.items():
            with Path(directory.name, name).open("wb") as file:
                file.writelines(chunks)
    except OSError as error:
        raise UnavailableError(f"the model cannot be tried: {error.strerror}") from None
    return directory


async def _run_child(arguments: list[str]) -> tuple[bytes, int]:
    """Return the child's standard output and exit status."""
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb") as reader:
        with os.fdopen(write_descriptor, "wb"):
            child = await start_child(arguments, write_descriptor)
        try:
            output = await asyncio.wait_for(asyncio.to_thread(reader.read), _TIMEOUT_S)
        except TimeoutError:
            raise InvalidArgumentError(f"trying the model took over {_TIMEOUT_S} s") from None
        finally:
            child.kill()
            exit_status = await wait_for_exit(child)
    return output, exit_status


def _delete_files(directory: str) -> None:
    for file in Path(directory).iterdir():
        file.unlink()
