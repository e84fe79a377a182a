"""Training that begins or ends with a model in the running system."""

import os
import runpy
import sys

import pytest

from helpers.assertions import expect_error, wait_until
from helpers.paths import ROOT
from helpers.training import train_without_export
from maproom.v1.league_pb2 import League
from maproom.v1.trainer_pb2 import Job

pytestmark = [pytest.mark.slow, pytest.mark.database_independent]


def test_a_job_fine_tunes_a_stored_model_and_reports_its_metrics(stack, client):
    options = "--begin-with", "shipped-hex", "--steps", 500, "--set", "games=16"
    job_id = stack.cli("jobs", "start", "tank-duel", "--name", "fine-tuned", *options)["id"]
    wait_until(lambda: client.job(job_id).state != Job.STATE_RUNNING, 240)
    job = client.job(job_id)
    assert (job.state, job.request.initial_model) == (Job.STATE_FINISHED, "shipped-hex v1")
    assert job.curve[-1].evaluation.steps == job.progress.steps
    assert job.curve[-1].evaluation.score > 0.2  # an untrained policy wins no game
    assert "approx_kl" in job.curve[-1].metrics


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"initial_model": "shipped-air"}, "plays air, and this job trains a model for hex"),
        ({"initial_model": "missing"}, "there is no model 'missing'"),
        ({"initial_model": "shipped-hex", "league": League()}, "cannot begin with a model"),
        ({"device": "tpu"}, "device must be"),
    ],
)
def test_a_job_that_cannot_begin_is_rejected(arguments, message, client):
    assert message in str(expect_error(client.start_job, "tank-duel", "never", **arguments))


def test_a_local_run_downloads_a_stored_model(stack, client, monkeypatch):
    monkeypatch.setenv("MAPROOM_DATA", os.fspath(stack.data))
    result = train_without_export("air-raid", {"games": 8}, begin_with="shipped-air v1", steps=1)
    assert result.trials[0]["model_wins"] > 0


def test_a_stable_baselines_policy_goes_from_training_to_advising(
    stack, client, monkeypatch, capsys
):
    monkeypatch.setenv("MAPROOM_DATA", os.fspath(stack.data))
    monkeypatch.setattr(sys, "argv", ["example", "1"])
    runpy.run_path(ROOT / "examples" / "stable_baselines_adviser.py", run_name="__main__")
    client.deactivate_model("tank-duel")
    exercise_id = capsys.readouterr().out.split()[-2].rstrip(":")
    proposals = [
        proposal
        for entry in client.exercise(exercise_id).record()
        for proposal in entry.advice.proposals
        if proposal.adviser == "model"
    ]
    assert {(proposal.model_name, proposal.failure) for proposal in proposals} == {("sb3 v1", "")}
