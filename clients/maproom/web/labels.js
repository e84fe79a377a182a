const LABEL_LINE_PX = 12;
// The directions from its subject in which a label is tried, in order.
const LABEL_DIRECTIONS = [
  [0, 1],
  [0, -1],
  [1, 0],
  [-1, 0],
  [1, 1],
  [-1, 1],
  [1, -1],
  [-1, -1],
];
// A label at any gap but the first is joined to its subject by a line.
const LABEL_GAPS_PX = [1, 15, 30];
const MAX_LEADER_LINES = 16;

const doBoxesOverlap = (a, b) =>
  Math.abs(a.x - b.x) < a.halfWidth + b.halfWidth &&
  Math.abs(a.y - b.y) < a.halfHeight + b.halfHeight;

/** Places the labels of one frame, so that none covers another label or an obstacle. */
class LabelLayout {
  constructor(context, width, height) {
    Object.assign(this, { context, width, height, obstacles: [], boxes: [] });
  }

  addObstacle(x, y, halfSize) {
    this.obstacles.push({ x, y, halfWidth: halfSize, halfHeight: halfSize });
  }

  /**
   * Places `text` around a subject at (`x`, `y`) that extends for `radiusPx`. Earlier calls get the
   * better positions, and a label that fits nowhere is left out.
   */
  addLabel({ text, x, y, radiusPx, colour }) {
    if (x < 0 || y < 0 || x > this.width || y > this.height) return;
    const lines = text.split("\n");
    this.context.font = LABEL_FONT;
    const lineWidths = lines.map((line) => this.context.measureText(line).width);
    const halfWidth = Math.max(...lineWidths) / 2 + 2;
    const halfHeight = (LABEL_LINE_PX * lines.length) / 2;
    const canAddLeader = this.boxes.filter((box) => box.leader).length < MAX_LEADER_LINES;
    for (const [gapIndex, gapPx] of LABEL_GAPS_PX.slice(0, canAddLeader ? 3 : 1).entries()) {
      for (const [dx, dy] of LABEL_DIRECTIONS) {
        const distancePx = (radiusPx + gapPx) * (dx && dy && gapIndex ? 0.8 : 1);
        const centreX = x + dx * (distancePx + halfWidth);
        const box = {
          x: clamp(centreX, halfWidth, this.width - halfWidth),
          y: y + dy * (distancePx + halfHeight),
          halfWidth,
          halfHeight,
        };
        if (!this.isFree(box)) continue;
        const leader = gapIndex > 0 && {
          from: [x + dx * radiusPx * 0.7, y + dy * radiusPx * 0.7],
          to: [x + dx * distancePx, y + dy * distancePx],
        };
        this.boxes.push({ ...box, lines, colour, leader });
        return;
      }
    }
  }

  isFree(box) {
    const overlaps = (other) => doBoxesOverlap(box, other);
    const isInView = box.y >= box.halfHeight && box.y <= this.height - box.halfHeight;
    return isInView && !this.boxes.some(overlaps) && !this.obstacles.some(overlaps);
  }

  paint() {
    const { context } = this;
    context.beginPath();
    for (const { leader } of this.boxes.filter((box) => box.leader)) {
      context.moveTo(...leader.from);
      context.lineTo(...leader.to);
    }
    Object.assign(context, { strokeStyle: adaptColour("#1c2630"), lineWidth: 1 });
    context.setLineDash([]);
    context.stroke();
    for (const { x, y, halfHeight, lines, colour } of this.boxes)
      lines.forEach((line, index) =>
        paintLabel(context, line, x, y - halfHeight + LABEL_LINE_PX * (index + 1) - 2, colour),
      );
  }
}
