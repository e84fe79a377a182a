const MAX_OPENING_HEX_PX = 40;
const MAX_OPENING_ZOOM = 1.3; // on a map without hexes, over the scale that fits the scene
const ORDER_STYLES = ["STYLE_MOVE", "STYLE_FIRE"];

/** The commander's map, which opens on the action, and follows it until the user moves the view. */
class CommanderMap extends MapView {
  /** Returns the positions of the living units, of the enemies in sight, and of the orders. */
  listActionPoints() {
    const { markers, shapes, grid, top_left, bottom_right } = this.baseScene;
    const orderPoints = shapes
      .filter(({ style }) => ORDER_STYLES.includes(style))
      .flatMap(({ points }) => points);
    const actors = markers.filter(({ faded }) => !faded);
    // Without a grid, the scene's bounds frame where the enemy is expected.
    const isWaiting = grid ? !actors.length : !actors.some(({ contact }) => contact);
    return [...(isWaiting ? [top_left, bottom_right] : actors.map(({ at }) => at)), ...orderPoints];
  }

  openView() {
    const maxScale = Math.max(
      this.terrain ? MAX_OPENING_HEX_PX : MAX_OPENING_ZOOM * this.getFitScale(),
      this.getFitScale(),
    );
    this.fitPoints(this.listActionPoints(), maxScale, true);
  }

  followAction() {
    if (!this.view?.isAutomatic || !this.width) return;
    if (!this.listActionPoints().every((point) => this.isInView(point))) this.openView();
  }
}
