"""The scripts and styles that the console and the review's report share."""

from pathlib import Path

MAP_SCRIPTS = (
    *("dom.js", "formatting.js", "briefing.js", "theme.js", "hex_geometry.js", "terrain_tiles.js"),
    *("terrain.js", "areas.js", "painting.js", "symbols.js", "legend.js", "markers.js"),
    *("labels.js", "gestures.js", "viewport.js", "map.js"),
)
TURN_SCRIPTS = ("trace_layer.js", "turn_player.js")  # they draw and replay played turns
MAP_STYLES = ("theme.css", "board.css")


def read_assets(*names: str) -> str:
    """Return the concatenated text of the named files in this package."""
    return "\n".join((Path(__file__).parent / name).read_text(encoding="utf-8") for name in names)
