"""Openings: the part of a doctrine that names positions and turns of one scenario."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from maproom.games.capabilities import Capability
from maproom.games.doctrines import Doctrine


class SupportsOpenings(Capability, ABC):
    """The expert can follow an opening.

    Good openings lie far apart, so preparation samples them, where it evolves other constants.
    """

    _unsupported_message = "has no openings"
    opening_limits: ClassVar[Mapping[str, float]]  # each constant's maximum; its minimum is 0

    @abstractmethod
    def sample_openings(self, side: int, rng: np.random.Generator, count: int) -> list[Doctrine]:
        """Return `count` plausible openings for `side`."""

    @abstractmethod
    def vary_opening(self, doctrine: Doctrine, rng: np.random.Generator) -> Doctrine:
        """Return an opening near that of `doctrine`, which has one."""

    @abstractmethod
    def describe_opening(self, doctrine: Doctrine) -> str:
        """Return a verb phrase for the opening of `doctrine`, or "" if it has none."""
