const MIN_STACKED_MARKER_PX = 15;
const STACK_WIDTH = 1.3; // in marker sizes
// Both in marker sizes, from the centre: the body of a symbol, and the margin that still picks it.
const SYMBOL_HALF_SIZE = 0.4;
const PICK_RADIUS = 0.6;
const MIN_PICK_RADIUS_PX = 12;

const isWreck = ({ faded, unit, contact }) => faded && !unit && !contact;

/**
 * Returns `{marker, x, y, sizePx}` for each marker, in pixels and in drawing order. Markers at one
 * position are laid out side by side. Drawing and picking both use it.
 */
function layOutMarkers(markers, toPixels, markerPx) {
  const getKey = ({ at }) => `${at.x} ${at.y}`;
  const others = markers.filter((marker) => !isWreck(marker));
  const occupiedKeys = new Set(others.map(getKey));
  // A wreck's cross would seem to belong to a living unit on top of it.
  const wrecks = markers.filter((marker) => !occupiedKeys.has(getKey(marker)));
  const stacks = Map.groupBy([...wrecks, ...others], getKey);
  return [...stacks.values()].flatMap((stack) => {
    const [centreX, centreY] = toPixels(stack[0].at);
    const columnCount = Math.ceil(Math.sqrt(stack.length));
    const rowCount = Math.ceil(stack.length / columnCount);
    const stackedPx = Math.max((STACK_WIDTH * markerPx) / columnCount, MIN_STACKED_MARKER_PX);
    const sizePx = Math.min(markerPx, stackedPx);
    return stack.map((marker, index) => ({
      marker,
      x: centreX + ((index % columnCount) - (columnCount - 1) / 2) * sizePx,
      y: centreY + (Math.floor(index / columnCount) - (rowCount - 1) / 2) * sizePx,
      sizePx,
    }));
  });
}

/** Returns the markers at a pixel: those drawn there, the top one first, and then those nearby. */
function pickMarkers(placements, x, y) {
  const getDistance = (placement) => Math.hypot(placement.x - x, placement.y - y);
  const covering = placements
    .filter((placement) => !isWreck(placement.marker))
    .filter(
      (placement) =>
        Math.max(Math.abs(placement.x - x), Math.abs(placement.y - y)) <
        SYMBOL_HALF_SIZE * placement.sizePx,
    )
    .reverse();
  const nearby = placements
    .filter(
      (placement) =>
        getDistance(placement) < Math.max(PICK_RADIUS * placement.sizePx, MIN_PICK_RADIUS_PX),
    )
    .sort((a, b) => isWreck(a.marker) - isWreck(b.marker) || getDistance(a) - getDistance(b));
  return [...new Set([...covering, ...nearby])].map(({ marker }) => marker);
}
