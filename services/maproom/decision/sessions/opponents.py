"""Resolves the name of an exercise's opponent to a script or a stored model."""

from typing import Any

from maproom.arena.player_registry import require_opponent
from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    UnavailableError,
)
from maproom.common.labels import format_model_label
from maproom.common.user_code import is_python_reference, require_user_code_allowed
from maproom.decision.advice.adviser_client import AdviserClient
from maproom.decision.storage.scenario_repository import build_briefing
from maproom.games.game import Game
from maproom.games.scenario import format_suggestion
from maproom.runtime.clients.model_client import ModelClient
from maproom.v1.record_pb2 import Start


class OpponentResolver:
    def __init__(self, models: ModelClient, advisers: AdviserClient) -> None:
        self._models = models
        self._advisers = advisers

    async def resolve_opponent(self, game: Game[Any], requested: str) -> tuple[str, str]:
        """Return the opponent's name, and if it is a model, its hash."""
        if requested:
            require_opponent(game)
        if is_python_reference(requested):
            require_user_code_allowed(requested)  # always raises in a service
        name = requested.lower() or game.usual_opponent
        choices = build_briefing(game).opponents
        if name == "model":
            if sha256 := self._advisers.get_active_model_hash(game.name):
                return name, sha256
            raise UnavailableError(f"no model is active for the game {game.name}")
        if not name or name in choices:
            return name, ""
        try:
            model = await self._models.get_model(requested)
        except NotFoundError:
            hint = format_suggestion(name[:80], choices)
            message = f"there is no opponent or stored model {requested[:80]!r}; {hint}"
            raise InvalidArgumentError(message) from None
        if model.game != game.name:
            raise InvalidArgumentError(
                f"{requested} plays {model.game}, and this scenario is {game.name}"
            )
        return format_model_label(model), model.sha256

    async def require_model(self, start: Start) -> None:
        """An opponent has no deadline, so the exercise would wait for a missing model for ever."""
        if not start.opponent_sha256:
            return
        try:
            await self._models.get_model(start.opponent_sha256)
        except NotFoundError:
            raise FailedPreconditionError(
                f"the opponent, {start.opponent} ({start.opponent_sha256[:12]}), has been "
                "archived; restore that archive first"
            ) from None
