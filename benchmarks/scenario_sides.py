"""Resolves a benchmark's SCENARIO arguments to games and sides."""

import re

from maproom.games.loading import load_game
from maproom.generator.splits import FAMILIES_BY_GAME, Split, generate_games

SCENARIO_HELP = "a scenario, or GAME:FIRST-LAST for those indices of each family's test split"


def list_test_sides(game_name, indices):
    """Return a (game, side) for each family and index. The sides alternate along both."""
    family_count = len(FAMILIES_BY_GAME[game_name])
    return [
        (game, (number % family_count + indices[number // family_count]) % len(game.sides))
        for number, game in enumerate(generate_games(game_name, Split.TEST, indices))
    ]


def list_sides(arguments):
    """Return the (game, side) pairs that `arguments` name. A scenario gives its default side."""
    sides = []
    for argument in arguments:
        if match := re.fullmatch(r"(\w+):(\d+)-(\d+)", argument):
            sides += list_test_sides(match[1], range(int(match[2]), int(match[3]) + 1))
        else:
            game = load_game(argument)
            sides.append((game, game.usual_side))
    return sides
