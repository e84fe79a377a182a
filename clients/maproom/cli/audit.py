"""`maproom audit`."""

from datetime import datetime
from typing import Annotated

import typer

from maproom.cli.options import AsJson
from maproom.cli.output import format_table, print_result, print_status

_TIME_FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"]


def list_audit_events(
    user: Annotated[str, typer.Option(help="Only this user's acts.")] = "",
    method: Annotated[str, typer.Option("--act", help="Only this call, such as AddModel.")] = "",
    exercise: Annotated[str, typer.Option(help="Only acts on the exercise with this id.")] = "",
    outcome: Annotated[str, typer.Option(help="Only done, refused or unconfirmed acts.")] = "",
    text: Annotated[str, typer.Option(help="Only acts with this text in their details.")] = "",
    since: Annotated[
        datetime | None, typer.Option(formats=_TIME_FORMATS, help="From this local time on.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=_TIME_FORMATS, help="Before this local time.")
    ] = None,
    page_size: Annotated[
        int, typer.Option("--limit", min=1, max=1_000, help="The events on a page.")
    ] = 50,
    page_token: Annotated[
        str, typer.Option("--page", help="The token that the previous page printed.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """List who did what, and what was refused, the latest first."""
    from maproom.client import connect
    from maproom.client.course_formatting import build_audit_table
    from maproom.client.formatting import message_to_dict

    since_s, until_s = (bound.timestamp() if bound else 0 for bound in (since, until))
    with connect() as client:
        page = client.list_audit_events(
            page_size, page_token, user, method, exercise, outcome, text, since_s, until_s
        )
    print_result(as_json, message_to_dict(page), format_table(*build_audit_table(page.events)))
    if page.next_page_token:
        print_status(f"For earlier events, add --page {page.next_page_token}")
