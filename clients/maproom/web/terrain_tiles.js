const TILE_PX = 384;
const MAX_IDLE_TILES = 48;
const TILE_LEVEL_RATIO = Math.SQRT2;

/**
 * Caches a zoomed-in terrain as square images, at scales that are `TILE_LEVEL_RATIO` apart, so that
 * a pan or a zoom paints only the hexes that come into view.
 */
class TerrainTiles {
  constructor(terrain) {
    Object.assign(this, { terrain, tiles: new Map() });
  }

  /** Discards the tiles that show any hex of a range, which is [left, right, top, bottom]. */
  invalidate([left, right, top, bottom]) {
    for (const [key, { range }] of this.tiles)
      if (range[0] <= right && range[1] >= left && range[2] <= bottom && range[3] >= top)
        this.tiles.delete(key);
  }

  /** The scene's origin is at (`left`, `top`), and a hex is `scale` wide, in the canvas's pixels. */
  paint(context, [left, top], scale) {
    const level = Math.ceil(Math.log(scale) / Math.log(TILE_LEVEL_RATIO));
    const drawnPx = (TILE_PX * scale) / TILE_LEVEL_RATIO ** level;
    const listSpans = (origin, sizePx) => {
      const spans = [];
      // The edges are whole pixels, so that no seam shows.
      const getEdge = (index) => Math.round(origin + index * drawnPx);
      for (let index = Math.floor(-origin / drawnPx); getEdge(index) < sizePx; index++)
        spans.push([index, getEdge(index), getEdge(index + 1) - getEdge(index)]);
      return spans;
    };
    const columns = listSpans(left, context.canvas.width);
    const rows = listSpans(top, context.canvas.height);
    for (const [row, y, height] of rows)
      for (const [column, x, width] of columns) {
        const { image } = this.getTile(level, column, row);
        if (image) context.drawImage(image, x, y, width, height);
      }
    const excessCount = this.tiles.size - columns.length * rows.length - MAX_IDLE_TILES;
    for (const key of [...this.tiles.keys()].slice(0, Math.max(excessCount, 0)))
      this.tiles.delete(key);
  }

  /** Returns a tile, and moves it to the end of `tiles`, as the most recently used. */
  getTile(level, column, row) {
    const key = `${level} ${column} ${row}`;
    const tile = this.tiles.get(key) ?? this.renderTile(TILE_LEVEL_RATIO ** level, column, row);
    this.tiles.delete(key);
    this.tiles.set(key, tile);
    return tile;
  }

  renderTile(hexPx, column, row) {
    const { terrain } = this;
    const size = TILE_PX / hexPx;
    const range = [
      Math.max(Math.floor(column * size) - 1, 0),
      Math.min(Math.ceil((column + 1) * size), terrain.grid.columns - 1),
      Math.max(Math.floor((row * size) / ROW_HEIGHT) - 1, 0),
      Math.min(Math.ceil(((row + 1) * size) / ROW_HEIGHT), terrain.grid.rows - 1),
    ];
    if (range[0] > range[1] || range[2] > range[3]) return { range };
    const image = createElement("canvas", { width: TILE_PX, height: TILE_PX });
    const context = image.getContext("2d", { alpha: false });
    paintMapBackground(context);
    context.setTransform(hexPx, 0, 0, hexPx, -column * TILE_PX, -row * TILE_PX);
    terrain.paintGround(context, range, true);
    return { range, image };
  }
}
