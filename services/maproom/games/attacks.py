"""The optional capability of reporting who attacked whom, for a commander's news and replay."""

from abc import ABC, abstractmethod

from maproom.games.capabilities import Capability
from maproom.games.game import State
from maproom.kernels.jit import Table
from maproom.v1.game_pb2 import Attack


class SupportsAttackReports(Capability, ABC):
    """A turn's attacks can be reported. They are not part of the state, or of its hash."""

    _unsupported_message = "reports no attacks"

    @abstractmethod
    def step_with_attacks(self, state: State, orders: tuple[Table, ...]) -> list[list[Attack]]:
        """Do what `step` does to a batch of one. Return the attacks that each side observed."""
