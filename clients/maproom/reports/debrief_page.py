"""A class's debrief as one HTML file without scripts.

The page is built as a tree, so every string is serialized as text and never as markup.
"""

from collections.abc import Iterable, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from maproom.client.formatting import Table, format_exercise_title, format_result
from maproom.reports import debrief as tables
from maproom.reports.drills import build_drill_table, describe_grading, format_drill_title
from maproom.reports.pages import render_page
from maproom.reports.ranks import format_gain
from maproom.v1.debrief_pb2 import Debrief, DebriefRow
from maproom.v1.drill_pb2 import DrillResults
from maproom.v1.review_pb2 import ReviewedTurn

_STYLES = ("theme.css", "debrief.css")
_CHART_WIDTH = 760
_LABEL_WIDTH = 170
_RESULT_WIDTH = 60
_LINE_HEIGHT = 20
_MAX_LABEL_LENGTH = 24
_MIN_AXIS_SPAN = 0.2
_SPARKLINE_SIZE = 240, 60
_MAX_CHANGES = 6


def render_debrief(debrief: Debrief) -> bytes:
    """Return the page: the ranking, each commander's costliest decisions, and the drills."""
    finished_rows = [row for row in debrief.rows if row.exercise.result]
    reviewed_rows = [row for row in debrief.rows if row.playouts]
    summary = (
        f"{format_exercise_title(debrief.rows[0].exercise)}. "
        f"{len(finished_rows)} of {len(debrief.rows)} have finished."
    )
    main = _create_element(
        "main",
        _create_element("h1", title := f"Debrief of {debrief.class_name}"),
        _create_element("p", summary),
        _create_element("h2", "Ranking"),
        _build_table("Ranking", tables.build_debrief_table(debrief)),
        *_build_interval_chart(debrief),
        _create_element(
            "ul", *(_create_element("li", text) for text in tables.list_explanations(debrief))
        ),
    )
    if reviewed_rows:
        main.append(_create_element("h2", "Commanders"))
        main.extend(map(_build_commander_section, reviewed_rows))
        assumptions = dict.fromkeys(row.assumptions for row in reviewed_rows)
        main.extend(_create_element("p", text, class_="muted") for text in assumptions)
    if debrief.drills:
        main.append(_create_element("h2", "Drills"))
        main.extend(map(_build_drill_section, debrief.drills))
    return render_page(title, ElementTree.tostring(main, "unicode", method="html"), _STYLES)


def _create_element(tag: str, *children: Element | str, **attributes: object) -> Element:
    """Return an element. A string child must come first. `aria_label` becomes `aria-label`."""
    element = Element(
        tag, {name.rstrip("_").replace("_", "-"): str(value) for name, value in attributes.items()}
    )
    element.text = "".join(child for child in children if isinstance(child, str))
    element.extend(child for child in children if not isinstance(child, str))
    return element


def _build_table(label: str, table: Table) -> Element:
    header, rows = table
    head = _create_element("tr", *(_create_element("th", name, scope="col") for name in header))
    body = (_create_element("tr", *(_create_element("td", cell) for cell in row)) for row in rows)
    element = _create_element(
        "table", _create_element("thead", head), _create_element("tbody", *body)
    )
    return _create_element(
        "div", element, class_="table", role="group", aria_label=label, tabindex=0
    )


def _build_interval_chart(debrief: Debrief) -> list[Element]:
    """Return a figure with a line per ranked commander, so that overlapping intervals show."""
    rows = [row for row in debrief.rows if row.HasField("decision_rank")]
    if not rows:
        return []
    has_own_plans = tables.has_own_plans(debrief)
    totals = [row.own_plan_rate if has_own_plans else row.decision_total for row in rows]
    low = min(-_MIN_AXIS_SPAN / 2, *(total.low for total in totals))
    high = max(_MIN_AXIS_SPAN / 2, *(total.high for total in totals))
    bottom = _LINE_HEIGHT * len(rows)

    def to_x(value: float) -> float:
        plot_width = _CHART_WIDTH - _LABEL_WIDTH - _RESULT_WIDTH
        return round(_LABEL_WIDTH + plot_width * (value - low) / (high - low), 1)

    caption = "Own plans, in percent" if has_own_plans else "Decisions, in points"
    caption += " against the advice"
    view_box = f"0 0 {_CHART_WIDTH} {bottom + _LINE_HEIGHT}"
    chart = _create_element("svg", viewBox=view_box, role="img", aria_label=caption)
    chart.append(_create_element("line", x1=to_x(0), x2=to_x(0), y1=0, y2=bottom, class_="axis"))
    for value in (low, 0, high):
        if value == 0 or abs(to_x(value) - to_x(0)) > _RESULT_WIDTH / 2:
            text = f"{100 * value:+.0f}" if value else "0"
            chart.append(
                _create_element("text", text, x=to_x(value), y=bottom + 14, text_anchor="middle")
            )
    for index, (row, total) in enumerate(zip(rows, totals, strict=True)):
        y = _LINE_HEIGHT * (index + 0.5)
        name = tables.format_commander(row)
        label = name if len(name) <= _MAX_LABEL_LENGTH else f"{name[: _MAX_LABEL_LENGTH - 1]}…"
        result = format_result(row.exercise.result)
        chart.append(_create_element("text", label, x=0, y=y + 4))
        chart.append(_create_element("line", x1=to_x(total.low), x2=to_x(total.high), y1=y, y2=y))
        chart.append(_create_element("circle", cx=to_x(total.value), cy=y, r=4))
        chart.append(_create_element("text", result, x=_CHART_WIDTH, y=y + 4, text_anchor="end"))
    return [_create_element("figure", _create_element("figcaption", caption), chart)]


def _build_commander_section(row: DebriefRow) -> Element:
    name = tables.format_commander(row)
    summary = (
        f"The chance of winning began at {row.win_probabilities[0]:.0%}, and the game was a "
        f"{format_result(row.exercise.result)} in turn {row.exercise.turn}. "
        f"Exercise {row.exercise.id}, with {row.playouts} playouts behind each estimate."
    )
    costly_turns = (
        _create_element("ul", *map(_build_costly_turn, row.costly_turns))
        if row.costly_turns
        else _create_element("p", "No single decision clearly lowered the chance.")
    )
    sparkline = _build_sparkline(f"Chance of winning of {name}, by decision", row.win_probabilities)
    return _create_element(
        "section",
        _create_element("h3", name),
        sparkline,
        _create_element("p", summary),
        costly_turns,
    )


def _build_costly_turn(turn: ReviewedTurn) -> Element:
    """Describe the orders that were sent, or the own plan if that was worse."""
    if turn.own_plan_effect.value < turn.decision.value:
        summary = f"{format_gain(turn.own_plan_effect)} points for the own plan, which was not sent"
        changes = turn.own_plan_changes
        lines = [*changes[:_MAX_CHANGES]]
    else:
        summary = f"{format_gain(turn.decision)} points for the orders sent"
        changes = turn.changes
        lines = [turn.sent_text, *changes[:_MAX_CHANGES]]
    if omitted_count := len(changes[_MAX_CHANGES:]):
        lines.append(f"And {omitted_count} more.")
    if turn.verdict.note:
        lines.append(f"Note: {turn.verdict.note}")
    return _create_element("li", f"Turn {turn.turn}: {summary}.", *_build_lines(lines))


def _build_lines(lines: Iterable[str]) -> list[Element]:
    return [_create_element("p", line, class_="muted") for line in lines if line]


def _build_sparkline(label: str, probabilities: Sequence[float]) -> Element:
    width, height = _SPARKLINE_SIZE
    step = width / max(len(probabilities) - 1, 1)
    points = " ".join(
        f"{index * step:.1f},{height * (1 - value):.1f}"
        for index, value in enumerate(probabilities)
    )
    return _create_element(
        "svg",
        _create_element("rect", width=width, height=height),
        _create_element("polyline", points=points),
        viewBox=f"-2 -2 {width + 4} {height + 4}",
        class_="sparkline",
        role="img",
        aria_label=label,
    )


def _build_drill_section(results: DrillResults) -> Element:
    title = format_drill_title(results.drill)
    unanswered = f"No answer: {', '.join(results.unanswered)}." if results.unanswered else ""
    return _create_element(
        "section",
        _create_element("h3", title),
        *_build_lines([results.drill.question]),
        _build_table(title, build_drill_table(results)),
        *_build_lines([unanswered, describe_grading(results)]),
    )
