"""The Ray actors: samplers step the environments, predictors run the policy, learners train it."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import ray
import torch
from torch import Tensor, distributed
from torch.distributed import TCPStore  # type: ignore[attr-defined]

from maproom.common.errors import InvalidArgumentError
from maproom.common.user_code import allow_user_code
from maproom.runtime.compilation import ensure_compiled
from maproom.trainer.learners.on_policy import OnPolicy
from maproom.trainer.learners.rollouts import (
    PolicyEvaluation,
    Rollout,
    RolloutCollector,
    concatenate_padded,
)
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.settings import OnPolicySettings
from maproom.trainer.tasks.base import Task

LearnerState = dict[str, Any]  # the result of `TrainingRun.get_learner_state`
_PendingRequest = tuple[TensorDict, asyncio.Future[PolicyEvaluation]]
_COLLECTIVE_TIMEOUT = timedelta(minutes=2)  # for a learner that waits for the others


def register_tensor_serializer() -> None:
    """Send tensors as NumPy arrays. Torch's own pickling of each tensor is many times slower."""
    ray.util.register_serializer(
        Tensor, serializer=lambda tensor: tensor.numpy(force=True), deserializer=torch.tensor
    )


class _RunReplica:
    """Each actor builds its own `TrainingRun`, and uses only the components that it needs."""

    def __init__(self, tasks: Sequence[Task], recipe: Recipe) -> None:
        register_tensor_serializer()
        self._run = TrainingRun(tasks, recipe)


class Predictor(_RunReplica):
    """Evaluates in one batch all the requests that arrived during the previous batch."""

    def __init__(self, tasks: Sequence[Task], recipe: Recipe) -> None:
        super().__init__(tasks, recipe)
        self._collector = RolloutCollector(self._run.actor)
        self._requests = defaultdict[int, list[_PendingRequest]](list)  # by number of units

    async def set_weights(self, weights: TensorDict) -> None:
        self._run.actor.load_state_dict(weights)

    async def evaluate_policy(self, observations: TensorDict) -> PolicyEvaluation:
        loop = asyncio.get_running_loop()
        unit_count = observations["units"].shape[1]
        if not self._requests[unit_count]:
            loop.call_soon(self._process_requests, unit_count)
        future = loop.create_future()
        self._requests[unit_count].append((observations, future))
        evaluation: PolicyEvaluation = await future
        return evaluation

    @torch.no_grad()
    def _process_requests(self, unit_count: int) -> None:
        requests = self._requests.pop(unit_count)
        try:
            batch = {
                name: concatenate_padded([observations[name] for observations, _ in requests])
                for name in requests[0][0]
            }
            log_probs, values, memory = self._collector.judge(batch)
        except Exception as error:  # or the samplers would wait forever
            for _, future in requests:
                future.set_exception(error)
            return
        start = 0
        for observations, future in requests:
            game_count, _, action_count = observations["action_mask"].shape
            rows = slice(start, start + game_count)
            next_memory = None if memory is None else memory[rows]
            future.set_result((log_probs[rows, :, :action_count], values[rows], next_memory))
            start += game_count


class _RemoteCollector(RolloutCollector):
    """Collects rollouts with the policy of a `Predictor`."""

    predictor: Any  # its actor handle

    def judge(self, observations: TensorDict) -> PolicyEvaluation:
        evaluation: PolicyEvaluation = ray.get(self.predictor.evaluate_policy.remote(observations))
        return evaluation


class Sampler(_RunReplica):
    """Steps its own environments, with actions from a predictor."""

    def __init__(self, tasks: Sequence[Task], recipe: Recipe) -> None:
        super().__init__(tasks, recipe)
        ensure_compiled(lambda line: None)  # or a new node's samplers would all compile at once
        self._collector = _RemoteCollector(self._run.actor)

    def collect_rollouts(
        self, predictor: Any, weights: TensorDict, progress: float, learner_count: int
    ) -> list[Any]:
        """Return a list of `EnvStats` for one update, followed by each learner's rollout shards.

        `weights` are for the opponent in self-play.
        """
        run = self._run
        self._collector.predictor = predictor
        run.actor.load_state_dict(weights)
        assert isinstance(run.settings, OnPolicySettings)
        with allow_user_code():  # the recipe is from `maproom train`, and never from a job
            envs = run.select_envs(progress)
        if any(len(env.running) < learner_count for env in envs):
            raise InvalidArgumentError(
                "there are more learners than games in an environment; raise the setting `games`"
            )
        collector = self._collector
        rollouts = collector.collect_rollouts(envs, collector.select_actions, run.settings.horizon)
        shards = [
            [rollout.get_shard(rank, learner_count) for rollout in rollouts]
            for rank in range(learner_count)
        ]
        return [[env.pop_stats() for env in envs], *shards]


class Learner(_RunReplica):
    """One rank of data-parallel training."""

    def open_rendezvous(self, world_size: int) -> tuple[str, int]:
        """Start the process group's store on rank 0, and return its host and port."""
        host = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        self._store = TCPStore(host, 0, world_size, True, _COLLECTIVE_TIMEOUT, False)
        return host, self._store.port

    def join_group(
        self, state: LearnerState, rank: int, world_size: int, store_address: tuple[str, int]
    ) -> None:
        """Load `state`, and wait until every learner has joined the process group."""
        self._rank = rank
        self._run.load_learner_state(state)
        if world_size > 1:
            store = TCPStore(*store_address, timeout=_COLLECTIVE_TIMEOUT) if rank else self._store
            distributed.init_process_group(
                "gloo", None, _COLLECTIVE_TIMEOUT, world_size, rank, store
            )

    def update_policy(
        self, rollouts: list[Rollout], progress: float, seed: int
    ) -> LearnerState | None:
        """Run one update. Rank 0 returns the new state, and its metrics under `metrics`.

        All ranks get one `seed`, so their minibatch orders match and their weights stay equal.
        """
        learner = self._run.learner
        assert isinstance(learner, OnPolicy)
        torch.manual_seed(seed)
        learner.update_policy(rollouts, progress)
        metrics = learner.pop_metrics()
        return None if self._rank else self._run.get_learner_state() | {"metrics": metrics}
