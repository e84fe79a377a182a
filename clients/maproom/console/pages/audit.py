"""The audit trail, on the admin's page."""

from datetime import date, datetime, time, timedelta

import streamlit as st

from maproom.client import Client
from maproom.client.course_formatting import build_audit_table
from maproom.common.labels import OUTCOME_NAMES
from maproom.console.widgets import show_table

_PAGE_SIZE = 50
_ANY_OUTCOME = "any"
_OUTCOME_COLUMN = 4
_MAX_DETAILS_LENGTH = 300


def show_audit_trail(client: Client) -> None:
    """Show the filters, and one page of the events that match them."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        user = st.text_input("User", key="audit user").strip()
        method = st.text_input("Act", key="audit method", placeholder="such as AddModel").strip()
        exercise_id = st.text_input("Exercise id", key="audit exercise").strip()
        text = st.text_input("In the details", key="audit text").strip()
        outcome = st.selectbox("Outcome", (_ANY_OUTCOME, *OUTCOME_NAMES), key="audit outcome")
        first_day = st.date_input("From", None, key="audit since", format="YYYY-MM-DD")
        last_day = st.date_input("To", None, key="audit until", format="YYYY-MM-DD")
    filters = (
        *(user, method, exercise_id, "" if outcome == _ANY_OUTCOME else outcome, text),
        _get_start_s(first_day),
        _get_start_s(last_day and last_day + timedelta(days=1)),
    )
    if st.session_state.get("audit filters") != filters:
        st.session_state["audit filters"] = filters
        st.session_state["audit pages"] = [""]  # the token of each page so far
    page_tokens: list[str] = st.session_state["audit pages"]
    page = client.list_audit_events(_PAGE_SIZE, page_tokens[-1], *filters)

    def open_page(tokens: list[str]) -> None:
        st.session_state["audit pages"] = tokens

    with st.container(horizontal=True, vertical_alignment="center"):
        read_at = f"{datetime.now().astimezone():%H:%M:%S}"
        st.text(f"Page {len(page_tokens)}, as of {read_at}.", width="stretch")
        st.button("Show the latest", on_click=open_page, args=([""],))
        newer_tokens = page_tokens[:-1]
        st.button("Newer", on_click=open_page, args=(newer_tokens,), disabled=not newer_tokens)
        older_tokens = [*page_tokens, page.next_page_token]
        st.button("Older", on_click=open_page, args=(older_tokens,), disabled=not older_tokens[-1])
    header, rows = build_audit_table(page.events)
    for row, event in zip(rows, page.events, strict=True):
        if event.outcome != event.OUTCOME_DONE:
            row[_OUTCOME_COLUMN] = f"\N{WARNING SIGN} {row[_OUTCOME_COLUMN]}"
        if len(row[-1]) > _MAX_DETAILS_LENGTH:
            row[-1] = f"{row[-1][:_MAX_DETAILS_LENGTH]}… (`maproom audit` shows all)"
    if rows:
        show_table(header, rows, "Audit trail")
    else:
        st.text("No act matches these filters.")


def _get_start_s(day: date | None) -> float:
    return datetime.combine(day, time.min).astimezone().timestamp() if day else 0
