"""An exercise's state. It is derived from the record's entries, so a restart can rebuild it."""

from collections.abc import Callable, Iterable
from typing import Any

from maproom.decision.exercise.class_state import ClassState
from maproom.decision.exercise.instruction_log import InstructionLog
from maproom.decision.exercise.order_parser import OrderParser
from maproom.decision.exercise.plan_source import PlanSource
from maproom.decision.exercise.side_state import SideState
from maproom.decision.exercise.turn_clock import TurnClock
from maproom.games.game import Game
from maproom.games.view import View
from maproom.games.wire import parse_situation
from maproom.orders import changed
from maproom.v1 import decision_pb2 as api
from maproom.v1.advice_pb2 import Advice, StandingOrder
from maproom.v1.bus_pb2 import Report
from maproom.v1.game_pb2 import Command, Injection, Order, Situation
from maproom.v1.record_pb2 import Entry, InheritedOrders, Verdict

SECOND_COMMANDER = "commander"  # the opponent name that gives both sides to people

GameLookup = Callable[[str], Game[Any]]  # by scenario hash


class Exercise:
    """The state after the entries that have been applied so far."""

    def __init__(self, start_entry: Entry, get_game: GameLookup) -> None:
        start = start_entry.start
        self.start = start
        self.start_request = start_entry.request
        self.id = start.exercise
        self.side = start.side
        self.is_external = bool(start.simulator)
        self.start_game = get_game(start.scenario_hash)
        self.game = self.start_game  # a reinforcement replaces it
        # The sides whose turns are recorded. An external simulator does not report the enemy's.
        self.sides = (self.side,) if self.is_external else self.game.sides
        self.commanded_sides = self.sides if start.opponent == SECOND_COMMANDER else (self.side,)
        self.side_states = {
            side: SideState(side, self.is_external, start_entry.at_s, start.branch)
            for side in self.sides
        }
        self.clock = TurnClock(self.sides, start_entry.at_s)
        self.report: Report | None = None  # of the current turn
        self.order_parsers: dict[str, OrderParser] = {}  # of the current turn, cached by side
        # The built-in simulation replays these and `injections` when it has lost the exercise.
        self.past_commands: list[Command] = list(start.branch.commands)
        commanded_states = [self.side_states[side] for side in self.commanded_sides]
        self.instruction_log = InstructionLog(self.id, start.branch.injections, commanded_states)
        self.class_state = ClassState()
        self.unacknowledged_commands: dict[int, Command] = {}  # to an external simulator, by turn
        self.instructions_by_key: dict[str, Entry] = {}  # by the idempotency key's hash
        self._get_game = get_game
        self._started_at_s = start_entry.at_s

    def apply(self, entry: Entry) -> None:
        """Update the state with the record's next entry."""
        match kind := entry.WhichOneof("body"):
            case "report":
                self._apply_report(entry.report)
            case "advice":
                self.side_states[entry.advice.side].add_advice(entry.advice)
                self.clock.restart_side(entry.advice.side, entry.at_s)
            case "edit" | "option" | "own_plan":
                self.side_states[entry.side or self.side].add_plan(getattr(entry, kind))
            case "group":
                self.side_states[entry.side].planning.save_group(entry.group)
            case "draft":
                self.side_states[entry.side].planning.save_draft(entry.draft)
            case "verdict":
                self._apply_verdict(entry.verdict)
            case "outcome":
                self.unacknowledged_commands.pop(entry.outcome.turn, None)
                self.side_states[self.side].add_outcome(entry.outcome)
            case "instruction":
                self._apply_instruction(entry)

    def replace_state(self, rebuilt: "Exercise") -> None:
        """Take the state of `rebuilt`, in place, since calls in progress refer to this object."""
        vars(self).update(vars(rebuilt))

    @property
    def turn(self) -> int:
        return self.report.turn if self.report else self.start.branch.turn

    @property
    def has_ended(self) -> bool:
        return bool(self.get_situation(self.side).result)

    @property
    def is_paused(self) -> bool:
        return self.clock.is_paused

    @property
    def is_playable(self) -> bool:
        """False if the game's rules have changed since the exercise began."""
        return self.is_external or self.start.rules_version == self.game.rules_version

    @property
    def is_running(self) -> bool:
        """Whether further turns can be played, now or after a pause."""
        return not self.has_ended and self.is_playable

    @property
    def open_sides(self) -> list[str]:
        """The sides that have no verdict in the current turn."""
        return [side for side, state in self.side_states.items() if state.verdict is None]

    @property
    def commands(self) -> list[Command]:
        """The commands of the current turn's verdicts."""
        return [state.verdict.command for state in self.side_states.values() if state.verdict]

    @property
    def injections(self) -> list[Injection]:
        return self.instruction_log.injections

    @property
    def injection_turn(self) -> int:
        """The first turn whose commands have not been dispatched."""
        return self.turn if self.open_sides else self.turn + 1

    @property
    def seed(self) -> int:
        """The current seed, which a branch may have replaced."""
        for injection in reversed(self.injections):
            if injection.HasField("seed"):
                return injection.seed
        return self.start.seed

    @property
    def later_scenario_hashes(self) -> list[str]:
        """The scenarios that reinforcements have created, oldest first."""
        return [injection.scenario_hash for injection in self.injections if injection.scenario_hash]

    @property
    def blank_plan_id(self) -> str:
        """The id of the plan that a commander who decides first begins with."""
        return f"{self.turn}-blank"

    def list_standing_orders(self, side: str) -> list[StandingOrder]:
        """Return those that are in force: after the verdict of `side`, those that it left."""
        planning = self.side_states[side].planning
        if not (planning.has_standing_orders and self.report) or self.has_ended:
            return []
        return planning.list_standing_orders(self.game, self.get_view(side))

    def list_inherited_orders(self, turn: int) -> list[InheritedOrders]:
        """Return the standing orders and the groups that a branch at `turn` begins with."""
        entries = (
            state.planning.find_inherited_orders(turn) for state in self.side_states.values()
        )
        return [entry for entry in entries if entry is not None]

    def get_phase(self, side: str) -> api.Turn.Phase.ValueType:
        """Return `PHASE_DECIDING` only while a commander's verdict for `side` is due."""
        if self.has_ended:
            return api.Turn.PHASE_ENDED
        state = self.side_states[side]
        is_open = state.advice is not None and state.verdict is None
        if is_open and not (state.is_automatic or self.is_paused):
            return api.Turn.PHASE_DECIDING
        return api.Turn.PHASE_WAITING

    def get_situation(self, side: str) -> Situation:
        """Return the current situation of `side`, which is empty before the first report."""
        return self.report.situations[self.sides.index(side)] if self.report else Situation()

    def get_view(self, side: str) -> View:
        """Return the current situation of `side` as the game's tables."""
        return self.get_order_parser(side).view

    def get_order_parser(self, side: str) -> OrderParser:
        """Return the parser through which the orders of `side` enter the current turn."""
        if side not in self.order_parsers:
            view = parse_situation(self.game, self.get_situation(side))
            self.order_parsers[side] = OrderParser(self.game, view)
        return self.order_parsers[side]

    def get_visible_advice(self, side: str) -> Advice | None:
        """Return the advice that the commander may see, or None unless a verdict is due."""
        state = self.side_states[side]
        if self.get_phase(side) != api.Turn.PHASE_DECIDING:
            return None
        if not state.hides_advice:
            return state.advice
        blank = self.get_order_parser(side).build_hold_plan(self.list_standing_orders(side))
        blank.id = self.blank_plan_id
        edits = [option for option in state.options if option.source == PlanSource.EDIT]
        return Advice(turn=self.turn, side=side, options=[blank, *edits])

    def build_command(self, side: str, orders: Iterable[Order] = ()) -> Command:
        """Return a command for the current turn, without the orders' explanations."""
        return Command(turn=self.turn, side=side, orders=map(changed, orders))

    def build_summary(self, side: str = "", pending_entry: Entry | None = None) -> api.Exercise:
        """Return the exercise's summary for `side`, by default the side that it was started for.

        The report or reinforcement in `pending_entry`, which is not applied yet, is included.
        """
        start = self.start
        side = side or self.side
        state = self.side_states[side]
        report = self.report
        scheduled_hashes = (item.injection.scenario_hash for item in self.instruction_log.scheduled)
        later_scenario_hashes = [*self.later_scenario_hashes, *filter(None, scheduled_hashes)]
        if pending_entry and pending_entry.HasField("report"):
            report = pending_entry.report
        if pending_entry:
            later_scenario_hashes += pending_entry.instruction.scenario_hashes
        situation = report.situations[self.sides.index(side)] if report else Situation()
        rival_sides = [other for other in self.commanded_sides if other != side]
        commander = state.identify_commander(start.commander if side == self.side else "")
        finishing_user = (
            "" if situation.result else self.class_state.get_finishing_user(pending_entry)
        )
        return api.Exercise(
            id=self.id,
            scenario_name=self.game.scenario.name,
            scenario_hash=start.scenario_hash,
            later_scenario_hashes=later_scenario_hashes,
            side=side,
            rival_side=rival_sides[0] if len(self.commanded_sides) > 1 else "",
            opponent=start.opponent if side in self.commanded_sides else SECOND_COMMANDER,
            opponent_sha256=start.opponent_sha256,
            simulator=start.simulator,
            class_name=start.class_name,
            parent=start.branch.parent,
            first_turn=start.branch.turn,
            user=start.user,
            started_at_s=self._started_at_s,
            turn=situation.turn if report else start.branch.turn,
            result=situation.result,
            end_condition=situation.end_condition,
            end_text=self._describe_end(situation),
            score=situation.score,
            enemy_score=situation.enemy_score,
            commander=commander,
            decisions=state.verdicts_by_user[commander],
            followed=state.followed_by_user[commander],
            decisions_by_others=state.verdicts_by_user.total() - state.verdicts_by_user[commander],
            automatic_turns=state.automatic_turn_count,
            finishing_user=finishing_user,
        )

    def build_turn(self, side: str) -> api.Turn:
        """Return everything in the record that the commander of `side` may see now."""
        state = self.side_states[side]
        turn = api.Turn(
            exercise=self.build_summary(side),
            phase=self.get_phase(side),
            situation=self.get_situation(side) if self.report else None,
            advice=self.get_visible_advice(side),
            last_verdict=state.last_verdict,
            last_outcome=state.last_outcome,
            notices=state.event_feed.notices,
            standing_orders=self.list_standing_orders(side),
            groups=state.planning.groups.values(),
            draft=state.planning.draft,
            skipped_turns=state.planning.list_skipped_turns(self.game.skip_reason),
            conditions=api.Conditions(
                steering=state.steering,
                paused=self.is_paused,
                clock_s=self.clock.limit_s,
                briefings=state.briefings,
                advice_hidden=state.hides_advice,
            ),
        )
        turn.exercise.later_scenario_hashes[:] = self.later_scenario_hashes  # none is scheduled
        if self.report and self.has_ended:
            turn.final_hash = self.report.state_hash
            turn.seed = self.start.seed
        return turn

    def _resolve_game(self, situation: Situation) -> Game[Any]:
        """Return the game of `situation`, which changes when a reinforcement arrives."""
        if self.injections and situation.scenario_hash != self.game.scenario.hash:
            return self._get_game(situation.scenario_hash)
        return self.game

    def _describe_end(self, situation: Situation) -> str:
        if not situation.result:
            return ""
        game = self._resolve_game(situation)
        view = parse_situation(game, situation)
        if situation.end_condition:
            return game.presenter.describe_end(view, situation.end_condition)
        if self.is_external:
            return "The simulator ended the game, and named no condition."
        condition = game.presenter.infer_end_condition(view)
        return game.presenter.describe_end(view, condition) if condition else ""

    def _apply_report(self, report: Report) -> None:
        if not self.is_external:
            self.past_commands += self.commands
        self.report = report
        self.order_parsers = {}
        self.game = self._resolve_game(report.situations[0])
        for outcome in report.outcomes:
            self.side_states[outcome.side].add_outcome(outcome)
        for side, state in self.side_states.items():
            state.begin_turn(self.game, self.get_situation(side))
        if not self.has_ended:
            self.instruction_log.begin_turn(self.game, report.turn)

    def _apply_verdict(self, verdict: Verdict) -> None:
        state = self.side_states[verdict.command.side]
        state.record_verdict(verdict)
        if verdict.memory:
            state.memory = (self.start.opponent_sha256, verdict.memory)
        if self.is_external and verdict.kind != Verdict.KIND_EXPIRED:
            self.unacknowledged_commands[verdict.command.turn] = verdict.command

    def _apply_instruction(self, entry: Entry) -> None:
        instruction = entry.instruction
        self.class_state.apply_entry(entry)
        if entry.HasField("request"):
            self.instructions_by_key[entry.request.key_sha256] = entry
        sides = [instruction.side] if instruction.side else self.commanded_sides
        states = [self.side_states[side] for side in sides]
        match instruction.WhichOneof("act"):
            case "briefing" | "injection" | "withdrawal":
                self.instruction_log.apply_entry(entry, self.game, self.turn)
            case "steering":
                for state in states:
                    if state.is_automatic:
                        self.clock.restart_side(state.side, entry.at_s)
                    state.apply_steering(instruction)
            case "clock_s":
                self.clock.set_limit(instruction.clock_s, entry.at_s)
            case "paused" if instruction.paused:
                self.clock.pause(entry.at_s)
            case "paused":
                self.clock.resume(entry.at_s)
