"""The gradient step that all neural learners share."""

import torch
from torch import Tensor, nn

from maproom.trainer.learners.distributed import all_reduce_gradients, all_reduce_sum
from maproom.trainer.learners.metrics import MetricRecorder
from maproom.trainer.learners.muon import Float32Muon
from maproom.trainer.settings import Settings

_MAX_GRADIENT_NORM = 1.0


def anneal_linearly(initial_value: float, final_fraction: float, progress: float) -> float:
    """Return `initial_value` at `progress` 0, falling to `final_fraction` of it at 1."""
    return initial_value * (1 - (1 - final_fraction) * progress)


class ScheduledOptimizer:
    """torch's Adam, with gradient clipping and a linear learning-rate schedule.

    With `settings.muon`, Muon updates the weight matrices. The schedule follows training
    progress, which may be measured by the clock, so torch's step-counting schedulers do not apply.

    Args:
        learning_rate: The initial rate, if it is not `settings.rate`.
        checkpoint_key: Names the optimizer's state in checkpoints, so it must never change.
        metric_prefix: Precedes `loss`, `gradient_norm` and `learning_rate` in `metrics`.
    """

    def __init__(
        self,
        module: nn.Module,
        settings: Settings,
        learning_rate: float | None = None,
        *,
        checkpoint_key: str,
        metric_prefix: str = "",
    ) -> None:
        self.checkpoint_key = checkpoint_key
        self.metrics = MetricRecorder()
        self._metric_prefix = metric_prefix
        self._parameters = list(module.parameters())
        self._initial_learning_rate = learning_rate or settings.rate
        self._final_fraction = settings.last_rate

        def uses_muon(parameter: Tensor) -> bool:
            return settings.muon and parameter.ndim == 2 and len(parameter) > 1

        adam_parameters = [parameter for parameter in self._parameters if not uses_muon(parameter)]
        muon_parameters = [parameter for parameter in self._parameters if uses_muon(parameter)]
        self.torch_optimizers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(adam_parameters, eps=1e-5, fused=True)
        ]
        if muon_parameters:
            muon = Float32Muon(muon_parameters, momentum=0.9, weight_decay=settings.weight_decay)
            self.torch_optimizers.append(muon)

    def step(self, loss: Tensor, progress: float) -> None:
        """Backpropagate `loss` and update the parameters. On a cluster this is a collective."""
        for parameter in self._parameters:
            parameter.grad = None
        torch.autograd.backward(loss, inputs=self._parameters)
        all_reduce_gradients(self._parameters)
        norm = nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM, foreach=True)
        learning_rate = anneal_linearly(self._initial_learning_rate, self._final_fraction, progress)
        for optimizer in self.torch_optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
        values: dict[str, Tensor | float] = {
            "loss": all_reduce_sum(loss),
            "gradient_norm": norm,  # before clipping
            "learning_rate": learning_rate,
        }
        self.metrics.record(**{self._metric_prefix + name: value for name, value in values.items()})


@torch.no_grad()
def polyak_update(target: nn.Module, source: nn.Module, tau: float) -> None:
    """Set each parameter of `target` to `(1 - tau) * target + tau * source`."""
    torch._foreach_lerp_(list(target.parameters()), list(source.parameters()), tau)
