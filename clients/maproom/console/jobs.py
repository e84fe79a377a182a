"""A training job as the Training and Leagues pages show it: its label, state and charts."""

from collections.abc import Iterable

import streamlit as st

from maproom.console.scenarios import label_scenario
from maproom.console.widgets import show_chart
from maproom.reports import training
from maproom.v1.decision_pb2 import Briefing
from maproom.v1.trainer_pb2 import Job


def label_job(job: Job, scenarios: Iterable[Briefing]) -> str:
    """Return a drop-down's label. The owner comes early, since a long label is truncated."""
    request = job.request
    scenario = label_scenario(scenarios, request.scenario)
    return (
        f"{request.model_name}, by {job.user}: {request.algorithm or 'ppo'} on {scenario}, {job.id}"
    )


def describe_job(job: Job) -> str:
    """Return two sentences: whose job it is, and its state."""
    owner = f"Started by {job.user}"
    if job.resumed_by:
        owner += f", and resumed by {job.resumed_by}"
    states = {
        Job.STATE_FINISHED: "has finished",
        Job.STATE_FAILED: "has failed",
        Job.STATE_STOPPED: f"is stopped by {job.stopped_by or 'a shutdown of the trainer'}",
    }
    return f"{owner}. It {states.get(job.state, 'is running')}."


def show_job_charts(job: Job) -> None:
    """Show the learning curve, and on request a chart of each of the learner's metrics."""
    # Progress between two points of the curve must not draw the charts again.
    content = Job(curve=job.curve, request=job.request).SerializeToString(deterministic=True)
    show_chart(_render_learning_curve(content), "Games won, by turns played")
    has_metrics = any(point.metrics for point in job.curve)
    if has_metrics and st.toggle("Show the learner's metrics", key="job metrics"):
        show_chart(_render_metrics(content), "The learner's metrics, by turns played")


@st.cache_data(max_entries=16, show_spinner=False)
def _render_learning_curve(job_content: bytes) -> bytes:
    return training.render_learning_curve(Job.FromString(job_content))


@st.cache_data(max_entries=16, show_spinner=False)
def _render_metrics(job_content: bytes) -> bytes:
    return training.render_metrics(Job.FromString(job_content))
