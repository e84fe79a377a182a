const PLOT = { width: 620, height: 210, left: 38, right: 10, top: 8, bottom: 22 };

function createSvgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2));
  return node;
}

/** The review's chart of the chance of winning. A click seeks to the nearest turn. */
class ChanceChart {
  constructor(turns) {
    this.turns = turns;
    this.cursor = createSvgElement("line", {
      class: "cursor",
      y1: PLOT.top,
      y2: PLOT.height - PLOT.bottom,
    });
  }

  moveCursor(turn) {
    for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, this.turnToX(turn));
  }

  turnToX(turn) {
    const [first, last] = [this.turns[0].turn, this.turns.at(-1).turn];
    return (
      PLOT.left +
      ((PLOT.width - PLOT.left - PLOT.right) * (turn - first)) / Math.max(last - first, 1)
    );
  }

  /** Draws each change in win probability as two stacked bars: the decision's effect, then luck. */
  createSvg(ratedTurns) {
    const probabilityToY = (fraction) =>
      PLOT.top + (1 - fraction) * (PLOT.height - PLOT.top - PLOT.bottom);
    const getPoints = (bound) =>
      ratedTurns.map((turn) => `${this.turnToX(turn.turn)},${probabilityToY(turn.chance[bound])}`);
    const bars = ratedTurns.slice(0, -1).flatMap(({ turn, chance, decision, luck }, index) => {
      const third = (this.turnToX(ratedTurns[index + 1].turn) - this.turnToX(turn)) / 3;
      const width = Math.min(third, 8);
      const createBar = (kind, step, from, delta) =>
        createSvgElement("rect", {
          class: kind,
          x: this.turnToX(turn) + step * third - width / 2,
          width,
          y: probabilityToY(Math.max(from, from + delta)),
          height: Math.abs(probabilityToY(delta) - probabilityToY(0)),
        });
      return [
        createBar("decision", 1, chance.value, decision.value),
        createBar("luck", 2, chance.value + decision.value, luck),
      ];
    });
    const gridLines = [0, 0.25, 0.5, 0.75, 1].map((fraction) => [
      createSvgElement("line", {
        class: "grid",
        x1: PLOT.left,
        x2: PLOT.width - PLOT.right,
        y1: probabilityToY(fraction),
        y2: probabilityToY(fraction),
      }),
      createSvgElement(
        "text",
        { x: PLOT.left - 5, y: probabilityToY(fraction) + 4, "text-anchor": "end" },
        formatPercent(fraction),
      ),
    ]);
    const tickInterval = Math.ceil(this.turns.length / 12);
    const ticks = this.turns
      .filter((_, index) => index % tickInterval === 0)
      .map(({ turn }) =>
        createSvgElement(
          "text",
          { x: this.turnToX(turn), y: PLOT.height - 6, "text-anchor": "middle" },
          `${turn}`,
        ),
      );
    const band = createSvgElement("polygon", {
      class: "band",
      points: [...getPoints("high"), ...getPoints("low").reverse()].join(" "),
    });
    const line = createSvgElement("polyline", {
      class: "chance",
      points: getPoints("value").join(" "),
    });
    const chart = createSvgElement(
      "svg",
      {
        viewBox: `0 0 ${PLOT.width} ${PLOT.height}`,
        role: "img",
        "aria-label": "Chance of winning by turn",
      },
      gridLines,
      ticks,
      band,
      bars,
      line,
      this.cursor,
    );
    chart.onclick = ({ offsetX }) => {
      const getDistance = ({ turn }) =>
        Math.abs(this.turnToX(turn) - (offsetX * PLOT.width) / chart.clientWidth);
      seekTurn(
        this.turns.reduce((best, turn) => (getDistance(turn) < getDistance(best) ? turn : best))
          .turn,
      );
    };
    return chart;
  }
}
