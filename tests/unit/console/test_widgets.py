"""The console's drop-downs, number boxes and action buttons, without a browser."""

import grpc
import pytest
from streamlit.testing.v1 import AppTest

from maproom.client import MaproomError
from maproom.common.errors import InvalidArgumentError
from maproom.console.fields import parse_number


def draw_page():
    import streamlit as st

    from maproom.console import actions, fields

    calls = st.session_state.setdefault("calls", [])
    errors = st.session_state.setdefault("errors", [])

    def record_call(idempotency_key, *values):
        calls.append((idempotency_key, *values))
        if errors:
            raise errors.pop()
        return actions.Outcome("Done.")

    actions.run_queued_actions()
    actions.show_outcome("page")
    options = st.session_state["options"]
    item_field = fields.select_by_id("Item", options, "item")
    items_field = fields.multiselect_by_id("Items", options, "items")
    count_field = fields.input_number("Count", "count", 1, 500, 1)
    actions.show_action_button("Act", "act", record_call, item_field, items_field, count_field)
    actions.show_action_button("Act on the panel", "panel", record_call, drawn_for=[item_field])
    actions.show_action_button("Act silently", "silent", lambda _: actions.Outcome())
    running_ids = st.session_state.setdefault("running ids", ["job"])
    started = actions.Outcome("It is running.", is_current=lambda: "job" in running_ids)
    actions.show_action_button("Start", "start", lambda _: started)
    actions.show_action_button("Upload", "upload", record_call, blocked_reason="Choose a file.")


@pytest.fixture
def app():
    app = AppTest.from_function(draw_page, default_timeout=60)
    app.session_state["options"] = {"b": "Bravo", "a": "Alpha"}
    return app.run()


def set_options(app, **options):
    app.session_state["options"] = options
    app.run()


def click_action_button(app):
    """Click the first button, and return the values that its action received."""
    app.button[0].click().run()
    assert not app.exception
    return app.session_state["calls"][-1][1:]


def test_an_untouched_drop_down_keeps_its_id_when_an_option_is_prepended(app):
    set_options(app, c="Charlie", b="Bravo", a="Alpha")
    assert app.selectbox[0].value == "Bravo"
    assert click_action_button(app) == ("b", [], 1)


def test_a_selection_survives_a_change_of_its_label(app):
    app.selectbox[0].select("Alpha")
    app.multiselect[0].select("Alpha")
    set_options(app, b="Bravo", a="Alpha, stopped")
    assert app.selectbox[0].value == "Alpha, stopped"
    assert click_action_button(app) == ("a", ["a"], 1)


def test_a_removed_selection_is_not_replaced_by_an_option_with_its_label(app):
    app.multiselect[0].select("Bravo")
    set_options(app, c="Bravo", a="Alpha")
    assert app.selectbox[0].value == "Bravo (no longer available)"
    assert click_action_button(app) == ("b", ["b"], 1)


@pytest.mark.parametrize(("label", "expected_id"), [("Echo", "x"), ("Echo (2)", "y")])
def test_options_with_equal_labels_are_separately_selectable(app, label, expected_id):
    set_options(app, x="Echo", y="Echo")
    app.selectbox[0].select(label)
    assert click_action_button(app)[0] == expected_id


def test_a_second_action_with_equal_values_has_a_new_idempotency_key(app):
    assert click_action_button(app) == click_action_button(app)
    first_call, second_call = app.session_state["calls"]
    assert first_call[0] != second_call[0]


def test_a_retry_after_an_unconfirmed_action_has_the_same_idempotency_key(app):
    app.session_state["errors"].append(MaproomError("timeout", grpc.StatusCode.DEADLINE_EXCEEDED))
    click_action_button(app)
    assert app.error[0].value.startswith("Not confirmed")
    click_action_button(app)
    first_call, second_call = app.session_state["calls"]
    assert first_call == second_call


def test_a_click_on_a_button_drawn_for_another_selection_is_rejected(app):
    app.selectbox[0].select("Alpha")
    app.button[1].click().run()
    assert "the selection changed" in app.error[0].value
    assert app.session_state["calls"] == []


def test_an_invalid_number_is_rejected_without_clearing_its_field(app):
    app.text_input[0].input("501")
    app.button[0].click().run()
    assert "Count must be an integer from 1 to 500" in app.error[0].value
    assert (app.text_input[0].value, app.session_state["calls"]) == ("501", [])


def test_a_repeated_refusal_changes_the_banner(app):
    app.text_input[0].input("501")
    first_text = app.button[0].click().run().error[0].value
    second_text = app.button[0].click().run().error[0].value
    assert ("Attempt" in first_text, "Attempt 2" in second_text) == (False, True)


def test_an_action_without_a_message_is_confirmed(app):
    assert app.button[2].click().run().success[0].value.startswith("Done")


def test_a_banner_is_removed_when_its_state_changes(app):
    assert app.button[3].click().run().success[0].value.startswith("It is running")
    app.session_state["running ids"].clear()
    assert not app.run().success


def test_a_blocked_button_says_why(app):
    assert app.button[4].disabled
    assert app.caption[0].value.startswith("Choose a file")


@pytest.mark.parametrize("seed", [0, 2**53 + 1, 2**62 - 1, 2**62])
def test_an_integer_is_parsed_exactly(seed):
    assert parse_number("Seed", f" {seed} ", 0, 2**62) == seed


@pytest.mark.parametrize("text", ["", "-", "-1", "1.5", "1e3", "1,000", str(2**62 + 1), "9" * 40])
def test_an_invalid_integer_is_rejected(text):
    with pytest.raises(
        InvalidArgumentError, match="Seed must be an integer from 0 to 4611686018427387904"
    ):
        parse_number("Seed", text, 0, 2**62)


def test_a_decimal_number_may_equal_its_minimum():
    assert parse_number("Minutes", ".1", 0.1, 10_000) == 0.1


@pytest.mark.parametrize("text", ["0.09", "nan", "inf", "1,5", "1.2.3"])
def test_an_invalid_decimal_number_is_rejected(text):
    with pytest.raises(InvalidArgumentError, match="Minutes must be a number"):
        parse_number("Minutes", text, 0.1, 10_000)
