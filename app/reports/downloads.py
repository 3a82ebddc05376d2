"""A version's evidence as files, for routes and pages alike."""

from typing import Literal

from fastapi import Response

from app.db.context import Scope
from app.reports import drawing
from app.reports import service as evaluations
from app.reports.evidence import Evidence
from app.web.downloads import attachment, report_page

Format = Literal["html", "docx"]
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


def report(evidence: Evidence, format: Format) -> Response:
    if format == "html":
        return report_page(drawing.render(evidence))
    return attachment(drawing.for_word(evidence), f"{_stem(evidence)}.docx", WORD)


def figures(evidence: Evidence) -> Response:
    return attachment(drawing.figures(evidence), f"{_stem(evidence)}-figures.zip", "application/zip")


def held_out_predictions(scope: Scope, name: str, version: str) -> Response:
    number, csv = evaluations.held_out_predictions(scope, name=name, version=version)
    return attachment(csv, f"{name}-v{number}-held-out.csv", "text/csv")


def _stem(evidence: Evidence) -> str:
    return f"{evidence.name}-v{evidence.version}{'-validation' if evidence.validation else ''}"
