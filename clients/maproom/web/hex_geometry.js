const ROW_HEIGHT = Math.sqrt(3) / 2;
// Clockwise from the top. Edge n runs from corner n to the next.
const HEX_CORNERS = [0, 1, 2, 3, 4, 5].map((corner) => [
  Math.sin((corner * Math.PI) / 3) / Math.sqrt(3),
  -Math.cos((corner * Math.PI) / 3) / Math.sqrt(3),
]);
// The offset to the neighbour across each edge, in half columns and rows.
const NEIGHBOUR_OFFSETS = [
  [1, -1],
  [2, 0],
  [1, 1],
  [-1, 1],
  [-2, 0],
  [-1, -1],
];
const EAST_EDGE = 1;

const getHexCentre = (column, row) => [column + (row & 1) / 2, row * ROW_HEIGHT];

function getNeighbourHex(column, row, edge) {
  const [halfColumns, rows] = NEIGHBOUR_OFFSETS[edge];
  return [column + (((row & 1) + halfColumns) >> 1), row + rows];
}

/** Returns the column and row of the hex that contains a scene position. */
function findHexAt(x, y) {
  const upperRow = Math.floor(y / ROW_HEIGHT);
  const candidates = [upperRow, upperRow + 1].map((row) => [Math.round(x - (row & 1) / 2), row]);
  const getDistance = (hex) => {
    const [centreX, centreY] = getHexCentre(...hex);
    return Math.hypot(centreX - x, centreY - y);
  };
  return candidates.sort((a, b) => getDistance(a) - getDistance(b))[0];
}

/** Calls `visit(column, row)` for each hex of a range, which is [left, right, top, bottom]. */
function forEachHexInRange([left, right, top, bottom], visit) {
  for (let row = top; row <= bottom; row++)
    for (let column = left; column <= right; column++) visit(column, row);
}

/** Begins a path with one hexagon, whose width is `size`. */
function traceHex(context, [x, y], size) {
  context.beginPath();
  for (const [dx, dy] of HEX_CORNERS) context.lineTo(x + dx * size, y + dy * size);
  context.closePath();
}

/**
 * Returns the boundary of the hexes of `range` that satisfy `isIncluded(column, row)`, as closed
 * loops in scene units. It fills much faster than a path with every hex, and shows no seams.
 */
function traceHexRegion(range, isIncluded) {
  const [left, right, top, bottom] = range;
  const hasHex = (column, row) =>
    column >= left && column <= right && row >= top && row <= bottom && isIncluded(column, row);
  const getIndex = (column, row) => (row - top) * (right - left + 1) + column - left;
  const path = new Path2D();
  const tracedEastEdges = new Set(); // every loop has at least one
  forEachHexInRange(range, (startColumn, startRow) => {
    if (!isIncluded(startColumn, startRow) || hasHex(startColumn + 1, startRow)) return;
    if (tracedEastEdges.has(getIndex(startColumn, startRow))) return;
    let [column, row, edge] = [startColumn, startRow, EAST_EDGE];
    let operation = "moveTo";
    do {
      const [x, y] = getHexCentre(column, row);
      path[operation](x + HEX_CORNERS[edge][0], y + HEX_CORNERS[edge][1]);
      operation = "lineTo";
      if (edge === EAST_EDGE) tracedEastEdges.add(getIndex(column, row));
      // The boundary continues along this hex's next edge, unless a neighbour covers that edge.
      const neighbour = getNeighbourHex(column, row, (edge + 1) % 6);
      if (hasHex(...neighbour)) [column, row, edge] = [...neighbour, (edge + 5) % 6];
      else edge = (edge + 1) % 6;
    } while (column !== startColumn || row !== startRow || edge !== EAST_EDGE);
    path.closePath();
  });
  return path;
}
