"""Parts that several routes share."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Depends, Header, Path, Query, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from app.services.context import Window
from ml.limits import Limits
from ml.tables.options import ReadOptions

Item = TypeVar("Item")

EXAMPLE_ID = "5f0c2a1e-7b3d-4c8a-9e21-0d6f4b7a8c90"
EXAMPLE_TIME = "2027-01-15T09:30:00Z"

Label = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
ModelName = Annotated[str, Path(examples=["syndrome"])]
VersionName = Annotated[str, Path(description="A version's number, or an alias.", examples=["champion"])]
IdempotencyKey = Annotated[
    str | None, Header(max_length=200, description="Any text. A retry with the same key makes no second job.")
]


def example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]}, use_attribute_docstrings=True, from_attributes=True)


class PageOut(BaseModel, Generic[Item]):
    model_config = ConfigDict(from_attributes=True)

    items: list[Item]
    total: int


async def _window(
    limit: Annotated[int, Query(ge=1, le=500)] = 50, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> Window:
    return Window(limit, offset)


Paging = Annotated[Window, Depends(_window)]


class FileForm(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    file: UploadFile
    """CSV or TSV (gzipped or not), xlsx, xls, SPSS, Stata, SAS or Parquet."""
    # Empty examples, or /docs would fill each field with the word "string".
    encoding: Label = Field("", examples=[""])
    """The text's encoding, such as cp1252 or gb18030. Leave it empty to have it detected."""
    sheet: Label = Field("", examples=[""])
    """The workbook's sheet. By default the first that holds anything."""
    header: bool | Literal["auto"] = Field("auto", examples=["auto"])
    """Whether a row names the columns: true, false or auto."""

    def read_options(self, limits: Limits) -> ReadOptions:
        return ReadOptions(
            self.encoding or None, self.sheet or None, None if self.header == "auto" else self.header, limits
        )
