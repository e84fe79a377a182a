"""One exercise's open requests to the advisers, for its commanders and its opponent."""

from collections.abc import Callable
from functools import partial

import numpy as np

from maproom.arena.preparation.local import PREPARED_PLAYERS
from maproom.decision.advice import recommender
from maproom.decision.advice.adviser_client import LOOKAHEAD, Consultation
from maproom.decision.exercise.state import Exercise
from maproom.decision.exercise.state_machine import ConsultationStatus, ConsultationStatuses
from maproom.decision.preparation import selection
from maproom.decision.preparation.job_queue import Priority
from maproom.decision.preparation.target import Target, identify_opponent
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.games.seeds import derive_player_seeds
from maproom.v1.advice_pb2 import Advice, Proposal
from maproom.v1.bus_pb2 import Question
from maproom.v1.preparation_pb2 import Preparation

_STANDING_ASSUMPTION = "Those games had no standing orders."


class SessionConsultations:
    """At most one consultation per side."""

    def __init__(self, dependencies: SessionDependencies, exercise: Exercise) -> None:
        self._advisers = dependencies.advisers
        self._preparations = dependencies.preparations
        self._exercise = exercise
        self._by_side: dict[str, Consultation] = {}

    @property
    def has_open(self) -> bool:
        return bool(self._by_side)

    def get_statuses(self) -> ConsultationStatuses:
        return {
            side: ConsultationStatus.DONE if consultation.is_done else ConsultationStatus.PENDING
            for side, consultation in self._by_side.items()
        }

    def open_consultation(self, side: str, on_done: Callable[[], None]) -> None:
        """Ask the advisers of `side`, and call `on_done` when its status becomes `DONE`."""
        exercise = self._exercise
        is_commanded = side in exercise.commanded_sides
        consultation = Consultation(
            question=_build_question(exercise, side),
            situation=exercise.get_situation(side),
            needs_model=is_commanded or bool(exercise.start.opponent_sha256),
            memory=exercise.side_states[side].memory,
        )
        if is_commanded:
            consultation.select_advisers = partial(
                selection.select_advisers,
                self._preparations,
                self._queue_preparation(side),
                _list_assumptions(exercise, side),
            )
        self._by_side[side] = consultation
        # The opponent has no deadline: a hold in its place would change the game.
        self._advisers.open_consultation(consultation, on_done, has_deadline=is_commanded)

    def build_advice(self, side: str) -> Advice:
        """Return advice from the answers so far, with the model swaps that are new to `side`."""
        exercise = self._exercise
        consultation = self._by_side[side]
        advice = recommender.build_advice(exercise.get_order_parser(side), consultation)
        reported_at_s = exercise.side_states[side].last_reported_swap_at_s
        swaps = consultation.selection.swaps
        advice.swaps.extend(swap for swap in swaps if swap.at_s > reported_at_s)
        return advice

    def build_preparation_status(self, side: str) -> Preparation:
        """Return the state of a commanded side's preparation, and queue that if need be."""
        return self._preparations.build_status(self._queue_preparation(side), with_result=False)

    def pop_opponent_proposal(self, side: str) -> Proposal:
        """Remove and return the opponent's answer, so that it is asked again unless closed."""
        consultation = self._by_side[side]
        return consultation.proposals.pop(consultation.advisers[0])

    def close_consultation(self, side: str) -> None:
        self._advisers.close_consultation(self._by_side.pop(side))

    def close_all(self) -> None:
        for side in list(self._by_side):
            self.close_consultation(side)

    def _queue_preparation(self, side: str) -> Target:
        """A reinforced exercise keeps the preparation of the scenario that it began with."""
        game = self._exercise.start_game
        start = self._exercise.start
        opponent = identify_opponent(
            game, start.opponent, start.opponent_sha256, start.opponent_doctrine.values
        )
        target = self._preparations.create_target(game, side, opponent)
        self._preparations.queue_target(target, Priority.EXERCISE)  # if full, the next turn retries
        return target


def _list_assumptions(exercise: Exercise, side: str) -> list[str]:
    conditions = {
        _STANDING_ASSUMPTION: bool(exercise.list_standing_orders(side)),
        selection.EXTERNAL_ASSUMPTION: exercise.is_external,
        selection.LOOKAHEAD_ASSUMPTION: exercise.start.opponent == LOOKAHEAD,
        selection.REINFORCEMENT_ASSUMPTION: (
            exercise.game.scenario.hash != exercise.start.scenario_hash
        ),
    }
    return [text for text, applies in conditions.items() if applies]


def _build_question(exercise: Exercise, side: str) -> Question:
    start = exercise.start
    game = exercise.game
    question = Question(
        exercise=exercise.id, turn=exercise.turn, side=side, scenario_hash=game.scenario.hash
    )
    if side in exercise.commanded_sides:
        question.script = "expert"
        question.standing_orders.extend(exercise.list_standing_orders(side))
    elif start.opponent_sha256:
        question.model_sha256 = start.opponent_sha256
    elif start.opponent in PREPARED_PLAYERS:
        question.script = "expert"
        question.doctrine.CopyFrom(start.opponent_doctrine)
    else:
        player_seeds = derive_player_seeds(np.array([exercise.seed]), game.sides.index(side))
        question.script = start.opponent
        question.player_seed = int(player_seeds[0])
    return question
