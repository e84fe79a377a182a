const DRAG_THRESHOLD_PX = 4;
const TOUCH_DRAG_THRESHOLD_PX = 10;
const LONG_PRESS_MS = 500;
const PAN_STEP_PX = 60;
const ARROW_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Pans and zooms a map by drag, wheel, pinch and arrow keys. Other gestures go to the map's optional
 * `onClick`, `onDoubleClick` and `onMenu` as (position, markers, event), and to `onBox` as markers.
 */
class MapGestures {
  constructor(map) {
    Object.assign(this, { map, pointers: new Map(), press: null, pinch: null });
    const { canvas } = map;
    canvas.onpointerdown = (event) => this.onPointerDown(event);
    canvas.onpointermove = (event) => this.onPointerMove(event);
    canvas.onpointerup = (event) => this.onPointerUp(event);
    canvas.onpointercancel = (event) => this.release(event);
    canvas.ondblclick = (event) => void (map.view && this.dispatch("onDoubleClick", event));
    canvas.oncontextmenu = (event) => void (map.onMenu && event.preventDefault());
    // Or the mouse events that follow a tap would reach the menu that the tap has just opened.
    canvas.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
    canvas.onwheel = (event) => {
      event.preventDefault();
      // A touchpad reports a pinch as small wheel steps with Ctrl.
      const isPinch = event.ctrlKey && Math.abs(event.deltaY) < 50;
      const factor = Math.exp(-event.deltaY / (isPinch ? 100 : 400));
      if (map.view) map.zoom(factor, map.toScene(event.offsetX, event.offsetY));
    };
    canvas.onkeydown = (event) => {
      const step = ARROW_STEPS[event.key];
      if (!step || !map.view || event.altKey || event.metaKey) return;
      event.preventDefault();
      const { x, y, scale } = map.view;
      const distance = PAN_STEP_PX / scale;
      map.setView(x + distance * step[0], y + distance * step[1], scale);
    };
  }

  dispatch(handlerName, event, [pixelX, pixelY] = [event.offsetX, event.offsetY]) {
    const { map } = this;
    const markers = map.pointAt(pixelX, pixelY);
    const [x, y] = map.toScene(pixelX, pixelY);
    map[handlerName]?.({ x, y }, markers, event);
  }

  onPointerDown(event) {
    const { map, pointers } = this;
    if (!map.view) return;
    const start = [event.offsetX, event.offsetY];
    const isTouch = event.pointerType === "touch";
    pointers.set(event.pointerId, start);
    map.canvas.setPointerCapture(event.pointerId);
    map.canvas.focus({ preventScroll: true });
    this.cancelPress();
    if (pointers.size > 1) {
      const { centre, distance } = this.measurePinch();
      this.pinch = { anchor: map.toScene(...centre), scale: map.view.scale, distance };
      return;
    }
    const isBox = Boolean(map.onBox) && !event.button && (event.shiftKey || map.isBoxMode);
    const thresholdPx = isTouch ? TOUCH_DRAG_THRESHOLD_PX : DRAG_THRESHOLD_PX;
    this.press = { start, view: map.view, isBox, thresholdPx, isDrag: false };
    if (isTouch && map.onMenu)
      this.longPressTimer = setTimeout(() => {
        this.cancelPress();
        this.dispatch("onMenu", event, start);
      }, LONG_PRESS_MS);
  }

  onPointerMove(event) {
    const { map, pointers, press } = this;
    if (!map.view) return;
    const position = [event.offsetX, event.offsetY];
    if (!pointers.has(event.pointerId)) return void map.pointAt(...position);
    pointers.set(event.pointerId, position);
    if (this.pinch) return this.applyPinch();
    if (!press) return;
    const [deltaX, deltaY] = position.map((pixels, axis) => pixels - press.start[axis]);
    press.isDrag ||= Math.hypot(deltaX, deltaY) > press.thresholdPx;
    if (!press.isDrag) return;
    clearTimeout(this.longPressTimer);
    const { x, y, scale } = press.view;
    if (press.isBox) map.setHighlights({ box: [press.start, position] });
    else map.setView(x - deltaX / scale, y - deltaY / scale, scale);
  }

  onPointerUp(event) {
    const { map, press } = this;
    const { box } = map;
    this.release(event);
    if (!press) return;
    if (box) map.onBox(map.findMarkersIn(...box));
    else if (press.isDrag) return;
    else if (event.button === 0) this.dispatch("onClick", event);
    else if (event.button === 2) this.dispatch("onMenu", event);
  }

  release({ pointerId }) {
    this.pointers.delete(pointerId);
    this.pinch = null;
    this.cancelPress();
  }

  cancelPress() {
    clearTimeout(this.longPressTimer);
    this.press = null;
    if (this.map.box) this.map.setHighlights({ box: null });
  }

  measurePinch() {
    const [[firstX, firstY], [secondX, secondY]] = this.pointers.values();
    return {
      centre: [(firstX + secondX) / 2, (firstY + secondY) / 2],
      distance: Math.max(Math.hypot(firstX - secondX, firstY - secondY), 1),
    };
  }

  /** Keeps the scene position where the pinch began between the two fingers. */
  applyPinch() {
    const { map, pinch } = this;
    const { centre, distance } = this.measurePinch();
    const scale = map.clampScale((pinch.scale * distance) / pinch.distance);
    map.setView(
      pinch.anchor[0] - (centre[0] - map.width / 2) / scale,
      pinch.anchor[1] - (centre[1] - map.height / 2) / scale,
      scale,
    );
  }
}
