const MAX_SHARE_WIDTH_PX = 16;
const MAX_COMPARISON_HEX_PX = 40;

/** A map of hexes opens on the units and the contacts, with room for their orders. */
class ComparisonMap extends MapView {
  openView() {
    const { grid, markers, shapes } = this.scene;
    const points = [
      ...markers.filter(({ unit, contact }) => unit || contact).map(({ at }) => at),
      ...shapes.filter(({ style }) => STYLES[style].arrow).flatMap((shape) => shape.points),
    ];
    if (grid && points.length) this.fitPoints(points, MAX_COMPARISON_HEX_PX, true);
    else this.fitScene();
  }
}

/** A drill's answers on one map, beside their grades and their orders. */
class Comparison {
  constructor(parent) {
    this.map = new ComparisonMap((_, markers) =>
      this.selectUnit(markers.find(({ unit }) => unit)?.unit),
    );
    this.map.addLayer({ stage: "ground", paint: (context) => this.paintShares(context) });
    this.caption = createElement("p", { role: "status" });
    this.panel = createElement("div", {
      className: "answers",
      role: "group",
      "aria-label": "Answers and orders",
      tabIndex: 0,
    });
    const mapColumn = createElement("section", {}, this.caption, this.map.root);
    parent.append(createElement("div", { className: "comparison" }, mapColumn, this.panel));
  }

  show(data) {
    if (data.drill.id !== this.data?.drill.id) this.planKey = this.unit = undefined;
    this.data = data;
    this.answerCount = data.plans.reduce((sum, { answers }) => sum + answers.length, 0);
    this.update();
  }

  selectUnit(unit) {
    this.unit = unit === this.unit ? undefined : unit;
    this.update();
  }

  /** A plan is identified by its authors, because grading changes the order of the plans. */
  selectPlan(planKey) {
    this.planKey = planKey === this.planKey ? undefined : planKey;
    this.update();
  }

  /** Returns each distinct shape of the students' plans, with the number of students who gave it. */
  countShapes() {
    const counted = new Map();
    for (const { shapes, answers } of this.data.plans)
      for (const shape of answers.length ? this.filterShapes(shapes) : []) {
        const key = JSON.stringify({ ...shape, label: "" });
        counted.set(key, { shape, count: answers.length + (counted.get(key)?.count ?? 0) });
      }
    return [...counted.values()];
  }

  filterShapes(shapes) {
    return shapes.filter(({ unit }) => !this.unit || unit === this.unit);
  }

  update() {
    const { drill, scene, plans, unanswered, footnote } = this.data;
    const plan = plans.find(({ authors }) => authors === this.planKey);
    this.countedShapes = this.countShapes();
    // With every unit's arrows on the map, their counts would cover one another.
    const labelShape = ({ shape, count }) => ({
      ...shape,
      label: this.unit && STYLES[shape.style].arrow && count > 1 ? `${count} students` : "",
    });
    const shapes = plan ? this.filterShapes(plan.shapes) : this.countedShapes.map(labelShape);
    this.map.show({ ...scene, shapes: [...scene.shapes, ...shapes] }, `drill-${drill.id}`, true);
    if (this.map.view?.isAutomatic && !plan && !this.unit) this.map.openView();
    const unitName = plans[0].orders.find(({ unit }) => unit === this.unit)?.unit_name;
    const isStudent = Boolean(drill.member_exercise);
    const subject = plan?.authors ?? (isStudent ? "your answer" : "every answer");
    const bandText = isStudent ? "A band marks your orders." : "A wider band means more students.";
    this.caption.textContent = `Arrows: ${subject}${unitName ? `, for ${unitName} only` : ""}. ${bandText}`;
    updateChildren(
      this.panel,
      drill.question && createElement("p", { className: "question" }, drill.question),
      this.createAnswerTable(),
      unanswered.length > 0 && createElement("p", {}, `No answer: ${unanswered.join(", ")}.`),
      createElement("h3", {}, plan ? `Orders of ${plan.authors}` : "Orders, by unit"),
      this.createOrderTable(plan),
      createElement("small", {}, footnote),
    );
  }

  paintShares(context) {
    Object.assign(context, { lineCap: "round", lineJoin: "round", strokeStyle: "#f59f0099" });
    context.setLineDash([]);
    for (const { shape, count } of this.countedShapes ?? []) {
      if (!STYLES[shape.style].arrow) continue;
      context.lineWidth = 3 + (MAX_SHARE_WIDTH_PX * count) / Math.max(this.answerCount, 4);
      context.beginPath();
      for (const point of shape.points) context.lineTo(...this.map.toPixels(point));
      context.stroke();
    }
  }

  createAnswerTable() {
    const createRow = ({ authors, rank_text, win, gain, answers, recommended }) => {
      const button = createElement(
        "button",
        { "aria-pressed": authors === this.planKey, onclick: () => this.selectPlan(authors) },
        authors,
      );
      const notes = answers
        .filter(({ note }) => note)
        .map(({ student, note }) => createElement("small", {}, `${student}: ${note}`));
      const gainCell =
        gain && !recommended
          ? [
              `${gain.low <= 0 && gain.high >= 0 ? "≈ " : ""}${formatSigned(gain.value)}`,
              createInterval(formatSigned, gain),
            ]
          : "";
      return [authors, [rank_text, [button, notes], win ? createWinCell(win) : "", gainCell]];
    };
    return createKeyedTable(
      "Answers",
      ["Rank", "Plan of", "Chance of winning", "Over the advice"],
      this.data.plans.map(createRow),
    );
  }

  /** Shows the orders of `plan`, or without one, how many students gave each order. */
  createOrderTable(plan) {
    const { plans } = this.data;
    const getText = (source, unit) =>
      source.orders.find((order) => order.unit === unit)?.text ?? "Hold";
    const recommended = plans.find((other) => other.recommended);
    const createTally = (unit, advisedText) => {
      const answered = plans.filter(({ answers }) => answers.length);
      return [...Map.groupBy(answered, (other) => getText(other, unit))]
        .map(([text, group]) => [text, group.flatMap(({ answers }) => answers)])
        .sort(([, first], [, second]) => second.length - first.length)
        .map(([text, answers]) =>
          createElement(
            "div",
            {},
            createElement("b", {}, `${answers.length} × `),
            text,
            text === advisedText && " (as advised)",
            unit === this.unit &&
              createElement("small", {}, answers.map(({ student }) => student).join(", ")),
          ),
        );
    };
    const rows = recommended.orders.map(({ unit, unit_name, text: advisedText }) => {
      const button = createElement(
        "button",
        { "aria-pressed": unit === this.unit, onclick: () => this.selectUnit(unit) },
        unit_name,
      );
      const texts = plan
        ? [getText(plan, unit)]
        : plans.filter(({ answers }) => answers.length).map((other) => getText(other, unit));
      const advice =
        !texts.includes(advisedText) && createElement("small", {}, `Advised: ${advisedText}`);
      return [unit, [button, [plan ? texts : createTally(unit, advisedText), advice]]];
    });
    return createKeyedTable("Orders", ["Unit", "Order"], rows);
  }
}

/** `rows` are pairs of a key, which keeps a row's focus across updates, and its cells. */
function createKeyedTable(label, header, rows) {
  const createRow = (tag, key, cells) =>
    createElement(
      "tr",
      { "data-key": key },
      cells.map((cell) => createElement(tag, {}, cell)),
    );
  return createElement(
    "table",
    { "aria-label": label },
    createRow("th", "", header),
    rows.map(([key, cells]) => createRow("td", key, cells)),
  );
}

const createInterval = (format, { low, high }) =>
  createElement("small", {}, ` (${format(low)} to ${format(high)})`);

function createWinCell({ value, low, high }) {
  const style = `left: ${100 * low}%; width: ${100 * (high - low)}%`;
  return [
    formatPercent(value),
    createInterval(formatPercent, { low, high }),
    createElement("span", { className: "interval" }, createElement("i", { style })),
  ];
}

export default function render({ data, parentElement }) {
  parentElement.comparison ??= new Comparison(parentElement);
  parentElement.comparison.show(data);
}
