"""On-policy samples: collect a rollout, compute its advantages, and cut it into minibatches."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from maproom.trainer.learners.distributions import create_distribution
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.networks.network import Actor, as_tensors, create_initial_memory
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.base import StepResult, VecEnv

# The parameters of the action distribution, the values, and a recurrent network's next memory.
PolicyEvaluation = tuple[Tensor, Tensor, Tensor | None]
# Maps an environment and those parameters to the actions to take and the actions to store.
BehaviorPolicy = Callable[[VecEnv, Tensor], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class RolloutStep:
    """One step of all the games of an environment, as it was collected."""

    observations: TensorDict
    active: Tensor  # false where the sample must be ignored
    actions: Tensor  # (games, units)
    log_probs: Tensor  # of `actions`
    values: Tensor  # (games, 1), or (games, units) for agents with separate observations


@dataclass(frozen=True)
class Rollout:
    """Consecutive steps of one environment."""

    steps: list[RolloutStep]
    rewards: Tensor  # (steps, games, 1) or (steps, games, units)
    terminated: Tensor  # shaped like `rewards`
    last_observations: TensorDict  # after the last step, for bootstrapping

    def get_shard(self, rank: int, world_size: int) -> "Rollout":
        """Return every `world_size`-th game, starting with game `rank`."""
        games = slice(rank, None, world_size)

        def select_games(observations: TensorDict) -> TensorDict:
            return {name: tensor[games] for name, tensor in observations.items()}

        steps = [
            RolloutStep(
                observations=select_games(step.observations),
                active=step.active[games],
                actions=step.actions[games],
                log_probs=step.log_probs[games],
                values=step.values[games],
            )
            for step in self.steps
        ]
        last_observations = select_games(self.last_observations)
        return Rollout(steps, self.rewards[:, games], self.terminated[:, games], last_observations)


@dataclass
class RolloutBatch:
    """The input of a loss: one step, or consecutive steps concatenated along the first axis.

    Plugins read these fields by name.
    """

    seen: TensorDict  # the observations
    running: Tensor  # false where the sample must be ignored
    actions: Tensor  # (samples, units)
    log_probs: Tensor  # of `actions`, before the update
    advantages: Tensor  # shaped like the values
    returns: Tensor  # the value targets


class RolloutCollector:
    """Runs an actor in environments. A `critic` replaces the actor's own value head."""

    def __init__(self, actor: Actor, critic: Callable[[TensorDict], Tensor] | None = None) -> None:
        self._actor = actor
        self._critic = critic
        self.distribution = create_distribution(actor)
        self._memories = WeakKeyDictionary[VecEnv, Tensor]()

    def judge(self, observations: TensorDict) -> PolicyEvaluation:
        """Evaluate the policy and the value function. Plugins call this method by name.

        Returns:
            The parameters of `distribution`, which for discrete actions are the log-probabilities
            as (games, units, actions); the values; and the next memory.
        """
        output = self._actor(observations)
        values = self._critic(observations) if self._critic else output.values
        parameters = self.distribution.compute_parameters(output.scores, observations)
        return parameters, values, output.memory

    def select_actions(self, env: VecEnv, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """The `BehaviorPolicy` that samples from `distribution`."""
        actions = self.distribution.sample_actions(parameters)
        return actions, actions

    def collect_rollout(self, env: VecEnv, select_actions: BehaviorPolicy, horizon: int) -> Rollout:
        """Step `env` `horizon` times."""
        return self.collect_rollouts([env], select_actions, horizon)[0]

    @torch.no_grad()
    def collect_rollouts(
        self, envs: Sequence[VecEnv], select_actions: BehaviorPolicy, horizon: int
    ) -> list[Rollout]:
        """Step each of `envs` `horizon` times.

        They take turns, so that one with an executor steps while the actor serves the others.
        """
        steps: dict[VecEnv, list[RolloutStep]] = {env: [] for env in envs}
        futures: dict[VecEnv, list[Future[StepResult]]] = {env: [] for env in envs}
        for env in list(envs) * horizon:
            if futures[env]:
                futures[env][-1].result()
            step, env_actions = self._select_step(env, select_actions)
            steps[env].append(step)
            futures[env].append(env.submit_step(env_actions.numpy(force=True)))
        rollouts = []
        for env in envs:
            results = [future.result().to_columns() for future in futures[env]]
            rewards = torch.as_tensor(np.stack([result.rewards for result in results]))
            terminated = torch.as_tensor(np.stack([result.terminated for result in results]))
            rollouts.append(Rollout(steps[env], rewards, terminated, self._get_observations(env)))
        return rollouts

    @torch.no_grad()
    def reevaluate_rollout(self, rollout: Rollout) -> tuple[Rollout, list[Tensor]]:
        """Evaluate a rollout that older weights collected with the current ones.

        Returns:
            The rollout with the current log-probabilities and values, and for each step the
            units' importance weights, truncated at 1.
        """
        steps = []
        importance_weights = []
        for step in rollout.steps:
            parameters, values, _ = self.judge(step.observations)
            log_probs = self.distribution.compute_log_probs(parameters, step.actions)
            steps.append(replace(step, log_probs=log_probs, values=values))
            importance_weights.append((log_probs - step.log_probs).exp().clamp(max=1))
        return replace(rollout, steps=steps), importance_weights

    @torch.no_grad()
    def compute_advantages(
        self,
        rollout: Rollout,
        gamma: float,
        gae_lambda: float,
        importance_weights: Sequence[Tensor] = (),
    ) -> list[RolloutBatch]:
        """Return a batch for each step of `rollout`, with its advantages and returns.

        This is generalized advantage estimation (Schulman et al., 2016):

            A_t = r_t + gamma * (V_t+1 + lambda * A_t+1) - V_t
            R_t = V_t + A_t

        With `importance_weights` it is V-trace (Espeholt et al., 2018): a step's weight scales its
        advantage where that enters its own return and the preceding step's advantage.
        """
        _, next_values, _ = self.judge(rollout.last_observations)
        trace = torch.zeros_like(next_values)
        batches = []
        for index, step in reversed(list(enumerate(rollout.steps))):
            discounts = gamma * ~rollout.terminated[index]
            targets = rollout.rewards[index] + discounts * (next_values + gae_lambda * trace)
            advantages = (targets - step.values) * step.active
            trace = advantages
            if importance_weights:
                # The mean over the units, since their product would cut nearly every trace.
                trace = trace * importance_weights[index].mean(dim=1, keepdim=True)
            returns = step.values + trace
            batches.append(
                RolloutBatch(
                    step.observations,
                    step.active,
                    step.actions,
                    step.log_probs,
                    advantages,
                    returns,
                )
            )
            next_values = step.values
        return batches[::-1]

    def _select_step(
        self, env: VecEnv, select_actions: BehaviorPolicy
    ) -> tuple[RolloutStep, Tensor]:
        """Return the next step of `env` as it is stored, and the actions to take."""
        observations = self._get_observations(env)
        active = torch.as_tensor(env.active)
        parameters, values, memory = self.judge(observations)
        if memory is not None:
            self._memories[env] = memory
        env_actions, actions = select_actions(env, parameters)
        log_probs = self.distribution.compute_log_probs(parameters, actions)
        return RolloutStep(observations, active, actions, log_probs, values), env_actions

    def _get_observations(self, env: VecEnv) -> TensorDict:
        observations = as_tensors(env.observation)
        if self._actor.memory_size:
            initial_memory = create_initial_memory(self._actor, observations)
            observations["memory"] = self._memories.get(env, initial_memory)
            observations["episode_starts"] = torch.as_tensor(env.episode_starts)
        return observations


def iterate_minibatches(
    trajectories: Sequence[list[RolloutBatch]], settings: Settings, epochs: int
) -> Iterator[RolloutBatch]:
    """Yield every minibatch once per epoch, in random order.

    `trajectories` holds each environment's steps. A minibatch is consecutive steps of one
    environment, so that little is copied and a recurrent network can carry its memory through it.
    """
    step_count = max(settings.minibatch * len(trajectories) // settings.games, 1)
    minibatches = [
        concatenate_batches(trajectory[start : start + step_count])
        for trajectory in trajectories
        for start in range(0, len(trajectory), step_count)
    ]
    for _ in range(epochs):
        for index in torch.randperm(len(minibatches)).tolist():
            yield minibatches[index]


def concatenate_batches(batches: list[RolloutBatch]) -> RolloutBatch:
    """Join consecutive steps. The result keeps only the memory from before the first."""
    first = batches[0]
    if len(batches) == 1:
        return first
    observations = {
        name: tensor
        if name == "memory"
        else concatenate_padded([batch.seen[name] for batch in batches])
        for name, tensor in first.seen.items()
    }
    return RolloutBatch(
        seen=observations,
        running=torch.cat([batch.running for batch in batches]),
        actions=torch.cat([batch.actions for batch in batches]),
        log_probs=torch.cat([batch.log_probs for batch in batches]),
        advantages=torch.cat([batch.advantages for batch in batches]),
        returns=torch.cat([batch.returns for batch in batches]),
    )


def concatenate_observations(observations: Sequence[TensorDict]) -> TensorDict:
    """Join observations with the same keys along the first axis."""
    return {
        name: concatenate_padded([observation[name] for observation in observations])
        for name in observations[0]
    }


def concatenate_padded(tensors: list[Tensor]) -> Tensor:
    """Join along the first axis, padding the others with zeros: the contact count varies."""
    shapes = [tensor.shape[1:] for tensor in tensors]
    if all(shape == shapes[0] for shape in shapes):
        return torch.cat(tensors)
    max_shape = [max(sizes) for sizes in zip(*shapes, strict=True)]

    def pad_tensor(tensor: Tensor) -> Tensor:
        sizes = zip(max_shape, tensor.shape[1:], strict=True)
        missing_counts = [max_size - size for max_size, size in sizes]
        padding = [width for count in reversed(missing_counts) for width in (0, count)]
        return functional.pad(tensor, padding) if any(missing_counts) else tensor

    return torch.cat([pad_tensor(tensor) for tensor in tensors])
