const OFF_MAP_GROUND = {
  name: "off the map",
  letter: VOID_LETTER,
  colour: LIGHT_MAP_BACKGROUND,
  glyph: "",
};
const UNKNOWN_GROUND = { name: "unknown ground", colour: "#f3b3b3", glyph: "?" };
const REPAINT_MARGIN_HEXES = 2;
const MAX_OUTLINED_HEXES = 5000; // the hexes of a larger map are a few pixels wide

/** A Terrain that follows the edits of a map, and repaints only the hexes that changed. */
class EditableTerrain extends Terrain {
  /** `grounds` is a list of `{name, letter, colour, glyph}`. */
  constructor(map, grounds) {
    const size = getMapSize(map);
    const palette = [...grounds, OFF_MAP_GROUND, UNKNOWN_GROUND];
    const rows = map.ground.map((_, row) => decodeMapRow(map, row, palette));
    super({
      ...size,
      grounds: palette,
      ground: encodeBase64(Uint8Array.from(rows.flatMap((row) => row.ground))),
      elevation_m: encodeBase64(Int16Array.from(rows.flatMap((row) => row.elevation))),
    });
    Object.assign(this, { map, paletteKey: JSON.stringify(grounds) });
    this.setVisible(null);
  }

  canUpdate(map, grounds) {
    const { columns, rows } = getMapSize(map);
    const isSameSize = columns === this.grid.columns && rows === this.grid.rows;
    return isSameSize && JSON.stringify(grounds) === this.paletteKey;
  }

  update(map) {
    if (map === this.map) return;
    const { columns, rows, grounds } = this.grid;
    let [left, right, top, bottom] = [columns, -1, rows, -1];
    for (let row = 0; row < rows; row++) {
      const isSameRow = (key) => map[key]?.[row] === this.map[key]?.[row];
      if (isSameRow("ground") && isSameRow("elevation_m")) continue;
      const { ground, elevation } = decodeMapRow(map, row, grounds);
      for (let column = 0; column < columns; column++) {
        const cell = row * columns + column;
        if (this.ground[cell] === ground[column] && this.elevation[cell] === elevation[column])
          continue;
        [left, right] = [Math.min(left, column), Math.max(right, column)];
        [top, bottom] = [Math.min(top, row), row];
      }
      this.ground.set(ground, row * columns);
      this.elevation.set(elevation, row * columns);
    }
    this.map = map;
    if (right >= 0) this.repaint([left, right, top, bottom]);
  }

  /** Rescales the height shading if the elevations are well outside its range. It is slow. */
  updateShading() {
    const minElevationM = this.elevation.reduce((a, b) => Math.min(a, b));
    const maxElevationM = this.elevation.reduce((a, b) => Math.max(a, b));
    const toleranceM = (this.maxElevationM - this.minElevationM) / 4;
    if (
      minElevationM >= this.minElevationM - toleranceM &&
      maxElevationM <= this.maxElevationM + toleranceM
    )
      return;
    Object.assign(this, { minElevationM, maxElevationM });
    this.repaint(this.fullRange);
  }

  /** Adds the hexes' edges, which a Terrain draws only when zoomed in: a blank map has nothing else. */
  paintGround(context, range, isZoomedIn) {
    super.paintGround(context, range, isZoomedIn);
    if (isZoomedIn || this.ground.length > MAX_OUTLINED_HEXES) return;
    Object.assign(context, { lineWidth: 0.04, strokeStyle: adaptColour("#0000001c") });
    this.forEachHex(range, (column, row) => {
      const [x, y] = getHexCentre(column, row);
      context.beginPath();
      for (const [dx, dy] of HEX_CORNERS.slice(1, 5)) context.lineTo(x + dx, y + dy);
      context.stroke();
    });
  }

  repaint([left, right, top, bottom]) {
    const range = [
      Math.max(left - REPAINT_MARGIN_HEXES, 0),
      Math.min(right + REPAINT_MARGIN_HEXES, this.grid.columns - 1),
      Math.max(top - REPAINT_MARGIN_HEXES, 0),
      Math.min(bottom + REPAINT_MARGIN_HEXES, this.grid.rows - 1),
    ];
    this.tiles.invalidate(range);
    this.viewKey = null;
    if (!this.overview) return;
    const { hexPx } = this;
    const context = this.overview.getContext("2d");
    // Clipped to whole pixels, so that no seam shows.
    const toPixels = (coordinate) => Math.round((coordinate + 1) * hexPx);
    const [x, y] = [toPixels(left - 0.7), toPixels(top * ROW_HEIGHT - 0.7)];
    const rectangle = [x, y, toPixels(right + 1.2) - x, toPixels(bottom * ROW_HEIGHT + 0.7) - y];
    context.save();
    context.resetTransform();
    context.beginPath();
    context.rect(...rectangle);
    context.clip();
    context.clearRect(...rectangle);
    context.setTransform(hexPx, 0, 0, hexPx, hexPx, hexPx);
    this.paintGround(context, range, false);
    context.restore();
  }
}

/** Returns one row's indices into `palette`, whose last entry is for unknown letters, and heights. */
function decodeMapRow(map, row, palette) {
  const { columns } = getMapSize(map);
  const indices = new Map(palette.map(({ letter }, index) => [letter, index]));
  const letters = String(map.ground[row]).toUpperCase();
  return {
    ground: Array.from(
      { length: columns },
      (_, column) => indices.get(letters[column]) ?? palette.length - 1,
    ),
    elevation: parseElevationRow(asList(map.elevation_m)[row], columns),
  };
}

const encodeBase64 = (array) =>
  btoa(Array.from(new Uint8Array(array.buffer), (byte) => String.fromCharCode(byte)).join(""));
