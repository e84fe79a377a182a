"""The Models page: active and shadow models, candidates, uploads and the swap history."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from maproom.client import Client
from maproom.client.formatting import (
    build_comparison_table,
    format_local_time,
    format_model_state,
    format_shadow,
)
from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.common.labels import format_model_label
from maproom.console.actions import Outcome, get_success_count, show_action_button
from maproom.console.fields import Field, input_text, multiselect_by_id, select_by_id
from maproom.console.scenarios import label_scenarios
from maproom.console.widgets import escape_markdown, may_operate, show_auto_refreshing, show_table
from maproom.v1.advice_pb2 import ScenarioScope
from maproom.v1.gateway_pb2 import User
from maproom.v1.inference_pb2 import Comparison, Model

_MAX_SWAPS = 12
_CANDIDATE_KEY = "candidate"
_COMPARISONS_KEY = "comparisons"


def show_page(client: Client, user: User) -> None:
    """Show the models, and to an operator the controls that compare and activate them."""
    left_column, right_column = st.columns([1, 1.15], gap="medium")
    models = client.models()
    with left_column:
        show_auto_refreshing(2, _show_active_models, client, models, may_operate(user))
    with right_column:
        if not may_operate(user):
            return _show_versions(models)
        swap_tab, upload_tab, versions_tab = st.tabs(["Swap", "Add a model", "All versions"])
        with upload_tab:
            _show_upload_form(client)
        with versions_tab:
            _show_versions(models)
        with swap_tab:
            return _show_candidate(client, models)


def _show_active_models(client: Client, drawn_models: Sequence[Model], may_change: bool) -> None:
    models = client.models()
    if _list_model_states(models) != _list_model_states(drawn_models):
        st.rerun()  # the other column shows them too
    shadows = client.shadows()
    swaps = client.swaps(_MAX_SWAPS)
    active_models = [model for model in models if model.active]
    for model in sorted(active_models, key=lambda model: model.game):
        game = model.game
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(
                    f"{game}: {format_model_label(model)} is active\n{model.sha256[:16]}",
                    width="stretch",
                )
                if may_change:
                    key = f"roll-back-{format_model_label(model)}"
                    show_action_button(f"Roll {game} back", key, partial(_roll_back, client, model))
            _show_scenario_models(
                client, [other for other in models if other.game == game], may_change
            )
            for shadow in (shadow for shadow in shadows if shadow.model.game == game):
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.text(format_shadow(shadow), width="stretch")
                    if may_change:
                        key = f"stop-shadow-{format_model_label(shadow.model)}"
                        stop_shadow = partial(_stop_shadow, client, shadow.model)
                        show_action_button("Stop shadow", key, stop_shadow)
    st.subheader("Latest swaps", anchor=False)
    show_table(
        ("when", "game", "what"),
        [(format_local_time(swap.at_s), swap.game, swap.text) for swap in swaps],
    )


def _list_model_states(models: Sequence[Model]) -> dict[str, str]:
    return {format_model_label(model): format_model_state(model) for model in models}


def _report_model_change(client: Client, label: str, message: str) -> Outcome:
    """Return an outcome that is shown until the state of the model `label` changes again."""

    def get_state() -> str | None:
        return _list_model_states(client.models()).get(label)

    state = get_state()
    return Outcome(message, is_current=lambda: get_state() == state)


def _is_in_shadow(client: Client, model: Model) -> bool:
    labels = [format_model_label(shadow.model) for shadow in client.shadows()]
    return format_model_label(model) in labels


def _show_scenario_models(client: Client, models: Sequence[Model], may_change: bool) -> None:
    for model in models:
        label = format_model_label(model)
        for scope in model.scenarios:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(f"{scope.name} only: {label} is active", width="stretch")
                if may_change:
                    key = f"deactivate-{label}-{scope.content_hash}"
                    show_action_button(
                        "Deactivate", key, partial(_deactivate_model, client, label, scope)
                    )


def _deactivate_model(
    client: Client, label: str, scope: ScenarioScope, _idempotency_key: str
) -> Outcome:
    client.deactivate_model(scope.content_hash, label)
    return _report_model_change(client, label, f"{label} is no longer active for {scope.name}.")


def _require_active_model(client: Client, model: Model) -> None:
    if format_model_label(model) not in [
        format_model_label(other) for other in client.models() if other.active
    ]:
        raise FailedPreconditionError(f"{format_model_label(model)} is no longer the active model")


def _roll_back(client: Client, active_model: Model, _idempotency_key: str) -> Outcome:
    previous_model = client.roll_back(active_model.game, format_model_label(active_model))
    label = format_model_label(previous_model)
    return _report_model_change(client, label, f"{label} is active again.")


def _stop_shadow(client: Client, model: Model, _idempotency_key: str) -> Outcome:
    if not _is_in_shadow(client, model):
        raise FailedPreconditionError(f"{format_model_label(model)} is no longer running in shadow")
    return Outcome(
        f"Stopped. {format_shadow(client.stop_shadow(model.game))}",
        is_current=lambda: not _is_in_shadow(client, model),
    )


def _show_candidate(client: Client, models: Sequence[Model]) -> None:
    if all(model.active for model in models):
        st.caption("Every stored model is active. Add another, or train one with `maproom jobs`.")
        return
    models_by_id = {
        (model.name, model.version): model
        for model in sorted(models, key=lambda model: (model.active, -model.added_at_s))
    }
    labels = {
        model_id: f"{format_model_label(model)} ({model.game}{', active' if model.active else ''})"
        for model_id, model in models_by_id.items()
    }
    model_field = select_by_id("Candidate", labels, _CANDIDATE_KEY)
    model = models_by_id.get(model_field.value or ("", 0))
    if not model or model.active:
        st.caption("Choose a stored model that is not active.")
        return
    active_model = next(
        (other for other in models if other.active and other.game == model.game), model
    )
    scenarios = label_scenarios(
        scenario for scenario in client.scenarios() if scenario.game == model.game
    )
    scopes = {"": f"Every {model.game} scenario"}
    scopes |= {scenario_hash: f"Only {label}" for scenario_hash, label in scenarios.items()}
    scope_field = select_by_id("Use it for", scopes, f"scope {model.game}")
    scope_hash = scope_field.value or ""
    scenarios_field = multiselect_by_id(
        "Compare on",
        scenarios,
        f"trials {model.game}",
        placeholder="That scenario" if scope_hash else "The benchmark scenarios",
        disabled=bool(scope_hash),
    )
    scenario_hashes = [] if scope_hash else scenarios_field.value
    comparison_key = (
        model.sha256,
        format_model_label(model),
        active_model.sha256,
        tuple(scenario_hashes),
        tuple(
            format_model_state(other) for other in models if other.scenarios
        ),  # an activation outdates the comparison
        scope_hash,
    )

    def start_shadow(_idempotency_key: str, model_id: tuple[str, int]) -> Outcome:
        started = client.start_shadow(*model_id).model
        return Outcome(
            f"{format_model_label(started)} runs in shadow.",
            is_current=partial(_is_in_shadow, client, started),
        )

    comparisons: dict[object, Comparison] = st.session_state.setdefault(_COMPARISONS_KEY, {})

    def compare_model(_idempotency_key: str) -> Outcome:
        comparison = client.compare_model(model.name, model.version, scenario_hashes, scope_hash)
        comparisons.clear()
        comparisons[comparison_key] = comparison
        return Outcome(f"Compared {format_model_label(model)}.")

    with st.container(horizontal=True):
        show_action_button(
            "Compare with the active model",
            f"compare-{comparison_key}",
            compare_model,
            drawn_for=[model_field, scenarios_field, scope_field],
            progress_text="Playing both on the same seeds",
        )
        show_action_button("Run in shadow", "start-shadow", start_shadow, model_field)
    if comparison := comparisons.get(comparison_key):
        _show_activation_form(client, comparison, model_field, scenarios_field, scope_field)
    else:
        st.caption("A candidate can be activated once it has been compared.")


def _show_activation_form(
    client: Client,
    comparison: Comparison,
    model_field: Field[tuple[str, int] | None],
    scenarios_field: Field[list[str]],
    scope_field: Field[str | None],
) -> None:
    model = comparison.candidate
    model_label = format_model_label(model)
    active_label = format_model_label(comparison.current)
    comparison_key = f"{model_label}-{active_label}-{scenarios_field.value}-{scope_field.value}"
    if comparison.rows:
        show_table(*build_comparison_table(comparison))
        st.caption("Ranges are 95% intervals. Both models played the same seeds.")
    force_key = f"force-{comparison_key}"
    is_forced = False
    if comparison.objection:
        st.warning(escape_markdown(f"{comparison.objection}."))
        is_forced = st.checkbox("Override: activate it all the same", key=force_key)

    def activate_model(_idempotency_key: str, force: bool) -> Outcome:
        if scope_hash := scope_field.value:
            client.activate_model(model.name, model.version, force, for_scenario=scope_hash)
            message = f"{model_label} advises on that scenario from the next turn."
            return _report_model_change(client, model_label, message)
        if active_label != model_label:  # a game may have no model yet
            _require_active_model(client, comparison.current)
        client.activate_model(model.name, model.version, force, scenarios_field.value)
        message = f"{model_label} advises on {model.game} from the next turn."
        return _report_model_change(client, model_label, message)

    show_action_button(
        "Activate",
        f"activate-{comparison_key}",
        activate_model,
        Field(force_key, is_forced, bool),
        drawn_for=[model_field, scenarios_field, scope_field],
        type="primary",
        blocked_reason="Tick the override first." if comparison.objection and not is_forced else "",
    )


def _show_upload_form(client: Client) -> None:
    file_key = f"model file {get_success_count('add-model')}"  # only a new key empties an uploader
    file = st.file_uploader("An ONNX file", key=file_key)
    name_field = input_text("Name", "model name", placeholder="The file's name")

    def add_model(_idempotency_key: str, file: UploadedFile | None, name: str) -> Outcome:
        if not isinstance(file, UploadedFile):
            raise InvalidArgumentError("no ONNX file is selected")
        model = client.add_model(file.getvalue(), name or file.name.rpartition(".")[0] or file.name)
        return Outcome(
            f"Added {format_model_label(model)}.",
            cleared_fields=[name_field],
            selected_ids={_CANDIDATE_KEY: (model.name, model.version)},
        )

    show_action_button(
        "Check and add",
        "add-model",
        add_model,
        Field(file_key, file, lambda uploaded_file: uploaded_file),
        name_field,
        progress_text="Trying it on real situations",
        blocked_reason="" if file else "Choose a file first.",
    )


def _show_versions(models: Sequence[Model]) -> None:
    rows = [
        (
            format_model_label(model),
            model.game,
            model.sha256[:12],
            format_local_time(model.added_at_s),
            format_model_state(model),
        )
        for model in models
    ]
    show_table(("model", "game", "hash", "added", "state"), rows)
