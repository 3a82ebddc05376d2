"""A scored file as an answer."""

from fastapi import Response

from app.predictions.service import ScoredFile
from app.web.downloads import attachment


def scored_file(name: str, scored: ScoredFile) -> Response:
    response = attachment(scored.csv, f"{name}-v{scored.version}-predictions.csv", "text/csv")
    response.headers.update({"X-Prediction-Id": scored.id, "X-Model-Version": str(scored.version)})
    return response
