"""Files that are text: their encoding, and then which kind they are."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import chardet

from ml.messages import InputError, Notice, TooLargeError, quote
from ml.tables import markup, records
from ml.tables.delimited import read_delimited
from ml.tables.options import EncodingSample, ReadOptions
from ml.tables.table import Table

MAX_LINE_CHARACTERS = 4_000_000

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
# Guessing among more misreads small files: with Korean's allowed, °C and µmol are taken for it.
_GUESSED = ["cp1252", "gb18030", "cp1251", "cp932"]
_OFFERED = [*_GUESSED, "cp949", "big5", "cp1250", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "mac_roman"]
_FOREIGN_WORD = re.compile(rb"[^\x00-\x3f\x80-\xff]{0,20}[\x80-\xff][^\x00-\x1f\",;]{0,60}")
_FIRST_WORDS = 4


def read_text(data: bytes, options: ReadOptions) -> Table:
    encoding = options.encoding or _detect(data, options.usual_encoding)
    start = _decoded_start(data, encoding)
    if records.START.match(start):
        table = records.read_records("".join(_lines(data, encoding, most=-1)), options)
    elif markup.START.match(start):
        table = markup.read_markup("".join(_lines(data, encoding, most=-1)), options)
    else:
        table = read_delimited(_lines(data, encoding), options)
    if data.isascii() or (encoding.lower().startswith("utf") and not options.encoding):
        return table
    samples = _samples(data, encoding)
    if not options.encoding:
        message = (
            f"The file is not Unicode. Read as {encoding}, it has {quote(samples[0].words)}. If that looks wrong, "
            "pick another `encoding`."
        )
        table.notices.insert(0, Notice(code="encoding_guessed", message=message))
    return table.found(encoding=encoding, encodings=samples)


def _detect(data: bytes, usual: str | None) -> str:
    legacy = [usual] if usual else _GUESSED
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_UNICODE + legacy, no_match_encoding=legacy[0]
    )
    if found["encoding"] is None:
        raise InputError(
            "unreadable_file",
            "This is not a CSV, Excel, SPSS, Stata, SAS, Parquet, JSON or HTML file. Save it as one.",
        )
    return found["encoding"]


def _decoded_start(data: bytes, encoding: str) -> str:
    lines = _lines(data, encoding, most=1000, must_end=False)
    return "".join(islice(lines, 20)).lstrip()


def _lines(data: bytes, encoding: str, most: int = MAX_LINE_CHARACTERS, must_end: bool = True) -> Iterator[str]:
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        first = stream.readline(most).removeprefix("\ufeff")
        for line in chain([first], iter(lambda: stream.readline(most), "")):
            if must_end and 0 < most - 1 <= len(line):
                raise TooLargeError("line_too_long", f"A line has more than {MAX_LINE_CHARACTERS:,} characters.")
            line.encode()  # Some encodings, such as UTF-7, can spell half of a character.
            yield line
    except (LookupError, ValueError):
        raise InputError(
            "wrong_encoding",
            f"The file cannot be read as {quote(encoding)}. Set `encoding` to the one it was saved in, "
            "such as utf-8, cp1252 or gb18030.",
        ) from None


def _samples(data: bytes, encoding: str) -> list[EncodingSample]:
    """The reading in use comes first."""
    found = (word[0] for word in islice(_FOREIGN_WORD.finditer(data), 200))
    words = list(dict.fromkeys(found))[:_FIRST_WORDS]
    readings = {", ".join(word.decode(encoding, "ignore") for word in words): encoding}
    for other in _OFFERED:
        with suppress(UnicodeError):
            # A word may have been cut inside a character.
            texts = (word.decode(other, "strict" if len(word) < 60 else "ignore") for word in words)
            readings.setdefault(", ".join(texts), other)
    return [EncodingSample(encoding=name, words=text.replace("\0", "")[:100]) for text, name in readings.items()]
