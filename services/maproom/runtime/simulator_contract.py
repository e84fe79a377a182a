"""Validates an external simulator's messages, for exercises, training and `conformance`."""

from collections.abc import Sequence
from typing import Any

from maproom.common.errors import InvalidArgumentError
from maproom.common.names import validate_name
from maproom.common.transport import CONTRACT_VERSION
from maproom.games.game import Game
from maproom.games.loading import create_game, read_upload
from maproom.games.scenario import format_suggestion
from maproom.games.view import View
from maproom.games.wire import parse_situation
from maproom.v1.external_pb2 import Acknowledgement, Confirmation, Declaration, Hello
from maproom.v1.game_pb2 import Attack, Contact, Objective, Outcome, Situation, Unit
from maproom.v1.lockstep_pb2 import Opening

MAX_RUN_LENGTH = 128
MAX_REASON_LENGTH = 500
MAX_END_CONDITION_LENGTH = 60
MAX_EVENTS = 20_000
MAX_SLOTS = 1_024
_OUTCOME_BY_ACKNOWLEDGEMENT = {
    Acknowledgement.STATUS_EXECUTED: Outcome.STATUS_APPLIED,
    Acknowledgement.STATUS_REFUSED: Outcome.STATUS_REFUSED,
    Acknowledgement.STATUS_LATE: Outcome.STATUS_LATE,
}


def build_declared_game(declaration: Declaration) -> Game[Any]:
    """Return the game of the scenario that a simulator declares."""
    if declaration.contract_version != CONTRACT_VERSION:
        raise InvalidArgumentError(
            f"declaration.contract_version: {declaration.contract_version} is not known; "
            f"this Maproom follows version {CONTRACT_VERSION}"
        )
    return create_game(read_upload(declaration.files)[0])


def validate_hello(hello: Hello) -> None:
    validate_name(hello.simulator, "simulator")
    if not 0 < len(hello.run) <= MAX_RUN_LENGTH:
        raise InvalidArgumentError(
            f"hello.run: it needs 1 to {MAX_RUN_LENGTH} characters, such as a UUID"
        )


def validate_opening(opening: Opening) -> None:
    validate_name(opening.simulator, "simulator")
    if not 0 < opening.slots <= MAX_SLOTS:
        raise InvalidArgumentError(f"opening.slots: {opening.slots} is outside 1 to {MAX_SLOTS:,}")


def fill_situation_defaults(situation: Situation, game: Game[Any], side: str) -> None:
    """Set the `side` and `scenario_hash` that a simulator may omit. Raise if they are wrong."""
    if situation.side.lower() not in ("", side):
        raise InvalidArgumentError(f"side: {situation.side[:80]!r} is not the declared one, {side}")
    if situation.scenario_hash not in ("", game.scenario.hash):
        raise InvalidArgumentError(
            "scenario_hash: it is not that of the declared scenario; leave it empty"
        )
    situation.side = side
    situation.scenario_hash = game.scenario.hash
    situation.DiscardUnknownFields()


def validate_turn(situation: Situation, game: Game[Any], previous: Situation | None) -> None:
    """Raise unless `situation` may follow `previous`, which is None for a game's first."""
    if previous is None:
        validate_initial_health(situation, game)
    elif previous.result:
        raise InvalidArgumentError(
            f"turn: the game ended on turn {previous.turn}, so no situation may follow"
        )
    elif situation.turn <= previous.turn:
        raise InvalidArgumentError(
            f"turn: {situation.turn} is out of order; it must be above {previous.turn}"
        )
    max_turns = game.scenario.max_turns
    if situation.turn > max_turns:
        raise InvalidArgumentError(
            f"turn: {situation.turn} is past the declared max_turns, {max_turns}"
        )


def build_validated_view(situation: Situation, game: Game[Any]) -> View:
    """Return the view of `situation`. Raise if it does not match the declared scenario."""
    view = parse_situation(game, situation)
    unit_count, _ = game.capacity(game.get_side_index(situation.side))
    objective_count = len(situation.objectives)
    if len(situation.units) != unit_count:
        raise InvalidArgumentError(
            f"units: {len(situation.units)} are listed and {unit_count} were declared; "
            "list a destroyed one with health 0"
        )
    if objective_count and view.objectives["id"][0, -1] != objective_count:
        raise InvalidArgumentError(
            f"objectives: their ids must be 1 to {objective_count}, in the declared order"
        )
    _validate_events(situation, game)
    _validate_attacks(situation)
    _validate_presence(situation)
    _validate_end_condition(situation)
    return view


def _validate_presence(situation: Situation) -> None:
    """Reject an absent unit with no `health`, which would count as a loss."""
    for index, unit in enumerate(situation.units):
        if unit.presence and unit.health <= 0:
            raise InvalidArgumentError(
                f"units[{index}].health: it is 0 or left out, but presence is set; "
                "a unit that is off the map keeps its health"
            )


def _validate_end_condition(situation: Situation) -> None:
    condition = situation.end_condition
    if condition and not situation.result:
        raise InvalidArgumentError(
            f"end_condition: {condition[:80]!r} needs a result; leave it empty while the game runs"
        )
    if len(condition) > MAX_END_CONDITION_LENGTH or not condition.isprintable():
        raise InvalidArgumentError(
            f"end_condition: it may have {MAX_END_CONDITION_LENGTH} printable characters at most"
        )


def _validate_events(situation: Situation, game: Game[Any]) -> None:
    if len(situation.events) > MAX_EVENTS:
        raise InvalidArgumentError(
            f"events: {len(situation.events):,} are over the limit of {MAX_EVENTS:,}"
        )
    max_ids = {"unit": len(situation.units), "objective": len(situation.objectives)}
    for index, event in enumerate(situation.events):
        if event.kind not in game.layout.events:
            hint = format_suggestion(event.kind[:80], game.layout.events)
            raise InvalidArgumentError(
                f"events[{index}].kind: {event.kind[:80]!r} is unknown; {hint}"
            )
        for field, max_id in max_ids.items():
            if not 0 <= getattr(event, field) <= max_id:
                raise InvalidArgumentError(
                    f"events[{index}].{field}: there is no id {getattr(event, field)}"
                )


def _validate_attacks(situation: Situation) -> None:
    if len(situation.attacks) > MAX_EVENTS:
        raise InvalidArgumentError(
            f"attacks: {len(situation.attacks):,} are over the limit of {MAX_EVENTS:,}"
        )
    for index, attack in enumerate(situation.attacks):
        if not attack.kind or attack.kind not in Attack.Kind.values():
            raise InvalidArgumentError(f"attacks[{index}].kind: {attack.kind} is not an attack")
        for field, min_id in (("unit", 1), ("friendly_unit", 0)):
            if not min_id <= getattr(attack, field) <= len(situation.units):
                raise InvalidArgumentError(
                    f"attacks[{index}].{field}: there is no id {getattr(attack, field)}"
                )


def validate_initial_health(situation: Situation, game: Game[Any]) -> None:
    """Reject a first situation in which `health` must have been left out.

    Protobuf sends nothing for 0, so a missing `health` reads as destroyed. But nothing is
    destroyed on turn 0, and a running game does not begin with every unit or every site destroyed.
    """
    if situation.result:
        return
    for field, entities in _get_entities_with_health(situation, game).items():
        indices = [index for index, entity in enumerate(entities) if entity.health <= 0]
        is_total_loss = field != "contacts" and len(indices) == len(entities)
        if indices and (situation.turn == 0 or is_total_loss):
            raise InvalidArgumentError(
                f"{field}[{indices[0]}].health: it is 0 or left out, which means destroyed; "
                "set the health of everything that is alive"
            )


def _get_entities_with_health(
    situation: Situation, game: Game[Any]
) -> dict[str, Sequence[Unit | Contact | Objective]]:
    layout = game.layout
    row_types = {"units": layout.unit, "contacts": layout.contact, "objectives": layout.objective}
    return {
        field: getattr(situation, field)
        for field, row_type in row_types.items()
        if "health" in (row_type.names or ())
    }


def build_confirmation(acknowledgement: Acknowledgement) -> Confirmation | None:
    """Return the answer to an acknowledgement that has been stored, if it asks for one."""
    return Confirmation(command_id=acknowledgement.command_id) if acknowledgement.confirm else None


def build_outcome(acknowledgement: Acknowledgement, turn: int, side: str) -> Outcome:
    """Validate `acknowledgement`, and return it as the record stores it."""
    status = acknowledgement.status
    reason = acknowledgement.reason.strip()
    if status not in _OUTCOME_BY_ACKNOWLEDGEMENT:
        raise InvalidArgumentError("acknowledgement.status: it must be EXECUTED, LATE or REFUSED")
    if status != Acknowledgement.STATUS_EXECUTED and not reason:
        raise InvalidArgumentError("acknowledgement.reason: a late or refused command needs one")
    if len(reason) > MAX_REASON_LENGTH:
        raise InvalidArgumentError(
            f"acknowledgement.reason: it is over {MAX_REASON_LENGTH} characters"
        )
    return Outcome(turn=turn, side=side, status=_OUTCOME_BY_ACKNOWLEDGEMENT[status], reason=reason)
