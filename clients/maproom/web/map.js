const ZOOM_STEP = 1.5;
const HIGHLIGHT_COLOUR = "#111111";

/** Draws a Scene and its added layers. `onClick` and the other handlers are those of MapGestures. */
class MapView extends Viewport {
  constructor(onClick) {
    super();
    Object.assign(this, { onClick, symbolBitmaps: new Map(), layers: [], units: [] });
    this.canvas = createElement("canvas", {
      className: "map",
      tabIndex: 0,
      role: "img",
      "aria-label": "Map",
    });
    this.readout = createElement("div", { className: "readout" });
    this.legend = createElement("div", {
      className: "legend",
      role: "group",
      "aria-label": "Legend",
      tabIndex: 0,
      hidden: true,
    });
    const createButton = (text, title, onclick) =>
      createElement("button", { title, "aria-label": title, onclick }, text);
    this.legendButton = createButton("Legend", "Show the legend", () => this.toggleLegend());
    this.legendButton.ariaExpanded = false;
    this.tools = createElement(
      "div",
      { className: "tools" },
      createButton("+", "Zoom in", () => this.zoom(ZOOM_STEP)),
      createButton("−", "Zoom out", () => this.zoom(1 / ZOOM_STEP)),
      createButton("Fit", "Fit the map", () => this.fitScene()),
    );
    this.frame = createElement(
      "div",
      { className: "frame" },
      this.canvas,
      this.tools,
      this.readout,
      this.legend,
    );
    this.root = createElement("section", { className: "map-pane" }, this.frame);
    this.addEventHandlers();
    new ResizeObserver(() => this.redraw()).observe(this.frame);
    darkSchemeQuery.addEventListener("change", () => {
      this.showLegend();
      this.redraw();
    });
  }

  addEventHandlers() {
    this.gestures = new MapGestures(this);
  }

  show(scene, viewKey, hasFog) {
    if (viewKey !== this.viewKey) this.view = tabStorage.get(`view-${viewKey}`);
    if (!this.baseScene) this.tools.append(this.legendButton);
    Object.assign(this, { baseScene: scene, viewKey, hasFog });
    if (scene.grid?.hash !== this.terrain?.grid.hash)
      this.terrain = scene.grid && new Terrain(scene.grid);
    this.setSceneOverride(this.sceneOverride);
  }

  /** Draws the fields of `override` instead of the scene's own, until it is null again. */
  setSceneOverride(override) {
    const { baseScene } = this;
    this.sceneOverride = override;
    this.scene = {
      ...baseScene,
      ...override,
      top_left: baseScene.top_left,
      bottom_right: baseScene.bottom_right,
      grid: baseScene.grid,
      marker_size: baseScene.marker_size,
      symbols: { ...baseScene.symbols, ...override?.symbols },
    };
    this.terrain?.setVisible(
      this.hasFog ? override?.grid?.visible || baseScene.grid.visible : null,
    );
    this.showLegend();
    this.showReadout();
    this.redraw();
  }

  /**
   * Adds `{stage, paint(context, map), describe(position), createLegend(), listLabels(map)}`,
   * of which the last three are optional. `stage` is "ground", under the shapes and markers, or "top".
   */
  addLayer(layer) {
    this.layers.push(layer);
    this.redraw();
  }

  /** Sets any of: the selected `units`, a `contact`, the plan's `targets`, and the drag `box`. */
  setHighlights(highlights) {
    Object.assign(this, highlights);
    this.redraw();
  }

  toggleLegend() {
    this.legend.hidden = !this.legend.hidden;
    this.legendButton.ariaExpanded = !this.legend.hidden;
    this.showLegend();
  }

  showLegend() {
    if (this.legend.hidden) return;
    const layerEntries = this.layers.flatMap((layer) => layer.createLegend?.() ?? []);
    this.legend.replaceChildren(...createLegend(this.scene, this.hasFog), ...layerEntries);
  }

  /** Moves the cursor to a canvas position, and returns the markers there. */
  pointAt(pixelX, pixelY) {
    const markers = pickMarkers(this.layOutMarkers(), pixelX, pixelY);
    const [x, y] = this.toScene(pixelX, pixelY);
    // A symbol can be larger than its hex.
    this.moveCursor(markers[0]?.at ?? { x, y }, markers[0]);
    return markers;
  }

  /** On a hex map the cursor is a hex's centre. The readout lists `marker` before the others. */
  moveCursor(position, marker) {
    const [x, y] = this.terrain
      ? getHexCentre(...findHexAt(position.x, position.y))
      : [position.x, position.y];
    const hasMoved = x !== this.cursor?.x || y !== this.cursor?.y;
    Object.assign(this, { cursor: { x, y }, cursorMarker: marker });
    this.readout.hidden = false;
    this.showReadout();
    if (!hasMoved) return;
    this.redraw();
    this.onCursorMove?.();
  }

  findMarkersAtCursor() {
    const { cursor, cursorMarker, scene } = this;
    const isAtCursor = ({ at }) => Math.hypot(at.x - cursor.x, at.y - cursor.y) < 0.01;
    const isPicked = (marker) => marker.detail === cursorMarker?.detail;
    return scene.markers.filter(isAtCursor).sort((a, b) => isPicked(b) - isPicked(a));
  }

  showReadout() {
    const { cursor } = this;
    if (!cursor || !this.baseScene) return;
    const items = [...this.findMarkersAtCursor(), ...this.findShapesAt(cursor.x, cursor.y)];
    const lines = new Set([
      ...items.map((item) => item.detail),
      this.terrain?.describeHex(cursor.x, cursor.y),
      ...this.layers.map((layer) => layer.describe?.(cursor)),
    ]);
    const text = [...lines].filter(Boolean).join("\n");
    updateChildren(this.readout, text);
  }

  /** Moves the readout to the top of the map while it would cover the cursor. */
  positionReadout() {
    const { cursor, readout } = this;
    if (!cursor) return;
    const [x, y] = this.toPixels(cursor);
    const marginPx = this.markerPx / 2;
    const isCovered =
      x - marginPx < readout.offsetWidth && y + marginPx > this.height - readout.offsetHeight;
    readout.classList.toggle("raised", isCovered);
  }

  get markerPx() {
    return Math.max(this.terrain ? 15 : 20, this.scene.marker_size * this.view.scale);
  }

  layOutMarkers() {
    return layOutMarkers(this.scene.markers, (point) => this.toPixels(point), this.markerPx);
  }

  /** Returns the markers inside the box that has two opposite corners at canvas positions. */
  findMarkersIn([firstX, firstY], [secondX, secondY]) {
    return this.layOutMarkers()
      .filter(({ x, y }) => (x - firstX) * (x - secondX) <= 0 && (y - firstY) * (y - secondY) <= 0)
      .map(({ marker }) => marker);
  }

  /** Returns the shapes that have a `detail` and contain a scene position. */
  findShapesAt(x, y) {
    return this.scene.shapes.filter((shape) => {
      if (!shape.detail) return false;
      if ("hex_radius" in shape)
        return HexArea.fromShape(shape, this.scene.grid).hasHex(...findHexAt(x, y));
      return Math.hypot(shape.points[0].x - x, shape.points[0].y - y) < shape.radius;
    });
  }

  /** Chooses the first view. */
  openView() {
    this.fitScene();
  }

  redraw() {
    this.frameRequest ??= requestAnimationFrame(() => {
      this.size = { width: this.frame.clientWidth, height: this.frame.clientHeight };
      const isDrawable = this.scene && this.width && this.height;
      if (isDrawable && !this.view) this.openView();
      this.frameRequest = null;
      if (!isDrawable) return;
      this.positionReadout();
      this.draw();
    });
  }

  draw() {
    const { canvas, width, height } = this;
    const pixelRatio = window.devicePixelRatio;
    const size = { width: Math.round(width * pixelRatio), height: Math.round(height * pixelRatio) };
    const context = resizeCanvas(canvas, size).getContext("2d", { alpha: false });
    context.resetTransform();
    if (!this.terrain) paintMapBackground(context);
    context.scale(pixelRatio, pixelRatio);
    this.terrain?.paint(context, this.toPixels({ x: 0, y: 0 }), this.view.scale);
    this.drawLayers(context, "ground");
    this.drawShapes(context, false);
    this.drawMarkers(context);
    this.drawShapes(context, true);
    this.labels?.paint();
    this.drawLayers(context, "top");
  }

  drawLayers(context, stage) {
    for (const layer of this.layers.filter((item) => item.stage === stage)) {
      context.save();
      context.setLineDash([]);
      layer.paint(context, this);
      context.restore();
    }
  }

  listVisibleShapes() {
    return this.scene.shapes.filter((shape) => !shape.on_select || this.units.includes(shape.unit));
  }

  drawShapes(context, isArrowLayer) {
    const { scale } = this.view;
    for (const shape of this.listVisibleShapes()) {
      const style = STYLES[shape.style];
      if (Boolean(style.arrow) !== isArrowLayer) continue;
      // The emphasised ranges of a whole group would hide the map.
      const isSelected =
        this.units.includes(shape.unit) && (style.arrow || this.units.length === 1);
      if ("hex_radius" in shape) {
        const origin = this.toPixels({ x: 0, y: 0 });
        HexArea.fromShape(shape, this.scene.grid).paint(context, style, origin, scale, isSelected);
      } else {
        const points = shape.points.map((point) => this.toPixels(point));
        if (shape.style === "STYLE_FIRE") shortenPath(points, 0.3 * this.markerPx); // off the target
        const label = shape.style === "STYLE_GUIDE" ? shape.label : ""; // the others are laid out
        paintShape(context, { ...shape, label }, points, shape.radius * scale, isSelected);
      }
    }
  }

  isHighlighted({ unit, contact }) {
    return unit ? this.units.includes(unit) : Boolean(contact) && contact === this.contact;
  }

  drawSymbol(context, svg, x, y, sizePx) {
    if (!this.symbolBitmaps.has(svg))
      this.symbolBitmaps.set(
        svg,
        createSymbolBitmap(svg, () => this.redraw()),
      );
    context.imageSmoothingQuality = "high";
    context.drawImage(this.symbolBitmaps.get(svg), x - sizePx / 2, y - sizePx / 2, sizePx, sizePx);
  }

  drawMarkers(context) {
    const placements = this.layOutMarkers();
    for (const { marker, x, y, sizePx } of placements) {
      context.globalAlpha = marker.faded ? 0.4 : 1;
      this.drawSymbol(context, this.scene.symbols[marker.symbol], x, y, sizePx);
      for (const badge of marker.badges) paintBadge(context, badge, x, y, sizePx);
    }
    Object.assign(context, { globalAlpha: 1, strokeStyle: adaptColour(HIGHLIGHT_COLOUR) });
    context.lineWidth = 2;
    context.setLineDash([]);
    for (const { marker, x, y, sizePx } of placements)
      if (this.isHighlighted(marker))
        context.strokeRect(x - sizePx * 0.55, y - sizePx * 0.55, sizePx * 1.1, sizePx * 1.1);
    this.labels = this.layOutLabels(context, placements);
  }

  /** Where labels would overlap, those that matter more to the plan are kept. */
  layOutLabels(context, placements) {
    const layout = new LabelLayout(context, this.width, this.height);
    const targetIds = new Set(this.targets);
    const getPriority = (marker) => {
      if (this.isHighlighted(marker)) return 0;
      if (isWreck(marker)) return 6;
      if (marker.unit) return 2;
      return targetIds.has(marker.contact) ? 1 : 4 + marker.faded;
    };
    const labels = placements.map(({ marker, x, y, sizePx }) => {
      if (!isWreck(marker)) layout.addObstacle(x, y, SYMBOL_HALF_SIZE * sizePx);
      return { text: marker.label, x, y, radiusPx: sizePx / 2, priority: getPriority(marker) };
    });
    for (const shape of this.listVisibleShapes())
      if (shape.label && shape.style !== "STYLE_GUIDE")
        labels.push({ ...this.locateShapeLabel(shape), text: shape.label, priority: 3 });
    for (const label of this.layers.flatMap((layer) => layer.listLabels?.(this) ?? []))
      labels.push({ ...label, priority: 3 });
    for (const label of labels.sort((a, b) => a.priority - b.priority))
      if (label.text) layout.addLabel(label);
    return layout;
  }

  locateShapeLabel(shape) {
    const { points } = shape;
    const isArea = "hex_radius" in shape;
    const isSegment = !isArea && points.length === 2;
    const [x, y] = this.toPixels(
      isSegment
        ? { x: (points[0].x + points[1].x) / 2, y: (points[0].y + points[1].y) / 2 }
        : points[points.length >> 1],
    );
    const radius = isArea ? shape.hex_radius * ROW_HEIGHT + 0.6 : shape.radius;
    return { x, y, radiusPx: radius * this.view.scale, colour: STYLES[shape.style].text };
  }
}
