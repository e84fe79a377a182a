"""The models that come with Maproom, one per game. `recipes.md` says how each was made."""

from pathlib import Path


def shipped_model(game: str) -> Path:
    return Path(__file__).with_name(f"{game}.onnx")
