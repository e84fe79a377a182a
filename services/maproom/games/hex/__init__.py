"""The tactical hex game: two sides fight for control points. See docs/rules-hex.md."""
