"""An algorithm and a network in a package of their own.

pip install ./examples/plugin
maproom train gymnasium:CartPole-v1 --algo self-imitation --network gated --out mine.onnx
"""

import torch
from torch import nn

from maproom.trainer.algorithms import Algorithm
from maproom.trainer.learners.learner import mean_over, of_actions
from maproom.trainer.learners.on_policy import OnPolicy
from maproom.trainer.networks.trunks import Trunk
from maproom.trainer.settings import OnPolicySettings


class Gated(Trunk):
    """The summary of the situation decides how much of each unit's embedding gets through."""

    def __init__(self, spec, width):
        super().__init__(spec, width)
        self.gate = nn.Linear(width, width)

    def forward(self, embedding, seen):
        gate = 2 * torch.sigmoid(self.gate(embedding.summary))
        return embedding._replace(units=embedding.units * gate)


class SelfImitation(OnPolicy):
    """It copies those of its own actions that turned out better than it expected."""

    def loss(self, batch, through):
        log_chances, values, _ = self.rollouts.judge(batch.seen)
        gain = of_actions(log_chances, batch.actions) * batch.advantages.clamp(min=0)
        return mean_over((values - batch.returns).square() - gain, batch.running)


SELF_IMITATION = Algorithm(
    "maproom_extras:SelfImitation",
    OnPolicySettings(),
    outside={"games": 128, "minibatch": 512, "reward_scale": 0.05},
)
