"""Hooks into a training run, and the run's result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import nn

from maproom.v1.trainer_pb2 import Progress


@dataclass(frozen=True)
class TrainingResult:
    """An exported model and its evaluation."""

    model: bytes  # one ONNX file, with its manifest inside
    progress: Progress  # its `seconds` exclude the evaluations, the trials and the export
    trials: list[dict[str, Any]]
    model_steps: int  # the steps that the model had trained for: fewer if it is an earlier one


class Callback:
    """Override any of these methods. One that returns False ends training, and the run exports.

    Their time does not count towards the budget. Each `progress` is a copy, which may be kept.
    """

    def on_start(self, actor: nn.Module, settings: Mapping[str, Any]) -> None:
        """Receive the network that the run updates in place, and the effective settings."""

    def on_update(self, progress: Progress) -> bool | None:
        """Called after each update, whose losses and diagnostics are in `progress.metrics`."""
        return None

    def on_evaluation(self, progress: Progress) -> bool | None:
        """Called after each periodic evaluation, whose result is `progress.evaluation`."""
        return None

    def on_end(self, result: TrainingResult) -> None:
        """Called after the trials and the export."""
