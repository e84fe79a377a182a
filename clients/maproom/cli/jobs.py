"""`maproom jobs`."""

import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maproom.cli.options import (
    Algorithm,
    AsJson,
    Device,
    JobId,
    Minutes,
    Network,
    ScenarioName,
    SettingEntries,
    Steps,
    TrainingSeed,
    parse_setting_entries,
)
from maproom.cli.output import (
    format_table,
    print_result,
    print_status,
)
from maproom.cli.references import resolve_server_scenario
from maproom.cli.training_output import ProgressPrinter

if TYPE_CHECKING:
    from maproom.v1.trainer_pb2 import Job

app = typer.Typer(help="Manage training jobs in the running trainer service.", no_args_is_help=True)
_POLL_INTERVAL_S = 2.0
_SPARKLINE_LEVELS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 30


@app.command("start")
def start_job(
    scenario: ScenarioName,
    name: Annotated[str, typer.Option(help="The name to store the finished model under.")],
    algorithm: Algorithm = "ppo",
    network: Network = "",
    minutes: Minutes = None,
    steps: Steps = None,
    seed: TrainingSeed = 0,
    setting_entries: SettingEntries = None,
    initial_model: Annotated[
        str, typer.Option("--begin-with", metavar="MODEL", help="A stored model to fine-tune.")
    ] = "",
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Start a training job. Its model is added to `maproom models`, but not activated."""
    from maproom.client import connect

    with connect() as client:
        server_scenario = resolve_server_scenario(client, scenario)
        settings = parse_setting_entries(setting_entries)
        job = client.start_job(
            server_scenario,
            name,
            algorithm,
            minutes or 0,
            steps or 0,
            seed,
            network,
            settings,
            initial_model=initial_model,
            device=device,
        )
    print_started_job(job, as_json)


def print_started_job(job: "Job", as_json: bool) -> None:
    """Print the result of `jobs start` and `league start`."""
    print_result(
        as_json, _job_to_dict(job), f"Started it. Follow it with `maproom jobs watch {job.id}`."
    )


@app.command("usage")
def show_usage(as_json: AsJson = False) -> None:
    """Show your running jobs and cores against your quota. An admin sees every user's."""
    from maproom.client import connect
    from maproom.client.formatting import format_usage, message_to_dict
    from maproom.v1.gateway_pb2 import Quota

    with connect() as client:
        response = client.usage()
        users = client.users() if response.usages[1:] else [client.whoami()]
    quotas = {user.name: user.quota for user in users}
    lines = [
        f"{usage.user}. {format_usage(usage, quotas.get(usage.user, Quota()))}"
        for usage in response.usages
    ]
    print_result(
        as_json,
        message_to_dict(response),
        "\n".join([*lines, f"The trainer has {response.machine_cores} cores."]),
    )


@app.command("list")
def list_jobs(as_json: AsJson = False) -> None:
    """List jobs and their progress, newest first."""
    from maproom.client import connect
    from maproom.client.formatting import format_job_state, format_progress

    with connect() as client:
        jobs = client.jobs()
    rows = [
        (
            job.id,
            job.user,
            job.request.model_name,
            format_job_state(job),
            job.failure or format_progress(job.progress),
        )
        for job in jobs
    ]
    text = format_table(("job", "user", "model", "state", "progress"), rows)
    print_result(as_json, {"jobs": [_job_to_dict(job) for job in jobs]}, text)


@app.command("watch")
def watch_job(job: JobId, as_json: AsJson = False) -> None:
    """Print a job's progress until it ends. Ctrl-C leaves the job running."""
    from maproom.client import connect
    from maproom.client.formatting import format_job_state

    printer = ProgressPrinter(is_win_rate=True, interval_s=0)
    with connect() as client:
        while (current := client.job(job)).state == current.STATE_RUNNING:
            printer.print_progress(current.progress, _format_sparkline(current))
            time.sleep(_POLL_INTERVAL_S)
    detail = f" by {current.stopped_by}" if current.stopped_by else ""
    if current.model_sha256:
        detail = f", and its model is {current.request.model_name}"
    print_result(
        as_json, _job_to_dict(current), f"Job {job} is {format_job_state(current)}{detail}."
    )
    if current.failure:
        print_status(f"Error: {current.failure}")
        raise typer.Exit(1)


@app.command("stop")
def stop_job(job: JobId, as_json: AsJson = False) -> None:
    """Stop a running job. `maproom jobs resume` continues it."""
    from maproom.client import connect

    with connect() as client:
        fields = _job_to_dict(client.stop_job(job))
    print_result(as_json, fields, f"Job {job} is {fields['state']}.")


@app.command("resume")
def resume_job(job: JobId, as_json: AsJson = False) -> None:
    """Continue a job from its checkpoint."""
    from maproom.client import connect

    with connect() as client:
        fields = _job_to_dict(client.resume_job(job))
    print_result(as_json, fields, f"Job {job} is {fields['state']}.")


def _job_to_dict(job: "Job") -> dict[str, Any]:
    from maproom.client.formatting import format_job_state

    return {
        "id": job.id,
        "model": job.request.model_name,
        "state": format_job_state(job),
        "user": job.user,
        "stopped_by": job.stopped_by,
        "done": job.progress.done,
        "steps": job.progress.steps,
        "seconds_left": job.progress.seconds_left,
        "metrics": dict(job.progress.metrics),
        "sha256": job.model_sha256,
        "failure": job.failure,
        "folder": job.folder,
    }


def _format_sparkline(job: "Job") -> str:
    """Return the learning curve's win rates as one line of block characters."""
    points = job.curve[:: len(job.curve) // _SPARKLINE_WIDTH + 1]
    max_level = len(_SPARKLINE_LEVELS) - 1
    return "".join(_SPARKLINE_LEVELS[round(point.win_rate * max_level)] for point in points)
