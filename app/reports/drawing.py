"""Drawing. It runs apart from the server, since matplotlib is slow and not safe in threads."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from app.core import templating
from app.core.isolation import isolated
from app.reports import figure_files, plots, plots_of_models, word
from app.reports.canvas import FILES, SCREEN, WORD, Medium, Plot
from app.reports.evidence import Evidence

_PROCESSES = 2
_TEMPLATES = templating.environment("app.reports")


def render(evidence: Evidence, medium: Medium = SCREEN) -> str:
    return _TEMPLATES.get_template("report.html").render(evidence=evidence, plots=plot(evidence, medium))


def for_word(evidence: Evidence) -> bytes:
    html = render(evidence, WORD)
    return isolated(partial(word.from_html, html), len(html))


def figures(evidence: Evidence) -> bytes:
    return figure_files.zipped(plot(evidence, FILES))


def plot(evidence: Evidence, medium: Medium = SCREEN) -> plots.Plots:
    work = plots.work_for(evidence)
    lanes: list[list[int]] = [[] for _ in range(min(_PROCESSES, len(work)))]
    for at in sorted(range(len(work)), key=lambda at: -work[at].cost):
        min(lanes, key=lambda lane: sum(work[own].cost for own in lane)).append(at)

    def draw(lane: list[int]) -> dict[int, plots.Headed]:
        return dict(zip(lane, isolated(partial(plots.draw, [work[at] for at in lane], medium)), strict=True))

    with ThreadPoolExecutor(_PROCESSES) as threads:
        drawn = {at: headed for own in threads.map(draw, lanes) for at, headed in own.items()}
    sections: plots.Plots = defaultdict(dict)
    for at, each in enumerate(work):
        for heading, own in drawn[at].items():
            sections[each.section].setdefault(heading, []).extend(own)
    return sections


def plot_progress(curves: list[list[float]]) -> Plot:
    return isolated(partial(plots_of_models.learning_curves, curves))
