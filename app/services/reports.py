"""Drawing. It runs apart from the server, since matplotlib is slow and not safe in threads."""

from functools import partial

from app.isolation import isolated
from app.reports import plots, templating
from app.reports.evidence import Evidence
from app.services import datasets, offloaded
from app.services.context import Context

_TEMPLATES = templating.environment()


def render(evidence: Evidence) -> str:
    return _TEMPLATES.get_template("report.html").render(evidence=evidence, plots=plot(evidence))


def plot(evidence: Evidence) -> plots.Plots:
    return isolated(partial(plots.plot_evidence, evidence))


def plot_progress(curves: list[list[float]]) -> plots.Plot:
    return isolated(partial(plots.learning_curves, curves))


def plot_missing(context: Context, dataset_id: str, columns: list[str]) -> plots.Plot:
    with context.session() as session:
        table = datasets.stored_table(session, dataset_id)
    return isolated(partial(offloaded.plot_missing, table, columns), len(table))
