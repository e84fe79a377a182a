"""New tokens and join links, which the server does not store. They stay until dismissed."""

from collections.abc import Collection, Iterable

import streamlit as st

from maproom.client.links import build_join_link, encode_links_csv, parse_join_link
from maproom.console.actions import ActionState, Outcome, get_action_state, show_action_button
from maproom.v1.gateway_pb2 import AddUserResponse

_MAX_VISIBLE_LINES = 8
_SCROLLING_HEIGHT_PX = 200
# It runs once, as its batch is first drawn. The button that issued it may be far down the page.
_SCROLL_SCRIPT = """<script>
[...document.querySelectorAll("[class*=st-key-tokens-]")].at(-1)?.scrollIntoView({block: "end"});
</script>"""


def get_console_url() -> str:
    """Return the address at which this browser reached the console."""
    return st.context.url or ""


def build_join_links(console_url: str, members: Iterable[AddUserResponse]) -> dict[str, str]:
    """Return the new join links for `Outcome.tokens`, by `Name <email>` or else by name."""
    return {
        f"{member.user.name} <{member.user.email}>".removesuffix(" <>"): build_join_link(
            console_url, member.token
        )
        for member in members
        if member.token
    }


def show_new_tokens() -> None:
    issued_ids = {key for key, _ in list(get_action_state().successes.values())}
    with st.container():  # always present, so that later elements keep their position and state
        for batch_id, tokens in list(get_action_state().token_batches.items()):
            with st.container(border=True, key=f"tokens-{batch_id}"):
                _show_batch(batch_id, tokens)
                if batch_id in issued_ids:  # and not restored by a reload
                    st.html(_SCROLL_SCRIPT, unsafe_allow_javascript=True)


def drop_revoked_tokens(state: ActionState, names: Collection[str]) -> None:
    """Remove from the page the tokens and links of these users, since they no longer work."""
    batches = state.token_batches
    for batch_id, tokens in list(batches.items()):
        batches[batch_id] = dict(
            entry for entry in tokens.items() if _split_entry(entry)[0] not in names
        )
        if not batches[batch_id]:
            del batches[batch_id]


def _show_batch(batch_id: str, tokens: dict[str, str]) -> None:
    batches = get_action_state().token_batches

    def dismiss_batch(_idempotency_key: str) -> Outcome:
        batches.pop(batch_id, None)
        return Outcome()

    console_url, _ = parse_join_link(next(iter(tokens.values())))
    noun = "join link" if console_url else "token"
    if len(tokens) == 1:
        ((recipient, text),) = tokens.items()
        title = f"The {noun} of {recipient}. Copy it now: it is not stored."
    else:
        text = "\n".join(map("\t".join, tokens.items()))
        title = f"Send each student their own {noun}. Copy them now: they are not stored."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(title, width="stretch")
        if console_url:
            content = encode_links_csv(console_url, map(_split_entry, tokens.items()))
            st.download_button(
                "Download as CSV",
                content,
                "join-links.csv",
                "text/csv",
                key=f"download-{batch_id}",
                on_click="ignore",
            )
        show_action_button("Dismiss", f"dismiss-{batch_id}", dismiss_batch)
    is_long = len(tokens) > _MAX_VISIBLE_LINES
    st.code(
        text, language=None, wrap_lines=True, height=_SCROLLING_HEIGHT_PX if is_long else "content"
    )


def _split_entry(entry: tuple[str, str]) -> tuple[str, str, str]:
    """Return the name, the email address and the token in an item of `build_join_links`."""
    recipient, link = entry
    name, _, email = recipient.removesuffix(">").partition(" <")
    return name, email, parse_join_link(link)[1]
