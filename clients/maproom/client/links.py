"""Links that sign in to the console: the owner's on this machine, and students' join links."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import grpc

from maproom.client.client import connect
from maproom.client.errors import MaproomError
from maproom.common import discovery


class ConsoleLink(NamedTuple):
    """A sign-in URL, and the time until its code expires."""

    url: str
    lifetime_s: int


def create_console_link(data_directory: Path) -> ConsoleLink:
    """Return a link that signs the owner in. It holds a code that expires, and not the token."""
    address_file = discovery.get_address_file(data_directory)
    console_file = discovery.get_console_file(data_directory)
    ca_file = discovery.get_ca_certificate_file(data_directory)
    if not address_file.exists():
        message = f"Maproom is not up on {data_directory}; start it with `maproom up`"
        raise MaproomError(message, grpc.StatusCode.UNAVAILABLE)
    if not console_file.exists():
        message = f"Maproom on {data_directory} has no console; start it without --no-console"
        raise MaproomError(message, grpc.StatusCode.FAILED_PRECONDITION)
    token = discovery.get_token_file(data_directory).read_text()
    ca = ca_file if ca_file.exists() else None
    with connect(address_file.read_text(), token, ca=ca) as client:
        response = client.create_sign_in_code()
    url = f"{console_file.read_text()}?{urlencode({'code': response.code})}"
    return ConsoleLink(url, response.lifetime_s)


def build_join_link(console_url: str, token: str) -> str:
    """Return the link that signs a student in, until their token is reissued or revoked.

    The token is in the fragment, which a browser sends to no server or proxy.
    """
    return f"{console_url.rstrip('/')}/#join={token}"


def parse_join_link(text: str) -> tuple[str, str]:
    """Return the console's URL and the token in a join link. A bare token has no URL."""
    console_url, _, token = text.rpartition("#join=")
    return console_url, token


def find_console_url(server: str) -> str:
    """Return the console's URL if `server` is the local `maproom up`, or else ""."""
    data_directory = discovery.get_data_directory()
    try:
        is_local = discovery.get_address_file(data_directory).read_text() == server
        return discovery.get_console_file(data_directory).read_text() if is_local else ""
    except (FileNotFoundError, NotADirectoryError):
        return ""


def encode_links_csv(console_url: str, students: Iterable[tuple[str, str, str]]) -> bytes:
    """Return a CSV file for a mail merge, from each student's name, email address and token.

    Without `console_url` it holds the tokens. No valid name or address begins like a formula.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(("name", "email", "link" if console_url else "token"))
    for name, email, token in students:
        writer.writerow(
            (name, email, build_join_link(console_url, token) if console_url else token)
        )
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents
