// A canvas cannot use the variables of theme.css, so its colours are derived from the light ones.
const LIGHT_MAP_BACKGROUND = "#f4f7f9";
const DARK_MAP_BACKGROUND = "#141a22";
const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");
const mapTheme = {
  get isDark() {
    return darkSchemeQuery.matches;
  },
  get fog() {
    return this.isDark ? "rgba(4, 6, 16, 0.4)" : "rgba(70, 80, 110, 0.24)";
  },
};

/** Maps the red, green and blue of a `#rgb` or `#rrggbb[aa]` colour. Other notations are kept. */
function transformColour(colour, transformChannels) {
  const digits = /^#([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})$/i.exec(colour)?.[1];
  if (!digits) return colour;
  const pairs = (digits.length === 3 ? digits.replace(/./g, "$&$&") : digits).match(/../g);
  const channels = transformChannels(pairs.slice(0, 3).map((pair) => parseInt(pair, 16)));
  const formatChannel = (channel) => Math.round(channel).toString(16).padStart(2, "0");
  return `#${channels.map(formatChannel).join("")}${pairs[3] ?? ""}`;
}

/** Returns a stroke or text colour for the current scheme. Dark mode inverts its lightness. */
function adaptColour(colour) {
  if (!mapTheme.isDark) return colour;
  return transformColour(colour, (channels) => {
    const shift = 255 - Math.max(...channels) - Math.min(...channels);
    return channels.map((channel) => 0.8 * (channel + shift) + 0.2 * 255);
  });
}

/** Returns a colour of the ground for the current scheme. Dark mode dims it. */
function adaptGroundColour(colour) {
  if (!mapTheme.isDark) return colour;
  if (colour === LIGHT_MAP_BACKGROUND) return DARK_MAP_BACKGROUND;
  return transformColour(colour, (channels) => channels.map((channel) => 0.46 * channel));
}

/** Fills the whole canvas of a `context` that has no transform. */
function paintMapBackground(context) {
  context.fillStyle = adaptGroundColour(LIGHT_MAP_BACKGROUND);
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
}
