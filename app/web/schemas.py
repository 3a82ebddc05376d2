"""Parts that several routes share."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Depends, Header, Path, Query, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from app.core.settings import Settings
from app.db.paging import Window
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


class ReadingIn(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    # Empty examples, or /docs would fill each field with the word "string".
    encoding: Label = Field("", examples=[""])
    """The text's encoding, such as cp1252 or gb18030. Leave it empty to have it detected."""
    sheet: Label = Field("", examples=[""])
    """The workbook's sheet, or the file in a zip. By default the first that holds a table."""
    header: bool | Literal["auto"] = Field("auto", examples=["auto"])
    """Whether a row names the columns: true, false or auto."""
    header_row: Annotated[int, Field(ge=1, le=10_000_000)] | Literal["auto"] = Field("auto", examples=["auto"])
    """The line that names the columns, from 1, or auto."""

    def read_options(self, settings: Settings) -> ReadOptions:
        return ReadOptions(
            encoding=self.encoding or None,
            sheet=self.sheet or None,
            header=None if self.header == "auto" else self.header,
            header_row=None if self.header_row == "auto" else self.header_row,
            usual_encoding=settings.encoding,
            limits=settings.limits,
        )


class FileForm(ReadingIn):
    file: UploadFile
    """CSV, TSV, Excel, SPSS, Stata, SAS, Parquet, JSON or HTML, packed or not."""
