"""The identity, recurrent and attention trunks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from maproom.trainer.networks.layers import Embedding, TensorDict, create_mlp, pool_masked_rows
from maproom.trainer.tasks.base import TaskSpec

_ATTENTION_HEAD_COUNT = 4
_TRANSFORMER_BLOCK_COUNT = 2
_MASKED_ATTENTION_BIAS = -1e4


class Trunk(nn.Module):
    """The base class of trunks. As the identity, it leaves the MLPs of the stem and the head."""

    inputs: tuple[str, ...] = ()  # the keys that it needs from `EncodedView`
    memory_size = 0

    def __init__(self, spec: TaskSpec, width: int) -> None:
        super().__init__()

    def forward(self, embedding: Embedding, observations: TensorDict) -> Embedding:
        return embedding


class RNNTrunk(Trunk):
    """An Elman network over the summary.

    `observations["memory"]` is (games, rows, memory_size). If `observations["episode_starts"]` is
    present, the batch holds consecutive steps of those games, and the memory precedes the first.
    """

    def __init__(self, spec: TaskSpec, width: int) -> None:
        super().__init__(spec, width)
        self.memory_size = width
        self.cell = nn.Linear(2 * width, width)
        # A served model never gets a game's turn on which every unit can only hold, so such a turn
        # must not change the memory. Any other task marks such a turn with an empty mask.
        self._first_deciding_action = 1 if spec.game else 0

    def forward(self, embedding: Embedding, observations: TensorDict) -> Embedding:
        memory = observations["memory"]
        summary = embedding.summary
        action_mask = observations["action_mask"][..., self._first_deciding_action :]
        has_decision = action_mask.flatten(1).any(dim=1)[:, None, None]
        if "episode_starts" not in observations:
            memory = torch.where(has_decision, self.update_memory(summary, memory), memory)
            return embedding._replace(summary=summary + self.get_output(memory), memory=memory)

        sequences = summary, has_decision, observations["episode_starts"]
        steps = zip(*(torch.split(sequence, len(memory)) for sequence in sequences), strict=True)
        outputs = []
        for step_summary, step_has_decision, episode_starts in steps:
            memory = memory * ~episode_starts[:, None, None]
            next_memory = self.update_memory(step_summary, memory)
            memory = torch.where(step_has_decision, next_memory, memory)
            outputs.append(self.get_output(memory))
        return embedding._replace(summary=summary + torch.cat(outputs), memory=memory)

    def update_memory(self, summary: Tensor, memory: Tensor) -> Tensor:
        """Return the memory after one step with the input `summary`."""
        return torch.tanh(self.cell(torch.cat([summary, memory], dim=2)))

    def get_output(self, memory: Tensor) -> Tensor:
        """Return the part of `memory` that is added to the summary."""
        return memory


class LSTMTrunk(RNNTrunk):
    """An LSTM whose memory is the hidden state, then the cell. `nn.LSTM` has no axis for agents."""

    def __init__(self, spec: TaskSpec, width: int) -> None:
        super().__init__(spec, width)
        self.memory_size = 2 * width
        self.cell = nn.Linear(2 * width, 4 * width)

    def update_memory(self, summary: Tensor, memory: Tensor) -> Tensor:
        hidden, cell = memory.chunk(2, dim=2)
        gates = self.cell(torch.cat([summary, hidden], dim=2))
        forget_gate, input_gate, output_gate, candidate = gates.chunk(4, dim=2)
        retained = torch.sigmoid(forget_gate + 1) * cell
        cell = retained + torch.sigmoid(input_gate) * torch.tanh(candidate)
        hidden = torch.sigmoid(output_gate) * torch.tanh(cell)
        return torch.cat([hidden, cell], dim=2)

    def get_output(self, memory: Tensor) -> Tensor:
        return memory[..., : self.memory_size // 2]


class TransformerTrunk(Trunk):
    """Self-attention among units and contacts (Vaswani et al., 2017).

    Agents with separate observations do not attend to each other.
    """

    def __init__(self, spec: TaskSpec, width: int) -> None:
        super().__init__(spec, width)
        self._has_shared_observation = spec.game is not None
        self.contact_in = nn.Linear(width // 2, width)
        self.contact_out = nn.Linear(width, width // 2)
        self.blocks = nn.ModuleList(
            _TransformerBlock(width) for _ in range(_TRANSFORMER_BLOCK_COUNT)
        )
        self.to_summary = nn.Linear(width, width)

    def forward(self, embedding: Embedding, observations: TensorDict) -> Embedding:
        units = embedding.units
        if not self._has_shared_observation:
            tokens = torch.stack([units, embedding.summary], dim=2).flatten(0, 1)
            tokens = self._apply_blocks(tokens, torch.ones_like(tokens[..., 0]))
            return embedding._replace(units=tokens[:, 0].view_as(units))
        unit_count = units.shape[1]
        mask = torch.cat([observations["units"][..., 0], observations["contacts"][..., 0]], dim=1)
        tokens = torch.cat([units, self.contact_in(embedding.contacts)], dim=1)
        tokens = self._apply_blocks(tokens, mask)
        summary = embedding.summary + self.to_summary(pool_masked_rows(tokens, mask[..., None]))
        return Embedding(tokens[:, :unit_count], self.contact_out(tokens[:, unit_count:]), summary)

    def _apply_blocks(self, tokens: Tensor, mask: Tensor) -> Tensor:
        attention_bias = (1 - mask[:, None, None]) * _MASKED_ATTENTION_BIAS
        for block in self.blocks:
            tokens = block(tokens, attention_bias)
        return tokens


class _TransformerBlock(nn.Module):
    """A pre-norm block. In eval mode, torch's own takes a fused path that cannot be exported."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The query-key-value projection, the output projection and the feed-forward network.
        self.asking = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.answer = nn.Linear(width, width)
        self.thinking = nn.Sequential(nn.LayerNorm(width), create_mlp(width, 2 * width, width))

    def forward(self, tokens: Tensor, attention_bias: Tensor) -> Tensor:
        projections = self.asking(tokens).unflatten(2, (3, _ATTENTION_HEAD_COUNT, -1))
        query, key, value = projections.permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(query, key, value, attention_bias)
        tokens = tokens + self.answer(torch.cat(heads.unbind(dim=1), dim=2))
        output: Tensor = tokens + self.thinking(tokens)
        return output
