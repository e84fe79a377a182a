"""The operator's page for training jobs."""

from functools import partial

import streamlit as st

from maproom.client import Client
from maproom.client.formatting import format_job_state, format_progress, format_usage
from maproom.common.errors import FailedPreconditionError
from maproom.common.overrides import parse_overrides
from maproom.console.actions import Outcome, show_action_button
from maproom.console.fields import Field, input_number, input_seed, input_text, select_by_id
from maproom.console.jobs import describe_job, label_job, show_job_charts
from maproom.console.pages.lobby import list_model_labels
from maproom.console.scenarios import select_scenario
from maproom.console.widgets import escape_markdown, may_operate, show_auto_refreshing, show_table
from maproom.v1.decision_pb2 import Briefing
from maproom.v1.gateway_pb2 import User
from maproom.v1.league_pb2 import League
from maproom.v1.trainer_pb2 import Job

_DEFAULT_NETWORK_LABEL = "the algorithm's default"
_JOB_KEY = "job"
_POLL_INTERVAL_S = 2
_MAX_LISTED_JOBS = 5
_POPULATIONS = {0: "no", 1: "1 main agent"} | {count: f"{count} main agents" for count in (2, 3, 4)}


def show_page(client: Client, user: User) -> None:
    """Show the form that starts a job, and the selected job's progress."""
    left_column, right_column = st.columns([2, 3], gap="medium")
    scenarios = client.scenarios()
    if may_operate(user):
        with left_column:
            _show_start_form(client, scenarios)
            show_auto_refreshing(_POLL_INTERVAL_S, _show_usage, client, user)
    with right_column if may_operate(user) else left_column:
        st.subheader("Jobs", anchor=False)
        labels = {job.id: label_job(job, scenarios) for job in client.jobs()}
        job_field = select_by_id("Job", labels, _JOB_KEY, placeholder="None yet")
        if job_field.value in labels:
            show_auto_refreshing(_POLL_INTERVAL_S, _show_job, client, job_field, may_operate(user))
        show_auto_refreshing(_POLL_INTERVAL_S, _show_job_table, client, list(labels))


def _show_usage(client: Client, user: User) -> None:
    st.caption(format_usage(client.usage().usages[0], user.quota))


def _show_job_table(client: Client, drawn_ids: list[str]) -> None:
    """List the running jobs and the latest others, and redraw the page if a job is new."""
    jobs = client.jobs()
    if [job.id for job in jobs] != drawn_ids:
        st.rerun()
    rows = [
        (
            job.request.model_name,
            job.user,
            format_job_state(job),
            f"{job.progress.done:.0%}",
            job.id,
        )
        for index, job in enumerate(jobs)
        if index < _MAX_LISTED_JOBS or job.state == Job.STATE_RUNNING
    ]
    if rows:
        show_table(("model", "owner", "state", "done", "job"), rows, "Latest jobs")


def _is_job_in_state(client: Client, job_id: str, state: Job.State.ValueType) -> bool:
    return any((job.id, job.state) == (job_id, state) for job in client.jobs())


def _show_start_form(client: Client, scenarios: list[Briefing]) -> None:
    st.subheader("Train a model", anchor=False)
    available = client.algorithms()
    scenario_field = select_scenario(scenarios, "job scenario")
    with st.container(horizontal=True):
        algorithm_field = select_by_id("Algorithm", available.algorithms, "job algorithm", "ppo")
        networks = {"": _DEFAULT_NETWORK_LABEL} | {
            network: network for network in available.networks
        }
        network_field = select_by_id("Network", networks, "job network")
    with st.container(horizontal=True):
        minutes_field = input_number("Minutes", "job minutes", 0.1, 10_000, 5)
        seed_field = input_seed("job seed", 0)
    settings_field = input_text(
        "Settings",
        "job settings",
        placeholder="clone_share=0.3 rate=0.001",
        help="`maproom algorithms NAME` lists an algorithm's settings.",
    )
    with st.container(horizontal=True):
        name_field = input_text("Name of the model", "job model name", max_chars=60)
        population_field = select_by_id(
            "League",
            _POPULATIONS,
            "job population",
            help="Train against an adversary, the scripts and earlier selves.",
        )
    game = next((item.game for item in scenarios if item.hash == scenario_field.value), "")
    models = {label: label for label in list_model_labels(client, game)}
    initial_field = select_by_id(
        "Begin with", {"": "a new network"} | models, f"job initial model {game}"
    )

    def start_job(
        idempotency_key: str,
        scenario_hash: str,
        name: str,
        algorithm: str,
        minutes: float,
        seed: int,
        network: str,
        settings_text: str,
        population: int,
        initial_model: str,
    ) -> Outcome:
        overrides = parse_overrides(entry.strip(",;") for entry in settings_text.split())
        job = client.start_job(
            scenario_hash,
            name,
            algorithm,
            minutes,
            seed=seed,
            network=network,
            settings=overrides,
            league=League(population=population) if population else None,
            idempotency_key=idempotency_key,
            initial_model=initial_model,
        )
        message = f"Started job {job.id}. Its model will be a candidate under Models."
        is_running = partial(_is_job_in_state, client, job.id, Job.STATE_RUNNING)
        return Outcome(message, is_current=is_running, selected_ids={_JOB_KEY: job.id})

    show_action_button(
        "Start training",
        "start-job",
        start_job,
        scenario_field,
        name_field,
        algorithm_field,
        minutes_field,
        seed_field,
        network_field,
        settings_field,
        population_field,
        initial_field,
        type="primary",
    )


def _show_job(client: Client, job_field: Field[str], may_change: bool) -> None:
    job = client.job(job_field.value)
    is_running = job.state == Job.STATE_RUNNING

    def change_job_state(_idempotency_key: str) -> Outcome:
        changed_job = client.stop_job(job.id) if is_running else client.resume_job(job.id)
        if is_running and changed_job.state != Job.STATE_STOPPED:
            raise FailedPreconditionError(
                f"job {job.id} had {format_job_state(changed_job)} already"
            )
        return Outcome(
            f"Job {job.id} is {format_job_state(changed_job)}.",
            is_current=partial(_is_job_in_state, client, job.id, changed_job.state),
        )

    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"{describe_job(job)}\n{_describe_progress(job)}", width="stretch")
        if may_change and job.state != Job.STATE_FINISHED:
            verb = "Stop" if is_running else "Resume"
            show_action_button(verb, f"{verb}-{job.id}", change_job_state, drawn_for=[job_field])
    st.progress(job.progress.done)
    if job.failure:
        st.error(escape_markdown(job.failure))
    if job.curve:
        show_job_charts(job)
    if job.folder:
        st.caption(escape_markdown(f"On the trainer's machine: tensorboard --logdir {job.folder}"))


def _describe_progress(job: Job) -> str:
    """Only a running job has time left."""
    progress = job.progress
    if job.state == Job.STATE_RUNNING:
        return format_progress(progress)
    return f"{progress.done:.0%} done: {progress.steps:,} steps in {progress.seconds:.0f} s"
