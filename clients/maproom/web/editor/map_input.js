/**
 * Turns pointer and key events on the map into strokes of the current tool. A stroke is
 * `{move(position), end()}`, and a tool's `begin(position)` returns one, or nothing to pan the map.
 */
class MapInput {
  constructor(editor, map) {
    Object.assign(this, { editor, map, stroke: null, press: null });
    const { canvas } = map;
    canvas.onpointerdown = (event) => this.onPointerDown(event);
    canvas.onpointermove = (event) => this.onPointerMove(event);
    canvas.onpointerup = canvas.onpointercancel = canvas.onblur = () => this.endStroke();
    canvas.onpointerleave = () => map.setCursor(map.cursor, false);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onfocus = () => this.press || map.setCursor(map.cursor ?? map.getCentre(), true);
    canvas.onkeydown = (event) => this.onKeyDown(event);
    canvas.onkeyup = (event) => void (event.key === "Shift" && !this.press && this.endStroke());
    canvas.onwheel = (event) => {
      event.preventDefault();
      if (map.view)
        map.zoom(Math.exp(-event.deltaY / 400), map.toScene(event.offsetX, event.offsetY));
    };
  }

  getPosition({ offsetX, offsetY }) {
    const [x, y] = this.map.toScene(offsetX, offsetY);
    return { x, y };
  }

  onPointerDown(event) {
    const { map } = this;
    if (!map.view || this.press) return;
    this.endStroke();
    this.press = { x: event.offsetX, y: event.offsetY, view: map.view, isDrag: false };
    map.canvas.focus({ preventScroll: true }); // commits a name that is being typed
    map.canvas.setPointerCapture(event.pointerId);
    if (event.button === 0) this.beginStroke(this.getPosition(event));
  }

  onPointerMove(event) {
    const { map, press } = this;
    if (!map.view) return;
    const position = this.getPosition(event);
    map.setCursor(position, true);
    if (!press) return;
    const [deltaX, deltaY] = [event.offsetX - press.x, event.offsetY - press.y];
    press.isDrag ||= Math.hypot(deltaX, deltaY) > DRAG_THRESHOLD_PX;
    if (!press.isDrag) return;
    const { x, y, scale } = press.view;
    if (this.stroke) this.stroke.move(position);
    else map.setView(x - deltaX / scale, y - deltaY / scale, scale);
  }

  onKeyDown(event) {
    const { map, editor } = this;
    if (!map.view || event.altKey || event.ctrlKey || event.metaKey || this.press) return;
    const cursor = editor.game.stepCursor(editor.fields, map.cursor ?? map.getCentre(), [0, 0]);
    const zoomFactor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (ARROW_STEPS[event.key]) {
      if (event.shiftKey && !this.stroke) this.beginStroke(cursor);
      const position = editor.game.stepCursor(editor.fields, cursor, ARROW_STEPS[event.key]);
      this.stroke?.move(position);
      map.setCursor(position, true);
      map.panTo(position, 0);
    } else if (event.key === "Enter" || event.key === " ") {
      this.beginStroke(cursor);
      this.endStroke();
    } else if (event.key === "Delete" || event.key === "Backspace") editor.removeSelection();
    else if (zoomFactor) map.zoom(zoomFactor, [cursor.x, cursor.y]);
    else return;
    event.preventDefault();
  }

  beginStroke(position) {
    const { editor } = this;
    editor.history.endMerge();
    editor.isStrokeActive = true;
    this.stroke = editor.tool.begin(position) ?? null;
    if (!this.stroke) editor.endStroke();
  }

  endStroke() {
    const { stroke } = this;
    Object.assign(this, { stroke: null, press: null });
    if (!stroke) return;
    stroke.end?.();
    this.editor.endStroke();
  }
}
