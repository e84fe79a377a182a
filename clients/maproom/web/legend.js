function createStyleSample(styleName) {
  const style = STYLES[styleName];
  const sample = createElement("canvas", {
    width: style.isArea || style.badge ? 18 : 26,
    height: 16,
  });
  const context = sample.getContext("2d");
  if (style.badge) paintBadge(context, styleName, 9, style.badge[1] < -0.4 ? 15 : 6, 11);
  else if (style.isArea) {
    const area = new HexArea({ points: [{ x: 0, y: 0 }], hex_radius: 0 }, { columns: 1, rows: 1 });
    area.paint(context, style, [9, 8], 13);
  } else if (style.fill) paintShape(context, { style: styleName }, [[13, 8]], 6);
  else
    paintShape(
      context,
      { style: styleName },
      [
        [1, 8],
        [25, 8],
      ],
      0,
    );
  return sample;
}

function createLegend(scene, hasFog) {
  const kinds = new Map(scene.markers.map((marker) => [`${marker.symbol}/${marker.kind}`, marker]));
  const symbols = [...kinds.values()].map((marker) =>
    createElement(
      "span",
      {},
      createElement("img", { src: getSymbolUrl(scene.symbols[marker.symbol]), alt: "" }),
      marker.kind,
    ),
  );
  const lines = scene.legend.map(({ style, text }) =>
    createElement("span", {}, createStyleSample(style), text),
  );
  const createSwatch = (colour, glyph, name) =>
    createElement("span", {}, createElement("i", { style: `background: ${colour}` }, glyph), name);
  const grounds = (scene.grid?.grounds ?? []).map((ground) =>
    createSwatch(adaptGroundColour(ground.colour), ground.glyph, ground.name),
  );
  if (scene.grid) grounds.push(createSwatch(adaptGroundColour("#d3be9f"), "", "higher ground"));
  if (scene.grid && hasFog) grounds.push(createSwatch(mapTheme.fog, "", "out of sight"));
  return [...symbols, ...lines, ...grounds];
}
