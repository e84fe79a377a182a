"""The Leagues page: ratings, the payoff table, lineages, and exercises against a member."""

import streamlit as st

from maproom.client import Client, leagues
from maproom.common.labels import get_role_name
from maproom.console.actions import Outcome, show_action_button
from maproom.console.fields import Field, select_by_id
from maproom.console.jobs import describe_job, label_job
from maproom.console.widgets import escape_markdown, may_start, show_auto_refreshing, show_table
from maproom.v1.gateway_pb2 import User
from maproom.v1.trainer_pb2 import Job

_BOTH_SIDES = "both sides"
_POLL_INTERVAL_S = 5


def show_page(client: Client, user: User) -> None:
    """Show the standings of the selected league job."""
    jobs = _list_leagues(client)
    show_auto_refreshing(_POLL_INTERVAL_S, _rerun_if_changed, client, list(jobs))
    if not jobs:
        st.subheader("No leagues yet", anchor=False)
        st.text("An operator starts one under Training, or with: maproom league start")
        return
    scenarios = client.scenarios()
    labels = {job.id: label_job(job, scenarios) for job in jobs.values()}
    job_field = select_by_id("League", labels, "league", width=520)
    if job_field.value in jobs:
        show_auto_refreshing(_POLL_INTERVAL_S, _show_standings, client, job_field, user)


def _list_leagues(client: Client) -> dict[str, Job]:
    return {job.id: job for job in client.jobs() if job.request.HasField("league")}


def _rerun_if_changed(client: Client, drawn_ids: list[str]) -> None:
    if list(_list_leagues(client)) != drawn_ids:
        st.rerun()


def _show_standings(client: Client, job_field: Field[str], user: User) -> None:
    job = client.job(job_field.value)
    standings = job.standings
    summary = (
        leagues.format_summary(standings) if standings.rounds_done else "No round is complete."
    )
    st.text(f"{describe_job(job)} {summary}")
    if job.failure:
        st.error(escape_markdown(job.failure))
    if not standings.rounds_done:
        return
    ratings_tab, payoffs_tab, lineage_tab = st.tabs(
        ["Ratings", "Pay-off table", "Lineage and play"]
    )
    with ratings_tab:
        show_table(*leagues.build_rating_table(standings))
    with payoffs_tab:
        side = st.radio("The row plays", [_BOTH_SIDES, *standings.sides], horizontal=True)
        st.caption("The row's share of games won. A draw is half, and a gap is a pair not played.")
        show_table(*leagues.build_payoff_table(standings, side.replace(_BOTH_SIDES, "")))
    with lineage_tab:
        _show_member(client, job, job_field, user)


def _show_member(client: Client, job: Job, job_field: Field[str], user: User) -> None:
    standings = job.standings
    may_play = get_role_name(user) == "admin"  # other staff give no verdicts
    members = {member.name: member for member in standings.members}

    def start_exercise(idempotency_key: str, member_name: str, side: str) -> Outcome:
        opponent = client.enlist(job.id, member_name, idempotency_key)
        exercise = client.start(
            job.scenario_hash or job.request.scenario,
            None,
            side,
            opponent,
            idempotency_key=idempotency_key,
        )
        message = "" if may_play else "Started. The exercise waits for its commander."
        return Outcome(message, exercise_id=exercise.id)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        member_field = select_by_id(
            "Member", list(members), f"member {job.id}", standings.best, width=260
        )
        if not (member := members.get(member_field.value or "")):
            return
        if may_start(user):
            sides = [side for side in standings.sides if set(member.sides) - {side}]
            show_action_button(
                "Play against it" if may_play else "Start an exercise against it",
                f"play-{job.id}-{sides}",
                start_exercise,
                member_field,
                select_by_id("Your side", sides, f"league side {job.id} {sides}", width=160),
                drawn_for=[job_field],
                type="primary",
            )
    show_table(*leagues.build_lineage_table(standings, member.name))
