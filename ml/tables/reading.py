"""Choosing a reader by a file's first bytes, since names and extensions mislead."""

import re
from collections.abc import Callable
from dataclasses import replace

from ml.messages import InputError
from ml.tables import archives, statistical
from ml.tables.excel import read_excel
from ml.tables.options import ReadOptions
from ml.tables.parquet import read_parquet
from ml.tables.table import Table
from ml.tables.text import read_text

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
    data, sheet = archives.unzip(archives.decompress(data, options.limits), options)
    data = archives.decompress(data, options.limits)
    reader = next((reader for start, reader in READERS.items() if re.match(start, data)), read_text)
    table = reader(data, replace(options, sheet=sheet))
    if not table.columns or not table.rows:
        raise InputError("no_rows", "The file has no rows.")
    return table
