"""Drawing. It runs apart from the server, since matplotlib is slow and not safe in threads."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from app.core import templating
from app.core.isolation import isolated
from app.reports import plots
from app.reports.canvas import Plot
from app.reports.evidence import Evidence

_CLASSES_WORTH_SHARING = 3  # Between two processes.
_TEMPLATES = templating.environment("app.reports")


def render(evidence: Evidence) -> str:
    return _TEMPLATES.get_template("report.html").render(evidence=evidence, plots=plot(evidence))


def plot(evidence: Evidence) -> plots.Plots:
    classes = evidence.plotted_classes
    if len(classes) < _CLASSES_WORTH_SHARING:
        return isolated(partial(plots.plot_evidence, evidence, classes))
    half = (len(classes) - 1) // 2  # That process also draws the other plots.
    with ThreadPoolExecutor(1) as thread:
        rest = thread.submit(isolated, partial(plots.plot_classes, classes[half:], evidence.performance.rows))
        drawn = isolated(partial(plots.plot_evidence, evidence, classes[:half]))
    return replace(drawn, by_class=drawn.by_class | rest.result())


def plot_progress(curves: list[list[float]]) -> Plot:
    return isolated(partial(plots.learning_curves, curves))
