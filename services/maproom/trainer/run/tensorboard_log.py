"""Writes a run's progress as TensorBoard scalars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maproom.common.atomic_write import create_directory
from maproom.trainer.run.training_run import TrainingRun
from maproom.v1.trainer_pb2 import Progress

TENSORBOARD_DIRECTORY = "tensorboard"


@contextmanager
def open_tensorboard(
    run_directory: Path | None, run: TrainingRun
) -> Iterator[Callable[[Progress], None]]:
    """Yield a function that logs a `Progress`, and does nothing if `run_directory` is None."""
    if run_directory is None:
        yield lambda progress: None
        return

    from torch.utils.tensorboard import SummaryWriter

    create_directory(run_directory)
    score_name = "win_rate" if run.spec.game else "mean_return"
    # Steps past the checkpoint are played again, so TensorBoard is told to drop the old ones.
    first_step = run.progress.steps and run.progress.steps + 1
    writer_class: Any = SummaryWriter  # it has no type annotations
    with writer_class(
        run_directory / TENSORBOARD_DIRECTORY, purge_step=first_step, flush_secs=5
    ) as writer:

        def log_progress(progress: Progress) -> None:
            if progress.HasField("evaluation") and progress.evaluation.steps == progress.steps:
                writer.add_scalar(f"eval/{score_name}", progress.evaluation.score, progress.steps)
            for name in (score_name, "games", "seconds") if progress.games else ("seconds",):
                writer.add_scalar(name, getattr(progress, name), progress.steps)
            for name, value in progress.metrics.items():
                writer.add_scalar(f"train/{name}", value, progress.steps)

        if not first_step:
            log_progress(run.progress)  # a pre-trained actor has been evaluated
        yield log_progress
