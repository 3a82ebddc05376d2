"""Choosing a reader by a file's first bytes, since names and extensions mislead."""

import gzip
import io
import re
import zlib
from collections.abc import Callable

from ml.limits import MEGABYTE, Limits
from ml.messages import InputError
from ml.tables import statistical
from ml.tables.delimited import read_delimited
from ml.tables.excel import read_excel
from ml.tables.options import ReadOptions
from ml.tables.parquet import read_parquet
from ml.tables.table import Table

READERS: dict[bytes, Callable[[bytes, ReadOptions], Table]] = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": read_excel,
    rb"PAR1[\x00-\x08\x15]": read_parquet,
    rb"\$FL[23]": statistical.read_spss,
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00": statistical.read_stata,
    rb"\x00{12}\xc2\xea\x81\x60": statistical.read_sas,
    rb"HEADER RECORD\*{7}LIB": statistical.read_sas_transport,
}


def read_table(data: bytes, options: ReadOptions | None = None) -> Table:
    options = options or ReadOptions()
    options.limits.check_bytes(len(data))
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, options.limits)
    reader = next((reader for start, reader in READERS.items() if re.match(start, data)), read_delimited)
    table = reader(data, options)
    if not table.columns or not table.rows:
        raise InputError("no_rows", "The file has no rows.")
    return table


def _gunzip(data: bytes, limits: Limits) -> bytes:
    try:
        # Measure first and keep nothing, so that refusing a small file that expands hugely costs no memory.
        with gzip.open(io.BytesIO(data)) as stream:
            while stream.read(MEGABYTE):
                limits.check_bytes(stream.tell())
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error):
        raise InputError("unreadable_file", "The gzip file is damaged or cut short.") from None
