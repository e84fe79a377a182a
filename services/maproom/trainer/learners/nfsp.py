"""Neural fictitious self-play."""

import copy
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from maproom.games.features import Observation
from maproom.kernels.jit import Array
from maproom.trainer.learners.dqn import DQNLearner
from maproom.trainer.learners.learner import (
    Learner,
    compute_masked_mean,
    require_feedforward,
)
from maproom.trainer.learners.on_policy import OnPolicy
from maproom.trainer.learners.optimizer import ScheduledOptimizer
from maproom.trainer.learners.rollouts import concatenate_observations
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.networks.network import (
    Actor,
    NetworkConfig,
    PolicyActor,
    as_tensors,
    compute_action_probabilities,
    mask_logits,
)
from maproom.trainer.networks.unit_rows import get_decision_mask
from maproom.trainer.run.actor_player import ActorPolicy
from maproom.trainer.settings import NFSPSettings
from maproom.trainer.tasks.base import ActionSelector, VecEnv

_MAX_RESERVOIR_BYTES = 2**28
_GAMES_PER_CHUNK = 32
_TARGET_KEY = "target_probabilities"  # stored beside the observations


class ReservoirBuffer:
    """An evenly spaced sample of all the chunks added. When full, it drops every other one."""

    def __init__(self) -> None:
        self._chunks: list[TensorDict] = []
        self._added_count = 0
        self._stride = 1
        self._size_bytes = 0

    def add_samples(self, samples: Observation) -> None:
        """Split `samples` into chunks of games, and keep those that fall on the stride."""
        for start in range(0, len(samples["units"]), _GAMES_PER_CHUNK):
            if self._added_count % self._stride == 0:
                games = slice(start, start + _GAMES_PER_CHUNK)
                chunk = as_tensors({name: array[games].copy() for name, array in samples.items()})
                self._chunks.append(chunk)
                self._size_bytes += sum(tensor.nbytes for tensor in chunk.values())
            self._added_count += 1
        if self._size_bytes > _MAX_RESERVOIR_BYTES:
            self._chunks = self._chunks[::2]
            self._stride *= 2
            self._size_bytes //= 2

    def sample_batch(self, batch_size: int) -> TensorDict:
        """Return about `batch_size` samples, as whole chunks drawn with replacement."""
        chunk_count = max(batch_size // _GAMES_PER_CHUNK, 1)
        indices = torch.randint(len(self._chunks), (chunk_count,)).tolist()
        return concatenate_observations([self._chunks[index] for index in indices])


class NFSPLearner(Learner):
    """Neural fictitious self-play (Heinrich and Silver, 2016).

    `responder` learns a best response by reinforcement learning. `actor`, which is the exported
    model, learns the average of all best responses so far, from a reservoir of them:

        loss = -sum over a of best_response(a | s) * log average(a | s)

    The opponent plays the best response in a fraction `anticipation` of the games (the paper's
    eta), and the average policy in the others.
    """

    has_begun: Tensor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        settings = config.settings
        assert isinstance(settings, NFSPSettings)
        self._settings = settings
        self.actor = PolicyActor(config)
        self.responder = OnPolicy(config) if settings.counterfactual else DQNLearner(config)
        require_feedforward(self.actor)
        self._optimizer = ScheduledOptimizer(
            self.actor,
            settings,
            settings.average_rate,
            checkpoint_key="_averaging",
            metric_prefix="average_policy_",
        )
        self.register_buffer("has_begun", torch.tensor(False))
        self._reservoirs = defaultdict[int, ReservoirBuffer](ReservoirBuffer)  # by unit count
        # Set when the warm start is over: the average policy then, and the fraction of the budget
        # that it had averaged. The tuple keeps that copy out of the `state_dict`.
        self._past_average: tuple[Actor, float] | None = None

    def learn(self, envs: Sequence[VecEnv], progress: float) -> None:
        settings = self._settings
        if settings.counterfactual and not self.has_begun:
            self.responder.actor.load_state_dict(self.actor.state_dict())  # it may be pre-trained
        self.has_begun.fill_(True)
        averaging_progress = progress - settings.warm_share
        if self._past_average is None and averaging_progress >= 0:
            # Checkpoints hold no reservoir, so after a resume the average policy replaces it.
            past_progress = 0.0 if self._reservoirs else averaging_progress
            self._past_average = copy.deepcopy(self.actor), past_progress
            self._reservoirs.clear()

        self.responder.learn(envs, progress)
        for env in envs:
            if env.running.any():
                self._store_best_response(env)
        if not self._reservoirs:
            return
        for _ in range(settings.average_updates):
            losses = [
                self._compute_average_policy_loss(reservoir, averaging_progress)
                for reservoir in self._reservoirs.values()
            ]
            self._optimizer.step(torch.stack(losses).mean(), progress)

    def create_opponent(self) -> ActionSelector:
        average_policy = ActorPolicy(self.actor)
        best_response = ActorPolicy(self.responder.actor)
        plays_best_response = np.zeros(0, np.bool_)  # drawn for each game when it starts

        def select_actions(observation: Observation, episode_starts: Array) -> Array:
            nonlocal plays_best_response
            eta = self._settings.anticipation if self._past_average else 1.0
            draws = (torch.rand(len(episode_starts)) < eta).numpy(force=True)
            if len(plays_best_response):
                draws = np.where(episode_starts, draws, plays_best_response)
            plays_best_response = draws

            action_mask = observation["action_mask"]
            has_decision = action_mask[..., 1:].any(axis=(1, 2))
            actions = np.zeros(action_mask.shape[:2], np.int64)
            for policy, games in (
                (best_response, has_decision & plays_best_response),
                (average_policy, has_decision & ~plays_best_response),
            ):
                if games.any():
                    selection = {name: array[games] for name, array in observation.items()}
                    actions[games] = policy(selection, episode_starts[games])
            return actions

        return select_actions

    def _store_best_response(self, env: VecEnv) -> None:
        """Store probabilities, not the actions taken, to keep exploration out of the average."""
        samples = {name: array[env.running] for name, array in env.observation.items()}
        samples[_TARGET_KEY] = ActorPolicy(self.responder.actor).compute_probabilities(samples)
        unit_count = samples["units"].shape[1]
        self._reservoirs[unit_count].add_samples(samples)

    def _compute_average_policy_loss(
        self, reservoir: ReservoirBuffer, averaging_progress: float
    ) -> Tensor:
        batch = reservoir.sample_batch(self._settings.average_samples)
        target_probs = batch[_TARGET_KEY]
        if self._past_average:
            past_actor, past_progress = self._past_average
            if past_progress:
                with torch.no_grad():
                    past_probs = compute_action_probabilities(past_actor(batch).scores, batch)
                past_weight = past_progress / averaging_progress
                target_probs = torch.lerp(target_probs, past_probs, past_weight)
        log_probs = mask_logits(self.actor(batch).scores, batch).log_softmax(dim=2)
        log_likelihoods = (target_probs * log_probs).sum(dim=2)
        return -compute_masked_mean(log_likelihoods, get_decision_mask(batch))
