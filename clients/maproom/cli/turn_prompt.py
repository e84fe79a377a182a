"""The prompt of `maproom play`: it shows a plan, takes changes to it, and submits the verdict."""

import re
import shlex
import time
from collections.abc import Sequence

import grpc
import typer

from maproom.cli.output import format_table, print_status
from maproom.client import Exercise, MaproomError
from maproom.client.formatting import format_hazard, format_proportion
from maproom.client.unit_actions import Units
from maproom.common.errors import InvalidArgumentError
from maproom.reports.scores import format_scores
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.decision_pb2 import GetBoardResponse, Turn

_MIN_PLAYOUTS = 64
_MAX_ODDS_WAIT_S = 3.0  # the next estimate after that is shown, however rough
_PROMPT = "Approve? (y; n makes every unit hold; or give an order, see help)"
_UNIT_RANGE_PATTERN = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")
_HELP = """\
KIND UNITS [TARGET]  give an order, such as `{example}`. KIND is one of: {kinds}
menu UNITS [TARGET]  list what those units can do
group NAME [UNITS]   save a group, or without units delete it
note TEXT            set the note of your verdict
undo, redo           step through your changes
UNITS is `all`, a group's name, or ids such as 1-6,9. TARGET is X,Y or a track such as T3."""


class TurnPrompt:
    """One turn in the terminal. Every plan is printed before it can be approved."""

    def __init__(self, exercise: Exercise, turn: Turn) -> None:
        self._exercise = exercise
        self._plans = [turn.advice.options[0]]  # the one on screen is the last
        self._undone_plans: list[Recommendation] = []
        self._note = turn.draft.note
        self._board = exercise.board(self._plans[0])

    def run(self) -> None:
        """Read commands until one is a verdict, and submit that."""
        skip_texts = [run.text for run in self._board.turn.skipped_turns]
        print_status("\n".join(["", *skip_texts, *self._board.board.news]))
        self._print_plan()
        while (line := typer.prompt(_PROMPT, err=True).strip()).lower() not in ("n", "no"):
            if line.lower() in ("y", "yes"):
                self._exercise.approve(self._plans[-1], note=self._note)
                return
            try:
                self._run_command(line)
            except InvalidArgumentError as error:
                print_status(f"Refused: {error}.")
            except MaproomError as error:
                if error.code != grpc.StatusCode.INVALID_ARGUMENT:
                    raise
                print_status(f"Refused: {error}.")
        self._exercise.reject(self._plans[-1], note=self._note)

    def _run_command(self, line: str) -> None:
        plan = self._plans[-1]
        command, _, rest = line.partition(" ")
        command = command.lower()
        if command == "note":
            self._note = self._exercise.save_draft(plan, rest.strip()).note
            return
        match [command, *_split_words(rest)]:
            case ["undo"] if len(self._plans) > 1:
                self._undone_plans.append(self._plans.pop())
            case ["redo"] if self._undone_plans:
                self._plans.append(self._undone_plans.pop())
            case ["undo" | "redo"]:
                raise InvalidArgumentError(f"there is nothing to {command}")
            case ["group", name, *words] if len(words) <= 1:
                self._save_group(name, words)
            case ["menu", units, *words] if len(words) <= 1:
                self._print_menu(units, words)
            case [kind, units, *words] if len(words) <= 1:
                self._give_order(kind, units, words)
            case _:
                kinds = self._board.action_kinds
                example = f"{kinds[0]} 1-2 {'T3' if kinds[0] == 'fire' else '10,5'}"
                print_status(_HELP.format(example=example, kinds=", ".join(kinds)))
        if self._plans[-1].id != plan.id:
            self._board = self._exercise.board(self._plans[-1])
            self._print_plan()

    def _give_order(self, kind: str, units: str, words: Sequence[str]) -> None:
        plan = self._plans[-1]
        selection = self._parse_units(units)
        if kind == "cancel":
            new_plan = self._exercise.cancel_orders(plan, selection, *words)
        elif kind == "support" and words:
            supported = self._parse_units(words[0])
            new_plan = self._exercise.give_order(plan, kind, selection, supported=supported)
        else:
            new_plan = self._exercise.give_order(plan, kind, selection, *_parse_target(words))
        if new_plan.id == plan.id:
            print_status("That changes nothing.")
            return
        self._plans.append(new_plan)
        self._undone_plans.clear()
        print_status("\n".join([f"{new_plan.change}.", *new_plan.omissions]))

    def _save_group(self, name: str, words: Sequence[str]) -> None:
        units = self._parse_units(words[0]) if words else []
        if isinstance(units, str):
            raise InvalidArgumentError(f"{units!r} is not a list of ids, such as 1-6,9")
        for group in self._exercise.save_group(name, units):
            print_status(f"Group {group.name}: {', '.join(map(str, group.units))}")

    def _print_menu(self, units: str, words: Sequence[str]) -> None:
        entries = self._exercise.list_actions(
            self._plans[-1], self._parse_units(units), *_parse_target(words)
        )
        rows = [
            (entry.action.kind, entry.label, entry.unavailable_reason or entry.detail)
            for entry in entries
        ]
        print_status(format_table(("kind", "order", "detail"), rows))

    def _parse_units(self, text: str) -> Units:
        if text.lower() == "all":
            return [order.unit for order in self._plans[-1].orders]
        unit_ids: list[int] = []
        for part in text.split(","):
            if not (match := _UNIT_RANGE_PATTERN.fullmatch(part)):
                return text
            unit_ids += range(int(match[1]), int(match[2] or match[1]) + 1)
        return unit_ids

    def _print_plan(self) -> None:
        response = self._board
        gauges = ", ".join(
            f"{gauge.label} {gauge.value:g}/{gauge.full:g}" if gauge.full else gauge.label
            for gauge in response.board.objectives
        )
        summary = response.turn.exercise
        print_status(f"Turn {summary.turn}, score {format_scores(summary)}\n{gauges}")
        for hazard in response.turn.situation.hazards:
            print_status(format_hazard(hazard))
        print_status(_format_orders(response))
        if len(self._plans) == 1:
            print_status(response.turn.advice.why)
        self._print_odds()

    def _print_odds(self) -> None:
        plan_id = self._plans[-1].id
        deadline_s = time.monotonic() + _MAX_ODDS_WAIT_S
        try:
            for odds in (estimate.odds for estimate in self._exercise.estimates(plan_id)):
                wins = [entry.win for entry in odds.plans if entry.recommendation_id == plan_id]
                if wins and (odds.playouts >= _MIN_PLAYOUTS or time.monotonic() > deadline_s):
                    chance = format_proportion(wins[0])
                    print_status(f"Chance of winning: {chance}. {odds.assumptions}")
                    return
        except MaproomError as error:
            print_status(f"There are {error}.")


def _format_orders(response: GetBoardResponse) -> str:
    """Return a table of this turn's orders, and a line for each standing order."""
    rows = response.board.rows
    cells = [
        (
            row.order.unit,
            row.name,
            row.status,
            row.order_text,
            f"{row.order.reason} {row.warning}".rstrip(),
        )
        for row in rows
    ]
    lines = [format_table(("id", "unit", "status", "order", "why"), cells)]
    names = {row.order.unit: row.name for row in rows}
    for status in response.standing_orders:
        has_ended = status.state in (status.STATE_DONE, status.STATE_IMPOSSIBLE)
        name = names.get(status.order.unit, f"unit {status.order.unit}")
        heading = "Ended order" if has_ended else "Standing order"
        lines.append(f"{heading} of {name}: {status.label}; {status.detail}.")
    return "\n".join(lines)


def _split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InvalidArgumentError(str(error).lower()) from None


def _parse_target(words: Sequence[str]) -> tuple[tuple[float, float] | None, int]:
    """Return the position and the contact id that the optional word names."""
    if not words:
        return None, 0
    if match := re.fullmatch(r"[Tt]([0-9]{1,9})", words[0]):
        return None, int(match[1])
    try:
        x, y = map(float, words[0].split(","))
    except ValueError:
        raise InvalidArgumentError(
            f"{words[0]!r} is neither a point, such as 10,5, nor a track, such as T3"
        ) from None
    return (x, y), 0
