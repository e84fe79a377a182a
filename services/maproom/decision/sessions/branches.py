"""The start of a branch: an exercise that continues from a turn of a finished one."""

import secrets

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.decision.exercise.state import Exercise
from maproom.games.seeds import MAX_SEED
from maproom.v1 import decision_pb2 as api
from maproom.v1.record_pb2 import Start


def build_branch_start(parent: Exercise, request: api.BranchExerciseRequest) -> Start:
    """Return a `Start` with the parent's history, and without an exercise id or a user."""
    turn = request.turn
    if parent.is_external or not parent.is_playable:
        raise FailedPreconditionError(
            "only an exercise that Maproom's present rules played can be branched"
        )
    if not parent.has_ended:
        raise FailedPreconditionError(
            "a branch would show what lies ahead; finish the exercise first"
        )
    if turn >= parent.turn:
        raise InvalidArgumentError(f"turn: choose from 0 to {parent.turn - 1}")
    start = Start(
        scenario_hash=parent.start.scenario_hash,
        seed=parent.start.seed,
        side=parent.side,
        opponent=parent.start.opponent,
        opponent_sha256=parent.start.opponent_sha256,
    )
    if parent.start.HasField("opponent_doctrine"):
        start.opponent_doctrine.CopyFrom(parent.start.opponent_doctrine)
    if request.side:
        _assign_single_side(start, parent, request.side)
    branch = start.branch
    branch.parent = parent.id
    branch.turn = turn
    branch.commands.extend(command for command in parent.past_commands if command.turn < turn)
    # An instructor's injection in the branch's first turn is left out; a change of seed is kept.
    branch.injections.extend(
        injection
        for injection in parent.injections
        if injection.turn < turn + injection.HasField("seed")
    )
    branch.inherited_orders.extend(parent.list_inherited_orders(turn))
    if not request.same_dice:
        branch.injections.add(turn=turn, seed=secrets.randbelow(MAX_SEED))
    return start


def _assign_single_side(start: Start, parent: Exercise, requested_side: str) -> None:
    """Give a person `requested_side`, and the expert the other side if a person had it."""
    game = parent.game
    start.side = game.sides[game.get_side_index(requested_side)]
    if parent.commanded_sides != (start.side,):
        start.opponent = "expert"
        start.ClearField("opponent_sha256")
        start.ClearField("opponent_doctrine")
