"""DataFrames and files on their way to a model, and scores on their way back.

Pandas is imported where it is used, so that commands start without it.
"""

import io
import json
import os
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from maxminus.client.connection import present
from maxminus.client.errors import MaxminusError

if TYPE_CHECKING:
    from pandas import DataFrame

FilePath: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = "DataFrame | FilePath | File"

_NUMBERS = re.compile(r"row|fold|value|interval_(low|high)|probability_.*|(competing_)?risk_[\d.e+-]+", re.S)
_GUARD = r"^'(?=\s*[=@＝＠+\-＋－])"  # The apostrophe that keeps a spreadsheet from running a cell.


@dataclass(frozen=True)
class File:
    """A file, with what its reading should not have to guess."""

    path: FilePath
    sheet: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    """The line that names the columns, or 0 for none."""
    content: bytes | None = field(default=None, repr=False)
    """In place of what is at that path."""

    def read(self) -> bytes:
        return Path(self.path).expanduser().read_bytes() if self.content is None else self.content

    @property
    def reading(self) -> dict[str, Any]:
        header = {"header": False} if self.header_row == 0 else {"header_row": self.header_row}
        return present({"sheet": self.sheet, "encoding": self.encoding, **header})

    def as_form(self, **more: str) -> dict[str, Any]:
        fields = {name: str(value) for name, value in self.reading.items()}
        return {"files": {"file": (Path(self.path).name, self.read())}, "data": fields | more}


def as_file(table: Table) -> File:
    if isinstance(table, str | os.PathLike):
        return File(table)
    if isinstance(table, File):
        return table
    from pandas import DataFrame

    if not isinstance(table, DataFrame):
        raise TypeError(f"A table is a pandas DataFrame or a file's path, and this is a {type(table).__name__}.")
    if table.empty:
        raise MaxminusError("no_rows", "The DataFrame is empty.")
    if table.columns.nlevels > 1:
        raise MaxminusError("nested_column", "The DataFrame's columns have several levels. Give each one name.")
    # A named index often identifies the patient, and training must know which rows are one patient's.
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    frame = table.reset_index(named) if named else table
    cells = frame.to_numpy(dtype=object, copy=True)
    for at, kind in enumerate(frame.dtypes):
        if str(kind).lower() == "float32":  # Through text, or 0.1 would become 0.10000000149.
            cells[:, at] = frame.iloc[:, at].to_numpy("float32", na_value=float("nan")).astype(str).astype(float)
    cells[frame.isna().to_numpy(dtype=bool)] = None
    # Not CSV, whose reader would have to guess at a header and a decimal mark.
    document = json.dumps({"columns": list(map(str, frame.columns)), "data": cells.tolist()}, default=plain)
    return File("DataFrame", encoding="utf-8", content=document.encode())


def with_what_its_types_say(table: object, job: dict[str, Any]) -> dict[str, Any]:
    """A DataFrame knows things that its cells do not show. What the job itself says of a column comes first."""
    if not _is_frame(table):
        return job
    said, kinds = json.dumps(job, default=plain), {}
    if table.index.name is not None and table.index.dtype.kind != "M":
        kinds[str(table.index.name)] = "identifier"
    for name, kind in table.dtypes.items():
        if (levels := getattr(kind, "categories", None)) is None:
            continue
        if str(name) == job["target"] and kind.ordered and job.get("outcome") == {"kind": "ordered"}:
            job = job | {"outcome": {"kind": "ordered", "order": list(map(str, levels))}}
        if levels.dtype.kind in "iuf" and not kind.ordered:
            kinds[str(name)] = "category"
    implied = {name: {"kind": kind} for name, kind in kinds.items() if json.dumps(name) not in said}
    return job | {"columns": implied | job.get("columns", {})}


def _is_frame(table: object) -> "TypeGuard[DataFrame]":
    return hasattr(table, "dtypes")


def plain(value: Any) -> Any:
    """What JSON has no type for."""
    if isinstance(value, timedelta):
        return f"{value / timedelta(days=1):.8f} days"
    if hasattr(value, "isoformat"):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if type(value).__name__ == "NAType":
        return None
    return value.tolist() if hasattr(value, "tolist") else str(value)


def as_frame(csv: bytes) -> "DataFrame":
    """Results are numbers. All else stays text, so that the class 01 is not the class 1."""
    import pandas as pd

    frame = pd.read_csv(io.BytesIO(csv), dtype=str, keep_default_na=False, na_values=[""], encoding="utf-8-sig")
    for name in frame.columns:
        with suppress(ValueError):
            if _NUMBERS.fullmatch(name):
                frame[name] = frame[name].astype(int if name in ("row", "fold") else float)
                continue
        frame[name] = frame[name].str.replace(_GUARD, "", regex=True)
    return frame.rename(columns=lambda name: re.sub(_GUARD, "", name))


def scores_of(table: Table, csv: bytes) -> "DataFrame":
    scores = as_frame(csv)
    if _is_frame(table):
        scores = scores.drop(columns=[name for name in table.index.names if name in scores]).set_axis(table.index)
    for column, what in (("error", "have no prediction"), ("abstention", "are ones that the model abstains on")):
        if len(reasons := scores[column].dropna()):
            warnings.warn(f"{len(reasons):,} of {len(scores):,} rows {what}. See the column {column!r}.", stacklevel=3)
    return scores


def save(content: bytes, path: FilePath) -> Path:
    """A new file is readable by its owner alone."""
    target = Path(path).expanduser()
    with open(target, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
    return target
