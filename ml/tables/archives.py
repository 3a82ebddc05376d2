"""Packed files. What they unpack to is measured first, so that refusing one costs no memory."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from ml.limits import MEGABYTE, Limits
from ml.messages import InputError, listing, quote
from ml.tables.options import ReadOptions

_STREAMS: dict[bytes, tuple[str, Callable[[io.BytesIO], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh[1-9]1AY&SY": ("bzip2", bz2.open),
    rb"\xfd7zXZ\x00": ("xz", lzma.open),
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_NOT_A_TABLE = re.compile(
    r"\..*|(read ?_?me|licen[cs]e|index|thumbs)\b.*|.*\.(pdf|docx?|rtf|md|names|png|jpe?g|r|do|sps|sas|py|ini)"
)
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, ValueError)


def decompress(data: bytes, limits: Limits) -> bytes:
    for start, (name, open_stream) in _STREAMS.items():
        if re.match(start, data):
            try:
                with open_stream(io.BytesIO(data)) as stream:
                    while stream.read(MEGABYTE):
                        limits.check_bytes(stream.tell())
                    stream.seek(0)
                    return bytes(stream.read())
            except DAMAGE:
                raise InputError("unreadable_file", f"The {name} file is damaged or cut short.") from None
    return data


def unzip(data: bytes, options: ReadOptions) -> tuple[bytes, str | None]:
    """The table in a zip, and the sheet to read in it. A workbook is a zip too, and stays as it is."""
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return data, options.sheet
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            options.limits.check_bytes(sum(member.file_size for member in archive.infolist()))
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                return data, options.sheet
            if options.sheet in archive.namelist():
                return archive.read(options.sheet), None
            return archive.read(_only_table(archive)), options.sheet
    except DAMAGE:
        raise InputError(
            "unreadable_file", "The zip file or Excel workbook is damaged, or protected by a password."
        ) from None


def _only_table(archive: zipfile.ZipFile) -> str:
    files = [member.filename for member in archive.infolist() if member.file_size]
    tables = [name for name in files if not _NOT_A_TABLE.fullmatch(PurePosixPath(name).name.lower())]
    if not tables:
        raise InputError("empty_file", "The zip file holds no table.")
    if len(tables) > 1:
        raise InputError(
            "several_tables", f"The zip file holds {listing(map(quote, tables))}. Set `sheet` to the one to read."
        )
    return tables[0]
