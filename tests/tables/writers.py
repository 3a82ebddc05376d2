"""One table, saved in every way that the service reads."""

import gzip
import io
import tempfile
from functools import partial
from pathlib import Path

import openpyxl
import pandas
import pyreadstat
import xlwt

from tests.synthetic import as_csv


def rows_of(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def xlsx(sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def xls(columns):
    workbook, file = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("data")
    for line, row in enumerate(rows_of(columns)):
        for position, value in enumerate(row):
            sheet.write(line, position, value)
    workbook.save(file)
    return file.getvalue()


def statistical(write, columns, **options):
    with tempfile.TemporaryDirectory() as folder:
        write(pandas.DataFrame(columns), f"{folder}/table", **options)
        return Path(folder, "table").read_bytes()


def with_decimal_commas(columns):
    def spell(value):
        return str(value).replace(".", ",") if isinstance(value, float) else value

    return {name: list(map(spell, values)) for name, values in columns.items()}


def untidy(columns):
    """Under a title, with blank rows and a blank first column, as a spreadsheet would save it."""
    lines = ["," + line for line in as_csv(columns).decode().splitlines()]
    padding = "," * len(columns)
    return "\n".join([f"Ward audit{padding}", padding, *lines[:3], "", *lines[3:], padding, padding]).encode()


TEXT = {
    "semicolons and decimal commas": lambda columns: as_csv(with_decimal_commas(columns), delimiter=";"),
    "quoted decimal commas": lambda columns: as_csv(with_decimal_commas(columns)),
    "tabs": partial(as_csv, delimiter="\t"),
    "bars": partial(as_csv, delimiter="|"),
    "byte order mark": partial(as_csv, encoding="utf-8-sig"),
    "utf-16": partial(as_csv, encoding="utf-16", delimiter="\t"),
    "crlf": partial(as_csv, lineterminator="\r\n"),
    "cr": partial(as_csv, lineterminator="\r"),
    "all quoted": partial(as_csv, quoting=1),
    "spaces after commas": lambda columns: as_csv(columns).replace(b",", b", "),
    "separator at each line's end": partial(as_csv, lineterminator=",\n"),
    "sep line": lambda columns: b"sep=;\n" + as_csv(columns, delimiter=";"),
    "gzip": lambda columns: gzip.compress(as_csv(columns)),
    "untidy": untidy,
}
BINARY = {
    "xlsx": lambda columns: xlsx({"data": rows_of(columns)}),
    "xls": xls,
    "spss": partial(statistical, pyreadstat.write_sav),
    "compressed spss": partial(statistical, pyreadstat.write_sav, compress=True),
    "stata": partial(statistical, pyreadstat.write_dta),
    "old stata": partial(statistical, pyreadstat.write_dta, version=10),
    "sas transport": partial(statistical, pyreadstat.write_xport),
    "parquet": lambda columns: pandas.DataFrame(columns).to_parquet(),
}
WRITERS = TEXT | BINARY
