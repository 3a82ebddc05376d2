from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from app.api.schemas.common import EXAMPLE_ID, EXAMPLE_TIME, FileForm, Label, example
from app.db.tables import Dataset
from ml.messages import Notice
from ml.schema.profiling import ColumnProfile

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

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(**DatasetBrief.model_validate(dataset).model_dump() | dataset.profile)
