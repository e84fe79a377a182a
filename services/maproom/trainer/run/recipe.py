"""The specification of a training run, and the resolution of its settings."""

import math
import re
from dataclasses import asdict, dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Self

from pydantic import ValidationError

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.games.scenario import format_suggestion, normalize_key
from maproom.games.seeds import require_seed
from maproom.trainer.algorithms import get_algorithm, list_networks
from maproom.trainer.settings import Settings
from maproom.v1.trainer_pb2 import StartJobRequest

DEFAULT_MINUTES = 5.0
DEFAULT_EVALUATIONS = 10
AUTO_DEVICE = "auto"  # see `select_device`
_DEMONSTRATION_CLONE_SHARE = 0.25
_MAX_EVALUATIONS = 10_000
_MAX_HELD_OUT_GAMES = 10**8  # more would reach the seeds of another stage
# These do not change what training learns, so a run resumes under other values.
_RESUMABLE_FIELDS = (
    "trial_games",
    "trial_steps",
    "evaluations",
    "evaluation_games",
    "keep",
    "device",
    "env_threads",
)


@dataclass(frozen=True)
class Recipe:
    """What the user chose for a run. Field names are stored, and are part of its fingerprint."""

    algorithm: str = "ppo"
    seed: int = 0
    # Training ends when either budget is spent. With neither, it takes DEFAULT_MINUTES.
    minutes: float | None = None
    steps: int | None = None
    network: str = ""  # empty means the algorithm's default
    opponents: tuple[str, ...] = ()  # empty means each scenario's default
    trial_games: int = 300
    changes: dict[str, Any] = field(default_factory=dict)  # overrides of the algorithm's settings
    demonstrations: tuple[str, ...] = ()  # records to imitate instead of the expert
    begins_with: str = ""  # the directory of an earlier run, whose actor gives the initial weights
    part: tuple[float, float] = (0.0, 1.0)  # the interval of a longer schedule that the run covers
    initial_model: str = ""  # the SHA-256 of the ONNX file that gives the initial weights
    reward: str = ""  # the name of the user's reward function
    device: str = "cpu"
    env_threads: int = 1  # the threads that step a scenario's environments
    evaluations: int = DEFAULT_EVALUATIONS  # at equal intervals of the budget
    evaluation_games: int | None = None  # None means a third of `trial_games`
    keep: str = ""  # the actor to export: `best` or `last`. Empty means `best`, except in self-play
    trial_steps: int | None = None  # `HeldOutGames.max_steps`

    def __post_init__(self) -> None:
        require_seed(self.seed)
        for name in (
            "minutes",
            "steps",
            "trial_games",
            "evaluation_games",
            "trial_steps",
            "env_threads",
        ):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InvalidArgumentError(f"{name} must be above 0, not {value}")
        for name, limit in (
            ("evaluations", _MAX_EVALUATIONS),
            ("evaluation_games", _MAX_HELD_OUT_GAMES),
            ("trial_games", _MAX_HELD_OUT_GAMES),
        ):
            if not 0 <= (value := getattr(self, name) or 0) <= limit:
                raise InvalidArgumentError(f"{name} must be from 0 to {limit:,}, not {value}")
        if self.keep not in ("", "best", "last"):
            raise InvalidArgumentError(f"keep must be best or last, not {self.keep[:80]!r}")
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", self.device):
            raise InvalidArgumentError(
                f"device must be cpu, cuda, cuda:INDEX or auto, not {self.device[:80]!r}"
            )
        if self.network and self.network not in list_networks():
            suggestion = format_suggestion(self.network, list_networks())
            raise InvalidArgumentError(f"there is no network {self.network[:80]!r}; {suggestion}")
        self.resolve_settings(is_game=True)  # validates `algorithm` and `changes`

    @classmethod
    def from_request(cls, request: StartJobRequest) -> Self:
        """Return a job's recipe. Fields that `request` leaves unset take their defaults."""
        return cls(
            algorithm=request.algorithm.lower() or "ppo",
            seed=request.seed,
            minutes=request.minutes or None,
            steps=request.steps or None,
            network=request.network.lower(),
            changes=dict(request.settings),
            device=request.device.lower() or AUTO_DEVICE,
        )

    def resolve_settings(self, is_game: bool, is_hard: bool = False) -> Settings:
        """Return the effective settings. Each numbered layer overrides those before it.

        Args:
            is_game: The task is a Maproom game.
            is_hard: The task is slow to learn from scratch (`Task.is_hard`).

        Raises:
            InvalidArgumentError: `changes` has an unknown name or an invalid value.
        """
        algorithm = get_algorithm(self.algorithm)
        # 1. The learner's defaults, with the values that define the algorithm.
        values = algorithm.settings.model_dump()
        # 2. The algorithm's overrides for Gymnasium, PettingZoo and OpenSpiel tasks.
        if not is_game:
            values |= algorithm.outside
        # 3. Demonstrations need a part of the budget.
        if self.demonstrations and not values["clone_share"]:
            values["clone_share"] = _DEMONSTRATION_CLONE_SHARE
        # 4. Pre-training by imitation, unless the user chose how the run starts.
        has_clone_share = "clone_share" in map(normalize_key, self.changes)
        has_chosen_start = self.begins_with or self.initial_model or has_clone_share
        if (is_hard or self.demonstrations) and not has_chosen_start:
            values |= algorithm.hard_task_overrides
        # 5. The user's `--set` values.
        for name, value in self.changes.items():
            key = normalize_key(name)
            if key not in values:
                hint = format_suggestion(key, values)
                raise InvalidArgumentError(f"{self.algorithm} has no setting {name[:80]!r}; {hint}")
            values[key] = value

        try:
            return algorithm.settings.model_validate(values)
        except ValidationError as error:
            details = error.errors()[0]
            message = details["msg"].replace("Input", "it")
            raise InvalidArgumentError(f"{details['loc'][0]}: {message}") from None

    def get_non_default_fields(self) -> dict[str, Any]:
        """Return what a resumed run must match: defaults are omitted, so fields can be added."""
        defaults = asdict(Recipe())
        return {
            name: value
            for name, value in asdict(self).items()
            if value != defaults[name] and name not in _RESUMABLE_FIELDS
        }

    def scale_budget(self, factor: float) -> Self:
        """Return a copy whose time and step budgets are multiplied by `factor`."""
        minutes = self._budget_minutes and self._budget_minutes * factor
        steps = self.steps and math.ceil(self.steps * factor)
        return replace(self, minutes=minutes, steps=steps)

    def compute_progress(self, step_count: int, elapsed_s: float) -> float:
        """Return the fraction of the budget that is spent, from 0 to 1."""
        time_progress = elapsed_s / (60 * self._budget_minutes) if self._budget_minutes else 0.0
        step_progress = step_count / self.steps if self.steps else 0.0
        return min(max(time_progress, step_progress), 1.0)

    @property
    def _budget_minutes(self) -> float | None:
        return self.minutes or (None if self.steps else DEFAULT_MINUTES)


def require_train_extra() -> None:
    """Raise FailedPreconditionError unless the packages of the `train` extra are installed."""
    if not all(map(find_spec, ("torch", "onnxscript", "tensorboard"))):
        raise FailedPreconditionError(
            "training needs the `train` extra. In the checkout, with its environment active, "
            'run: pip install ".[train]"'
        )
