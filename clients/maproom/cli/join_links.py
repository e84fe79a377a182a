"""The options and the output of the commands that issue students' tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maproom.cli.output import format_table, print_result, print_status, require_writable
from maproom.common.errors import FailedPreconditionError

if TYPE_CHECKING:
    from maproom.client import Client
    from maproom.v1.gateway_pb2 import AddUserResponse

ConsoleUrl = Annotated[
    str,
    typer.Option(
        envvar="MAPROOM_CONSOLE_URL",
        help="The console's address, for join links. Defaults to that of the local `maproom up`.",
    ),
]
LinksFile = Annotated[
    Path | None,
    typer.Option("--links", dir_okay=False, help="Also write the join links to this new CSV file."),
]


def require_new_links_file(file: Path | None) -> None:
    """Call it before tokens are issued, since they cannot be shown again."""
    if file:
        require_writable(file)
        if file.exists():
            raise FailedPreconditionError(f"{file} exists already; name a new file for --links")


def print_members(
    client: "Client",
    members: Sequence["AddUserResponse"],
    console_url: str,
    links_file: Path | None,
    as_json: bool,
) -> None:
    """Print each member's exercise, and any new token and join link."""
    from maproom.client.links import build_join_link, encode_links_csv, find_console_url

    console_url = console_url or find_console_url(client.server)
    documents = [
        {
            "name": member.user.name,
            "exercise": member.user.exercise,
            "token": member.token,
            "link": build_join_link(console_url, member.token)
            if console_url and member.token
            else "",
            "email": member.user.email,
        }
        for member in members
    ]
    header = ("name", "exercise", "token", "link")
    rows = [[document[column] for column in header] for document in documents]
    for row, member in zip(rows, members, strict=True):
        if not member.token:
            row[2] = "(revoked)" if member.user.revoked_at_s else "(keeps their account)"
    if any(member.token for member in members):
        print_status("The tokens are not stored, and cannot be shown again.")
        if not console_url:
            print_status("For join links, name the console's address with --console-url.")
    print_result(as_json, {"commanders": documents}, format_table(header, rows))
    if links_file:
        new_members = [
            (item.user.name, item.user.email, item.token) for item in members if item.token
        ]
        links_file.touch(0o600, exist_ok=False)
        links_file.write_bytes(encode_links_csv(console_url, new_members))
