"""The types that the parts of a network exchange, and the layers that several of them use."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

TensorDict = dict[str, Tensor]
LinearFactory = Callable[[int, int], nn.Module]  # takes the input size and the output size
_INITIAL_NOISE_SIGMA = 0.5


class Embedding(NamedTuple):
    """The output of a stem, and the input and output of a trunk."""

    units: Tensor  # (games, units, width)
    contacts: Tensor  # (games, contacts, width / 2)
    summary: Tensor  # (games, 1, width), or a row for each agent if their observations are separate
    bonus: Tensor | None = None  # (games, units, actions), added to the scores
    memory: Tensor | None = None


def create_mlp(
    input_size: int, hidden_size: int, output_size: int, linear: LinearFactory = nn.Linear
) -> nn.Sequential:
    """Return two linear layers with a ReLU between them.

    The ReLU is not in place: that would make autograd copy a 3-D input's result several times.
    """
    return nn.Sequential(
        linear(input_size, hidden_size), nn.ReLU(), linear(hidden_size, output_size)
    )


def pool_masked_rows(rows: Tensor, mask: Tensor) -> Tensor:
    """Return (games, 1, width): the mean of the rows whose `mask`, (games, rows, 1), is 1."""
    weights = mask / mask.sum(dim=1, keepdim=True).clamp(min=1)
    return (weights * rows).sum(dim=1, keepdim=True)  # `bmm` is slow on so many tiny matrices


class NoisyLinear(nn.Linear):
    """A linear layer with learned, factorized Gaussian noise (Fortunato et al., 2018).

    In training mode the noise is resampled on every call. In evaluation mode there is none.
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features)
        sigma = _INITIAL_NOISE_SIGMA / math.sqrt(in_features)
        self.weight_spread = nn.Parameter(torch.full((out_features, in_features), sigma))
        self.bias_spread = nn.Parameter(torch.full((out_features,), sigma))

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input)
        noise = torch.randn(self.in_features + self.out_features)
        noise = noise.sign() * noise.abs().sqrt()
        input_noise, output_noise = noise.tensor_split([self.in_features])
        weight = self.weight + self.weight_spread * output_noise.outer(input_noise)
        bias = self.bias + self.bias_spread * output_noise
        return functional.linear(input, weight, bias)
