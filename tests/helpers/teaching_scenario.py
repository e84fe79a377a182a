"""A small hex scenario with a briefing for each side, and most of the optional rules."""

import yaml

from helpers.hex_games import build_fields, build_group

BLUE_BRIEFING = "Blue: break through."
RED_BRIEFING = "Red: the mines are at <b>the ford</b>."


def build_scenario_fields(blue_units=None, **overrides):
    blue = {
        "briefing": BLUE_BRIEFING,
        "exit": {"edge": "east", "units": 2},
        "loss_limit": 3,
        "units": blue_units
        or [
            build_group(1, 2, name="Alpha"),
            build_group(1, 4, name="Bravo"),
            build_group(0, 6, name="Reserve", count=2, arrives_turn=[1, 2]),
        ],
    }
    red = {
        "briefing": RED_BRIEFING,
        "hold_at_end": {},
        "minefields": [{"column": 12, "row": 0, "radius": 1}],
        "units": [build_group(18, 3, stance=["dug_in", "hold"])],
    }
    defaults = {
        "name": "breakthrough",
        "briefing": "A road through a valley.",
        "max_turns": 3,
        "mortar": {"area_fire": True, "blast": 0.5, "smoke_turns": 2},
        "rules": {"stacking_limit": 1, "zone_of_control": True},
        "points": [{"name": "Farm", "column": 18, "row": 3, "owner": "red"}],
    }
    return build_fields(["." * 20] * 7, blue, red, **defaults | overrides)


def add_scenario(client, blue_units=None, **overrides):
    """Add the scenario to a running stack, and return its hash."""
    fields = build_scenario_fields(blue_units, **overrides)
    document = yaml.safe_dump(fields, sort_keys=False).encode()
    return client.add_scenario({"breakthrough.yaml": document}).scenario.hash
