"""Reads overlays and replays of turns, and plays games as the simulation service does."""

import numpy as np

from maproom.arena.players import get_scripted_player
from maproom.decision.exercise.event_feed import iter_played_turns
from maproom.games import wire
from maproom.games.hex.maps.grid import compute_hex_centre
from maproom.simulation.game_instance import GameInstance
from maproom.v1.board_pb2 import Point
from maproom.v1.game_pb2 import Command, Order


def to_point(column, row):
    x, y = compute_hex_centre(column, row)
    return Point(x=x, y=y)


def read_raster(raster, field="classes"):
    cells = np.frombuffer(getattr(raster, field), np.uint8)
    return cells.reshape(raster.rows, raster.columns)


def read_hex_raster(raster, shape, field="classes"):
    """Return a field of a hex map's raster as an array of the whole map."""
    cells = np.zeros(shape, np.uint8)
    rows = slice(raster.first_row, raster.first_row + raster.rows)
    cells[rows, raster.first_column : raster.first_column + raster.columns] = read_raster(
        raster, field
    )
    return cells


class RecordedGame:
    """One game, with each side's situations and orders."""

    def __init__(self, game, seed=0):
        self.game = game
        self._instance = GameInstance(game, seed)
        self._situations = [self._instance.build_situations()]
        self._commands = []

    @property
    def state_hash(self):
        return self._instance.state_hash

    def step(self, *order_fields):
        """Play a turn. Each side gives the fields of an order for units 1, 2 and so on."""
        sides_fields = (*order_fields, (), ())[: len(self.game.sides)]
        return self._play_orders(
            [Order(unit=unit, **fields) for unit, fields in enumerate(side_fields, 1)]
            for side_fields in sides_fields
        )

    def play_to_end(self, player_name="baseline"):
        player = get_scripted_player(self.game, player_name)
        while not self._situations[-1][0].result:
            views = [wire.parse_situation(self.game, item) for item in self._situations[-1]]
            self._play_orders(
                wire.orders_to_wire(self.game, view, player(view, np.zeros(1, np.int64)))
                for view in views
            )
        return self

    def list_turns(self, side=0):
        orders = [commands[side].orders for commands in self._commands]
        situations = [situations[side] for situations in self._situations]
        return list(iter_played_turns(side, zip(situations, [*orders, ()], strict=True)))[1:]

    def _play_orders(self, orders_by_side):
        commands = [
            Command(turn=self._instance.turn, side=side, orders=orders)
            for side, orders in zip(self.game.sides, orders_by_side, strict=True)
        ]
        self._instance.play_turn(commands)
        assert not any(outcome.reason for outcome in self._instance.outcomes), commands
        self._commands.append(commands)
        self._situations.append(self._instance.build_situations())
        return self
