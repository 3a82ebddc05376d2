"""A table of text cells. Each column keeps its distinct texts once, so each is parsed once."""

import csv
import io
import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Self

import numpy as np

from ml import stored
from ml.limits import MAX_CELL_CHARACTERS
from ml.messages import InputError, Notice, TooLargeError
from ml.tables.options import Origin
from ml.types import Integers

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Cells:
    distinct: list[str]
    codes: Integers  # For each row, its text's position in `distinct`.

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Cells":
        builder = CellsBuilder()
        builder.extend(texts)
        return builder.build()

    def counts(self) -> Counter[str]:
        totals = np.bincount(self.codes, minlength=len(self.distinct)).tolist()
        return Counter(dict(zip(self.distinct, totals, strict=True)))

    def mapped(self, change: Callable[[str], str]) -> "Cells":
        changed = Cells.of(map(change, self.distinct))
        return Cells(changed.distinct, changed.codes[self.codes])

    def at(self, rows: Integers) -> "Cells":
        """Those rows alone, with no trace of the others' texts."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Cells([self.distinct[code] for code in used.tolist()], codes.astype(self.codes.dtype))

    def first_row(self, text: str) -> int:
        """The first row that holds the text, counted from 1."""
        return int(np.argmax(self.codes == self.distinct.index(text))) + 1

    def __getitem__(self, row: int) -> str:
        return self.distinct[int(self.codes[row])]


def check_text(text: str, holder: str) -> None:
    """No database takes a NUL, or the half of a character that JSON can spell."""
    if "\0" in text or (not text.isascii() and _HALF_CHARACTER.search(text)):
        raise InputError(
            "unreadable_file", f"{holder} holds a NUL or a broken character, so this is not a table of text."
        )


class CellsBuilder:
    def __init__(self) -> None:
        self._positions: defaultdict[str, int] = defaultdict(count().__next__)
        self._chunks = [np.empty(0, np.int32)]

    def extend(self, texts: Iterable[str]) -> None:
        self._chunks.append(np.fromiter(map(self._positions.__getitem__, texts), np.int32))

    def build(self) -> Cells:
        distinct = list(self._positions)
        if max(map(len, distinct), default=0) > MAX_CELL_CHARACTERS:
            raise TooLargeError("cell_too_long", f"A cell holds more than {MAX_CELL_CHARACTERS:,} characters.")
        check_text("".join(distinct), "A cell")
        smallest = np.min_scalar_type(len(distinct))
        return Cells(distinct, np.concatenate(self._chunks, dtype=smallest, casting="unsafe"))


@dataclass(frozen=True)
class Table:
    columns: dict[str, Cells]
    has_header: bool = True
    declared_missing: dict[str, list[str]] = field(default_factory=dict)  # By the file itself, as SPSS does.
    units: dict[str, str] = field(default_factory=dict)  # From a row of them below the header.
    repeated: dict[str, str] = field(default_factory=dict)  # For a column that was renamed, the name that it shared.
    notices: list[Notice] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)  # Rows, from 0, whose cells could not be placed.
    origin: Origin = field(default_factory=Origin)

    def found(self, **where: Any) -> Self:
        return replace(self, origin=self.origin.model_copy(update=where))

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def to_csv(self) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text)
        if self.has_header:
            writer.writerow(self.columns)
        writer.writerows([cells[row] for cells in self.columns.values()] for row in range(self.rows))
        return text.getvalue().encode()

    def to_bytes(self) -> bytes:
        """The stored form: a zip of JSON and plain arrays. Notices and the origin are kept with the profile."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            index = {
                "names": list(self.columns),
                "has_header": self.has_header,
                "declared_missing": self.declared_missing,
                "units": self.units,
                "repeated": self.repeated,
            }
            _add(archive, "table.json", json.dumps(stored.marked(index)).encode())
            for position, cells in enumerate(self.columns.values()):
                codes = io.BytesIO()
                np.save(codes, cells.codes, allow_pickle=False)
                _add(archive, f"{position}.json", json.dumps(cells.distinct).encode())
                _add(archive, f"{position}.npy", codes.getvalue())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            index = stored.up_to_date("cells", json.loads(archive.read("table.json")))
            columns = {
                name: Cells(
                    json.loads(archive.read(f"{position}.json")),
                    np.load(io.BytesIO(archive.read(f"{position}.npy")), allow_pickle=False),
                )
                for position, name in enumerate(index["names"])
            }
        return cls(columns, index["has_header"], index["declared_missing"], index["units"], index["repeated"])


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    # A bare ZipInfo has a fixed date, so the same cells always give the same bytes.
    archive.writestr(zipfile.ZipInfo(name), content, archive.compression, archive.compresslevel)
