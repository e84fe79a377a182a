"""The child process that compiles some of one game's kernel groups, and prints its progress."""

import io
import sys

from maproom.games.loading import load_built_in_game
from maproom.games.registry import GAMES, list_built_in_scenarios
from maproom.games.samples import load_sample_game
from maproom.runtime.shared_cache import enable_concurrent_compilation
from maproom.runtime.warmup import KernelGroup, warm_up_group


def compile_groups(game_name: str, groups: list[KernelGroup]) -> None:
    game_index = list(GAMES).index(game_name)
    enable_concurrent_compilation(
        game_index * len(KernelGroup) + list(KernelGroup).index(groups[0])
    )
    # One write for each line, even with PYTHONUNBUFFERED, since processes share standard output.
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(line_buffering=True, write_through=False)
    for group in groups:
        # Before the game is loaded, which compiles the first kernels.
        print(f"Compiling game {game_index + 1} of {len(GAMES)}, {game_name}: {group.value}")
        warm_up_group(group, load_sample_game(game_name))
    if KernelGroup.RULES in groups:
        # The lobby lists every game's scenarios, even while only the first game can be played.
        for name in list_built_in_scenarios():
            load_built_in_game(name)


if __name__ == "__main__":
    compile_groups(sys.argv[1], [KernelGroup[name] for name in sys.argv[2:]])
