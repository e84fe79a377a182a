"""Loads and computes reviews, for the review, drill and debrief servicers."""

import asyncio

from maproom.common.errors import InvalidArgumentError, ServiceError
from maproom.common.limits import MAX_PLAYOUTS
from maproom.decision.advice.odds_tracker import BUILT_IN_RULES_NOTICE
from maproom.decision.exercise.state import Exercise
from maproom.decision.review import annotations
from maproom.decision.review.estimates import OddsFetcher, ReviewEstimator
from maproom.decision.review.forecast_client import RetryingForecastClient
from maproom.decision.review.history import MAX_REVIEW_TURNS, TurnHistory, build_history
from maproom.decision.review.review_queue import ReviewJob, ReviewQueue
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.v1.forecast_pb2 import ForecastRequest, Odds
from maproom.v1.review_pb2 import Review

_MAX_CONCURRENT_LOADS = 2  # more threads would take the GIL from live turns


class Reviewer:
    """Its callers check the user's access, and submit their jobs to the shared `queue`."""

    def __init__(self, scenarios: ScenarioRepository, dependencies: SessionDependencies) -> None:
        self.queue = ReviewQueue()
        self._scenarios = scenarios
        self._records = dependencies.records
        self._forecast = RetryingForecastClient(dependencies.forecast)
        self._load_slots = asyncio.Semaphore(_MAX_CONCURRENT_LOADS)

    def create_odds_fetcher(self, job: ReviewJob, job_fraction: float = 1) -> OddsFetcher:
        """Return a fetcher for work that is `job_fraction` of `job`, whose progress it updates."""

        async def fetch_odds(request: ForecastRequest, work_fraction: float) -> Odds:
            async with self.queue.acquire_slot(job):
                odds = await self._forecast.fetch_odds(request, job.submitted_at_s)
            job.completed_fraction += job_fraction * work_fraction
            return odds

        return fetch_odds

    async def compute_review(
        self,
        exercise: Exercise,
        side: str,
        playouts: int | None,
        job: ReviewJob,
        job_fraction: float = 1,
    ) -> Review:
        """Return the review with its estimates, or with the `failure` that prevented them."""
        async with self.queue.acquire_slot(job):
            review, history = await self.load_review(exercise, side)
            estimator = await asyncio.to_thread(ReviewEstimator, review, history, playouts)
        del history  # a long review stays in memory while others go first
        try:
            await estimator.add_estimates(self.create_odds_fetcher(job, job_fraction))
        except ServiceError as error:  # outages too: the review is returned without estimates
            review.failure = str(error)
        if review.playouts and exercise.is_external:
            review.assumptions += BUILT_IN_RULES_NOTICE
        return review

    async def load_review(self, exercise: Exercise, side: str) -> tuple[Review, list[TurnHistory]]:
        """Return the review without estimates, and the turns that it was made from."""
        history = await self.load_history(exercise, side)
        async with self._load_slots:
            turns = await asyncio.to_thread(annotations.annotate_turns, history)
        review = Review(exercise=exercise.build_summary(side), sides=exercise.sides, turns=turns)
        return review, history

    async def load_history(self, exercise: Exercise, side: str) -> list[TurnHistory]:
        async with self._load_slots:
            chain = await asyncio.to_thread(self._records.read_chain, exercise.id)
            return await asyncio.to_thread(build_history, chain, self._scenarios.get_game, side)


def require_reviewable_length(exercise: Exercise) -> None:
    if exercise.turn > MAX_REVIEW_TURNS:
        raise InvalidArgumentError(
            f"a review covers {MAX_REVIEW_TURNS:,} turns at most; export the record instead"
        )


def require_playout_limit(playouts: int) -> None:
    if playouts > MAX_PLAYOUTS:
        raise InvalidArgumentError(f"playouts: {playouts:,} is over the limit of {MAX_PLAYOUTS:,}")
