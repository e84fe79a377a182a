"""Rebuilds one side's turns from the record of a finished exercise."""

from dataclasses import dataclass, field
from typing import Any

from maproom.decision.exercise.replay import replay_entries
from maproom.decision.exercise.state import GameLookup
from maproom.decision.storage.record_store import Chain
from maproom.games.game import Game
from maproom.v1.advice_pb2 import Advice, StandingOrder
from maproom.v1.game_pb2 import Situation
from maproom.v1.record_pb2 import Instruction, Verdict

MAX_REVIEW_TURNS = 2_000  # as many as a scenario can have; only an external simulator can go beyond


@dataclass
class TurnHistory:
    game: Game[Any]
    situation: Situation
    advice: Advice | None = None
    verdict: Verdict | None = None
    instructions: list[Instruction] = field(default_factory=list)
    standing_orders: list[StandingOrder] = field(default_factory=list)  # as the turn began


def build_history(chain: Chain, get_game: GameLookup, side: str) -> list[TurnHistory]:
    """Return one item per report in `chain`."""
    history: list[TurnHistory] = []
    # The list of the latest turn. Instructions before the first report belong to the first turn.
    instructions: list[Instruction] = []
    for exercise, entry in replay_entries(chain.iter_entries(), get_game):
        if entry.HasField("report"):
            if history:
                instructions = []
            situation = exercise.get_situation(side)
            history.append(TurnHistory(exercise.game, situation, instructions=instructions))
            history[-1].standing_orders = exercise.list_standing_orders(side)
        elif entry.HasField("instruction") and entry.instruction.side in ("", side):
            instructions.append(entry.instruction)
        if history:
            side_state = exercise.side_states[side]
            history[-1].advice = side_state.advice
            history[-1].verdict = side_state.verdict
    return history
