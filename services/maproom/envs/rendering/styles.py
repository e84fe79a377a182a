"""The appearance of each `Style` of a scene, which follows the console's map."""

from typing import NamedTuple

from maproom.v1 import board_pb2 as board


class Paint(NamedTuple):
    """Colours are as Matplotlib parses them, and lengths are in pixels."""

    stroke: str = "none"
    fill: str = "none"
    width: float = 1.5
    dashes: tuple[float, ...] | None = None


PAINTS = {
    board.STYLE_UNSPECIFIED: Paint("#1c2630"),
    board.STYLE_GUIDE: Paint("#b4bdc6", width=1),
    board.STYLE_RANGE: Paint("#1d5f8a55", width=1, dashes=(5, 5)),
    board.STYLE_SECTOR: Paint("#1d5f8a44", "#2b8cc412", width=1),
    board.STYLE_HAZARD: Paint("#8a4fa3", "#8a4fa314", dashes=(1, 4)),
    board.STYLE_COURSE: Paint("#7a3b3b", width=1.2),
    board.STYLE_FIRE: Paint("#d9480f", width=2),
    board.STYLE_MOVE: Paint("#0b3d91", width=2.5, dashes=(6, 3)),
    board.STYLE_OBJECTIVE: Paint("#7a5c00", "#ffd43b88", width=3),
    board.STYLE_OWN_OBJECTIVE: Paint("#1d5f8a", "#ffd43b88", width=3),
    board.STYLE_ENEMY_OBJECTIVE: Paint("#b3261e", "#ffd43b88", width=3, dashes=(7, 3)),
    board.STYLE_BLOCKED_MOVE: Paint("#b3261e", width=2, dashes=(2, 3)),
    board.STYLE_SMOKE: Paint("#555c66", "#e4e6eac8"),
    board.STYLE_PLANNED_SMOKE: Paint("#33383f", "#ffffff66"),
    board.STYLE_BLAST: Paint("#d9480f", "#d9480f38"),
    board.STYLE_OWN_MINEFIELD: Paint("#1d5f8a", "#1d5f8a44"),
    board.STYLE_ENEMY_MINEFIELD: Paint("#b3261e", "#b3261e44"),
    board.STYLE_OWN_EXIT: Paint("#0b6b3a", "#2fbf7155"),
    board.STYLE_ENEMY_EXIT: Paint("#8a2b8a", "#c45bc444"),
    board.STYLE_ZONE_OF_CONTROL: Paint("#8c1d1866", "#e5736820"),
    board.STYLE_ARRIVAL: Paint("#0b7285", "#15aabf1c"),
    board.STYLE_DUG_IN: Paint("#5c3a12", width=2.5),
    board.STYLE_SUPPRESSED: Paint("#d9480f", width=2.5),
    board.STYLE_WRECK: Paint("#1c2630", width=2.5),
}
# A badge is a line through these points, which are relative to its marker's centre and size.
BADGE_POINTS = {
    board.STYLE_DUG_IN: [(-0.62, -0.1), (-0.62, 0.5), (0.62, 0.5), (0.62, -0.1)],
    board.STYLE_SUPPRESSED: [(-0.5, -0.45), (-0.25, -0.8), (0, -0.45), (0.25, -0.8), (0.5, -0.45)],
    board.STYLE_WRECK: [(-0.35, -0.35), (0.35, 0.35), (0, 0), (0.35, -0.35), (-0.35, 0.35)],
}
BACKGROUND_COLOUR = "#f4f7f9"
