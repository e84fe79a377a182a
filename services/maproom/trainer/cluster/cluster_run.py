"""A training run whose sampling and learning are on Ray actors. Checkpoints stay on the driver."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from maproom.common.errors import InvalidArgumentError, ServiceError, UnavailableError
from maproom.trainer.cluster import actors
from maproom.trainer.cluster.connection import ActorCounts
from maproom.trainer.learners.on_policy import OnPolicy
from maproom.trainer.run.recipe import AUTO_DEVICE, Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.base import EnvStats, Task

_ACTOR_TIMEOUT_S = 300
_MAX_CONSECUTIVE_FAILURES = 5


class ClusterRun(TrainingRun):
    """Sampling continues during updates, so samples are stale, and are weighted as in APPO."""

    def __init__(self, tasks: Sequence[Task], recipe: Recipe, log: Callable[[str], None]) -> None:
        if recipe.device not in (AUTO_DEVICE, "cpu"):
            raise InvalidArgumentError(f"a cluster trains on CPUs, not on device={recipe.device!r}")
        recipe = replace(recipe, device="cpu", env_threads=1)  # an actor reserves one core
        super().__init__(tasks, recipe)
        if not isinstance(self.learner, OnPolicy):
            raise InvalidArgumentError(
                f"{recipe.algorithm} cannot train on a cluster; choose appo or mappo"
            )
        self.settings = self.settings.model_copy(update={"stale": True})
        self._actor_recipe = replace(recipe, demonstrations=(), changes=self.settings.model_dump())
        self._log = log
        self._actor_ids = itertools.count(1)
        self._learners: list[Any] = []
        self._predictors: list[Any] = []
        self._samplers: dict[int, Any] = {}
        # The sampler's index and the references to its shards, by the reference to its `EnvStats`.
        self._pending_samples: dict[Any, tuple[int, list[Any]]] = {}

    def configure_actors(self, actor_counts: ActorCounts) -> None:
        """Call this after `ray.init`. The actors start at the first update."""
        actors.register_tensor_serializer()
        self._actor_counts = actor_counts

    def update_learners(self, shards: Sequence[Any], progress: float, seed: int) -> None:
        """Run one update, in which each learner takes its entry of `shards`."""
        state_refs = [
            learner.update_policy.remote(shard, progress, seed)
            for learner, shard in zip(self._learners, shards, strict=True)
        ]
        state = _get_results(state_refs)[0]
        self.load_learner_state(state)
        self.learner.metrics.record(**state["metrics"])
        self._broadcast_weights()

    def _learn(self, learner_progress: float) -> list[EnvStats]:
        for _ in range(_MAX_CONSECUTIVE_FAILURES):
            try:
                if not self._learners:
                    self._start_actors()
                env_stats, shards = self._receive_samples()
                self.update_learners(shards, learner_progress, self.progress.steps)
                return env_stats
            except RayError as error:
                cause = error.cause if isinstance(error, RayTaskError) else error
                if isinstance(cause, ServiceError):
                    raise cause from None
                self._log(
                    "An actor or its samples were lost. All actors restart from the last update."
                )
                self._kill_actors()
        raise UnavailableError(
            f"the cluster failed {_MAX_CONSECUTIVE_FAILURES} times in a row: {cause}"
        )

    def _start_actors(self) -> None:
        """Samplers start last, because only they are dispensable when cores are scarce."""
        counts = self._actor_counts
        state_ref = ray.put(self.get_learner_state())
        # Prefer the driver's node, because its loss ends the run in any case.
        driver_node = NodeAffinitySchedulingStrategy(
            ray.get_runtime_context().get_node_id(), soft=True, _spill_on_unavailable=True
        )
        self._learners = [
            self._create_actor(actors.Learner, driver_node) for _ in range(counts.learners)
        ]
        self._predictors = [
            self._create_actor(actors.Predictor, driver_node) for _ in range(counts.predictors)
        ]
        store_address = _get_results(self._learners[0].open_rendezvous.remote(counts.learners))
        join_refs = [
            learner.join_group.remote(state_ref, rank, counts.learners, store_address)
            for rank, learner in enumerate(self._learners)
        ]
        _get_results(join_refs + self._broadcast_weights())
        for index in range(counts.samplers):
            self._start_sampler(index)

    def _kill_actors(self) -> None:
        for actor in (*self._learners, *self._predictors, *self._samplers.values()):
            ray.kill(actor)
        self._learners = []
        self._predictors = []
        self._samplers = {}
        self._pending_samples = {}

    def _receive_samples(self) -> tuple[list[EnvStats], list[Any]]:
        """Return the statistics and shard references of the oldest request that is complete."""
        for _ in range(_MAX_CONSECUTIVE_FAILURES * len(self._samplers)):
            ready_refs, _ = ray.wait(list(self._pending_samples), timeout=_ACTOR_TIMEOUT_S)
            if not ready_refs:
                break
            index, shards = self._pending_samples.pop(ready_refs[0])
            try:
                env_stats = _get_results(ready_refs[0])
            except RayTaskError:  # the sampler is alive, and its predictor may not be
                raise
            except RayError:
                self._log("A sampler was lost. A replacement starts when a core is free.")
                ray.kill(self._samplers[index])
                self._start_sampler(index)
            else:
                self._request_samples(index)
                return env_stats, shards
        raise UnavailableError("no sampler returns samples; is Maproom installed on every node?")

    def _start_sampler(self, index: int) -> None:
        self._samplers[index] = self._create_actor(actors.Sampler, "SPREAD")
        self._request_samples(index)

    def _request_samples(self, index: int) -> None:
        learner_count = self._actor_counts.learners
        predictor = self._predictors[index % len(self._predictors)]
        method = self._samplers[index].collect_rollouts.options(num_returns=1 + learner_count)
        stats_ref, *shard_refs = method.remote(
            predictor, self._weights_ref, self.schedule_progress, learner_count
        )
        self._pending_samples[stats_ref] = index, shard_refs

    def _broadcast_weights(self) -> list[Any]:
        self._weights_ref = ray.put(self.actor.state_dict())
        return [predictor.set_weights.remote(self._weights_ref) for predictor in self._predictors]

    def _create_actor(self, actor_class: type, scheduling_strategy: Any) -> Any:
        # Each gets a distinct seed, also after a resume, or samplers would play the same games.
        seed = hash((self.recipe.seed, self.progress.steps, next(self._actor_ids))) % 2**61
        remote_class: Any = ray.remote(actor_class).options(
            num_cpus=1, scheduling_strategy=scheduling_strategy
        )
        return remote_class.remote(self.tasks, replace(self._actor_recipe, seed=seed))


def _get_results(object_refs: Any) -> Any:
    return ray.get(object_refs, timeout=_ACTOR_TIMEOUT_S)
