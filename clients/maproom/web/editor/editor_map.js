const HANDLE_RADIUS_PX = 7;
const SELECTION_COLOUR = "#111";

/**
 * Draws the draft. A feature is something on the map that can be selected and dragged:
 *   path, position, label, colour   what it edits, and where and how it is labelled
 *   symbol                          the name of its SVG, if it has one
 *   paint(context, map, isSelected), contains(position)   its area, if it has one
 *   move(fields, position)          returns the fields with it at that position
 *   handles                         `{position, move}` for its size or direction, while selected
 */
class EditorMap extends MapView {
  constructor(editor) {
    super();
    Object.assign(this, { editor, features: [], cursor: null });
    this.canvas.setAttribute("role", "application");
    this.canvas.setAttribute("aria-describedby", "map-hint");
    this.readout.setAttribute("aria-live", "polite");
    this.input = new MapInput(editor, this);
  }

  addEventHandlers() {} // MapInput has them

  /** Shows the editor's current fields. */
  update() {
    const { game, fields } = this.editor;
    const grounds = game.listGrounds?.(this.editor);
    if (!grounds || !getMapSize(fields.map).columns) this.terrain = null;
    else if (this.terrain?.canUpdate(fields.map, grounds)) this.terrain.update(fields.map);
    else this.terrain = new EditableTerrain(fields.map, grounds);
    if (!this.editor.isStrokeActive) this.terrain?.updateShading();
    this.terrain?.setVisible(this.editor.lineOfSight.getMask());
    const bounds = game.getBounds(this.editor);
    if (JSON.stringify(bounds) !== this.boundsKey) this.resetView();
    this.boundsKey = JSON.stringify(bounds);
    this.scene = { ...bounds, shapes: [], markers: [], marker_size: this.terrain ? 0.95 : 0 };
    this.features = game.listFeatures(this.editor);
    this.redraw();
  }

  resetView() {
    Object.assign(this, { view: null, cursor: null, viewKey: "editor" });
  }

  getCentre() {
    return { x: this.view?.x ?? 0, y: this.view?.y ?? 0 };
  }

  setCursor(position, isCursorVisible) {
    Object.assign(this, { cursor: position, isCursorVisible });
    if (!this.view) return;
    const target = isCursorVisible && this.findTarget(position);
    const isDraggable = target && this.editor.tool.canDrag?.(target);
    this.canvas.style.cursor = isDraggable ? "move" : "";
    const location = isCursorVisible && this.editor.game.describePosition(this, position);
    const text = [target?.feature?.label, location].filter(Boolean).join(" · ");
    if (text !== this.readout.textContent) this.readout.textContent = text;
    this.redraw();
  }

  isSelected(feature) {
    return isSamePath(this.editor.selection, feature.path);
  }

  /**
   * Returns what a press at `position` would drag, as `{feature, position, move}`: a handle (with
   * `isHandle`), or else a symbol, or else the smallest area (with `isArea`).
   */
  findTarget(position) {
    const getDistancePx = (item) => getSceneDistance(item.position, position) * this.view.scale;
    const selectedFirst = (a, b) => this.isSelected(b) - this.isSelected(a);
    for (const feature of this.features.filter((item) => this.isSelected(item))) {
      const handle = feature.handles?.find((item) => getDistancePx(item) <= HANDLE_RADIUS_PX + 2);
      if (handle) return { ...handle, feature, isHandle: true };
    }
    const [marker] = this.features
      .filter((feature) => feature.symbol && getDistancePx(feature) < this.markerPx * 0.6)
      .sort((a, b) => Math.round(getDistancePx(a) - getDistancePx(b)) || selectedFirst(a, b));
    const [area] = this.features
      .filter((feature) => feature.contains?.(position))
      .sort((a, b) => a.radius - b.radius || selectedFirst(a, b));
    const feature = marker ?? area;
    return feature && { feature, position: feature.position, move: feature.move, isArea: !marker };
  }

  drawMarkers(context) {
    const { editor, features } = this;
    context.setLineDash([]);
    editor.game.paintBackground?.(context, this);
    for (const feature of features) feature.paint?.(context, this, this.isSelected(feature));
    for (const feature of features) if (feature.symbol) this.paintSymbol(context, feature);
    const labels = [];
    for (const feature of features.toSorted((a, b) => this.isSelected(b) - this.isSelected(a))) {
      const [centreX, centreY] = this.toPixels(feature.labelPosition ?? feature.position);
      const y = centreY + (feature.labelPosition ? -4 : this.markerPx / 2 + 10);
      const text = feature.shortLabel ?? feature.label;
      if (centreX < 0 || centreX > this.width) continue;
      const x = clamp(centreX, 3.6 * text.length, this.width - 3.6 * text.length);
      const overlaps = (other) =>
        Math.abs(other.y - y) < 11 &&
        Math.abs(other.x - x) < 3.2 * (other.text.length + text.length);
      if (!text || labels.some(overlaps)) continue;
      labels.push({ x, y, text });
      paintLabel(context, text, x, y, feature.colour);
    }
    for (const { position } of features.flatMap(
      (item) => (this.isSelected(item) && item.handles) || [],
    )) {
      context.beginPath();
      context.arc(...this.toPixels(position), HANDLE_RADIUS_PX - 1, 0, 2 * Math.PI);
      paintPath(context, { fill: "white", stroke: SELECTION_COLOUR, width: 2 });
    }
    editor.lineOfSight.paintObserver(context, this);
    if (this.cursor && this.isCursorVisible) editor.game.paintCursor(context, this, this.cursor);
  }

  paintSymbol(context, feature) {
    const svg = getValue(this.editor.symbols, [feature.symbol]);
    const sizePx = this.markerPx;
    const [x, y] = this.toPixels(feature.position);
    if (svg) this.drawSymbol(context, svg, x, y, sizePx);
    if (svg && !this.isSelected(feature)) return;
    context.beginPath();
    context.rect(x - sizePx * 0.6, y - sizePx * 0.6, sizePx * 1.2, sizePx * 1.2);
    paintPath(context, { stroke: SELECTION_COLOUR, width: 2 });
  }
}

/** Fills and strokes the current path. */
function paintPath(context, { fill, stroke, width = 1, dash = [] }) {
  Object.assign(context, { fillStyle: fill, strokeStyle: adaptColour(stroke), lineWidth: width });
  context.setLineDash(dash);
  if (fill) context.fill();
  if (stroke) context.stroke();
}
