"""The child process that compiles the kernels of the games in its arguments, in that order.

It runs as many `kernel_compiler` processes at a time as there are cores.
"""

import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from maproom.common.child_process import build_child_command
from maproom.common.cpu import count_machine_cores
from maproom.runtime.compilation import get_marker_file

# Names of `KernelGroup`s. The two parts share few kernels, and the last one needs both.
_PARALLEL_PARTS = (
    ("THREATS", "PLAYERS"),
    ("RULES", "SCRIPTS", "ORDER_CHECKS", "FEATURES", "STATE_SAMPLING"),
)
_LAST_PART = ("FORECAST", "PRESENTER")


def compile_games(game_names: Sequence[str]) -> None:
    """Raises CalledProcessError if a part fails."""
    with ThreadPoolExecutor(count_machine_cores()) as executor:
        futures = []
        for name in game_names:
            parts = [executor.submit(_compile_part, name, groups) for groups in _PARALLEL_PARTS]
            futures.append(executor.submit(_finish_game, name, parts))
        for future in futures:
            future.result()


def _finish_game(game_name: str, parts: Sequence[Future[None]]) -> None:
    for part in parts:
        part.result()
    _compile_part(game_name, _LAST_PART)
    get_marker_file(game_name).touch()


def _compile_part(game_name: str, group_names: Sequence[str]) -> None:
    command = build_child_command("maproom.supervisor.kernel_compiler", game_name, *group_names)
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        if child.wait():  # before its standard input is closed, which would end it
            raise subprocess.CalledProcessError(child.returncode, command)


if __name__ == "__main__":
    try:
        compile_games(sys.argv[1:])
    except subprocess.CalledProcessError:
        sys.exit(1)
