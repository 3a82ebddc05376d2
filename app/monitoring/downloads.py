"""Kept predictions as a file."""

import csv
import io
import json
from collections.abc import Iterator

from fastapi.responses import StreamingResponse

from app.db.context import Scope
from app.monitoring import kept
from app.monitoring.schemas import KeptOut
from app.web.downloads import disposition
from ml.prediction.files import as_inert_text


def kept_predictions(scope: Scope, name: str, reference: str | None) -> StreamingResponse:
    lots = kept.everything(scope, name=name, reference=reference)

    def lines() -> Iterator[str]:
        yield "\ufeff" + ",".join(KeptOut.model_fields) + "\r\n"
        for lot in lots:
            text = io.StringIO()
            csv.writer(text).writerows(
                map(_cell, KeptOut.model_validate(each).model_dump(mode="json").values()) for each in lot
            )
            yield text.getvalue()

    return StreamingResponse(lines(), media_type="text/csv", headers=disposition(f"{name}-kept-predictions.csv"))


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return as_inert_text(value) if isinstance(value, str) else value
