"""Completes an instruction for the record, with the scenarios that a reinforcement needs."""

import asyncio
from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache

from maproom.common.errors import FailedPreconditionError
from maproom.decision.exercise.state import Exercise
from maproom.decision.sessions.instructions import prepare_instruction
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.games.capabilities import SupportsReinforcements
from maproom.games.game import Game
from maproom.games.loading import create_game_from_fields
from maproom.v1.game_pb2 import Injection
from maproom.v1.record_pb2 import Instruction

_MAX_ATTEMPTS = 3
_MAX_CACHED_HASHES = 1_024


class InstructionBuilder:
    def __init__(self, scenarios: ScenarioRepository) -> None:
        self._scenarios = scenarios
        # By the previous scenario, the reinforcement and its turn, so that a class shares a build.
        self._reinforced_hashes = LRUCache[tuple[str, bytes, int], str](_MAX_CACHED_HASHES)

    async def build_instruction(
        self, exercise: Exercise, requested: Instruction, user: str
    ) -> Instruction:
        """Return an instruction that is valid now, although turns may be played meanwhile."""
        for _ in range(_MAX_ATTEMPTS):
            instruction = prepare_instruction(exercise, requested, user)
            progress = _get_progress(exercise)
            base_hash, pending = _list_pending_reinforcements(exercise, instruction)
            hashes = await self._store_scenarios(base_hash, pending)
            if _get_progress(exercise) == progress:
                instruction.scenario_hashes.extend(hashes)
                for injection, scenario_hash in zip(pending, hashes, strict=True):
                    if injection is instruction.injection:
                        injection.scenario_hash = scenario_hash
                return instruction
        raise FailedPreconditionError(
            "the exercise moved on meanwhile, and nothing was changed; try again"
        )

    async def _store_scenarios(self, base_hash: str, injections: Sequence[Injection]) -> list[str]:
        """Store the scenario after each reinforcement in turn, and return their hashes."""
        hashes = [base_hash]
        for injection in injections:
            key = (hashes[-1], injection.reinforcement.SerializeToString(), injection.turn)
            if key not in self._reinforced_hashes:
                previous_game = await self._scenarios.load_game(hashes[-1])
                game = await asyncio.to_thread(_build_reinforced_game, previous_game, injection)
                self._scenarios.store_scenario(game)
                self._reinforced_hashes[key] = game.scenario.hash
            hashes.append(self._reinforced_hashes[key])
        return hashes[1:]


def _get_progress(exercise: Exercise) -> tuple[int, int, int]:
    return exercise.turn, exercise.injection_turn, len(exercise.instruction_log.by_id)


def _list_pending_reinforcements(
    exercise: Exercise, instruction: Instruction
) -> tuple[str, list[Injection]]:
    """Return the last scenario that is final, and what will arrive after `instruction`, in order.

    The list is empty unless `instruction` sends or withdraws a reinforcement.
    """
    log = exercise.instruction_log
    withdrawn = log.by_id.get(instruction.withdrawal.id)
    is_new = instruction.injection.HasField("reinforcement")
    if not (is_new or (withdrawn and withdrawn.is_reinforcement)):
        return "", []
    turn = exercise.injection_turn
    final_hashes = [item.scenario_hash for item in exercise.injections if item.turn < turn]
    base_hash = next(filter(None, reversed(final_hashes)), exercise.start.scenario_hash)
    pending = [
        (item.turn, not item.is_announced, item.instruction.injection)
        for item in log.list_reinforcements()
        if item.turn >= turn and item is not withdrawn
    ]
    if is_new:
        injection = instruction.injection
        pending.append((injection.turn, bool(instruction.due_turn), injection))
    pending.sort(key=lambda item: item[:2])
    return base_hash, [injection for *_, injection in pending]


def _build_reinforced_game(game: Game[Any], injection: Injection) -> Game[Any]:
    fields = SupportsReinforcements.require(game).build_reinforced_fields(
        injection.reinforcement, injection.turn
    )
    return create_game_from_fields(fields)
