"""The training commands' output: progress lines, the model's path, and standard output."""

import ctypes
import math
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from maproom.cli.output import print_status, require_writable
from maproom.common.errors import InvalidArgumentError

if TYPE_CHECKING:
    from maproom.v1.trainer_pb2 import Progress

# What a run or a league keeps in its --folder.
_RESERVED_NAMES = ("checkpoint.pt", "tensorboard", "league.json", "members", "runs")


class ProgressPrinter:
    """Prints each new evaluation, and the progress every `interval_s` and in a new phase."""

    def __init__(self, is_win_rate: bool, interval_s: float) -> None:
        self._is_win_rate = is_win_rate
        self._interval_s = interval_s
        self._last_print_time = -math.inf
        self._last_stage = "", False
        self._last_evaluation_steps = -1

    def print_progress(self, progress: "Progress", suffix: str = "") -> None:
        from maproom.client import formatting

        stage = progress.phase, progress.done >= 1
        now = time.monotonic()
        if now - self._last_print_time >= self._interval_s or stage != self._last_stage:
            self._last_print_time = now
            self._last_stage = stage
            print_status(f"{formatting.format_progress(progress)} {suffix}".rstrip())
            if progress.metrics and progress.phase != "measuring":
                print_status(f"  {formatting.format_training_metrics(progress)}")
        if progress.evaluation.games and progress.evaluation.steps != self._last_evaluation_steps:
            self._last_evaluation_steps = progress.evaluation.steps
            print_status(formatting.format_policy_evaluation(progress, self._is_win_rate))


def require_model_path(
    output_path: Path, run_directory: Path | None, input_files: Iterable[str | Path] = ()
) -> None:
    """Reject, before training, an `output_path` that is not writable or would overwrite inputs."""
    target = Path(os.path.realpath(output_path))
    require_writable(target)
    if os.path.lexists(target) and not target.is_file():
        raise InvalidArgumentError(f"--out {output_path} is not a regular file")
    if not os.access(target.parent, os.W_OK):  # the file is replaced by a rename
        raise InvalidArgumentError(
            f"--out {output_path}: the directory {target.parent} cannot be written"
        )
    if target.exists() and str(target) in map(os.path.realpath, input_files):
        raise InvalidArgumentError(
            f"--out {output_path} is also an input of this command; choose another name"
        )
    if run_directory:
        directory = run_directory.resolve()
        is_reserved = any(target.is_relative_to(directory / name) for name in _RESERVED_NAMES)
        if is_reserved or directory.is_relative_to(target):
            raise InvalidArgumentError(
                f"--out {output_path} is needed for --folder {run_directory}; choose another name"
            )


@contextmanager
def redirect_stdout_to_stderr() -> Iterator[None]:
    """Redirect what plugins and environments print, including from C code and subprocesses."""

    def flush_stdout() -> None:
        if sys.__stdout__:
            sys.__stdout__.flush()
        ctypes.CDLL(None).fflush(None)

    flush_stdout()
    stdout_descriptor = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        flush_stdout()
        os.dup2(stdout_descriptor, 1)
        os.close(stdout_descriptor)
