"""The alternatives to the expert that a commander is offered."""

from typing import Any

from maproom.games.game import Game, Variant
from maproom.games.hex import tables
from maproom.games.hex.named_doctrines import DOCTRINES
from maproom.games.hex.presence import compute_on_map_mask
from maproom.games.view import View
from maproom.kernels.jit import Array, Table


def create_variants(game: Game[Any]) -> dict[str, Variant]:
    """Return the variants of `game`, whose `scripts` must be set."""

    def order_all_to_hide(view: View, seeds: Array) -> Table:
        units = view.units
        can_hide = compute_on_map_mask(units) & (units["carrier"] == 0) & ~units["hidden"]
        orders = game.holds(view)
        orders["action"][can_hide] = tables.HIDE
        return orders

    return {
        "press-on": Variant(
            "Makes for the control point, with little regard for cover.",
            game.create_expert(DOCTRINES["press-on"]),
        ),
        "stand-and-fight": Variant(
            "Moves only to cover or to a better shot.",
            game.create_expert(DOCTRINES["stand-and-fight"]),
        ),
        "stay-hidden": Variant("Halts, hides and holds fire.", order_all_to_hide),
        "close-in": Variant(
            "Goes where it can fire most, whatever the risk.",
            game.create_expert(DOCTRINES["close-in"]),
        ),
        "rush": Variant("Plays as the script `rush` would.", game.scripts["rush"]),
        "ambush": Variant("Plays as the script `ambush` would.", game.scripts["ambush"]),
    }
