const STANDING_ORDER_COLOUR = "#6a1fb0";
const SHARED_LABEL_DISTANCE_PX = 45;
const ENDED_STATES = ["STATE_DONE", "STATE_IMPOSSIBLE"];

const listStandingOrders = (data, haveEnded = false) =>
  data.standing_orders.filter(({ state }) => ENDED_STATES.includes(state) === haveEnded);

/** Draws each standing order's route, the end of each turn on it, and its destination. */
class StandingOrderLayer {
  constructor(board) {
    Object.assign(this, { board, stage: "ground" });
  }

  listDrawnOrders() {
    const { data, map } = this.board;
    if (map.sceneOverride) return [];
    return listStandingOrders(data).filter(({ route, destination }) => route.length || destination);
  }

  paint(context, map) {
    const colour = adaptColour(STANDING_ORDER_COLOUR);
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineJoin: "round" });
    for (const { order, route, turn_ends, destination } of this.listDrawnOrders()) {
      const toPixels = (point) => map.toPixels(point);
      context.lineWidth = map.units.includes(order.unit) ? 2.5 : 1.5;
      paintStandingRoute(context, route.map(toPixels), turn_ends.map(toPixels));
      if (destination) paintFlag(context, ...toPixels(destination));
    }
  }

  /** Destinations that are close together share a label. */
  listLabels(map) {
    const clusters = [];
    for (const { destination, arrival_turn: turn } of this.listDrawnOrders()) {
      if (!destination || turn === undefined) continue;
      const [x, y] = map.toPixels(destination);
      const isClose = (other) => Math.hypot(other.x - x, other.y - y) < SHARED_LABEL_DISTANCE_PX;
      if (!clusters.some(isClose)) clusters.push({ x, y, turns: [] });
      clusters.find(isClose).turns.push(turn);
    }
    return clusters.map(({ x, y, turns }) => {
      const [first, last] = [Math.min(...turns), Math.max(...turns)];
      const text = first === last ? `turn ${first}` : `turn ${first} to ${last}`;
      return { text, x, y: y - 4, radiusPx: 13, colour: STANDING_ORDER_COLOUR };
    });
  }

  createLegend() {
    if (!this.listDrawnOrders().length) return [];
    const sample = createElement("canvas", { width: 40, height: 20 });
    const context = sample.getContext("2d");
    const colour = adaptColour(STANDING_ORDER_COLOUR);
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.5 });
    const [start, turnEnd, end] = [1, 14, 28].map((x) => [x, 16]);
    paintStandingRoute(context, [start, end], [turnEnd]);
    paintFlag(context, ...end);
    return [createElement("span", {}, sample, "standing order: a dot for each turn")];
  }
}

function paintStandingRoute(context, route, turnEnds) {
  context.setLineDash([5, 4]);
  context.beginPath();
  for (const point of route) context.lineTo(...point);
  context.stroke();
  context.setLineDash([]);
  for (const point of turnEnds) {
    context.beginPath();
    context.arc(...point, 3, 0, 2 * Math.PI);
    context.fill();
  }
}

function paintFlag(context, x, y) {
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(x, y - 15);
  context.lineTo(x + 10, y - 11);
  context.lineTo(x, y - 7);
  context.fill();
  context.stroke();
}
