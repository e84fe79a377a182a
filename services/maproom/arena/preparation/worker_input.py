"""What a process needs, beside the scenario, to prepare a matchup for another."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from maproom.arena.preparation.matchup import Matchup
from maproom.arena.preparation.result import Preparation


class WorkerInput(BaseModel):
    model_config = ConfigDict(protected_namespaces=())

    matchup: Matchup
    candidate_hashes: list[str]
    model_files: dict[str, Path] = {}  # by SHA-256: the candidates, and a model as the opponent
    previous: Preparation | None
