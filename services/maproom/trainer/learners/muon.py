"""The Muon optimizer, in float32."""

import math
from collections import defaultdict

import torch
from torch import Tensor

_RMS_SCALE = 0.2  # makes an update's root mean square about that of AdamW
_PADDING_MULTIPLE = 32  # matrices whose sizes round up to the same multiples share a batch


class Float32Muon(torch.optim.Muon):
    """`torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, and with the same state.

    torch orthogonalises in bfloat16, which most processors emulate at a fraction of the speed. It
    also takes one matrix at a time, and for small ones the calls cost more than the arithmetic.
    """

    def __init__(
        self, parameters: list[torch.nn.Parameter], momentum: float, weight_decay: float = 0.0
    ) -> None:
        super().__init__(
            parameters, momentum=momentum, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"
        )
        self._batches, self._updates = _allocate_updates(parameters)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]  # no learner passes a closure
        (group,) = self.param_groups
        parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
        for parameter in parameters:
            state = self.state[parameter]
            if not state:
                state["momentum_buffer"] = torch.zeros_like(parameter)
            momentum_buffer = state["momentum_buffer"].lerp_(parameter.grad, 1 - group["momentum"])
            # Nesterov's momentum.
            self._updates[parameter].copy_(parameter.grad.lerp(momentum_buffer, group["momentum"]))
        for batch in self._batches:
            _orthogonalize_batch(batch, group["ns_coefficients"], group["ns_steps"], group["eps"])
        for parameter in parameters:
            scale = _RMS_SCALE * math.sqrt(max(parameter.shape))
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
            parameter.add_(self._updates[parameter], alpha=-group["lr"] * scale)


def _allocate_updates(
    parameters: list[torch.nn.Parameter],
) -> tuple[list[Tensor], dict[Tensor, Tensor]]:
    """Return batches of wide matrices, and for each parameter a view of its shape into one.

    The zeros that pad a matrix stay zeros in the iteration, and do not change its result.
    """
    parameters_by_shape = defaultdict[tuple[int, ...], list[Tensor]](list)
    for parameter in parameters:
        padded_sizes = (size + -size % _PADDING_MULTIPLE for size in parameter.shape)
        parameters_by_shape[tuple(sorted(padded_sizes))].append(parameter)
    batches = []
    views = {}
    for shape, members in parameters_by_shape.items():
        batches.append(members[0].new_zeros(len(members), *shape))
        for matrix, member in zip(batches[-1], members, strict=True):
            row_count, column_count = member.shape
            oriented = matrix.T if row_count > column_count else matrix
            views[member] = oriented[:row_count, :column_count]
    return batches, views


def _orthogonalize_batch(
    batch: Tensor, coefficients: tuple[float, float, float], step_count: int, min_norm: float
) -> None:
    """Move each matrix's singular values towards 1, by the quintic Newton-Schulz iteration."""
    linear, cubic, quintic = coefficients
    matrices = batch / torch.linalg.matrix_norm(batch, keepdim=True).clamp(min=min_norm)
    for _ in range(step_count):
        gram = torch.bmm(matrices, matrices.mT)
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    batch.copy_(matrices)
