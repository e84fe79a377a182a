"""The closing trial, whose results a run reports and stores in the model's manifest."""

from collections.abc import Callable
from typing import Any

from maproom.arena.players import get_scripted_player
from maproom.inference.manifest import Trial
from maproom.stats.intervals import estimate_paired_difference
from maproom.trainer.networks.network import Actor
from maproom.trainer.run.actor_player import ActorPolicy, GreedyPolicy, copy_to_cpu
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.base import HeldOutGames, collect_evaluation_tasks
from maproom.trainer.tasks.scenario_task import ScenarioTask, get_trial_seeds


def list_trial_scenarios(run: TrainingRun) -> list[ScenarioTask]:
    """Return the distinct scenarios on which the run is measured."""
    return [task for task in collect_evaluation_tasks(run.tasks) if isinstance(task, ScenarioTask)]


def count_trial_games(run: TrainingRun) -> int:
    """Return how many games the trials report to their `on_progress`."""
    if run.spec.game:
        policy_count = len(list_trial_scenarios(run)) * (2 if run.cloned_actor else 1)
    else:
        policy_count = 2 if run.spec.has_agent_rewards else 1
    return policy_count * run.recipe.trial_games


def run_scenario_trial(
    task: ScenarioTask, run: TrainingRun, actor: Actor, on_progress: Callable[[float], None]
) -> Trial:
    """Play `actor`, the expert and any cloned actor on the same held-out seeds."""
    games = HeldOutGames(run.recipe.trial_games, on_progress=on_progress)
    model_wins = task.evaluate_policy(GreedyPolicy(actor, run.spec), games, actor.inputs).scores
    expert = get_scripted_player(task.game, "expert")
    expert_wins = task.evaluate_wins(expert, get_trial_seeds(games.count))
    trial = Trial(
        scenario=task.name,
        games=games.count,
        model_wins=model_wins.sum(),
        expert_wins=expert_wins.sum(),
    )
    trial.side, trial.opponent = task.get_trial_matchup()
    if run.cloned_actor:
        clone_policy = GreedyPolicy(run.cloned_actor, run.spec)
        clone_wins = task.evaluate_policy(clone_policy, games, actor.inputs).scores
        gain = estimate_paired_difference(model_wins, clone_wins)
        trial.clone_wins = int(clone_wins.sum())
        trial.gain_over_clone = gain.low, gain.high
    return trial


def run_library_trial(
    run: TrainingRun, actor: Actor, on_progress: Callable[[float], None]
) -> dict[str, Any]:
    """Return the results on a Gymnasium, PettingZoo or OpenSpiel task, by name."""
    task = run.tasks[0]
    recipe = run.recipe
    games = HeldOutGames(recipe.trial_games, max_steps=recipe.trial_steps, on_progress=on_progress)
    policy = GreedyPolicy(actor, run.spec)
    returns, truncated_count, max_steps = task.evaluate_policy(policy, games, ())
    truncation = {"truncated_games": truncated_count, "trial_steps": max_steps}
    return {
        "task": task.name,
        "games": len(returns),
        "mean_return": float(returns.mean()),
        **(truncation if truncated_count else {}),
        **task.compute_metrics(ActorPolicy(copy_to_cpu(actor)).compute_probabilities),
        **task.evaluate_against_random(policy, games),
    }
