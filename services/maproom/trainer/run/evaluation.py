"""Periodic evaluation during training, and the selection of the actor to export."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from maproom.common.errors import InvalidArgumentError
from maproom.trainer.networks.network import Actor
from maproom.trainer.run.actor_player import GreedyPolicy, copy_to_cpu
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.base import SELF_PLAY, HeldOutGames, Task, collect_evaluation_tasks
from maproom.v1.trainer_pb2 import PolicyScore

# Indices among the held-out seeds. The closing trial starts at 0, and a league's pairings at 10**8.
_FIRST_EVALUATION_INDEX = 2 * 10**8
_FIRST_SELECTION_INDEX = 3 * 10**8
_MAX_MATCHES = 16  # each is a batch of its own, so more would be slow


class PeriodicEvaluator:
    """Scores a run's greedy policy `recipe.evaluations` times, and keeps the best actor in `run`.

    It plays `tasks`, by default the run's, against the run's opponents. Every evaluation plays the
    same seeds, so their differences are paired.
    """

    def __init__(self, run: TrainingRun, tasks: Sequence[Task] = ()) -> None:
        recipe = run.recipe
        if tasks and {task.family for task in tasks} != {run.tasks[0].family}:
            raise InvalidArgumentError(
                f"the tasks to evaluate on must be of {run.tasks[0].family}, like those to train on"
            )
        self._run = run
        opponents = [opponent for _, opponent in run.matches]
        self._matches = _list_matches(tasks or run.tasks, opponents)
        is_possible = all(task.can_evaluate_during_training for task, _ in self._matches)
        self._evaluation_count = recipe.evaluations if is_possible else 0
        if recipe.keep == "best" and not self._evaluation_count:
            raise InvalidArgumentError(
                "keep='best' needs periodic evaluations, and this run has none"
            )
        # Self-play seeks an equilibrium, which a score against one opponent does not measure.
        has_self_play = SELF_PLAY in map(str.lower, opponents)
        self._keeps_best = recipe.keep == "best" if recipe.keep else not has_self_play
        self._completed_count = 0

    @property
    def selection_game_count(self) -> int:
        """The number of games that `select_actor` will play."""
        progress = self._run.progress
        has_earlier_best = self._run.best_actor and progress.best_evaluation.steps < progress.steps
        return 2 * self._run.recipe.trial_games if self._keeps_best and has_earlier_best else 0

    def evaluate_if_due(self) -> bool:
        """Evaluate if another `1 / evaluations` of the budget is spent, and return whether so."""
        due_count = math.floor(self._run.progress.done * self._evaluation_count)
        is_due = due_count > self._completed_count
        self._completed_count = due_count
        return is_due and self.evaluate_actor()

    def evaluate_actor(self) -> bool:
        """Set the run's `progress.evaluation`. Return False if the run has no evaluations."""
        if not self._evaluation_count:
            return False
        run = self._run
        game_count = run.recipe.evaluation_games or math.ceil(run.recipe.trial_games / 3)
        score = self._score_actor(run.actor, game_count, _FIRST_EVALUATION_INDEX)
        run.progress.evaluation.CopyFrom(score)
        if not run.best_actor or score.score >= run.progress.best_evaluation.score:
            run.progress.best_evaluation.CopyFrom(score)
            run.best_actor = copy_to_cpu(run.actor)
        return True

    def select_actor(self, on_progress: Callable[[float], None]) -> tuple[Actor, int]:
        """Return the actor to export, and its steps of training.

        The highest of several noisy scores is partly luck. So an earlier best replaces the last
        actor only if it also scores higher on fresh seeds.
        """
        run = self._run
        if run.best_actor and self.selection_game_count:
            best, last = (
                self._score_actor(
                    actor, run.recipe.trial_games, _FIRST_SELECTION_INDEX, on_progress
                )
                for actor in (run.best_actor, run.actor)
            )
            if best.score > last.score:
                return run.best_actor, run.progress.best_evaluation.steps
        return run.actor, run.progress.steps

    def _score_actor(
        self,
        actor: Actor,
        game_count: int,
        first_index: int,
        on_progress: Callable[[float], None] = lambda game_count: None,
    ) -> PolicyScore:
        run = self._run
        policy = GreedyPolicy(actor, run.spec)
        count = math.ceil(game_count / len(self._matches))
        scores = []
        for task, opponent in self._matches:
            games = HeldOutGames(count, first_index, opponent, run.recipe.trial_steps, on_progress)
            scores.append(task.evaluate_policy(policy, games, actor.inputs).scores.mean())
        return PolicyScore(steps=run.progress.steps, score=fmean(scores), games=count * len(scores))


def _list_matches(tasks: Sequence[Task], opponents: Sequence[str]) -> list[tuple[Task, str]]:
    """Return distinct pairs of a task and an opponent. The default one replaces self-play."""
    names = list(dict.fromkeys("" if name.lower() == SELF_PLAY else name for name in opponents))
    fixed_tasks = collect_evaluation_tasks(tasks) or tasks
    matches = [(task, name) for name in names for task in fixed_tasks]
    return matches[:: math.ceil(len(matches) / _MAX_MATCHES)]
