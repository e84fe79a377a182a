"""Trains and evaluates a paper's arms. Each run stores its results, so none is repeated."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from maproom.arena.match import evaluate_player
from maproom.arena.player_registry import load_opponent
from maproom.arena.players import get_scripted_player
from maproom.common.atomic_write import write_atomically
from maproom.common.errors import FailedPreconditionError
from maproom.games.game import Game, Player
from maproom.games.loading import load_built_in_game
from maproom.games.view import WIN, View
from maproom.trainer.experiments.papers import PAPERS, Arm
from maproom.trainer.learners.dqn import QActor
from maproom.trainer.networks.network import Actor
from maproom.trainer.run.actor_player import GreedyPolicy
from maproom.trainer.run.pipeline import CHECKPOINT_FILE, iterate_updates
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.run.worker_pool import worker_pool
from maproom.trainer.tasks.scenario_task import ScenarioTask, create_player, get_trial_seeds

CLONE_ARM = "clone"
_CURVE_INTERVAL_COUNT = 6
_CURVE_GAME_DIVISOR = 10  # each point of a curve plays a tenth of the final evaluation's games
_TRAINING_TIME_FRACTION = 0.7  # the rest is for start-up and evaluation
_PLAN_FILE = "plan.txt"
_RESULTS_FILE = "results.json"


class ArmResult(BaseModel):
    """The result of one arm with one seed. The losses are means per game."""

    arm: str
    wins: list[bool]
    units_lost: float
    hits_taken: float  # by the objectives
    shots_spent: float
    games_played: int = 0
    curve: list[tuple[float, float]] = []  # the fraction of the budget, and the win rate


class _RunRecord(BaseModel):
    """The content of a run's results file. `results` is empty until the run has finished."""

    results: list[ArmResult] = []
    curve: list[tuple[float, float]] = []


@dataclass(frozen=True)
class ReproductionPlan:
    paper: str  # a key of `PAPERS`
    directory: Path
    minutes: float  # for the whole paper
    seed_count: int
    game_count: int  # of each final evaluation
    core_count: int
    device: str = "cpu"

    @property
    def minutes_per_run(self) -> float:
        run_count = len(PAPERS[self.paper].arms) * self.seed_count
        return _TRAINING_TIME_FRACTION * self.minutes / math.ceil(run_count / self.core_count)


def reproduce_paper(plan: ReproductionPlan, log: Callable[[str], None]) -> list[ArmResult]:
    """Return the results of the paper's scripts, and of each arm with each seed.

    Raises:
        FailedPreconditionError: if `plan.directory` holds the runs of another plan.
    """
    _claim_directory(plan)
    paper = PAPERS[plan.paper]
    task = create_paper_task(plan.paper)
    results = [
        _evaluate_arm(name, task, get_scripted_player(task.game, name), plan.game_count)
        for name in paper.scripts
    ]
    seeds = range(plan.seed_count)
    # Arms that start by cloning share one clone per seed, which counts against each one's budget.
    cloning_arms = [arm for arm in paper.arms if _get_clone_fraction(arm)][:1]
    clone_runs = [(arm, seed) for arm in cloning_arms for seed in seeds]
    arm_runs = [(arm, seed) for seed in seeds for arm in paper.arms]
    with worker_pool(plan.core_count) as pool:
        for runs, is_clone in ((clone_runs, True), (arm_runs, False)):
            futures = [pool.submit(_run_arm, plan, arm, seed, is_clone) for arm, seed in runs]
            for (_, seed), future in zip(runs, futures, strict=True):
                run_results = future.result()
                results += run_results
                log(f"{run_results[0].arm}, seed {seed}: {np.mean(run_results[0].wins):.1%}")
    return results


def create_paper_task(paper_name: str) -> ScenarioTask:
    """Return the paper's task, which plays and clones `baseline`.

    The recipe does not name that opponent, so runs that release 0.4.0 began against its expert
    keep their fingerprints, and resume against the same player.
    """
    return ScenarioTask(load_built_in_game(PAPERS[paper_name].scenario), uses_baseline=True)


def _claim_directory(plan: ReproductionPlan) -> None:
    path = plan.directory / _PLAN_FILE
    fingerprint = repr((plan.paper, round(plan.minutes_per_run, 6), plan.game_count))
    if path.exists() and path.read_text() != fingerprint:
        raise FailedPreconditionError(
            f"{plan.directory} holds a run with another budget; name another folder"
        )
    write_atomically(path, fingerprint.encode())


def _get_clone_fraction(arm: Arm) -> float:
    recipe = Recipe(arm.algorithm, changes=dict(arm.overrides))
    return recipe.resolve_settings(is_game=True).clone_share


def _run_arm(plan: ReproductionPlan, arm: Arm, seed: int, is_clone: bool) -> list[ArmResult]:
    """Train and evaluate the arm's cloning phase if `is_clone`, and otherwise the rest of it."""
    name = CLONE_ARM if is_clone else arm.name
    directory = plan.directory / f"{name} {seed}"
    record = _read_record(directory)
    if record.results:
        return record.results
    clone_fraction = _get_clone_fraction(arm)
    start, end = (0, clone_fraction) if is_clone else (clone_fraction, 1)
    starts_from_clone = start > 0
    overrides = {**arm.overrides, "clone_share": int(is_clone)}
    if starts_from_clone:
        overrides["first_caution"] = 1  # a clone already engages the enemy
    minutes = plan.minutes_per_run * (end - start)
    recipe = Recipe(arm.algorithm, seed, minutes, changes=overrides, device=plan.device)
    task = create_paper_task(plan.paper)
    run = TrainingRun([task], recipe)
    clone_game_count = 0
    if starts_from_clone:
        clone_directory = plan.directory / f"{CLONE_ARM} {seed}"
        run.load_pretrained_actor(clone_directory / CHECKPOINT_FILE)
        (clone_result,) = _read_record(clone_directory).results
        record.curve = record.curve or clone_result.curve
        clone_game_count = clone_result.games_played

    curve_seeds = get_trial_seeds(max(plan.game_count // _CURVE_GAME_DIVISOR, 1))
    for progress in iterate_updates(run, lambda progress: None, directory):
        budget_fraction = start + progress.done * (end - start)
        if budget_fraction * _CURVE_INTERVAL_COUNT >= len(record.curve):
            wins = task.evaluate_wins(_create_greedy_player(task, run.actor), curve_seeds)
            record.curve.append((len(record.curve) / _CURVE_INTERVAL_COUNT, float(wins.mean())))
            _write_record(directory, record)

    actors = {name: run.actor}
    actors |= {f"{name}, mu {mu}": _copy_with_mu(run.actor, mu) for mu in arm.served_with_mu}
    for label, actor in actors.items():
        result = _evaluate_arm(label, task, _create_greedy_player(task, actor), plan.game_count)
        result.games_played = clone_game_count + run.progress.games
        record.results.append(result)
    record.results[0].curve = record.curve
    _write_record(directory, record)
    return record.results


def _create_greedy_player(task: ScenarioTask, actor: Actor) -> Player:
    return create_player(task.game, GreedyPolicy(actor, task.spec), actor.inputs)


def _copy_with_mu(actor: Actor, mu: float) -> Actor:
    actor = copy.deepcopy(actor)
    assert isinstance(actor, QActor)
    actor.mu.fill_(mu)
    return actor


def _read_record(directory: Path) -> _RunRecord:
    path = directory / _RESULTS_FILE
    return _RunRecord.model_validate_json(path.read_bytes()) if path.exists() else _RunRecord()


def _write_record(directory: Path, record: _RunRecord) -> None:
    write_atomically(directory / _RESULTS_FILE, record.model_dump_json().encode())


def _evaluate_arm(name: str, task: ScenarioTask, player: Player, game_count: int) -> ArmResult:
    game = task.game
    side = game.usual_side
    # Initial health and ammunition do not depend on the seed.
    initial_view = game.observe(game.reset(np.zeros(1, np.int64)), side)
    batch_losses = []
    evaluation = evaluate_player(
        game,
        player,
        load_opponent(game, task.default_opponent),
        get_trial_seeds(game_count),
        side,
        on_final_view=lambda view: batch_losses.append(_count_losses(game, initial_view, view)),
    )
    units_lost, hits_taken, shots_spent = np.sum(batch_losses, axis=0) / game_count
    return ArmResult(
        arm=name,
        wins=(evaluation.results == WIN).tolist(),
        units_lost=units_lost,
        hits_taken=hits_taken,
        shots_spent=shots_spent,
    )


def _count_losses(game: Game[Any], before: View, after: View) -> tuple[float, float, float]:
    """Return the units lost, the hits on objectives and the shots spent, over a whole batch."""
    units_lost = (after.units["health"] == 0).sum()
    hits_taken = 0
    if "health" in (after.objectives.dtype.names or ()):
        hits_taken = (before.objectives["health"] - after.objectives["health"]).sum()
    shots_spent = (game.ammunition(before) - game.ammunition(after)).sum()
    return float(units_lost), float(hits_taken), float(shots_spent)
