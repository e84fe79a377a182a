"""A side's goals, its progress towards them, and the condition that ended its game, in words."""

from collections.abc import Iterable, Iterator, Sequence

from maproom.games.hex import tables
from maproom.games.hex.scenario import ControlPoint, HexScenario
from maproom.games.presenter import format_count
from maproom.games.view import DRAW, WIN, View
from maproom.v1.board_pb2 import Gauge

OWNER_LABELS = {
    tables.OWNER_NEUTRAL: "neutral",
    tables.OWNER_OWN: "ours",
    tables.OWNER_ENEMY: "enemy's",
}


class GoalTexts:
    """The victory conditions as one side reads them. Both sides' conditions are public."""

    def __init__(self, scenario: HexScenario, side: int) -> None:
        self._scenario = scenario
        names = list(scenario.sides)
        self._own_name = names[side]
        self._enemy_name = names[1 - side]
        self._own = scenario.sides[self._own_name]
        self._enemy = scenario.sides[self._enemy_name]

    def list_goals(self) -> list[str]:
        """Return a sentence for the ways to win, one for the ways to lose, and the score's role."""
        goals = [
            f"You win {_join_conditions(self._iter_conditions(is_own=True))}.",
            f"You lose {_join_conditions(self._iter_conditions(is_own=False))}.",
        ]
        if self._own.exit and not self._own.exit.units:
            goals.append(f"Your units may leave by the {self._own.exit.edge} edge.")
        if self._is_score_needed():
            goals.append(self._describe_score())
        return goals

    def describe_end(self, view: View, condition: str) -> str:
        """Return why the game ended, or "" if the scenario does not explain `condition`."""
        header = view.header[0]
        if condition == "score":
            if header["turn"] >= self._scenario.max_turns:
                return f"The score decided, after {format_count(header['turn'], 'turn')}."
            return "The score decided, as the game ended for both sides in the same turn."
        if header["result"] == DRAW:
            return ""
        is_own = bool(header["result"] == WIN)
        subject = "You" if is_own else "The enemy"
        winner, loser = (self._own, self._enemy) if is_own else (self._enemy, self._own)
        owned_points = self._list_owned_points(view, is_own)
        match condition:
            case "destruction":
                return f"{'The enemy has' if is_own else 'You have'} no units left."
            case "capture":
                for point, held_turns in owned_points:
                    if self._can_capture(point, is_own) and held_turns >= point.capture_turns:
                        return f"{subject} held {point.name} {_format_duration(point)}."
            case "exit" if winner.exit:
                units = _format_units(winner.exit.units, is_own)
                return f"{units} left by the {winner.exit.edge} edge."
            case "losses" if loser.loss_limit:
                limit = f"limit of {format_count(loser.loss_limit, 'unit')} destroyed"
                return f"{'The enemy reached its' if is_own else 'You reached your'} {limit}."
            case "hold":
                hold_points = self._scenario.list_hold_points(winner)
                if names := [point.name for point, _ in owned_points if point in hold_points]:
                    return f"{subject} owned {_join_names(names)} after the last turn."
        return ""

    def infer_end_condition(self, view: View) -> str:
        """Return the first condition that the ended game of `view` evidently meets, or "".

        Only the conditions that need no optional rule are considered.
        """
        header = view.header[0]
        contacts = view.contacts[0]
        own_loss_count = (view.units["health"] == 0).sum()
        enemy_loss_count = ((contacts["health"] == 0) & ~contacts["exited"]).sum()
        is_own_destroyed = own_loss_count == view.units.shape[1]
        is_enemy_destroyed = enemy_loss_count == len(self._enemy.groups_by_unit)
        if is_own_destroyed and is_enemy_destroyed:
            return "score"
        if header["result"] != DRAW:
            if is_enemy_destroyed if header["result"] == WIN else is_own_destroyed:
                return "destruction"
            if self.describe_end(view, "capture"):
                return "capture"
        lead = header["score"] - header["enemy_score"]
        has_holds = self._own.hold_at_end or self._enemy.hold_at_end
        fits_score = header["result"] == DRAW or (lead > 0) == (header["result"] == WIN)
        is_last_turn = header["turn"] >= self._scenario.max_turns
        return "score" if is_last_turn and fits_score and not has_holds else ""

    def describe_point(self, point: ControlPoint) -> str:
        """Return what a control point is worth, and to whom."""
        facts = [f"scores {point.score:g} a turn"] if point.score else []
        if point.capture_turns:
            subject = self.describe_capture_side(point) or "either side can capture"
            facts.append(f"{subject} it, by holding it {_format_duration(point)}")
        for side, subject in ((self._own, "you"), (self._enemy, "the enemy")):
            if point in self._scenario.list_hold_points(side):
                facts.append(f"counts for {subject} after the last turn")
        return "; ".join(facts)

    def describe_capture_side(self, point: ControlPoint) -> str:
        """Return who can capture `point`, or "" unless that is one side only."""
        if not (point.capture_turns and point.capture_side):
            return ""
        return f"only {'you' if self._can_capture(point, True) else 'the enemy'} can capture"

    def build_gauges(self, view: View) -> list[Gauge]:
        """Return the progress of each capture, exit and limit of losses."""
        gauges = []
        for objective, point in zip(view.objectives[0], self._scenario.points, strict=True):
            is_own = objective["owner"] == tables.OWNER_OWN
            is_capturing = objective["owner"] and self._can_capture(point, is_own)
            gauge = Gauge(
                label=f"{point.name} ({OWNER_LABELS[objective['owner']]})",
                value=objective["held_turns"] if is_capturing else 0,
                full=point.capture_turns,
                adverse=bool(is_capturing and not is_own),
            )
            gauges.append(gauge)
        units = view.units[0]
        contacts = view.contacts[0]
        own_exit_count = (units["presence"] == tables.PRESENCE_EXITED).sum()
        enemy_loss_count = ((contacts["health"] == 0) & ~contacts["exited"]).sum()
        own_exit_goal = self._own.exit.units if self._own.exit else 0
        enemy_exit_goal = self._enemy.exit.units if self._enemy.exit else 0
        counters = (
            ("Your exits", own_exit_count, own_exit_goal, False),
            ("Enemy exits", contacts["exited"].sum(), enemy_exit_goal, True),
            ("Your losses", (units["health"] == 0).sum(), self._own.loss_limit, True),
            ("Enemy losses", enemy_loss_count, self._enemy.loss_limit, False),
        )
        return gauges + [
            Gauge(label=label, value=count, full=limit, adverse=is_adverse)
            for label, count, limit, is_adverse in counters
            if limit
        ]

    def _iter_conditions(self, is_own: bool) -> Iterator[str]:
        """Yield a clause for each condition by which this side, or else its enemy, wins."""
        winner, loser = (self._own, self._enemy) if is_own else (self._enemy, self._own)
        for point in self._scenario.points:
            if self._can_capture(point, is_own):
                subject = "you hold" if is_own else "the enemy holds"
                yield f"{subject} {point.name} {_format_duration(point)}"
        if winner.exit and (count := winner.exit.units):
            verb = "leaves" if count == 1 else "leave"
            yield f"{_format_units(count, is_own)} {verb} by the {winner.exit.edge} edge"
        if winner.hold_at_end:
            names = [point.name for point in self._scenario.list_hold_points(winner)]
            points = _join_names(names)
            if 0 < winner.hold_at_end.count < len(names):
                points = f"{winner.hold_at_end.count} of {points}"
            turns = format_count(self._scenario.max_turns, "turn")
            yield f"{'you own' if is_own else 'the enemy owns'} {points} after {turns}"
        if 0 < loser.loss_limit < len(loser.groups_by_unit):
            verb = "is" if loser.loss_limit == 1 else "are"
            yield f"{_format_units(loser.loss_limit, not is_own)} {verb} destroyed"
        if not loser.loss_limit or loser.loss_limit >= len(loser.groups_by_unit) or loser.exit:
            yield f"{'the enemy has' if is_own else 'you have'} no units left"

    def _is_score_needed(self) -> bool:
        """Return False if, once the last turn is over, exactly one side must meet its `hold`."""
        own_points = self._scenario.list_hold_points(self._own)
        if not (self._own.hold_at_end and self._enemy.hold_at_end):
            return True
        goals = (self._own.hold_at_end, self._enemy.hold_at_end)
        required_count = sum(goal.count or len(own_points) for goal in goals)
        is_shared = own_points == self._scenario.list_hold_points(self._enemy)
        is_owned = all(point.owner for point in own_points)
        return not (is_shared and is_owned and required_count == len(own_points) + 1)

    def _describe_score(self) -> str:
        sources = ["damage"]
        if any(point.score for point in self._scenario.points):
            sources.append("each turn of owning a control point")
        if self._own.exit and self._own.exit.score:
            sources.append(f"each unit that leaves ({self._own.exit.score:g})")
        turns = format_count(self._scenario.max_turns, "turn")
        text = f"Otherwise the higher score wins, after {turns}."
        if self._own.head_start or self._enemy.head_start:
            text += f" It starts at {self._own.head_start:g} to {self._enemy.head_start:g}."
        return f"{text} You score for {_join_names(sources)}."

    def _can_capture(self, point: ControlPoint, is_own: bool) -> bool:
        name = self._own_name if is_own else self._enemy_name
        return bool(point.capture_turns) and point.capture_side in (None, name)

    def _list_owned_points(self, view: View, is_own: bool) -> list[tuple[ControlPoint, int]]:
        """Return the points that this side, or else its enemy, owns, with their `held_turns`."""
        owner = tables.OWNER_OWN if is_own else tables.OWNER_ENEMY
        return [
            (point, objective["held_turns"])
            for point, objective in zip(self._scenario.points, view.objectives[0], strict=True)
            if objective["owner"] == owner
        ]


def _format_duration(point: ControlPoint) -> str:
    if point.capture_turns == 1:
        return "alone at the end of a turn"
    return f"alone for {point.capture_turns} turns in a row"


def _format_units(count: int, is_own: bool) -> str:
    return f"{count} of your units" if is_own else format_count(count, "enemy unit")


def _join_names(names: Sequence[str]) -> str:
    """Return a list such as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _join_conditions(clauses: Iterable[str]) -> str:
    """Return a list such as "if a, if b, or if c"."""
    conditions = [f"if {clause}" for clause in clauses]
    return ", or ".join(filter(None, (", ".join(conditions[:-1]), conditions[-1])))
