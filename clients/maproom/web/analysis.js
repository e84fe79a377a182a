const VERDICT_LABELS = { KIND_AUTOMATIC: "on automatic", KIND_EXPIRED: "expired" };

const formatInterval = ({ value, low, high }) =>
  `${formatSigned(value)} (${formatSigned(low)} to ${formatSigned(high)})`;

/** The review's analysis panel: win probability by turn, split into decision and luck. */
class Analysis {
  /** In the console, `sendAction` passes a click on a turn's button to the server. */
  constructor(parent, sendAction) {
    this.sendAction = sendAction;
    // Not from `createElement`, so that `updateChildren` keeps this node.
    this.turnActions = Object.assign(document.createElement("div"), { className: "actions" });
    this.root = createElement("div", {
      className: "analysis",
      role: "group",
      "aria-label": "Analysis",
      tabIndex: 0,
    });
    this.detail = createElement("p", { className: "detail", role: "status", "data-key": "detail" });
    this.briefing = new BriefingPanel();
    parent.append(this.root);
    window.addEventListener(
      "maproom-seek",
      ({ detail }) => this.root.isConnected && this.showTurn(detail),
    );
  }

  show({ review, result, score_text, is_computing, classmates, may_retry, may_set_drill }) {
    Object.assign(this, { mayRetry: may_retry, maySetDrill: may_set_drill });
    const { exercise, turns } = review;
    const ratedTurns = turns.filter((turn) => turn.chance);
    const formatTotal = (getValue) =>
      formatSigned(ratedTurns.reduce((sum, turn) => sum + getValue(turn), 0));
    const verdictCounts = Object.entries(VERDICT_LABELS).map(([kind, text]) => {
      const count = turns.filter(({ verdict }) => verdict?.kind === kind).length;
      return count > 0 && ` Turns ${text}: ${count}.`;
    });
    const decideFirstTurns = turns.filter((turn) => "changed_mind" in turn);
    this.turns = turns;
    this.chart = new ChanceChart(turns);
    this.briefing.show(review.briefing, false);
    this.root.dataset.playouts = review.playouts;
    updateChildren(this.root, [
      createElement(
        "h2",
        {},
        `A ${result} for ${exercise.side} after ${exercise.turn} turns, ${score_text}`,
      ),
      exercise.end_text && createElement("p", { className: "end" }, exercise.end_text),
      this.briefing.root,
      createElement(
        "p",
        {},
        ratedTurns.length > 0 &&
          `The chance of winning began at ${formatPercent(ratedTurns[0].chance.value)}. Decisions moved it by ${formatTotal((turn) => turn.decision?.value ?? 0)} points, and luck by ${formatTotal((turn) => turn.luck)}. `,
        `The advice was followed in ${exercise.followed} of ${exercise.decisions} verdicts`,
        exercise.decisions_by_others > 0
          ? ` by ${exercise.commander}; others gave ${exercise.decisions_by_others} more.`
          : ".",
        decideFirstTurns.length > 0 &&
          ` Seeing it changed the commander's plan in ${decideFirstTurns.filter((turn) => turn.changed_mind).length} of ${decideFirstTurns.length} turns.`,
        review.own_plan_total &&
          ` The plans entered before it averaged ${formatSigned(review.own_plan_total.value / (ratedTurns.length - 1))} points a turn.`,
        verdictCounts,
      ),
      review.failure &&
        createElement(
          "p",
          { className: "alert", role: "alert" },
          `There are no odds, because ${review.failure}.`,
        ),
      ratedTurns.length
        ? this.chart.createSvg(ratedTurns)
        : is_computing && createElement("p", { className: "pending" }, "Playing each turn out…"),
      ratedTurns.length > 0 &&
        createElement(
          "div",
          { className: "key" },
          this.createLegendItem("chance", "chance, with its 95% interval"),
          this.createLegendItem("decision", "decision"),
          this.createLegendItem("luck", "luck: dice, the enemy, new sightings, injections"),
        ),
      this.detail,
      this.turnActions,
      ratedTurns.length > 0 && this.createTurningPointTable(review),
      this.createOverrideTable(turns),
      this.createTable(
        "Notes and instructions",
        ["Turn", "Text"],
        turns.flatMap(({ turn, marks }) =>
          marks
            .filter(({ kind }) => ["note", "instructor", "standing"].includes(kind))
            .map(({ text }) => [turn, text]),
        ),
      ),
      classmates.rows.length > 0 &&
        this.createTable(`The class ${exercise.class_name}`, classmates.header, classmates.rows),
      createElement(
        "small",
        {},
        Object.keys(MARK_GLYPHS)
          .map((kind) => `${MARK_GLYPHS[kind]} ${MARK_NAMES[kind]}`)
          .join("   "),
        ". ",
        review.playouts > 0 &&
          `${review.playouts} playouts behind each estimate. ${review.assumptions}`,
      ),
    ]);
    this.showTurn(turns.some(({ turn }) => turn === this.turn) ? this.turn : turns[0].turn);
  }

  createLegendItem(kind, text) {
    return createElement("span", {}, createElement("i", { className: `swatch ${kind}` }), text);
  }

  showTurn(turnNumber) {
    const { chance, decision, luck, source, sent_text, own_plan_effect, marks } = this.turns.find(
      ({ turn }) => turn === turnNumber,
    );
    this.turn = turnNumber;
    this.chart.moveCursor(turnNumber);
    const odds =
      decision &&
      `Chance ${formatPercent(chance.value)}, decision ${formatSigned(decision.value)}, luck ${formatSigned(luck)}. `;
    const parts = [
      createElement("b", {}, `Turn ${turnNumber}. `),
      sent_text ? `${sent_text} ` : source && `Sent: ${formatPlanName(source)}. `,
      odds,
      own_plan_effect && `The plan entered first: ${formatSigned(own_plan_effect.value)}. `,
      marks.map(({ text }) => text).join(" "),
    ];
    this.detail.replaceChildren(...parts.filter(Boolean));
    const isDecided = turnNumber !== this.turns.at(-1).turn;
    updateChildren(this.turnActions, [
      isDecided &&
        this.mayRetry &&
        this.createActionButton("retry", turnNumber, `Play on from turn ${turnNumber}`),
      isDecided &&
        this.maySetDrill &&
        this.createActionButton("drill", turnNumber, `Set turn ${turnNumber} as a drill`),
    ]);
  }

  createActionButton(kind, turn, label, text = label) {
    // The time makes a repeated click a new value, which the console would otherwise ignore.
    const onclick = () => this.sendAction({ kind, turn, at: Date.now() });
    return createElement("button", { "data-key": kind, "aria-label": label, onclick }, text);
  }

  createTurningPointTable({ turns, turning_points }) {
    const rows = turning_points.map((turnNumber) => {
      const index = turns.findIndex(({ turn }) => turn === turnNumber);
      const { chance, decision, luck } = turns[index];
      const nextMarks = turns[index + 1].marks.filter(
        ({ kind }) => kind === "loss" || kind === "contact",
      );
      const swing = `${formatPercent(chance.value)} → ${formatPercent(chance.value + decision.value + luck)}`;
      return [
        turnNumber,
        swing,
        formatSigned(decision.value),
        formatSigned(luck),
        ...(this.mayRetry
          ? [this.createActionButton("retry", turnNumber, `Retry turn ${turnNumber}`, "Retry")]
          : []),
        nextMarks.map(({ text }) => text).join(" "),
      ];
    });
    return this.createTable(
      "Turning points",
      ["Turn", "Chance", "Decision", "Luck", ...(this.mayRetry ? ["New dice"] : []), "What followed"],
      rows,
      "No turn moved the chance by 10 points.",
    );
  }

  createOverrideTable(turns) {
    const rows = turns
      .filter((turn) => turn.overridden)
      .map(({ turn, source, verdict, effect, changes }) => [
        turn,
        verdict.kind === "KIND_REJECTED" ? "Rejected: all held" : formatPlanName(source),
        effect && [
          formatInterval(effect),
          effect.low <= 0 && effect.high >= 0 && createElement("small", {}, "no clear effect"),
        ],
        createElement(
          "details",
          { open: changes.length < 3 },
          createElement("summary", {}, `${changes.length} changed`),
          changes.map((line) => createElement("small", {}, line)),
        ),
      ]);
    return this.createTable(
      "Overrides",
      ["Turn", "Sent", "Effect in points", "Orders"],
      rows,
      "None.",
    );
  }

  /**
   * A numeric cell becomes a button that seeks to that turn. Without rows, shows `emptyText`, if
   * any.
   */
  createTable(title, header, rows, emptyText) {
    if (!rows.length)
      return (
        emptyText &&
        createElement(
          "section",
          {},
          createElement("h3", {}, title),
          createElement("p", {}, emptyText),
        )
      );
    const createCell = (value) =>
      createElement(
        "td",
        {},
        typeof value === "number"
          ? createElement(
              "button",
              { "aria-label": `Go to turn ${value}`, onclick: () => seekTurn(value) },
              value,
            )
          : value,
      );
    const head = createElement(
      "tr",
      {},
      header.map((name) => createElement("th", {}, name)),
    );
    return createElement(
      "section",
      { "data-key": title },
      createElement("h3", {}, title),
      createElement(
        "table",
        { "aria-label": title },
        head,
        rows.map((row) => createElement("tr", {}, row.map(createCell))),
      ),
    );
  }
}

export default function render({ data, parentElement, setTriggerValue }) {
  parentElement.reviewPanel ??= data.replays
    ? new Replay(parentElement)
    : new Analysis(parentElement, (action) => setTriggerValue("action", action));
  parentElement.reviewPanel.show(data);
}
