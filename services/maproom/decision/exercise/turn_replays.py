"""A side's played turns as news, and as steps on the map, through the game's presenter."""

from collections.abc import Sequence
from typing import Any

from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Game
from maproom.games.played_turn import PlayedTurn
from maproom.games.presenter import Presenter
from maproom.games.wire import parse_orders, parse_situation
from maproom.v1.board_pb2 import HexGrid
from maproom.v1.overlay_pb2 import TurnReplay


def list_news(presenter: Presenter, turns: Sequence[PlayedTurn]) -> list[str]:
    return [
        f"Turn {turn.number}: {text}" for turn in turns for text in presenter.describe_turn(turn)
    ]


def build_turn_replay(game: Game[Any], turn: PlayedTurn, has_scene: bool = False) -> TurnReplay:
    """Return the replay of a turn that has a `before`. `game` is that of `after`, or later."""
    assert turn.before is not None
    view = parse_situation(game, turn.before)
    try:
        orders = parse_orders(game, view, turn.orders)
    except InvalidArgumentError:  # the simulation refuses such a command, and the side holds
        orders = game.holds(view)
    replay = TurnReplay(turn=turn.number, steps=game.presenter.draw_turn(turn, view, orders))
    if has_scene:
        scene = game.presenter.scene(view, game.holds(view))
        if scene.HasField("grid"):
            scene.grid.CopyFrom(HexGrid(visible=scene.grid.visible))
        replay.start_scene.CopyFrom(scene)
    return replay
