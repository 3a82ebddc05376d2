from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from app.datasets.revisions import RevisionOut, revision_of
from app.datasets.tables import Dataset
from app.web.schemas import EXAMPLE_ID, EXAMPLE_TIME, FileForm, Label, ReadingIn, example
from ml import stored
from ml.columns.profiling import ColumnOverride, ColumnProfile
from ml.messages import Notice
from ml.tables.options import Origin
from ml.types import FailFast, Frozen

_BRIEF = {"id": EXAMPLE_ID, "name": "synthetic-cohort", "rows": 700, "sha256": "9f86d0…", "created_at": EXAMPLE_TIME}


class DatasetForm(FileForm):
    name: Label = Field("", examples=[""])
    """By default the file's name."""

    @property
    def chosen_name(self) -> str:
        stem = (self.file.filename or "").removesuffix(".gz").rsplit(".", 1)[0]
        return self.name.strip() or "".join(filter(str.isprintable, stem))[:200] or "table"


class DatasetBrief(BaseModel):
    model_config = example(**_BRIEF)

    id: str
    name: str
    rows: int
    sha256: str
    created_at: datetime


class DatasetOut(DatasetBrief):
    model_config = example(
        **_BRIEF,
        columns=[
            {"name": "age", "kind": "number", "missing": 0, "min": 31, "max": 88},
            {"name": "thirst", "kind": "boolean", "missing": 12},
        ],
        notices=[{"code": "identifier", "column": "patient_id", "message": "This identifies a record or a person…"}],
    )

    columns: list[ColumnProfile]
    notices: list[Notice]
    origin: Origin = Origin()
    parent_id: str | None = None
    """Of a dataset that came of a label review."""
    revision: RevisionOut | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        fields = DatasetBrief.model_validate(dataset).model_dump() | stored.up_to_date("profile", dataset.profile)
        if revision := revision_of(dataset):
            fields |= {
                "parent_id": revision.parent_id,
                "revision": revision.model_dump(include=set(RevisionOut.model_fields)),
            }
        return cls(**fields)


class RereadingIn(ReadingIn):
    model_config = example(header_row=1)


class PreviewIn(Frozen):
    model_config = example(columns={"age": {"missing": ["999"]}})

    columns: FailFast[dict[str, ColumnOverride]] = {}
    """Corrections, as in a job."""


class PreviewOut(BaseModel):
    model_config = example(
        rows=700,
        columns=[{"name": "age", "kind": "number", "missing": 2, "min": 31, "max": 88}],
        notices=[],
        first_rows=[["61"], [None]],
    )

    rows: int
    columns: list[ColumnProfile]
    notices: list[Notice]
    """Those about columns."""
    first_rows: list[list[str | None]]
    """Up to ten, with each cell as it was read. Null is missing."""
