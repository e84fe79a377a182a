const MAX_SCALE = 120;
const VIEW_MARGIN_PX = 44;

/**
 * The part of a scene that a map shows. `view` has the scene position of its centre, and the pixels
 * per scene unit. A subclass provides `scene`, `frame`, `viewKey` and `redraw`.
 */
class Viewport {
  get width() {
    return this.size?.width ?? 0;
  }

  get height() {
    return this.size?.height ?? 0;
  }

  /** `isAutomatic` marks a view that the user has not chosen, which may follow the action. */
  setView(x, y, scale, isAutomatic = false) {
    this.view = { x, y, scale, isAutomatic };
    tabStorage.set(`view-${this.viewKey}`, this.view);
    this.redraw();
  }

  getFitScale() {
    const { top_left: from, bottom_right: to } = this.scene;
    return Math.min(this.width / (to.x - from.x), this.height / (to.y - from.y));
  }

  clampScale(scale) {
    return clamp(scale, this.getFitScale() / 8, MAX_SCALE);
  }

  fitScene() {
    const { top_left: from, bottom_right: to } = this.scene;
    this.setView((from.x + to.x) / 2, (from.y + to.y) / 2, this.getFitScale());
  }

  /** Shows all `points`, at `maxScale` at most, and as little beyond the scene as they allow. */
  fitPoints(points, maxScale, isAutomatic = false) {
    const { top_left: from, bottom_right: to } = this.scene;
    const axes = Object.entries({ x: this.width, y: this.height }).map(([axis, sizePx]) => {
      const coordinates = points.map((point) => point[axis]);
      return { axis, sizePx, min: Math.min(...coordinates), max: Math.max(...coordinates) };
    });
    const axisScales = axes.map(({ sizePx, min, max }) =>
      max > min ? (sizePx - 2 * VIEW_MARGIN_PX) / (max - min) : Infinity,
    );
    const scale = this.clampScale(Math.min(maxScale, ...axisScales));
    const [x, y] = axes.map(({ axis, sizePx, min, max }) => {
      const halfSize = sizePx / 2 / scale;
      const margin = VIEW_MARGIN_PX / scale;
      const low = Math.min(from[axis], min - margin) + halfSize;
      const high = Math.max(to[axis], max + margin) - halfSize;
      return low < high ? clamp((min + max) / 2, low, high) : (low + high) / 2;
    });
    this.setView(x, y, scale, isAutomatic);
  }

  isInView(point, marginPx = VIEW_MARGIN_PX / 2) {
    const [x, y] = this.toPixels(point);
    return Math.min(x, y, this.width - x, this.height - y) >= marginPx;
  }

  /** Pans, and zooms out if it has to, unless all `points` are in view. */
  revealPoints(points) {
    if (this.view && !points.every((point) => this.isInView(point)))
      this.fitPoints(points, this.view.scale, this.view.isAutomatic);
  }

  /** Pans just enough to bring `point` into view, unless it is `marginPx` inside the edges. */
  panTo(point, marginPx) {
    if (!this.view || this.isInView(point, marginPx)) return;
    const { x, y, scale } = this.view;
    const getCentre = (centre, target, sizePx) => {
      const maxOffset = (sizePx / 2 - VIEW_MARGIN_PX) / scale;
      return clamp(centre, target - maxOffset, target + maxOffset);
    };
    this.setView(getCentre(x, point.x, this.width), getCentre(y, point.y, this.height), scale);
  }

  zoom(factor, [anchorX, anchorY] = [this.view.x, this.view.y]) {
    const { x, y, scale } = this.view;
    const newScale = this.clampScale(scale * factor);
    this.setView(
      anchorX + ((x - anchorX) * scale) / newScale,
      anchorY + ((y - anchorY) * scale) / newScale,
      newScale,
    );
  }

  toPixels({ x, y }) {
    const { view } = this;
    return [
      (x - view.x) * view.scale + this.width / 2,
      (y - view.y) * view.scale + this.height / 2,
    ];
  }

  toScene(x, y) {
    const { view } = this;
    return [
      view.x + (x - this.width / 2) / view.scale,
      view.y + (y - this.height / 2) / view.scale,
    ];
  }
}
