// Canvas attributes by shape style. Dashes and arrowheads carry the meaning too, not colour alone.
const STYLES = {
  STYLE_GUIDE: { stroke: "#b4bdc6", width: 1, text: "#56626e" },
  STYLE_RANGE: { stroke: "#1d5f8a55", width: 1, dash: [5, 5] },
  STYLE_SECTOR: { stroke: "#1d5f8a44", width: 1, fill: "#2b8cc412" },
  STYLE_HAZARD: { stroke: "#8a4fa3", width: 1.5, dash: [1, 4], fill: "#8a4fa314" },
  STYLE_COURSE: { stroke: "#7a3b3b", width: 1.2 },
  STYLE_FIRE: { stroke: "#d9480f", width: 2, arrow: true, text: "#a8380c" },
  STYLE_MOVE: { stroke: "#0b3d91", width: 2.5, dash: [6, 3], arrow: true, text: "#0b3d91" },
  STYLE_OBJECTIVE: { stroke: "#7a5c00", width: 3, fill: "#ffd43b88", text: "#4d3a00" },
  STYLE_OWN_OBJECTIVE: { stroke: "#1d5f8a", width: 3, fill: "#ffd43b88", text: "#123f5e" },
  STYLE_ENEMY_OBJECTIVE: {
    stroke: "#b3261e",
    width: 3,
    dash: [7, 3],
    fill: "#ffd43b88",
    text: "#8c1d18",
  },
  STYLE_BLOCKED_MOVE: { stroke: "#b3261e", width: 2, dash: [2, 3], arrow: true },
  STYLE_SMOKE: {
    stroke: "#555c66",
    width: 1.5,
    fill: "#e4e6eac8",
    darkFill: "#7d838cb0",
    glyph: "≈",
    isArea: true,
  },
  STYLE_PLANNED_SMOKE: { stroke: "#33383f", width: 2, dash: [3, 3], fill: "#fff6", isArea: true },
  STYLE_BLAST: { stroke: "#d9480f", width: 1.5, fill: "#d9480f38", isArea: true },
  STYLE_OWN_MINEFIELD: {
    stroke: "#1d5f8a",
    width: 1.5,
    fill: "#1d5f8a22",
    glyph: "•",
    isArea: true,
  },
  STYLE_ENEMY_MINEFIELD: {
    stroke: "#b3261e",
    width: 1.5,
    fill: "#b3261e22",
    glyph: "×",
    isArea: true,
  },
  STYLE_OWN_EXIT: { stroke: "#0b6b3a", width: 2, fill: "#2fbf7155", isArea: true, text: "#0b4f2c" },
  STYLE_ENEMY_EXIT: {
    stroke: "#8a2b8a",
    width: 2,
    dash: [4, 2],
    fill: "#c45bc444",
    isArea: true,
    text: "#6b1f6b",
  },
  STYLE_ZONE_OF_CONTROL: {
    stroke: "#8c1d18",
    width: 1.2,
    dash: [1, 3],
    fill: "#e5736820",
    isArea: true,
  },
  STYLE_ARRIVAL: {
    stroke: "#0b7285",
    width: 2,
    dash: [5, 3],
    fill: "#15aabf1c",
    isArea: true,
    text: "#095463",
  },
  // A badge is a line through points that are relative to the marker's centre and size.
  STYLE_DUG_IN: {
    stroke: "#5c3a12",
    badge: [-0.62, -0.1, -0.62, 0.5, 0.62, 0.5, 0.62, -0.1],
  },
  STYLE_SUPPRESSED: {
    stroke: "#d9480f",
    badge: [-0.5, -0.45, -0.25, -0.8, 0, -0.45, 0.25, -0.8, 0.5, -0.45],
  },
  STYLE_WRECK: {
    stroke: "#1c2630",
    badge: [-0.35, -0.35, 0.35, 0.35, 0, 0, 0.35, -0.35, -0.35, 0.35],
  },
};

const LABEL_FONT = "600 11px sans-serif";

function paintLabel(context, text, x, y, colour = "#1c2630") {
  Object.assign(context, { font: LABEL_FONT, textAlign: "center", lineJoin: "round" });
  const strokeStyle = mapTheme.isDark ? "#0e1117dd" : "#ffffffdd";
  Object.assign(context, { strokeStyle, lineWidth: 3, fillStyle: adaptColour(colour) });
  context.setLineDash([]);
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** `points` and `radius` are in pixels. */
function paintShape(context, shape, points, radius, isEmphasised) {
  const style = STYLES[shape.style];
  const [x, y] = points[0];
  context.beginPath();
  if (radius && shape.width_deg) {
    const toRadians = (degrees) => ((degrees - 90) * Math.PI) / 180;
    const halfWidthDeg = shape.width_deg / 2;
    context.moveTo(x, y);
    context.arc(
      x,
      y,
      radius,
      toRadians(shape.bearing_deg - halfWidthDeg),
      toRadians(shape.bearing_deg + halfWidthDeg),
    );
    context.closePath();
  } else if (radius) context.arc(x, y, radius, 0, 2 * Math.PI);
  else for (const point of points) context.lineTo(...point);
  context.fillStyle = style.fill ?? "transparent";
  if (style.fill) context.fill();
  context.strokeStyle = adaptColour(isEmphasised ? style.stroke.slice(0, 7) : style.stroke);
  context.lineWidth = style.width + (isEmphasised ? 1 : 0);
  context.setLineDash(style.dash ?? []);
  context.stroke();

  const [endX, endY] = points.at(-1);
  if (style.arrow && points.length > 1) {
    const heading = Math.atan2(endY - points.at(-2)[1], endX - points.at(-2)[0]);
    context.beginPath();
    context.moveTo(endX, endY);
    for (const barbAngle of [-0.4, 0.4])
      context.lineTo(
        endX - 11 * Math.cos(heading + barbAngle),
        endY - 11 * Math.sin(heading + barbAngle),
      );
    context.fillStyle = adaptColour(style.stroke);
    context.fill();
  }
  if (shape.label && !shape.detail)
    paintLabel(context, shape.label, (x + endX) / 2, (y + endY) / 2 - radius - 4, style.text);
}

/** Moves the last of `points` back along its segment, unless that is too short. */
function shortenPath(points, lengthPx) {
  const [[fromX, fromY], [toX, toY]] = points.slice(-2);
  const share = 1 - lengthPx / Math.hypot(toX - fromX, toY - fromY);
  if (share > 0.5)
    points.splice(-1, 1, [fromX + share * (toX - fromX), fromY + share * (toY - fromY)]);
}

function paintBadge(context, styleName, x, y, sizePx) {
  const { stroke, badge } = STYLES[styleName];
  context.beginPath();
  for (let index = 0; index < badge.length; index += 2)
    context.lineTo(x + badge[index] * sizePx, y + badge[index + 1] * sizePx);
  context.setLineDash([]);
  for (const [strokeStyle, lineWidth] of [
    [adaptGroundColour(LIGHT_MAP_BACKGROUND), 4.5],
    [adaptColour(stroke), 2.5],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" });
    context.stroke();
  }
}
