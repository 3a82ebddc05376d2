"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import chardet

from ml.limits import MAX_CELL_CHARACTERS
from ml.messages import InputError, Notice, TooLargeError, quote
from ml.tables.layout import HEAD_ROWS, Record, lay_out
from ml.tables.options import ReadOptions
from ml.tables.table import Table

# Guessing among every known encoding misreads small files.
LIKELY_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
DELIMITERS = "\t;|,"  # A tie goes to the first, since commas also serve as decimal marks.
MAX_LINE_CHARACTERS = 4_000_000


def read_delimited(data: bytes, options: ReadOptions) -> Table:
    encoding = (
        options.encoding
        or (chardet.detect(data, max_bytes=len(data) + 1, include_encodings=LIKELY_ENCODINGS)["encoding"])
    )
    if encoding is None:
        raise InputError(
            "unreadable_file", "This is not a CSV, Excel, SPSS, Stata, SAS or Parquet file. Save it as one."
        )
    notices = []
    if not options.encoding and not data.isascii() and not encoding.lower().startswith("utf"):
        message = f"The text was read as {encoding}. If names look wrong, upload it again with `encoding`."
        notices.append(Notice(code="encoding_guessed", message=message))

    lines = _lines(data, encoding)
    head = list(islice(lines, HEAD_ROWS))
    if head:
        head[0] = head[0].removeprefix("\ufeff")
    if head and (declared := re.fullmatch(r'"?sep=([^\r\n" ])"?\1*\s*', head[0], re.IGNORECASE)):
        delimiter, head[0] = declared[1], "\n"
    else:
        delimiter = max(DELIMITERS, key=lambda candidate: _regularity(head, candidate))
        delimiter = delimiter if _regularity(head, delimiter) else ","
    return lay_out(_records(chain(head, lines), delimiter), options, notices)


def _lines(data: bytes, encoding: str) -> Iterator[str]:
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        while line := stream.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise TooLargeError("line_too_long", f"A line has more than {MAX_LINE_CHARACTERS:,} characters.")
            line.encode()  # Some encodings, such as UTF-7, can spell half of a character.
            yield line
    except (LookupError, ValueError):
        raise InputError(
            "wrong_encoding",
            f"The file cannot be read as {quote(encoding)}. Set `encoding` to the one it was saved in, "
            "such as utf-8, cp1252 or gb18030.",
        ) from None


def _regularity(head: list[str], delimiter: str) -> int:
    """How many of the first lines this delimiter cuts into the same number of cells."""
    lengths: Counter[int] = Counter()
    with suppress(csv.Error):  # The real pass reports it, with its line.
        lengths.update(len(row) for row in csv.reader(head, delimiter=delimiter, skipinitialspace=True) if row)
    length, lines = max(lengths.items(), key=lambda item: item[::-1], default=(1, 0))
    return lines if length > 1 else 0


def _records(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if reader.line_num > line and _swallows_rows(row, delimiter):
                raise _unclosed_quote(line)
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise _unclosed_quote(line, too_long="field limit" in str(error)) from None


def _swallows_rows(row: list[str], delimiter: str) -> bool:
    """Whether two stray quotes have joined lines that are each a whole row."""
    lines = delimiter.join(row).splitlines()
    return len(row) > 1 and sum(line.count(delimiter) >= len(row) - 1 for line in lines) == len(lines)


def _unclosed_quote(line: int, too_long: bool = False) -> InputError:
    alternative = f", or a cell of more than {MAX_CELL_CHARACTERS:,} characters" if too_long else ""
    return InputError("unclosed_quote", f"Line {line} has a quote that is not closed properly{alternative}.")
