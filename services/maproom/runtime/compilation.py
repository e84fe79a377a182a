"""Compiles every kernel once, so that the services do not each do it."""

import subprocess
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

from filelock import FileLock, Timeout

from maproom.common.child_process import build_child_command
from maproom.common.errors import InvalidArgumentError, UnavailableError
from maproom.games.registry import GAMES
from maproom.kernels.cache import get_cache_root, hash_sources

_LOCK_FILE = "compiling.lock"


def ensure_compiled(report_progress: Callable[[str], None]) -> None:
    """Fill the kernel cache unless it is complete, passing each line of progress to the callback.

    Raises InvalidArgumentError if compilation fails.
    """
    if not list_uncompiled_games():
        return
    get_cache_root().mkdir(parents=True, exist_ok=True)
    with FileLock(get_cache_root() / _LOCK_FILE):
        # The process that held the lock may have compiled them.
        if game_names := list_uncompiled_games():
            _compile_in_subprocess(game_names, report_progress)


def get_marker_file(game_name: str) -> Path:
    """Return the file that exists once all kernels of a game are in the cache."""
    return get_cache_root() / f"compiled-{game_name}-{_hash_game_sources(game_name)}"


def list_uncompiled_games() -> list[str]:
    return [name for name in GAMES if not get_marker_file(name).exists()]


def list_compiling_games() -> list[str]:
    """Return the games that `ensure_compiled` has yet to finish, if it runs in any process."""
    lock_file = get_cache_root() / _LOCK_FILE
    if not (lock_file.exists() and (game_names := list_uncompiled_games())):
        return []
    try:
        with FileLock(lock_file, timeout=0):
            return []
    except Timeout:
        return game_names


def require_compiled(*game_names: str) -> None:
    """Raise UnavailableError if one of the games is still being compiled."""
    for name in list_compiling_games():
        if name in game_names:
            raise UnavailableError(
                f"the {name} game is still being compiled, which happens once after an install; "
                "try again in a minute or two"
            )


@cache
def _hash_game_sources(game_name: str) -> str:
    packages = [Path(str(files(name))) for name in ("maproom.kernels", GAMES[game_name])]
    sources = [source for package in packages for source in package.rglob("*.py")]
    return hash_sources([*sources, *(packages[0].parent / "games").glob("*.py")])


def _compile_in_subprocess(game_names: list[str], report_progress: Callable[[str], None]) -> None:
    """Numba would cost the calling process a hundred megabytes that it never releases."""
    command = build_child_command("maproom.supervisor.kernel_warmup", *game_names)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0
    ) as child:
        try:
            for line in child.stdout or ():
                report_progress(line.rstrip())
            child.wait()  # before its standard input is closed, which would end it
        except BaseException:
            child.kill()
            raise
    if child.returncode:
        raise InvalidArgumentError("the kernels did not compile; the error is above")
