"""Drawing. It runs apart from the server, since matplotlib is slow and not safe in threads."""

from functools import partial

from app.core import templating
from app.core.isolation import isolated
from app.reports import plots
from app.reports.evidence import Evidence

_TEMPLATES = templating.environment("app.reports")


def render(evidence: Evidence) -> str:
    return _TEMPLATES.get_template("report.html").render(evidence=evidence, plots=plot(evidence))


def plot(evidence: Evidence) -> plots.Plots:
    return isolated(partial(plots.plot_evidence, evidence))


def plot_progress(curves: list[list[float]]) -> plots.Plot:
    return isolated(partial(plots.learning_curves, curves))
