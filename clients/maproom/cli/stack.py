"""Commands that start and monitor the services."""

from pathlib import Path
from typing import Annotated

import typer

from maproom.cli.options import (
    AsJson,
)
from maproom.cli.output import (
    format_table,
    print_result,
    print_status,
)
from maproom.common.errors import InvalidArgumentError
from maproom.common.platforms import require_posix

Instance = Annotated[
    str, typer.Argument(help="A service instance, such as decision, encoder-2 or console.")
]


def start_stack(
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The gateway's port, by default 7450. 0 selects a free port."
        ),
    ] = None,
    console_port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The console's port, by default 8501. 0 selects a free port."
        ),
    ] = None,
    console: Annotated[bool, typer.Option(help="Whether to serve the console.")] = True,
    host: Annotated[
        str | None,
        typer.Option(help="The address to listen on. A non-loopback address requires --keys."),
    ] = None,
    keys_directory: Annotated[
        Path | None,
        typer.Option("--keys", help="Use TLS, with the directory that `maproom keys` created."),
    ] = None,
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve Prometheus metrics on this port.")
    ] = None,
    rest_port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="Serve the Open Inference Protocol over REST on this port."
        ),
    ] = None,
    replicas: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=16,
            help="The number of instances each of encoder, threat, expert and forecast.",
        ),
    ] = None,
    advice_deadline_s: Annotated[
        float | None,
        typer.Option(
            min=0.05, max=60, help="How many seconds a turn waits for advisers, by default 2."
        ),
    ] = None,
    preparation_effort: Annotated[
        float | None,
        typer.Option(
            help="A factor on the games that preparing a matchup plays, by default 1. "
            "0 turns background preparation off."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run every service until Ctrl-C, and print the console's sign-in link."""
    require_posix("maproom up")

    import sys
    from dataclasses import asdict

    from maproom.supervisor.stack import StackEndpoints, run_stack

    def print_ready(endpoints: StackEndpoints) -> None:
        link = ""
        if endpoints.console:
            link = f"\n{_describe_link(endpoints.console, endpoints.console_expires_in_s)}"
        metrics_line = f"\nMetrics: {endpoints.metrics}" if endpoints.metrics else ""
        rest_line = f"\nOpen Inference over REST: {endpoints.rest}" if endpoints.rest else ""
        text = f"Maproom is ready. Gateway: {endpoints.gateway}{metrics_line}{rest_line}{link}"
        print_result(as_json, asdict(endpoints), text)
        sys.stdout.flush()

    options = {
        "port": port,
        "console_port": console_port,
        "host": host,
        "keys": keys_directory,
        "metrics_port": metrics_port,
        "rest_port": rest_port,
        "replicas": replicas,
        "advice_deadline_s": advice_deadline_s,
        "preparation_effort": preparation_effort,
    }
    run_stack(options, console, print_status, print_ready)


def print_link(as_json: AsJson = False) -> None:
    """Print a new sign-in link for the console of the local `maproom up`."""
    from maproom.client.links import create_console_link
    from maproom.common import discovery

    link = create_console_link(discovery.get_data_directory())
    document = {"console": link.url, "console_expires_in_s": link.lifetime_s}
    print_result(as_json, document, _describe_link(link.url, link.lifetime_s))


def _describe_link(url: str, lifetime_s: int | None) -> str:
    text = f"Open the console: {url}"
    if lifetime_s:
        text += f"\nThe link expires in {lifetime_s // 60} minutes; `maproom link` prints another."
    return text


def serve_instance(service: Instance) -> None:
    """Run one service instance, as in a container. MAPROOM_* variables configure it."""
    require_posix("maproom serve")

    from maproom.runtime.settings import Settings
    from maproom.supervisor import standalone

    standalone.run_instance(Settings.load(), service, print_status)


def probe_instance(service: Instance) -> None:
    """Check an instance that `maproom serve` runs. Exits with 0 if it is healthy."""
    from maproom.runtime.settings import Settings
    from maproom.supervisor import standalone

    if not standalone.probe_instance(Settings.load(), service):
        raise InvalidArgumentError(f"{service} is not healthy")


def create_keys(
    directory: Annotated[
        Path, typer.Argument(metavar="folder", file_okay=False, help="The directory to create.")
    ],
    hosts: Annotated[
        list[str] | None,
        typer.Option("--host", help="A host name or address that clients connect to. Repeatable."),
    ] = None,
    renew: Annotated[
        bool, typer.Option("--renew", help="Replace the keys in an existing directory.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Generate the certificates, keys and passwords for use over a network."""
    from maproom.runtime.keys import CA_CERTIFICATE
    from maproom.supervisor.keygen import VALIDITY_DAYS, generate_keys

    generate_keys(directory, hosts or (), renew)
    ca_file = str(directory / CA_CERTIFICATE)
    text = f"The keys are good for {VALIDITY_DAYS} days. Give users {ca_file}, and nothing else."
    print_result(as_json, {"folder": str(directory), "ca": ca_file}, text)


def print_metrics() -> None:
    """Print every service's metrics in the OpenMetrics text format."""
    from maproom.client import connect

    with connect() as client:
        print(client.metrics(), end="")


def show_status(as_json: AsJson = False) -> None:
    """Show whether each service is healthy."""
    from maproom.client import connect

    with connect(patience_s=1) as client:
        response = client.status()
    services = [
        {"name": service.name, "pid": service.pid, "healthy": service.healthy}
        for service in response.services
    ]
    rows = [
        (service.name, service.pid, "healthy" if service.healthy else "DOWN")
        for service in response.services
    ]
    headline = f"{'Ready' if response.ready else 'Not ready'} at {client.server}"
    print_result(
        as_json,
        {"ready": response.ready, "gateway": client.server, "services": services},
        f"{headline}\n{format_table(('service', 'pid', 'state'), rows)}",
    )
