"""Custom JavaScript components. Their code is static, and all text is passed as data."""

from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st

from maproom import web
from maproom.reports import drills, review

# In an order in which each file's top-level statements use only earlier files.
_EDITOR_MODULES = (
    *("fields", "schema", "history", "drafts", "server", "references", "widgets"),
    *("hex_grid", "editable_terrain", "map_input", "editor_map", "tools", "line_of_sight"),
    *("controls", "form", "collections", "problems", "common_layout"),
    *("hex_features", "hex_labels", "hex_tabs", "hex_layout", "air_features", "air_layout"),
    *("map_dialogs", "saving", "start_screen", "editor_view", "editor", "app"),
)
_COMMANDER_PARTS = (
    *("modules", "socket", "actions", "session", "odds_feed", "commands", "selection"),
    *("order_menu", "commander_map", "map_controls", "standing_orders", "note", "gauge", "head"),
    *("options", "plan_notes", "plan", "order_table", "lists", "guide", "focus", "page_commands"),
    "board",
)
# Scripts that call `registerBoardModule`, and their styles.
_BOARD_MODULES = (
    *("overlay_raster.js", "overlay_layer.js", "overlay_panel.js"),
    *(*web.TURN_SCRIPTS, "last_turn.js"),
)
_BOARD_STYLES = ("map_panels.css",)
_ASSETS_BY_COMPONENT = {
    "class_table": (("dom.js", "class_table.js"), ("theme.css", "class_table.css")),
    "commander": (
        (*web.MAP_SCRIPTS, *(f"commander/{name}.js" for name in _COMMANDER_PARTS), *_BOARD_MODULES),
        (*web.MAP_STYLES, "commander/layout.css", "commander/panels.css", *_BOARD_STYLES),
    ),
    "comparison": (drills.SCRIPTS, drills.STYLES),
    "editor": (
        (*web.MAP_SCRIPTS, *(f"editor/{name}.js" for name in _EDITOR_MODULES)),
        ("theme.css", "editor/editor.css"),
    ),
    "preview": ((*web.MAP_SCRIPTS, "preview.js"), web.MAP_STYLES),
    "review": (review.SCRIPTS, review.STYLES),
    "token": (("token.js",), ()),
}


def show_board(key: str, data: dict[str, Any]) -> None:
    """Show a map that takes no orders. `data` has `view_key`, `board.scene` and maybe `fog`."""
    get_component("preview")(key=key, data=data)


@cache
def get_component(name: str) -> Callable[..., Any]:
    """Register the component `name` on first use, and return the function that mounts it."""
    scripts, styles = _ASSETS_BY_COMPONENT[name]
    return st.components.v2.component(
        f"maproom_{name}", js=web.read_assets(*scripts), css=web.read_assets(*styles) or None
    )
