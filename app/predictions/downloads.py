"""A scored file as an answer."""

import json

from fastapi import Response

from app.predictions.service import ScoredFile
from app.web.downloads import attachment


def scored_file(name: str, scored: ScoredFile) -> Response:
    response = attachment(scored.csv, f"{name}-v{scored.version}-predictions.csv", "text/csv")
    response.headers.update({"X-Prediction-Id": scored.id, "X-Model-Version": str(scored.version)})
    response.headers["X-Alerts"] = json.dumps([each.model_dump() for each in scored.alerts[:10]])
    return response
