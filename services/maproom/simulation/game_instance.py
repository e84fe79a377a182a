"""One game in progress."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.attacks import SupportsAttackReports
from maproom.games.capabilities import SupportsReinforcements
from maproom.games.game import Game
from maproom.games.view import RUNNING
from maproom.games.wire import build_situation, parse_orders
from maproom.kernels.jit import Table
from maproom.v1.game_pb2 import Attack, Command, Injection, Outcome, Situation

# An injection, and for a reinforcement the game that results from it.
ResolvedInjection = tuple[Injection, Game[Any] | None]


class GameInstance:
    """The state of one game, which commands advance turn by turn."""

    def __init__(self, game: Game[Any], seed: int) -> None:
        self._game = game
        self._state = game.reset(np.array([seed]))
        self.outcomes: list[Outcome] = []  # of the last turn's commands
        self._attacks: list[list[Attack]] = [[] for _ in game.sides]  # of the last turn, by side

    @property
    def turn(self) -> int:
        return int(self._state.games["turn"][0])

    @property
    def state_hash(self) -> str:
        return hashlib.sha256(self._game.serialize_state(self._state, 0)).hexdigest()

    def build_situations(self) -> list[Situation]:
        situations = []
        for side, attacks in enumerate(self._attacks):
            situation = build_situation(self._game, self._state, side)
            situation.attacks.extend(attacks)
            situations.append(situation)
        return situations

    def play_turn(
        self, commands: Sequence[Command], injections: Sequence[ResolvedInjection] = ()
    ) -> None:
        """Play the current turn, with those of `injections` that belong to it.

        A side whose command is illegal holds, and its outcome says why. Raises
        InvalidArgumentError if the game has ended, or `commands` is not one per side for this turn.
        """
        by_side = {command.side: command for command in commands if command.turn == self.turn}
        if len(commands) != len(by_side) or by_side.keys() != set(self._game.sides):
            sides = " and ".join(self._game.sides)
            raise InvalidArgumentError(
                f"commands: turn {self.turn} is next, and needs one each from {sides}"
            )
        parsed = [self._parse_command(by_side[side]) for side in self._game.sides]
        for injection, reinforced_game in injections:
            if injection.turn == self.turn:
                self._apply_injection(injection, reinforced_game)
        orders = tuple(self._pad_orders(table, side) for side, (table, _) in enumerate(parsed))
        if isinstance(self._game, SupportsAttackReports):
            self._attacks = self._game.step_with_attacks(self._state, orders)
        else:
            self._game.step(self._state, orders)
        self.outcomes = [outcome for _, outcome in parsed]

    def replay(
        self, commands: Sequence[Command], injections: Sequence[ResolvedInjection]
    ) -> Iterator[str]:
        """Play several turns, and yield the state hash after each."""
        for _, turn_commands in itertools.groupby(commands, lambda command: command.turn):
            self.play_turn(list(turn_commands), injections)
            yield self.state_hash

    def _parse_command(self, command: Command) -> tuple[Table, Outcome]:
        """Check against the true state: a command may come from a restored record or `Replay`."""
        view = self._game.observe(self._state, self._game.sides.index(command.side))
        if view.header["result"][0] != RUNNING:
            raise InvalidArgumentError(f"commands: the game ended before turn {self.turn}")
        outcome = Outcome(turn=self.turn, side=command.side, status=Outcome.STATUS_APPLIED)
        try:
            return parse_orders(self._game, view, command.orders), outcome
        except InvalidArgumentError as error:
            outcome.status = Outcome.STATUS_REFUSED
            outcome.reason = str(error)
            return self._game.holds(view), outcome

    def _apply_injection(self, injection: Injection, reinforced_game: Game[Any] | None) -> None:
        if reinforced_game:
            self._switch_game(injection, reinforced_game)
        elif injection.HasField("seed"):
            self._game.reseed(self._state, injection.seed)
        else:
            self._game.resupply(self._state, self._game.get_side_index(injection.resupply))

    def _switch_game(self, injection: Injection, reinforced_game: Game[Any]) -> None:
        # The kernels check no bounds, so the state must not move into an arbitrary scenario.
        expected_fields = SupportsReinforcements.require(self._game).build_reinforced_fields(
            injection.reinforcement, injection.turn
        )
        if not reinforced_game.scenario.has_fields(expected_fields):
            raise InvalidArgumentError(
                f"injections: turn {self.turn} names a scenario that it does not make"
            )
        self._state = SupportsReinforcements.require(reinforced_game).migrate_state(
            self._game, self._state
        )
        self._game = reinforced_game

    def _pad_orders(self, orders: Table, side: int) -> Table:
        """Add a hold for each unit that has arrived during this turn."""
        padded = np.zeros((1, self._game.capacity(side)[0]), orders.dtype)
        padded[:, : orders.shape[1]] = orders
        return padded
