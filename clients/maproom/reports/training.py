"""Charts of a training job's curve."""

from maproom.reports.charts import Series, render_chart, render_chart_grid
from maproom.stats.wilson import compute_wilson_interval
from maproom.v1.inference_pb2 import Estimate
from maproom.v1.trainer_pb2 import Job, PolicyScore

_X_LABEL = "turns played"
_LEADING_METRICS = (
    *("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction"),
    *("explained_variance", "gradient_norm", "steps_per_second"),
)


def render_learning_curve(job: Job) -> bytes:
    """Return an SVG chart of the win rate in training, and in any evaluations."""
    label = (
        "the best main agent, against the scripts"
        if job.request.HasField("league")
        else "the latest 1,000 training games"
    )
    win_rates = [_build_exact_estimate(point.win_rate) for point in job.curve]
    lines = [Series(label, [point.steps for point in job.curve], win_rates)]
    # Consecutive points repeat the latest evaluation.
    scores = {
        point.evaluation.steps: point.evaluation for point in job.curve if point.evaluation.games
    }
    if scores:
        estimates = list(map(_estimate_score, scores.values()))
        lines.append(Series("its best actions, on held-out seeds", list(scores), estimates))
    return render_chart(lines, _X_LABEL, "games won")


def render_metrics(job: Job) -> bytes:
    """Return an SVG grid with a chart for each metric that occurs in the curve."""
    names = {name for point in job.curve for name in point.metrics}
    leading_names = [name for name in _LEADING_METRICS if name in names]
    lines = []
    for name in (*leading_names, *sorted(names.difference(leading_names))):
        points = [point for point in job.curve if name in point.metrics]
        values = [_build_exact_estimate(point.metrics[name]) for point in points]
        lines.append(Series(name, [point.steps for point in points], values))
    return render_chart_grid(lines, _X_LABEL)


def _build_exact_estimate(value: float) -> Estimate:
    return Estimate(value=value, low=value, high=value)


def _estimate_score(score: PolicyScore) -> Estimate:
    low, high = compute_wilson_interval(round(score.score * score.games), score.games)
    return Estimate(value=score.score, low=low, high=high)
