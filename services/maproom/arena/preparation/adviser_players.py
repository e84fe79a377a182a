"""Creates the player that an `Adviser` describes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maproom.arena.players import get_scripted_player
from maproom.arena.preparation.result import Adviser
from maproom.games.game import Game, Player

ModelFiles = Mapping[str, Path]  # by SHA-256


def create_adviser_player(game: Game[Any], adviser: Adviser, model_files: ModelFiles) -> Player:
    """Return the player of a model, of a doctrine, or else of the script that `adviser` names."""
    if adviser.model_sha256:
        from maproom.policy.onnx_policy import load_model_player  # it imports onnxruntime

        return load_model_player(game, model_files[adviser.model_sha256])
    if adviser.doctrine:
        return game.create_expert(adviser.doctrine)
    if adviser.name in game.variants and adviser.name not in game.scripts:
        return game.variants[adviser.name].play
    return get_scripted_player(game, adviser.name)
