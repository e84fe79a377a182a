const MIN_GLYPH_HEX_PX = 9;
const hexAreasByShape = new WeakMap();

/** The hexes of a Shape that has a `hex_radius`, and their boundary in scene units. */
class HexArea {
  static fromShape(shape, grid) {
    if (!hexAreasByShape.has(shape)) hexAreasByShape.set(shape, new HexArea(shape, grid));
    return hexAreasByShape.get(shape);
  }

  constructor({ points, hex_radius: radius }, { columns, rows }) {
    this.centres = new Map();
    let [left, right, top, bottom] = [columns, -1, rows, -1];
    for (const { x, y } of points) {
      const centreRow = Math.round(y / ROW_HEIGHT);
      const lastRow = Math.min(centreRow + radius, rows - 1);
      for (let row = Math.max(centreRow - radius, 0); row <= lastRow; row++) {
        const halfWidth = radius - Math.abs(row - centreRow) / 2;
        const centreColumn = x - (row & 1) / 2;
        const firstColumn = Math.max(Math.ceil(centreColumn - halfWidth), 0);
        const lastColumn = Math.min(Math.floor(centreColumn + halfWidth), columns - 1);
        for (let column = firstColumn; column <= lastColumn; column++)
          this.centres.set(`${column} ${row}`, getHexCentre(column, row));
        left = Math.min(left, firstColumn);
        right = Math.max(right, lastColumn);
        top = Math.min(top, row);
        bottom = Math.max(bottom, row);
      }
    }
    this.path = traceHexRegion([left, right, top, bottom], (...hex) => this.hasHex(...hex));
  }

  hasHex(column, row) {
    return this.centres.has(`${column} ${row}`);
  }

  /** The scene's origin is at (`left`, `top`) in pixels, and a hex is `scale` pixels wide. */
  paint(context, style, [left, top], scale, isEmphasised) {
    context.save();
    context.translate(left, top);
    context.scale(scale, scale);
    context.fillStyle = (mapTheme.isDark && style.darkFill) || style.fill;
    context.fill(this.path);
    context.strokeStyle = adaptColour(style.stroke);
    context.lineWidth = (style.width + (isEmphasised ? 1 : 0)) / scale;
    context.setLineDash((style.dash ?? []).map((length) => length / scale));
    context.stroke(this.path);
    context.restore();
    if (!style.glyph || scale < MIN_GLYPH_HEX_PX) return;
    context.save();
    context.font = `700 ${Math.min(0.8 * scale, 22)}px sans-serif`;
    Object.assign(context, {
      textAlign: "center",
      textBaseline: "middle",
      fillStyle: adaptColour(style.stroke),
    });
    for (const [x, y] of this.centres.values())
      context.fillText(style.glyph, left + x * scale, top + y * scale);
    context.restore();
  }
}
