"""Lets `maproom up` serve the first game while the others are compiled."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

from maproom.games.registry import GAMES
from maproom.runtime.compilation import ensure_compiled, list_compiling_games

FIRST_GAME = next(iter(GAMES))
_POLL_INTERVAL_S = 0.2


def compile_first_game(report_progress: Callable[[str], None]) -> Future[None]:
    """Return once `FIRST_GAME` is compiled, with the future of `ensure_compiled`."""
    future = Future[None]()

    def compile_all() -> None:
        try:
            ensure_compiled(report_progress)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(None)

    # A daemon, so that a signal need not wait for it. The compilers exit with this process.
    threading.Thread(target=compile_all, daemon=True).start()
    while wait([future], _POLL_INTERVAL_S).not_done:
        if (game_names := list_compiling_games()) and FIRST_GAME not in game_names:
            return future
    future.result()
    return future
