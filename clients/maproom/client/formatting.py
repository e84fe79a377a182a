"""Text and table formatting of protocol messages, shared by the CLI and the console."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from maproom.common.labels import format_model_label, get_enum_label
from maproom.v1.decision_pb2 import Briefing, Exercise, SideBriefing
from maproom.v1.game_pb2 import Hazard, Result
from maproom.v1.gateway_pb2 import Quota
from maproom.v1.inference_pb2 import Comparison, Estimate, Model, Shadow
from maproom.v1.trainer_pb2 import Job, PolicyScore, Progress, Usage

Table = tuple[list[str], list[list[str]]]  # a header and rows


def message_to_dict(message: Message) -> dict[str, Any]:
    """Return `message` as JSON-compatible data, with the .proto field names and default values."""
    return MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def format_exercise_title(exercise: Exercise) -> str:
    """Return the scenario, side and opponent, and any simulator, parent exercise or class."""
    title = f"{exercise.scenario_name}, as {exercise.side}"
    if exercise.rival_side:
        title += " against another commander"
    elif exercise.opponent:
        title += f" against {exercise.opponent}"
    if exercise.drill:
        title = f"Drill: {exercise.drill_title} ({title})"
    if exercise.simulator:
        title += f", on the simulator {exercise.simulator}"
    if exercise.parent:
        title += f", from turn {exercise.first_turn} of {exercise.parent}"
    if exercise.class_name:
        title += f", in the class {exercise.class_name}"
    return title


def format_result(result: Result.ValueType) -> str:
    """Return `win`, `draw`, `loss` or `running`."""
    return get_enum_label(Result, result) if result else "running"


def format_briefing(briefing: Briefing | SideBriefing) -> str:
    """Return a side's briefing, and then a line for each of its goals."""
    return "\n".join(filter(None, (briefing.text, *(f"• {goal}" for goal in briefing.goals))))


def format_hazard(hazard: Hazard) -> str:
    """Return text such as `Smoke at (4, 2), radius 1, turns left: 2`."""
    name = hazard.kind.replace("_", " ").capitalize()
    duration = f", turns left: {hazard.turns}" if hazard.turns else ""
    return f"{name} at ({hazard.x}, {hazard.y}), radius {hazard.radius}{duration}"


def format_score(score: float) -> str:
    """Return the score with up to two decimals and no trailing zeros: 18, 18.5, 18.25."""
    return f"{score:z.2f}".rstrip("0").rstrip(".")


def format_local_time(timestamp_s: float) -> str:
    """Return a Unix timestamp as a date and time in the local time zone."""
    return f"{datetime.fromtimestamp(timestamp_s, UTC).astimezone():%Y-%m-%d %H:%M}"


def format_proportion(estimate: Estimate) -> str:
    """Return a proportion and its interval as percentages: `50.0% (45.0% to 55.0%)`."""
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def format_percentage_points(difference: Estimate) -> str:
    """Return a difference of proportions and its interval in points: `+2.0 (-1.0 to +5.0)`."""
    value, low, high = (100 * x for x in (difference.value, difference.low, difference.high))
    return f"{value:+.1f} ({low:+.1f} to {high:+.1f})"


def build_class_table(members: Sequence[Exercise]) -> Table:
    """Return a header and rows: unassisted exercises first, each group ordered by result."""

    def get_rank(member: Exercise) -> tuple[bool, bool, int, float]:
        had_help = bool(member.automatic_turns or member.decisions_by_others)
        result_rank = member.result or len(Result.values())
        return had_help, not member.decisions, result_rank, member.enemy_score - member.score

    rows = [
        [
            member.commander,
            member.id,
            format_result(member.result),
            str(member.turn),
            f"{format_score(member.score)} to {format_score(member.enemy_score)}",
            f"{member.followed} of {member.decisions}",
            _describe_help(member),
            member.end_condition,
        ]
        for member in sorted(members, key=get_rank)
    ]
    header = ["commander", "exercise", "result", "turn", "score", "followed advice"]
    return [*header, "turns not their own", "ended by"], rows


def _describe_help(member: Exercise) -> str:
    counts = {"on automatic": member.automatic_turns, "by others": member.decisions_by_others}
    return ", ".join(f"{count} {label}" for label, count in counts.items() if count) or "none"


def build_comparison_table(comparison: Comparison) -> Table:
    """Return a header and rows of both models' win rates. Each range is a 95% interval."""
    names = (
        f"{format_model_label(model)} wins" for model in (comparison.candidate, comparison.current)
    )
    rows = [
        [
            row.scenario or "all",
            str(row.games),
            format_proportion(row.candidate),
            format_proportion(row.current),
            format_percentage_points(row.difference),
        ]
        for row in comparison.rows
    ]
    return ["scenario", "games", *names, "gap in points"], rows


def format_job_state(job: Job) -> str:
    """Return the job's state as a lower-case word, such as `running`."""
    return get_enum_label(Job.State, job.state)


def format_quota(quota: Quota) -> str:
    """Return text such as `a quota of 4 cores and 1 job`, or an empty string for no limits."""
    limits = [
        f"{limit} {field.name.removesuffix('s') if limit == 1 else field.name}"
        for field, limit in quota.ListFields()
    ]
    return f"a quota of {' and '.join(limits)}" if limits else ""


def format_usage(usage: Usage, quota: Quota) -> str:
    """Return a user's running jobs and cores against `quota`, and their total core-minutes."""
    jobs = f"{usage.jobs} of {quota.jobs}" if quota.HasField("jobs") else usage.jobs
    cores = f"{usage.cores} of {quota.cores}" if quota.HasField("cores") else usage.cores
    core_minutes = usage.core_seconds / 60
    return f"Running: jobs {jobs}, cores {cores}. So far: {core_minutes:,.1f} core-minutes."


def format_progress(progress: Progress) -> str:
    """Return a one-line summary of a training run's progress."""
    if not progress.phase:
        return "Starting"
    if progress.mean_return:
        performance = f"a return of {progress.mean_return:.1f} in training"
    elif progress.phase == "league":
        performance = f"scoring {progress.win_rate:.0%} against the scripts"
    elif not progress.games:
        performance = "no game finished yet"
    else:
        performance = f"winning {progress.win_rate:.0%} of training games"
    completion = f"{progress.done:.0%}"
    if progress.phase == "measuring":
        completion = f"{progress.trial_done:.0%} of the closing games"
    elif progress.done < 1:
        completion += f", {timedelta(seconds=round(progress.seconds_left))} left"
    return (
        f"{progress.phase}: {completion}, {progress.steps:,} steps in "
        f"{progress.seconds:.0f} s, {performance}"
    )


def format_training_metrics(progress: Progress) -> str:
    """Return the latest update's losses and diagnostics in one line, in alphabetical order."""
    return " ".join(
        f"{name}={value:.0f}" if abs(value) >= 1_000 else f"{name}={value:.3g}"
        for name, value in sorted(progress.metrics.items())
    )


def format_policy_evaluation(progress: Progress, is_win_rate: bool) -> str:
    """Return the latest periodic evaluation and the best one, in one line."""

    def format_score(score: PolicyScore) -> str:
        value = f"{score.score:.0%}" if is_win_rate else f"{score.score:.4g}"
        return f"{value} at {score.steps:,} steps"

    return (
        f"evaluation on {progress.evaluation.games} games: "
        f"{'win rate' if is_win_rate else 'mean return'} {format_score(progress.evaluation)}; "
        f"best {format_score(progress.best_evaluation)}"
    )


def compute_agreement_rate(shadow: Shadow) -> float | None:
    """Return the fraction of choices that matched the active model's, or None without choices."""
    return shadow.agreed / shadow.choices if shadow.choices else None


def format_model_state(model: Model) -> str:
    """Return what `model` is active for, with each scenario's content hash, or else ""."""
    scopes = [f"active for {scope.name} ({scope.content_hash[:8]})" for scope in model.scenarios]
    return ", ".join(["active", *scopes] if model.active else scopes)


def format_shadow(shadow: Shadow) -> str:
    """Return a sentence with a shadow model's turn count, agreement rate and failures."""
    turns = "1 turn" if shadow.turns == 1 else f"{shadow.turns:,} turns"
    agreement_rate = compute_agreement_rate(shadow)
    if agreement_rate is None:
        summary = "no choices yet"
    else:
        summary = f"agreed on {agreement_rate:.1%} of {shadow.choices:,} choices"
    if shadow.failures:
        summary += f", and failed on {shadow.failures:,}"
    return f"{format_model_label(shadow.model)} has shadowed {turns}: {summary}."
