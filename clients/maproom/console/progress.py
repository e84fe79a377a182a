"""The progress bar of a review, a grading or a debrief."""

from collections.abc import Callable

import streamlit as st

from maproom.client.exercise import describe_review_progress
from maproom.v1.review_pb2 import ReviewProgress


def create_progress_callback() -> Callable[[ReviewProgress], None]:
    """Reserve a position on the page, and return the function that draws the bar there."""
    placeholder = st.empty()

    def show_progress(progress: ReviewProgress) -> None:
        # Streamlit also ends the run here after a click, or once the page has been closed.
        text = describe_review_progress(progress)
        if not progress.queue_position:
            text += f": {progress.completed_fraction:.0%}"
        placeholder.progress(progress.completed_fraction, text)

    return show_progress
