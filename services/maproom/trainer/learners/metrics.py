"""The diagnostics that learners record during an update."""

from collections import defaultdict
from statistics import fmean

from torch import Tensor


class MetricRecorder:
    """Averages scalars by name. A tensor is not read until `pop_means`, which would stall a GPU."""

    def __init__(self) -> None:
        self._values = defaultdict[str, list[Tensor | float]](list)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def record(self, **values: Tensor | float) -> None:
        """Add one value to each named metric."""
        for name, value in values.items():
            self._values[name].append(value.detach() if isinstance(value, Tensor) else value)

    def pop_means(self) -> dict[str, float]:
        """Return each metric's mean since the previous call."""
        means = {name: fmean(map(float, values)) for name, values in self._values.items()}
        self._values.clear()
        return means
