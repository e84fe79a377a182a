"""Small training runs."""

from unittest import mock

from maproom.trainer import api
from maproom.trainer.run import pipeline

SMALL_SETTINGS = {"games": 8, "minibatch": 32, "width": 8}


class RecordingCallback(api.Callback):
    def __init__(self):
        self.updates = []
        self.evaluations = []

    def on_start(self, actor, settings):
        self.actor = actor
        self.settings = settings

    def on_update(self, progress):
        self.updates.append(progress)

    def on_evaluation(self, progress):
        self.evaluations.append(progress.evaluation)


def train_without_export(task, settings=SMALL_SETTINGS, **arguments):
    """Return the result, whose `model` is the selected actor, since an export takes seconds."""
    with mock.patch.object(pipeline, "export_onnx", lambda actor, *_: actor):
        return api.train_model(task, settings=settings, **{"trial_games": 3} | arguments)
