"""The players `recommended` and `robust`, which are prepared in this process if need be."""

import hashlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Final

from maproom.arena.players import list_script_names
from maproom.arena.preparation.active_models import ActiveModelDirectory
from maproom.arena.preparation.adviser_players import create_adviser_player
from maproom.arena.preparation.effort import read_effort
from maproom.arena.preparation.execution import run_preparation
from maproom.arena.preparation.matchup import PERSON_OPPONENT, Matchup
from maproom.arena.preparation.result import Adviser, Preparation
from maproom.arena.preparation.store import PreparationStore
from maproom.common import discovery
from maproom.common.user_code import is_python_reference
from maproom.games.game import Game, Player
from maproom.games.view import View
from maproom.kernels.jit import Array, Table
from maproom.pretrained import shipped_model

RECOMMENDED: Final = "recommended"
ROBUST: Final = "robust"
PREPARED_PLAYERS = (RECOMMENDED, ROBUST)
PERSON_NAMES = (PERSON_OPPONENT.name, "commander")

# Opens the display of one search, and yields the function that receives its progress.
ProgressDisplay = Callable[[Matchup], AbstractContextManager[Callable[[float], None]]]


@contextmanager
def _hide_progress(matchup: Matchup) -> Iterator[Callable[[float], None]]:
    yield lambda fraction: None


class LocalPreparer:
    """Prepares one scenario's matchups, with the store and the models of the data directory."""

    def __init__(
        self,
        game: Game[Any],
        effort: float | None = None,
        display_progress: ProgressDisplay = _hide_progress,
        report_warning: Callable[[str], None] = warnings.warn,
    ) -> None:
        """By default, `effort` is the one that exercises in this data directory use."""
        data_directory = discovery.get_data_directory()
        self.game = game
        self.model_labels: dict[str, str] = {}  # by SHA-256
        self._effort = effort or read_effort(data_directory)
        self._display_progress = display_progress
        self._report_warning = report_warning
        self._store = PreparationStore(data_directory)
        self._active_models = ActiveModelDirectory(data_directory)
        self._model_files: dict[str, Path] = {}

    def prepare(self, side: int, opponent: Adviser | None) -> Preparation:
        """Return the matchup's stored result, or else compute and store it."""
        matchup = Matchup.create(self.game, side, opponent, self._effort)
        candidate_hashes = self._load_candidates()
        if stored := self._store.find(matchup, candidate_hashes):
            return stored
        previous = self._store.find_with_any_models(matchup)
        with self._display_progress(matchup) as on_progress:
            result = run_preparation(
                self.game, matchup, candidate_hashes, self._model_files, previous, on_progress
            )
        try:
            self._store.save(matchup, candidate_hashes, result)
        except OSError as error:
            self._report_warning(
                f"the preparation is not kept in {self._store.directory}: {error.strerror}"
            )
        return result

    def select_adviser(self, name: str, side: int, opponent_name: str) -> Adviser:
        """Return the adviser that `name`, one of PREPARED_PLAYERS, stands for on `side`."""
        opponent_name = PERSON_OPPONENT.name if name == ROBUST else opponent_name
        return self.prepare(side, self.identify_opponent(side, opponent_name)).recommended.adviser

    def identify_opponent(self, side: int, name: str) -> Adviser | None:
        """Return whom `side` prepares against, if the player `name` has the other side.

        An empty `name` means the scenario's opponent. A person's pool stands in for a player that
        is too slow to prepare against (`lookahead`), or whose code may change (`python:`).
        """
        game = self.game
        if not game.usual_opponent:
            return None
        name = name or game.usual_opponent
        key = name.lower()
        if key in PREPARED_PLAYERS:
            return self.select_adviser(key, get_other_side(game, side), "")
        if key in list_script_names(game) or key in game.variants:
            return Adviser(name=key)
        if key in (*PERSON_NAMES, "lookahead") or is_python_reference(name):
            return PERSON_OPPONENT
        return self._load_model_file(shipped_model(game.name) if key == "model" else Path(name))

    def find_active_model_file(self) -> Path | None:
        """Return the file of the model that `model` means as an exercise's opponent."""
        model = self._active_models.find_game_model(self.game)
        return self._active_models.get_model_file(self.game, model) if model else None

    def create_player(self, adviser: Adviser) -> Player:
        """Return the player of an adviser that this object has returned."""
        return create_adviser_player(self.game, adviser, self._model_files)

    def _load_candidates(self) -> list[str]:
        candidates = self._active_models.list_candidates(self.game)
        for model in candidates:
            self._model_files[model.sha256] = self._active_models.get_model_file(self.game, model)
            self.model_labels[model.sha256] = model.label
        return [model.sha256 for model in candidates]

    def _load_model_file(self, file: Path) -> Adviser:
        from maproom.policy.onnx_policy import read_model  # it imports onnxruntime

        sha256 = hashlib.sha256(read_model(file)).hexdigest()
        self._model_files[sha256] = file
        return Adviser(name="model", model_sha256=sha256)


def get_other_side(game: Game[Any], side: int) -> int:
    return (side + 1) % len(game.sides)


def create_prepared_player(game: Game[Any], name: str) -> Player:
    """Return `recommended`, against the scenario's opponent, or `robust`, for any side.

    A side is prepared when the player first sees a view of it.
    """

    @cache
    def get_side_player(side: int) -> Player:
        preparer = LocalPreparer(game)
        return preparer.create_player(preparer.select_adviser(name, side, ""))

    def play(view: View, seeds: Array) -> Table:
        return get_side_player(int(view.header["side"][0]))(view, seeds)

    return play
