"""Loads a drill's answers, and keeps its stored grading up to date."""

import asyncio
from collections.abc import Sequence

from maproom.decision.drills.grader import DrillGrader
from maproom.decision.drills.store import DrillStore
from maproom.decision.review.review_queue import ReviewJob
from maproom.decision.review.reviewer import Reviewer
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.v1.decision_pb2 import Exercise
from maproom.v1.drill_pb2 import DrillGrading, DrillResults


class GradingRunner:
    def __init__(
        self, store: DrillStore, scenarios: ScenarioRepository, reviewer: Reviewer
    ) -> None:
        self._store = store
        self._scenarios = scenarios
        self._reviewer = reviewer

    async def load_grader(self, drill_id: str) -> DrillGrader:
        stored = self._store.get_drill(drill_id)
        answers = self._store.list_answers(drill_id)
        game = await self._scenarios.load_game(stored.scenario_hash)
        return await asyncio.to_thread(DrillGrader, game, stored, answers)

    async def grade_drill(
        self, grader: DrillGrader, job: ReviewJob, job_fraction: float = 1
    ) -> DrillGrading:
        """Grade the plans of `grader`, and store the grading unless the drill has changed."""
        grading = await grader.grade_plans(self._reviewer.create_odds_fetcher(job, job_fraction))
        stored = self._store.find_drill(grader.stored.drill.id)
        if stored and stored.drill.playouts == grading.playouts:
            stored.grading.CopyFrom(grading)
            self._store.save_drill(stored)
        return grading


def add_unanswered_students(results: DrillResults, members: Sequence[Exercise]) -> None:
    """List the commanders of the class's exercises `members` who have no answer."""
    answered = {answer.student.casefold() for plan in results.plans for answer in plan.answers}
    names = {member.commander for member in members if member.commander}
    results.unanswered.extend(
        sorted((name for name in names if name.casefold() not in answered), key=str.casefold)
    )


def restrict_to_student(results: DrillResults, student: str) -> None:
    """Remove the other students' names, notes and plans."""
    for plan in results.plans:
        own_answers = [
            answer for answer in plan.answers if answer.student.casefold() == student.casefold()
        ]
        del plan.answers[:]
        plan.answers.extend(own_answers)
        if not own_answers:
            plan.ClearField("rank")
    visible = [plan for plan in results.plans if plan.answers or plan.recommended or plan.played]
    del results.plans[:]
    results.plans.extend(visible)
    results.ClearField("unanswered")
