"""The base class of learners, and the tensor operations that their losses share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from maproom.common.errors import InvalidArgumentError
from maproom.trainer.learners.distributed import all_reduce_count
from maproom.trainer.learners.metrics import MetricRecorder
from maproom.trainer.learners.optimizer import ScheduledOptimizer
from maproom.trainer.networks.network import Actor, NetworkConfig
from maproom.trainer.run.actor_player import ActorPolicy
from maproom.trainer.tasks.base import ActionSelector, VecEnv

_MIN_VARIANCE = 1e-12


class Learner(nn.Module):
    """A learning algorithm, with its networks and optimizers.

    A checkpoint holds its `state_dict`, so the attribute names of modules and buffers must never
    change. It also holds the state of every attribute that is a `ScheduledOptimizer`.

    What it passes to `metrics.record` is logged, beside each optimizer's loss and gradient norm.
    """

    actor: Actor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.metrics = MetricRecorder()

    def learn(self, envs: Sequence[VecEnv], progress: float) -> None:
        """Step each of `envs` a few times, and update the networks from the samples.

        `progress` is the fraction of the training budget that is spent, from 0 to 1.
        """
        raise NotImplementedError

    def create_opponent(self) -> ActionSelector:
        """Return the opponent's policy for one self-play environment."""
        return ActorPolicy(self.actor)

    def sync_target_networks(self) -> None:
        """Copy the actor's weights, which have just been loaded, to any target network."""

    def record_q_metrics(self, q_values: Tensor, targets: Tensor, mask: Tensor) -> None:
        """Record `mean_q_value` and `explained_variance`, from an update's first batch only."""
        if "mean_q_value" not in self.metrics:  # they cost as much as a small layer
            self.metrics.record(
                mean_q_value=compute_masked_mean(q_values, mask),
                explained_variance=compute_explained_variance(q_values, targets, mask),
            )

    def pop_metrics(self) -> dict[str, float]:
        """Return the mean of each metric since the previous call, also of nested learners."""
        recorders = [module.metrics for module in self.modules() if isinstance(module, Learner)]
        recorders += [optimizer.metrics for optimizer in self.get_optimizers().values()]
        return {name: mean for recorder in recorders for name, mean in recorder.pop_means().items()}

    def get_optimizers(self) -> dict[str, ScheduledOptimizer]:
        """Return the optimizers of this learner and its submodules, by their checkpoint names."""
        return {
            f"{module_path}.{attribute.checkpoint_key}".lstrip("."): attribute
            for module_path, module in self.named_modules()
            for attribute in vars(module).values()
            if isinstance(attribute, ScheduledOptimizer)
        }


def of_actions(per_action: Tensor, actions: Tensor) -> Tensor:
    """Gather from (games, units, actions, ...) the entries of `actions`: (games, units, ...)."""
    indices = actions.view(*actions.shape, *[1] * (per_action.ndim - 2))
    return per_action.take_along_dim(indices, dim=2).squeeze(2)


def compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Return the mean of `values` where `mask` is true, in this process alone; 0 if it never is."""
    mask = mask.expand_as(values)
    return (values * mask).sum() / mask.sum().clamp(min=1)


@torch.no_grad()
def compute_explained_variance(predictions: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """Return `1 - Var(targets - predictions) / Var(targets)` where `mask` is true.

    It is 1 for exact predictions, and 0 for a constant one or if the targets do not vary.
    """

    def compute_variance(values: Tensor) -> Tensor:
        return compute_masked_mean((values - compute_masked_mean(values, mask)).square(), mask)

    target_variance = compute_variance(targets)
    error_fraction = compute_variance(targets - predictions) / target_variance
    return torch.where(target_variance > _MIN_VARIANCE, 1 - error_fraction, 0)


def mean_over(values: Tensor, mask: Tensor) -> Tensor:
    """Return a masked mean for a plugin's loss, which is also correct on a cluster.

    There it is a collective, and returns this process's term of the mean over all processes: see
    `all_reduce_count`, which the built-in learners call directly.
    """
    mask = mask.expand_as(values)
    return (values * mask).sum() / all_reduce_count(mask)


def require_discrete(config: NetworkConfig) -> None:
    """Raise InvalidArgumentError if the task's actions are continuous."""
    if config.spec.action_bounds:
        raise InvalidArgumentError("this task's actions are continuous; choose ddpg, maddpg or ppo")


def require_feedforward(actor: Actor) -> None:
    """Raise InvalidArgumentError if `actor` is recurrent."""
    if actor.memory_size:
        raise InvalidArgumentError(
            "a recurrent network needs turns in order; choose ppo, mappo or a2c"
        )
