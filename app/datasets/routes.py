from typing import Annotated

from fastapi import Form, Response

from app.datasets import service as datasets
from app.datasets.schemas import DatasetBrief, DatasetForm, DatasetOut, PreviewIn, PreviewOut, RereadingIn
from app.web.guard import CurrentScope, router
from app.web.problems import documented
from app.web.schemas import PageOut, Paging
from ml import synthetic

routes = router("train", "datasets")


@routes.post("/datasets", status_code=201)
def upload_dataset(
    form: Annotated[DatasetForm, Form(media_type="multipart/form-data")],
    scope: CurrentScope,
    response: Response,
) -> DatasetOut:
    """Store a patient table, and answer with how each column was read. Check the `notices` before training."""
    options = form.read_options(scope.settings)
    dataset = datasets.create(scope, data=form.file.file.read(), name=form.chosen_name, options=options)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return DatasetOut.of(dataset)


@routes.get("/datasets")
def list_datasets(scope: CurrentScope, window: Paging) -> PageOut[DatasetBrief]:
    """Newest first."""
    return PageOut[DatasetBrief].model_validate(datasets.search(scope, window))


@routes.get("/datasets/{dataset_id}")
def get_dataset(dataset_id: str, scope: CurrentScope) -> DatasetOut:
    """The same profile as the upload gave."""
    return DatasetOut.of(datasets.get(scope, dataset_id))


@routes.post("/datasets/{dataset_id}/preview")
def preview_dataset(dataset_id: str, given: PreviewIn, scope: CurrentScope) -> PreviewOut:
    """Counts, ranges and the first rows, as a job with these corrections would read them. Nothing changes."""
    shown = datasets.preview(scope, dataset_id=dataset_id, corrections=given.columns)
    return PreviewOut(**shown.profile.model_dump(exclude={"origin"}), first_rows=shown.first_rows)


@routes.post("/datasets/{dataset_id}/rereading", status_code=201)
def reread_dataset(dataset_id: str, given: RereadingIn, scope: CurrentScope, response: Response) -> DatasetOut:
    """Make a new dataset from the same file, with another sheet, header row or encoding."""
    dataset = datasets.reread(scope, dataset_id=dataset_id, options=given.read_options(scope.settings))
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return DatasetOut.of(dataset)


@routes.delete(
    "/datasets/{dataset_id}",
    status_code=204,
    responses=documented((409, "dataset_in_use", "Job 5f0c… needs this dataset.")),
)
def delete_dataset(dataset_id: str, scope: CurrentScope) -> None:
    """Erase a table and the row-by-row results made from it. Its models go on serving."""
    datasets.delete(scope, dataset_id=dataset_id)


@routes.get(
    "/examples/synthetic-cohort.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {"example": "patient_id,age,thirst,syndrome\nS0001,61,yes,damp heat"}}}},
)
def download_synthetic_cohort(overlapping: bool = False) -> Response:
    """A synthetic table to try the service with. Its outcome column is `syndrome`. No real patient is in it.

    With `overlapping` that column is `syndromes`, and a patient may have several.
    """
    headers = {"Content-Disposition": 'attachment; filename="synthetic-cohort.csv"'}
    return Response(synthetic.cohort_csv(overlapping=overlapping), media_type="text/csv", headers=headers)
