const OWN_TRACE_COLOUR = "#0a5c8f";
const ENEMY_TRACE_COLOUR = "#b3261e";
// By a Trace's kind. The line's pattern and the sign carry the meaning too, not colour alone.
const TRACE_STYLES = {
  KIND_OWN_MOVE: { text: "our move", colour: OWN_TRACE_COLOUR, dash: [0.1, 5], width: 3 },
  KIND_ENEMY_MOVE: { text: "enemy's move", colour: ENEMY_TRACE_COLOUR, dash: [7, 4, 0.1, 4] },
  KIND_OWN_FIRE: { text: "our fire", colour: OWN_TRACE_COLOUR, isFire: true },
  KIND_ENEMY_FIRE: { text: "enemy fire", colour: ENEMY_TRACE_COLOUR, isFire: true, isDouble: true },
  KIND_SMOKE: { text: "smoke laid", colour: "#555c66", dash: [2, 4], isFire: true },
  KIND_UNLOCATED_FIRE: { text: "fire from an unseen enemy", colour: ENEMY_TRACE_COLOUR, sign: "?" },
  KIND_CLOSE_COMBAT: { text: "close combat", colour: "#7a3b00", corners: 4 },
  KIND_MINE: { text: "mines", colour: ENEMY_TRACE_COLOUR, corners: 3 },
  KIND_OWN_LOSS: { text: "our loss", colour: ENEMY_TRACE_COLOUR, isCross: true },
  KIND_ENEMY_LOSS: { text: "enemy destroyed", colour: OWN_TRACE_COLOUR, isCross: true, sign: "" },
  KIND_SIGHTING: { text: "came into sight", colour: "#6d3b87", sign: "!" },
};
// Over the current scene, the traces must not compete with the orders.
const LAST_TURN_OPACITY = 0.7;
const EARLIER_TURN_OPACITY = 0.35;
const MAX_DESCRIBED_INCIDENTS = 4;

/** Strokes the current path over a halo, which keeps it legible on any ground. */
function strokeWithHalo(context, colour, width) {
  for (const [strokeStyle, lineWidth] of [
    [`${adaptGroundColour(LIGHT_MAP_BACKGROUND)}88`, width + 2],
    [adaptColour(colour), width],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.stroke();
  }
}

/** Adds a polygon whose corners alternate between the `radii`, with the first straight up. */
function tracePolygon(context, [x, y], cornerCount, radii) {
  for (let corner = 0; corner < cornerCount; corner++) {
    const angle = (2 * Math.PI * corner) / cornerCount;
    const radius = radii[corner % radii.length];
    context.lineTo(x + radius * Math.sin(angle), y - radius * Math.cos(angle));
  }
  context.closePath();
}

/** A hit is a filled star, a miss an empty ring, and an unknown result a small filled square. */
function paintResult(context, [x, y], hit, colour) {
  context.setLineDash([]);
  context.beginPath();
  if (hit) tracePolygon(context, [x, y], 16, [8, 3.5]);
  else if (hit === false) context.arc(x, y, 4, 0, 2 * Math.PI);
  else context.rect(x - 2, y - 2, 4, 4);
  strokeWithHalo(context, colour, hit ? 1 : 2);
  context.fillStyle = hit === false ? adaptGroundColour(LIGHT_MAP_BACKGROUND) : adaptColour(colour);
  context.fill();
}

function paintMoveTrace(context, style, points) {
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  context.setLineDash(style.dash);
  strokeWithHalo(context, style.colour, style.width ?? 1.5);
  const [[fromX, fromY], [x, y]] = points.slice(-2);
  const heading = Math.atan2(y - fromY, x - fromX);
  const getBarb = (angle) => [x - 7 * Math.cos(heading + angle), y - 7 * Math.sin(heading + angle)];
  context.beginPath();
  for (const point of [getBarb(-0.6), [x, y], getBarb(0.6)]) context.lineTo(...point);
  context.setLineDash([]);
  strokeWithHalo(context, style.colour, 1.5);
}

/** The line ends short of the target's symbol, and keeps right so that return fire is apart. */
function paintFireTrace(context, style, [[fromX, fromY], [toX, toY]], hit, radiusPx, hasLine) {
  const length = Math.hypot(toX - fromX, toY - fromY);
  if (length < 1) return paintResult(context, [toX - radiusPx, toY - radiusPx], hit, style.colour);
  const [dx, dy] = [(toX - fromX) / length, (toY - fromY) / length];
  const getPoint = (along, aside) => [
    fromX + along * dx - aside * dy,
    fromY + along * dy + aside * dx,
  ];
  const end = Math.max(length - radiusPx, 0.6 * length);
  context.beginPath();
  for (const aside of style.isDouble ? [1.5, 4.5] : [3]) {
    context.moveTo(...getPoint(0, aside));
    context.lineTo(...getPoint(end, aside));
  }
  context.setLineDash(style.dash ?? []);
  if (hasLine) strokeWithHalo(context, style.colour, style.isDouble ? 1 : 1.5);
  paintResult(context, getPoint(end, 3), hit, style.colour);
}

function paintPointTrace(context, style, [x, y], hit, radiusPx) {
  context.beginPath();
  if (style.corners) tracePolygon(context, [x, y], style.corners, [1.4 * radiusPx]);
  if ("sign" in style) context.arc(x, y, radiusPx, 0, 2 * Math.PI);
  for (const slope of style.isCross ? [-0.7, 0.7] : []) {
    context.moveTo(x - 0.7 * radiusPx, y - slope * radiusPx);
    context.lineTo(x + 0.7 * radiusPx, y + slope * radiusPx);
  }
  context.setLineDash(style.sign ? [3, 4] : []);
  strokeWithHalo(context, style.colour, style.isCross ? 2.5 : 1.5);
  if (style.sign) paintLabel(context, style.sign, x - radiusPx - 2, y - radiusPx / 2, style.colour);
  if (hit !== undefined) paintResult(context, [x + radiusPx, y - radiusPx / 2], hit, style.colour);
}

/** `points` are in pixels, and `radiusPx` is a marker's. Without `hasLine` only signs are drawn. */
function paintTrace(context, { kind, hit }, points, radiusPx, hasLine = true) {
  const style = TRACE_STYLES[kind];
  Object.assign(context, { lineCap: "round", lineJoin: "round" });
  if (style.isFire) paintFireTrace(context, style, points, hit, radiusPx, hasLine);
  else if (points.length === 1) paintPointTrace(context, style, points[0], hit, radiusPx);
  else if (hasLine) paintMoveTrace(context, style, points);
}

function createTraceSample(trace) {
  const sample = createElement("canvas", { width: 36, height: 20 });
  const { isFire, dash } = TRACE_STYLES[trace.kind];
  const y = isFire ? 7 : 10;
  const points = isFire || dash ? [[2, y], [34, y]] : [[18, 11]]; // prettier-ignore
  paintTrace(sample.getContext("2d"), trace, points, 6);
  return sample;
}

/** Draws the traces of incidents on a MapView, under its symbols. A step's signs go over them. */
class TraceLayer {
  constructor(map) {
    Object.assign(this, { map, stage: "ground", incidents: [], traces: [] });
    map.addLayer(this);
    const paint = (context) => map.sceneOverride && this.paintTraces(context, false);
    map.addLayer({ stage: "top", paint });
  }

  /** An incident with `isFaded` is drawn faintly. */
  show(incidents) {
    this.incidents = incidents;
    const traces = incidents.flatMap(({ traces, isFaded }) =>
      traces.map((trace) => ({ ...trace, isFaded })),
    );
    // Where several shots have one line, a hit must stay visible.
    const getRank = ({ hit, isFaded }) => (isFaded ? 0 : 2) + (hit ? 1 : 0);
    this.traces = traces.sort((a, b) => getRank(a) - getRank(b));
    this.map.showLegend();
    this.map.showReadout();
    this.map.redraw();
  }

  paint(context) {
    this.paintTraces(context, true);
  }

  paintTraces(context, hasLines) {
    const { map } = this;
    const opacity = map.sceneOverride ? 1 : LAST_TURN_OPACITY;
    for (const trace of this.traces) {
      context.globalAlpha = trace.isFaded ? EARLIER_TURN_OPACITY : opacity;
      const points = trace.points.map((point) => map.toPixels(point));
      paintTrace(context, trace, points, Math.min(0.65 * map.markerPx, 28), hasLines);
    }
  }

  describe({ x, y }) {
    const { map } = this;
    const radius = map.terrain ? 0.1 : map.markerPx / 2 / map.view.scale;
    const isNear = (point) => Math.hypot(point.x - x, point.y - y) < radius;
    const isHere = ({ kind, points }) => !kind.endsWith("_MOVE") && points.some(isNear);
    const incidents = this.incidents.filter(({ traces }) => traces.some(isHere));
    return incidents
      .slice(-MAX_DESCRIBED_INCIDENTS)
      .map(({ turn, text }) => `Turn ${turn}: ${text}`)
      .join("\n");
  }

  createLegend() {
    const getKey = ({ kind, hit }) => `${kind} ${hit}`;
    const samples = new Map(this.traces.map((trace) => [getKey(trace), trace]));
    return [...samples.keys()].sort().map((key) => {
      const trace = samples.get(key);
      const result = { true: ", hit", false: ", missed" }[trace.hit] ?? "";
      const text = `${TRACE_STYLES[trace.kind].text}${result}`;
      return createElement("span", {}, createTraceSample(trace), text);
    });
  }
}
