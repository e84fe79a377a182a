// Up to about this many pixels per hex, the map is one cached image. Beyond it, it is tiled.
const CACHED_HEX_PX = 20;
const MAX_CACHE_SIZE_PX = 3000;
const CONTOUR_M = 20;

function decodeBase64(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}

/** A HexGrid message: its ground, which is cached as images, and its fog. */
class Terrain {
  constructor(grid) {
    this.grid = grid;
    this.ground = decodeBase64(grid.ground);
    this.elevation = new Int16Array(decodeBase64(grid.elevation_m).buffer);
    this.minElevationM = this.elevation.reduce((a, b) => Math.min(a, b));
    this.maxElevationM = this.elevation.reduce((a, b) => Math.max(a, b));
    this.hexPx = Math.min(CACHED_HEX_PX, MAX_CACHE_SIZE_PX / Math.max(grid.columns, grid.rows));
    this.fullRange = [0, grid.columns - 1, 0, grid.rows - 1];
    this.clearCaches();
  }

  clearCaches() {
    Object.assign(this, { isDark: mapTheme.isDark, overview: null, viewKey: null });
    this.tiles = new TerrainTiles(this);
  }

  /** Sets the visibility mask, one byte per hex. null disables the fog. */
  setVisible(base64) {
    if (base64 === this.visibleBase64) return;
    this.visibleBase64 = base64;
    this.visible = base64 ? decodeBase64(base64) : new Uint8Array(this.ground.length).fill(1);
    const isHidden = (column, row) => !this.visible[row * this.grid.columns + column];
    this.fog = base64 && traceHexRegion(this.fullRange, isHidden);
  }

  /** Returns an image of the whole map, with a margin of one hex. */
  renderOverview() {
    const { hexPx, grid } = this;
    const image = createElement("canvas", {
      width: (grid.columns + 2) * hexPx,
      height: (grid.rows * ROW_HEIGHT + 2) * hexPx,
    });
    const context = image.getContext("2d");
    context.setTransform(hexPx, 0, 0, hexPx, hexPx, hexPx);
    this.paintGround(context, this.fullRange, false);
    return image;
  }

  forEachHex(range, visit) {
    forEachHexInRange(range, (column, row) => visit(column, row, row * this.grid.columns + column));
  }

  paintGround(context, range, isZoomedIn) {
    const { grounds, columns, rows } = this.grid;
    const relief = Math.max(this.maxElevationM - this.minElevationM, 80);
    const colours = grounds.map(({ colour }) => adaptGroundColour(colour));
    this.forEachHex(range, (column, row, cell) => {
      traceHex(context, getHexCentre(column, row), 1.03);
      context.fillStyle = colours[this.ground[cell]];
      context.fill();
      context.fillStyle = `rgba(140, 85, 20, ${(0.26 * (this.elevation[cell] - this.minElevationM)) / relief})`;
      context.fill();
    });
    // Each hex draws its three edges to the right and below: a contour where the height changes.
    const [contours, edges] = [new Path2D(), new Path2D()];
    const getContourBand = (cell) => Math.floor(this.elevation[cell] / CONTOUR_M);
    this.forEachHex(range, (column, row, cell) => {
      const [x, y] = getHexCentre(column, row);
      for (const edge of [1, 2, 3]) {
        const [otherColumn, otherRow] = getNeighbourHex(column, row, edge);
        if (otherColumn < 0 || otherColumn >= columns || otherRow >= rows) continue;
        const isSameBand =
          getContourBand(otherRow * columns + otherColumn) === getContourBand(cell);
        if (isSameBand && !isZoomedIn) continue;
        const path = isSameBand ? edges : contours;
        path.moveTo(x + HEX_CORNERS[edge][0], y + HEX_CORNERS[edge][1]);
        path.lineTo(x + HEX_CORNERS[edge + 1][0], y + HEX_CORNERS[edge + 1][1]);
      }
    });
    context.lineWidth = 0.03;
    context.strokeStyle = adaptColour("#00000026");
    context.stroke(edges);
    context.lineWidth = isZoomedIn ? 0.05 : 0.08;
    context.strokeStyle = mapTheme.isDark ? "#c8965a66" : "#643c148c";
    context.stroke(contours);
    context.save();
    context.scale(1 / 32, 1 / 32); // fonts below a pixel are drawn badly
    Object.assign(context, {
      font: "15px sans-serif",
      textAlign: "center",
      textBaseline: "middle",
    });
    context.fillStyle = mapTheme.isDark ? "#ffffff4d" : "#00000066";
    this.forEachHex(range, (column, row, cell) => {
      const [x, y] = getHexCentre(column, row);
      const { glyph } = grounds[this.ground[cell]];
      if (glyph) context.fillText(glyph, x * 32, y * 32);
    });
    context.restore();
  }

  /** The scene's origin is at `origin`, and a hex is `scale` wide, both in CSS pixels. */
  paint(context, origin, scale) {
    if (this.isDark !== mapTheme.isDark) this.clearCaches();
    const { a: pixelRatio } = context.getTransform();
    const { width, height } = context.canvas;
    // Scaling an image costs several times as much as copying it, and most frames keep their view.
    const viewKey = [width, height, pixelRatio, ...origin, scale].join();
    if (viewKey !== this.viewKey) this.renderView({ width, height }, pixelRatio, origin, scale);
    this.viewKey = viewKey;
    context.save();
    context.resetTransform();
    context.drawImage(this.viewImage, 0, 0);
    context.scale(pixelRatio, pixelRatio);
    context.transform(scale, 0, 0, scale, ...origin);
    context.fillStyle = mapTheme.fog;
    if (this.fog) context.fill(this.fog);
    context.restore();
  }

  renderView(size, pixelRatio, origin, scale) {
    const image = resizeCanvas((this.viewImage ??= createElement("canvas")), size);
    const context = image.getContext("2d", { alpha: false });
    const deviceOrigin = origin.map((pixels) => pixels * pixelRatio);
    const deviceScale = scale * pixelRatio;
    context.resetTransform();
    paintMapBackground(context);
    if (scale > CACHED_HEX_PX * 1.5) return this.tiles.paint(context, deviceOrigin, deviceScale);
    const overview = (this.overview ??= this.renderOverview());
    context.setTransform(deviceScale, 0, 0, deviceScale, ...deviceOrigin);
    context.drawImage(overview, -1, -1, overview.width / this.hexPx, overview.height / this.hexPx);
  }

  describeHex(x, y) {
    const [column, row] = findHexAt(x, y);
    const { columns, rows, grounds } = this.grid;
    if (column < 0 || row < 0 || column >= columns || row >= rows) return "";
    const cell = row * columns + column;
    const height = this.elevation[cell];
    const visibilityText = this.visible[cell] ? "" : ", out of sight";
    return `(${column}, ${row}) ${grounds[this.ground[cell]].name}, ${height} m${visibilityText}`;
  }
}
