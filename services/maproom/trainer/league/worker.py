"""The parts of a league that run in worker processes."""

from dataclasses import replace
from pathlib import Path

from maproom.arena.match import evaluate_player
from maproom.arena.player_registry import load_player
from maproom.common.atomic_write import write_atomically
from maproom.games.seeds import FIRST_TRIAL_SEED
from maproom.games.view import LOSS, WIN
from maproom.trainer.league.matchmaker import TrainingAssignment
from maproom.trainer.league.plan import LeaguePlan, get_member_path
from maproom.trainer.run.callbacks import TrainingResult
from maproom.trainer.run.pipeline import (
    CHECKPOINT_FILE,
    evaluate_and_export,
    export_snapshot,
    iterate_updates,
)
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.scenario_task import ScenarioTask
from maproom.v1.league_pb2 import Member, Pairing
from maproom.v1.trainer_pb2 import Progress

# An adversary always follows this range of the schedules, so that it explores in late rounds too.
_ADVERSARY_SCHEDULE_RANGE = (0.4, 0.9)
# The best member is selected on other seeds than those of its trial.
_FIRST_PAIRING_SEED = FIRST_TRIAL_SEED + 10**8


def get_run_directory(plan: LeaguePlan, member_name: str) -> Path:
    """Return the directory of a member's checkpoint."""
    return plan.directory / "runs" / member_name


def train_member(plan: LeaguePlan, assignment: TrainingAssignment, seed: int) -> Progress:
    """Train a member and write its model. An interrupted one resumes from its checkpoint."""
    member = assignment.member
    tasks = {side: ScenarioTask(plan.game, [index]) for index, side in enumerate(plan.game.sides)}
    matches = [(tasks[side], plan.resolve_player(name)) for side, name in assignment.matches]
    run = TrainingRun([ScenarioTask(plan.game)], _create_recipe(plan, assignment, seed), matches)
    parent_model = None
    if member.parent:
        run.load_parent_learner(get_run_directory(plan, member.parent) / CHECKPOINT_FILE)
        parent_model = get_member_path(plan.directory, member.parent).read_bytes()
    for _ in iterate_updates(run, lambda progress: None, get_run_directory(plan, member.name)):
        pass
    model = export_snapshot(run, parent_model)
    write_atomically(get_member_path(plan.directory, member.name), model)
    return run.progress


def play_pairing(plan: LeaguePlan, first_name: str, second_name: str) -> Pairing:
    """Play the league's number of games between two members, with `first_name` on side 0."""
    first = load_player(plan.game, plan.resolve_player(first_name))
    second = load_player(plan.game, plan.resolve_player(second_name))
    seeds = range(_FIRST_PAIRING_SEED, _FIRST_PAIRING_SEED + plan.league.games)
    evaluation = evaluate_player(plan.game, first, second, seeds, side=0)
    return Pairing(
        first=first_name,
        second=second_name,
        games=evaluation.game_count,
        first_wins=evaluation.count_results(WIN),
        second_wins=evaluation.count_results(LOSS),
    )


def finalize_member(plan: LeaguePlan, member: Member, league_progress: Progress) -> TrainingResult:
    """Run a member's trial, and export it as the league's model."""
    run = TrainingRun([ScenarioTask(plan.game)], plan.recipe)
    run.load_parent_learner(get_run_directory(plan, member.name) / CHECKPOINT_FILE)
    run.progress = league_progress
    league = {"rounds": plan.league.rounds, "population": plan.league.population}
    return evaluate_and_export(run, {"league": league} | dict(member.settings))


def _create_recipe(plan: LeaguePlan, assignment: TrainingAssignment, seed: int) -> Recipe:
    member = assignment.member
    round_count = plan.league.rounds
    schedule_range = (member.round - 1) / round_count, member.round / round_count
    return replace(
        plan.recipe.scale_budget(assignment.budget_fraction / round_count),
        seed=seed,
        changes=plan.recipe.changes | dict(sorted(member.settings.items())),
        part=_ADVERSARY_SCHEDULE_RANGE if member.role == Member.ROLE_ADVERSARY else schedule_range,
    )
