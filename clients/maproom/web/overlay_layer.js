// By a class's level: the tint's opacity, and its pattern's lines per tile. Level 0 has dots.
const OVERLAY_LEVELS = [
  { opacity: 0, lineCount: 0, isCrossed: false },
  { opacity: 0.1, lineCount: 1, isCrossed: false },
  { opacity: 0.18, lineCount: 2, isCrossed: false },
  { opacity: 0.27, lineCount: 2, isCrossed: true },
  { opacity: 0.38, lineCount: 3, isCrossed: true },
];
const OVERLAY_TILE_PX = 18;
const MIN_VALUE_HEX_PX = 26;
const OVERLAY_COLOUR = "#3b2db0";
const overlayTiles = new Map();

const getOverlayColour = ({ adverse }) => adaptColour(adverse ? "#b3261e" : OVERLAY_COLOUR);

/** Returns `{tile, url}`: a tile of a class's pattern as a canvas, and as a data URL. */
function getOverlayTile(overlayClass) {
  const key = [overlayClass.level, overlayClass.adverse, mapTheme.isDark].join();
  if (!overlayTiles.has(key)) {
    const tile = createOverlayTile(overlayClass);
    overlayTiles.set(key, { tile, url: tile.toDataURL() });
  }
  return overlayTiles.get(key);
}

/** An adverse class's lines are upright, and others slant. */
function createOverlayTile(overlayClass) {
  const size = OVERLAY_TILE_PX;
  const { opacity, lineCount, isCrossed } = OVERLAY_LEVELS[overlayClass.level];
  const tile = createElement("canvas", { width: size, height: size });
  const context = tile.getContext("2d");
  context.fillStyle = context.strokeStyle = getOverlayColour(overlayClass);
  context.globalAlpha = opacity;
  context.fillRect(0, 0, size, size);
  context.globalAlpha = mapTheme.isDark || !lineCount ? 0.75 : 0.5;
  if (!lineCount) for (const offset of [2, 11]) context.fillRect(offset, offset, 3, 3);
  const slant = overlayClass.adverse ? 0 : size;
  for (let index = 0; index < 2 * lineCount; index++) {
    const offset = (index * size) / lineCount + 0.5;
    context.moveTo(offset, 0);
    context.lineTo(offset - slant, size);
    if (!isCrossed) continue;
    context.moveTo(0, offset - slant);
    context.lineTo(size, offset);
  }
  context.stroke();
  return tile;
}

/** Draws an Overlay message on a MapView. It is hidden while the map shows an earlier turn. */
class OverlayLayer {
  constructor(map) {
    this.map = map;
    const ifVisible = (method) => (argument) => (this.isVisible ? method.call(this, argument) : "");
    map.addLayer({
      stage: "ground",
      paint: ifVisible(this.paintRaster),
      describe: ifVisible(this.describeCell),
    });
    map.addLayer({
      stage: "top",
      paint: ifVisible(this.paintOrigin),
      listLabels: () => this.listReadingLabels(),
    });
  }

  get isVisible() {
    return Boolean(this.overlay) && !this.map.sceneOverride;
  }

  /** null removes the overlay. */
  show(overlay) {
    this.overlay = overlay;
    this.raster = overlay?.raster?.columns ? new OverlayRaster(overlay.raster) : null;
    this.map.showReadout();
    this.map.redraw();
  }

  paintRaster(context) {
    const { raster, map, overlay } = this;
    if (!raster) return;
    const { scale } = map.view;
    context.save();
    context.translate(...map.toPixels({ x: 0, y: 0 }));
    context.scale(scale, scale);
    context.imageSmoothingEnabled = false; // a tile is not scaled, and filtering it is slow
    for (const [classNumber, interior] of raster.interiors) {
      const { tile } = getOverlayTile(overlay.classes[classNumber - 1]);
      context.fillStyle = context.createPattern(tile, "repeat");
      context.fillStyle.setTransform(new DOMMatrix().scale(1 / scale));
      context.fill(interior);
    }
    context.strokeStyle = getOverlayColour(overlay.classes[0]);
    context.lineWidth = 1 / scale;
    context.stroke(raster.outline);
    context.restore();
    if (raster.values.length && !raster.cell_size && scale >= MIN_VALUE_HEX_PX)
      this.paintValues(context);
  }

  paintValues(context) {
    const { raster, map } = this;
    Object.assign(context, {
      font: "600 11px sans-serif",
      textAlign: "center",
      textBaseline: "middle",
      fillStyle: adaptColour("#111111"),
    });
    raster.forEachHex((column, row, index) => {
      const [sceneX, sceneY] = getHexCentre(column, row);
      const [x, y] = map.toPixels({ x: sceneX, y: sceneY });
      const isInView = x > 0 && x < map.width && y > 0 && y < map.height;
      const textY = y - 0.3 * map.view.scale; // above the ground's glyph
      if (isInView && raster.values[index]) context.fillText(raster.values[index], x, textY);
    });
  }

  paintOrigin(context) {
    const { map, overlay } = this;
    if (!overlay.origin) return;
    const [x, y] = map.toPixels(overlay.origin);
    const radiusPx = Math.max(0.6 * map.view.scale, 9);
    Object.assign(context, { strokeStyle: getOverlayColour({}), lineWidth: 2.5 });
    context.beginPath();
    context.arc(x, y, radiusPx, 0, 2 * Math.PI);
    context.stroke();
  }

  /** The readings come best first, and a stack is labelled with its best. */
  listReadingLabels() {
    const { map } = this;
    const readings = this.isVisible ? this.overlay.readings : [];
    const stacks = Map.groupBy(readings, ({ at }) => `${at.x} ${at.y}`);
    return [...stacks.values()].map(([{ at, probability }]) => {
      const [x, y] = map.toPixels(at);
      const text = formatPercent(probability);
      return { text, x, y, radiusPx: map.markerPx / 2, colour: OVERLAY_COLOUR };
    });
  }

  describeCell(position) {
    const { raster, overlay } = this;
    if (!raster) return "";
    const [column, row] = raster.findCellAt(position);
    const classNumber = raster.getClass(column, row);
    if (!classNumber) return "";
    const percentage = raster.values[row * raster.columns + column];
    const text = percentage
      ? `${percentage}% ${overlay.value_label}`
      : overlay.classes[classNumber - 1].label;
    return `${this.label}: ${text}`;
  }

  /** Returns a legend entry for each class. */
  describeLegend() {
    return this.overlay.classes.map((overlayClass) => {
      const image = `url(${getOverlayTile(overlayClass).url})`;
      const sample = describeElement("i", { style: `background-image: ${image}` });
      return describeElement("span", {}, sample, overlayClass.label);
    });
  }
}
