from typing import Annotated

from fastapi import Response
from pydantic import Field

from app.datasets.schemas import DatasetOut
from app.reviews import service as reviews
from app.web.guard import CurrentScope, router
from app.web.schemas import Label, ModelName, VersionName, example
from ml.evaluation.label_review import LabelReview
from ml.evaluation.revision import Decision
from ml.types import Frozen

routes = router("train", "models", "/v1/models/{name}/versions/{version}")

_FLAGGED = {"row": 17, "label": "0", "suggested": "1", "error": 0.97, "removed": True, "folds_removed": 4, "folds": 4}


class DecisionsIn(Frozen):
    model_config = example(decisions=[{"row": 17, "label": "damp heat"}, {"row": 40, "exclude": True}])

    decisions: Annotated[list[Decision], Field(min_length=1, max_length=100_000, fail_fast=True)]
    name: Label | None = None
    """Of the new dataset."""


@routes.get(
    "/label-review",
    responses={200: {"content": {"application/json": {"example": {"rows": [_FLAGGED], "error_histograms": {}}}}}},
)
def review_labels(name: ModelName, version: VersionName, scope: CurrentScope) -> LabelReview:
    """The rows whose labels `cleaning` doubted, and those that the model predicted worst."""
    return reviews.doubts(scope, name=name, version=version)


@routes.post("/label-review", status_code=201)
def revise_labels(
    name: ModelName, version: VersionName, given: DecisionsIn, scope: CurrentScope, response: Response
) -> DatasetOut:
    """Make a new dataset with these rows accepted, relabelled or excluded. A model trained on it says so."""
    dataset = reviews.revise(scope, name=name, version=version, decisions=given.decisions, title=given.name)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return DatasetOut.of(dataset)
