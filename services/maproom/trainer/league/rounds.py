"""Runs a league's rounds, and saves the standings after each."""

import itertools
import shutil
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from maproom.common.atomic_write import write_atomically
from maproom.common.payoffs import PayoffTable
from maproom.policy.onnx_policy import OnnxPolicy, read_model
from maproom.trainer.league import worker
from maproom.trainer.league.matchmaker import MUTATED_SETTINGS, Matchmaker, TrainingAssignment
from maproom.trainer.league.plan import LeaguePlan, get_member_path
from maproom.trainer.league.ratings import update_ratings
from maproom.trainer.run.callbacks import TrainingResult
from maproom.trainer.run.worker_pool import worker_pool
from maproom.trainer.tasks.scenario_task import ScenarioTask
from maproom.v1.league_pb2 import Member, Standings
from maproom.v1.trainer_pb2 import Progress

# A new member plays at most this many older ones, so that the pay-off table grows linearly.
_MAX_OLDER_OPPONENTS = 16


def run_league(
    plan: LeaguePlan, worker_count: int, report_progress: Callable[[Progress, Standings], None]
) -> tuple[TrainingResult, Standings]:
    """Play the remaining rounds, and return the best main agent's model and the standings."""
    standings = plan.load_standings()
    if not standings.rounds_done:
        _copy_guest_models(plan, standings)
        plan.save_standings(standings)
    report_progress(_compute_progress(standings), standings)
    with worker_pool(worker_count) as pool:
        while standings.rounds_done < standings.rounds:
            _play_round(plan, standings, pool)
            plan.save_standings(standings)
            _delete_frozen_checkpoints(plan, standings)
            report_progress(_compute_progress(standings), standings)
        best = next(member for member in standings.members if member.name == standings.best)
        future = pool.submit(worker.finalize_member, plan, best, _compute_progress(standings))
        return future.result(), standings


def _copy_guest_models(plan: LeaguePlan, standings: Standings) -> None:
    guests = [member for member in standings.members if not member.is_script]
    for guest, path in zip(guests, plan.league.frozen, strict=True):
        model = read_model(Path(path))
        OnnxPolicy(model).require_game(plan.game)
        write_atomically(get_member_path(plan.directory, guest.name), model)


def _delete_frozen_checkpoints(plan: LeaguePlan, standings: Standings) -> None:
    for member in standings.members:
        if member.role == Member.ROLE_FROZEN:
            shutil.rmtree(worker.get_run_directory(plan, member.name), ignore_errors=True)


def _play_round(plan: LeaguePlan, standings: Standings, pool: Executor) -> None:
    """Train the round's members, play their pairings, and rate every member."""
    rng = np.random.default_rng([plan.recipe.seed, standings.rounds_done])
    new_members = _train_members(plan, _plan_round(plan, standings, rng), rng, pool)
    opponents = _select_opponents(standings, rng)
    for member in standings.members:
        member.role = Member.ROLE_FROZEN
    standings.members.extend(new_members)
    pairs = _list_pairs(standings, opponents, new_members)
    pairings = pool.map(partial(worker.play_pairing, plan), *zip(*pairs, strict=True))
    standings.pairings.extend(pairings)
    update_ratings(standings)
    mains = (member for member in standings.members if member.role == Member.ROLE_MAIN)
    standings.best = max(mains, key=lambda main: main.rating.value).name
    standings.rounds_done += 1


def _plan_round(
    plan: LeaguePlan, standings: Standings, rng: np.random.Generator
) -> list[TrainingAssignment]:
    matchmaker = Matchmaker(standings, plan.league.side, rng)
    if standings.rounds_done:
        return matchmaker.plan_next_round()
    is_hard = ScenarioTask(plan.game).is_hard
    settings = plan.recipe.resolve_settings(is_game=True, is_hard=is_hard).model_dump()
    initial_settings = {name: settings[name] for name in MUTATED_SETTINGS if name in settings}
    return matchmaker.plan_first_round(plan.league.population, initial_settings)


def _train_members(
    plan: LeaguePlan,
    assignments: list[TrainingAssignment],
    rng: np.random.Generator,
    pool: Executor,
) -> list[Member]:
    seeds = rng.integers(2**31, size=len(assignments)).tolist()
    results = pool.map(partial(worker.train_member, plan), assignments, seeds)
    for assignment, progress in zip(assignments, results, strict=True):
        assignment.member.steps = progress.steps
        assignment.member.seconds = progress.seconds
    return [assignment.member for assignment in assignments]


def _select_opponents(standings: Standings, rng: np.random.Generator) -> list[Member]:
    """Return every script and guest, the previous round's members, and a sample of older ones."""
    previous_round = standings.rounds_done
    required = [member for member in standings.members if member.round in (0, previous_round)]
    older = [member for member in standings.members if 0 < member.round < previous_round]
    return required + [older[index] for index in rng.permutation(len(older))[:_MAX_OLDER_OPPONENTS]]


def _list_pairs(
    standings: Standings, opponents: list[Member], new_members: list[Member]
) -> list[tuple[str, str]]:
    """Return the names on the first and second side. Only round 1 pairs two older members."""
    first_side, second_side = standings.sides
    return [
        (first.name, second.name)
        for first, second in itertools.permutations(opponents + new_members, 2)
        if first_side in first.sides and second_side in second.sides
        if first in new_members or second in new_members or not standings.rounds_done
    ]


def _compute_progress(standings: Standings) -> Progress:
    fraction = standings.rounds_done / standings.rounds
    progress = Progress(phase="league" if fraction < 1 else "measuring", done=fraction)
    progress.steps = sum(member.steps for member in standings.members)
    progress.seconds = sum(member.seconds for member in standings.members)
    if fraction:
        payoffs = PayoffTable(standings)
        progress.win_rate = fmean(
            payoffs.get_score(standings.best, member.name) or 0
            for member in standings.members
            if member.is_script
        )
        progress.games = sum(pairing.games for pairing in standings.pairings)
        progress.seconds_left = progress.seconds * (1 / fraction - 1)
    return progress
