"""An external simulator in lock-step, as a training task."""

from collections.abc import Callable, Collection

import numpy as np

from maproom.arena.match import select_orders
from maproom.client.lockstep import LockstepDriver
from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Player
from maproom.games.seeds import FIRST_TRAINING_SEED, derive_next_seeds
from maproom.games.view import HAZARD, RUNNING, WIN, View
from maproom.games.wire import orders_to_wire
from maproom.kernels.jit import Array, Table
from maproom.runtime import simulator_contract
from maproom.trainer.tasks.base import Opponent, Task
from maproom.trainer.tasks.scenario_task import ScenarioTask, SteppableBatch
from maproom.v1.game_pb2 import Command, Situation
from maproom.v1.lockstep_pb2 import Move

# A simulator's seeds are below 2**31. Trials use the lower half, and training the upper.
_SEED_RANGE_SIZE = 2**30


class ExternalTask(ScenarioTask):
    """Plays the declared side in the simulator behind `driver`, which plays the enemy itself."""

    can_evaluate_during_training = False  # the training games occupy the simulator's slots

    def __init__(self, driver: LockstepDriver) -> None:
        declaration = driver.opening.declaration
        super().__init__(simulator_contract.build_declared_game(declaration))
        self.driver = driver
        self.is_hard = True  # its steps are slow
        self.sides = [self.game.get_side_index(declaration.side)]

    def crop_map(self, scale: float) -> Task:
        return self

    def create_batch(
        self, seeds: Array, side: int, opponent: Opponent, extra_inputs: Collection[str]
    ) -> SteppableBatch:
        if opponent:
            raise InvalidArgumentError(
                "an external simulator plays its own enemy, and takes no opponent"
            )
        return _ExternalBatch(self, seeds[: self.driver.opening.slots])

    def get_trial_matchup(self) -> tuple[str, str]:
        return self.game.sides[self.sides[0]], f"external:{self.driver.opening.simulator}"

    def evaluate_wins(
        self,
        player: Player,
        seeds: range,
        opponent_name: str = "",
        on_progress: Callable[[int], None] = lambda game_count: None,
    ) -> Array:
        wins = []
        slot_count = self.driver.opening.slots
        for start in range(0, len(seeds), slot_count):
            batch_seeds = np.array(seeds[start : start + slot_count])
            batch = _ExternalBatch(self, batch_seeds)
            while not batch.ended.all():
                orders = select_orders(self.game, player, batch.view, batch_seeds)
                batch.step(orders, auto_reset=False)
            wins.append(batch.view.header["result"] == WIN)
            on_progress(len(batch_seeds))
        return np.concatenate(wins)


class _ExternalBatch:
    """A `SteppableBatch` with one game in each of the simulator's slots."""

    def __init__(self, task: ExternalTask, seeds: Array) -> None:
        self.game = task.game
        self._driver = task.driver
        self._seeds = seeds.copy()
        self._side = task.game.sides[task.sides[0]]
        self._situations: dict[int, Situation] = {}
        self._views: dict[int, View] = {}
        self._send_moves([self._prepare_reset(slot) for slot in range(len(seeds))])

    @property
    def ended(self) -> Array:
        ended: Array = self.view.header["result"] != RUNNING
        return ended

    def step(self, orders: Table, auto_reset: bool = True) -> None:
        had_ended = self.ended
        moves = []
        for slot in np.flatnonzero(~had_ended).tolist():
            wire_orders = orders_to_wire(self.game, self._views[slot], orders[slot : slot + 1])
            command = Command(turn=self._situations[slot].turn, side=self._side, orders=wire_orders)
            moves.append(Move(slot=slot, command=command))
        if auto_reset:
            self._seeds[had_ended] = derive_next_seeds(self._seeds[had_ended])
            moves += map(self._prepare_reset, np.flatnonzero(had_ended).tolist())
        self._send_moves(moves)

    def _prepare_reset(self, slot: int) -> Move:
        """Discard the slot's situation, and return the move that resets the slot."""
        self._situations.pop(slot, None)
        seed = int(self._seeds[slot])
        offset = _SEED_RANGE_SIZE if seed >= FIRST_TRAINING_SEED else 0
        return Move(slot=slot, reset_seed=offset + seed % _SEED_RANGE_SIZE)

    def _send_moves(self, moves: list[Move]) -> None:
        situations = self._driver.step(moves)
        simulator = self._driver.opening.simulator
        if len(situations) != len(moves):
            raise InvalidArgumentError(
                f"{simulator} answered {len(moves)} moves with {len(situations)} situations"
            )
        for move, situation in zip(moves, situations, strict=True):
            try:
                self._store_situation(move.slot, situation)
            except InvalidArgumentError as error:
                raise InvalidArgumentError(
                    f"{simulator} broke the contract in slot {move.slot}: {error}"
                ) from None
        self.view = self._concatenate_views([self._views[slot] for slot in range(len(self._seeds))])

    def _store_situation(self, slot: int, situation: Situation) -> None:
        simulator_contract.fill_situation_defaults(situation, self.game, self._side)
        simulator_contract.validate_turn(situation, self.game, self._situations.get(slot))
        self._views[slot] = simulator_contract.build_validated_view(situation, self.game)
        self._situations[slot] = situation

    def _concatenate_views(self, views: list[View]) -> View:
        header = np.concatenate([view.header for view in views])
        contacts = np.zeros((len(views), header["contacts"].max()), self.game.layout.contact)
        hazards = np.zeros((len(views), max(view.hazards.size for view in views)), HAZARD)
        for slot, view in enumerate(views):
            contacts[slot, : view.contacts.shape[1]] = view.contacts[0]
            hazards[slot, : view.hazards.size] = view.hazards.ravel()
        units = np.concatenate([view.units for view in views])
        objectives = np.concatenate([view.objectives for view in views])
        return View(header, units, contacts, objectives, self.game.rules(len(views)), hazards)
