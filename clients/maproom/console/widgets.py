"""Display helpers and role checks that several pages use."""

import base64
import html
import re
from collections.abc import Callable, Sequence

import grpc
import streamlit as st

from maproom.client import Client, MaproomError
from maproom.common.labels import get_role_name
from maproom.v1.gateway_pb2 import User


def escape_markdown(text: str) -> str:
    """Escape `text` for a widget that renders Markdown, so that it forms no markup or link."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", lambda match: "\\" + match[0], text)
    # Links and shortcodes are found after escapes are undone; an invisible character stops that.
    return re.sub(r"(\\[:@]|(?<=www)\\\.)", "\\1\N{WORD JOINER}", escaped).replace("\n", "  \n")


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]], label: str = "") -> None:
    """Show an HTML table. Streamlit's tables parse Markdown, or import pandas (half a second).

    `label` is the table's accessible name.
    """

    def format_row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(format_row("td", row) for row in rows)
    attributes = (
        f'class="listing" aria-label="{html.escape(label)}"' if label else 'class="listing"'
    )
    st.html(f"<table {attributes}>{format_row('th', header)}{body}</table>")


def show_chart(svg: bytes, description: str) -> None:
    """Show a chart at the column's width. `st.image` takes no alternative text."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    st.html(f'<img class="chart" src="{source}" alt="{html.escape(description)}">')


def may_operate(user: User) -> bool:
    """Return whether to show the model and job controls. The gateway enforces the rule."""
    return get_role_name(user) in ("admin", "operator")


def may_instruct(user: User) -> bool:
    """Return whether to show the instructor's controls."""
    return get_role_name(user) in ("admin", "instructor")


def may_start(user: User) -> bool:
    """Return whether to show the controls that start an exercise."""
    return may_operate(user) or may_instruct(user)


def show_auto_refreshing(
    interval_s: float, show_content: Callable[..., None], *arguments: object
) -> None:
    """Run `show_content(*arguments)` in a fragment that reruns every `interval_s`.

    A `MaproomError` in the first run is raised to the router, which shows it. In a later run it
    reruns the whole page.
    """
    errors: list[MaproomError] | None = []

    def run_fragment() -> None:
        try:
            show_content(*arguments)
        except MaproomError as error:
            if errors is None:
                st.rerun()
            errors.append(error)

    st.fragment(run_fragment, run_every=interval_s)()
    if errors:
        raise errors[0]  # from here, since Streamlit would keep it inside the fragment
    errors = None


def show_health(client: Client) -> bool:
    """Show the services' health, and return whether all are healthy."""
    try:
        services = client.status(max_age_s=1).services
    except MaproomError as error:
        if error.code == grpc.StatusCode.UNAUTHENTICATED:
            st.rerun()  # a revoked user's page is cleared immediately
        st.badge("Down: gateway", color="red")
        return False
    if unhealthy_names := [service.name for service in services if not service.healthy]:
        st.badge(f"Down: {', '.join(unhealthy_names)}", color="red")
    else:
        names = ", ".join(service.name for service in services)
        st.badge(f"All {len(services)} services healthy", color="green", help=names)
    return not unhealthy_names
