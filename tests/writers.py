"""One table, saved in every way that the service reads."""

import bz2
import gzip
import io
import lzma
import tempfile
import zipfile
from functools import partial
from html import escape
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


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def texts_of(columns, gap=""):
    return [[gap if cell is None else str(cell) for cell in row] for row in rows_of(columns)]


def r_table(columns, separator=" ", quote='"'):
    def spell(cell):
        return "NA" if cell is None else f"{quote}{cell}{quote}" if isinstance(cell, str) else str(cell)

    header, *rows = rows_of(columns)
    lines = [header, *([str(number), *row] for number, row in enumerate(rows, start=1))]
    return "".join(separator.join(map(spell, line)) + "\n" for line in lines).encode()


def shell(columns, between, joint, footer, frame=("", ""), dash="-", gap=""):
    rows = texts_of(columns, gap)
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    lines = [frame[0] + between.join(map(str.ljust, row, widths)) + frame[0][::-1] for row in rows]
    rule = frame[1] + joint.join(dash * width for width in widths) + frame[1][::-1]
    border = [rule] if frame[0] else []
    return "\n".join([*border, lines[0], rule, *lines[1:], *border, footer.format(len(rows) - 1), ""]).encode()


def html(columns):
    rows = ("<tr>" + "".join(f"<td>{escape(cell) or '&nbsp;'}</td>" for cell in row) for row in texts_of(columns))
    return f"<html><body><h1>Export</h1><table>{''.join(rows)}</table></body></html>".encode()


def excel_2003(columns):
    def cells(row):
        for place, cell in enumerate(row, start=1):
            if cell is not None:
                kind = "String" if isinstance(cell, str) else "Number"
                yield f'<Cell ss:Index="{place}"><Data ss:Type="{kind}">{escape(str(cell))}</Data></Cell>'

    space = "urn:schemas-microsoft-com:office:spreadsheet"
    rows = "".join(f"<Row>{''.join(cells(row))}</Row>" for row in rows_of(columns))
    sheet = f'<Worksheet ss:Name="data"><Table>{rows}</Table></Worksheet>'
    return f'<?xml version="1.0"?>\n<Workbook xmlns="{space}" xmlns:ss="{space}">{sheet}</Workbook>'.encode()


def as_json(columns, **how):
    return pandas.DataFrame(columns).to_json(**how).encode()


def qualtrics(columns):
    header, *rows = as_csv(columns).splitlines()
    questions = b",".join(b"What is the patient's %s?" % name for name in header.split(b","))
    ids = b",".join(b'"{""ImportId"":""QID%d""}"' % number for number in range(len(columns)))
    return b"\n".join([header, questions, ids, *rows])


TEXT |= {
    "bzip2": lambda columns: bz2.compress(as_csv(columns)),
    "xz": lambda columns: lzma.compress(as_csv(columns)),
    "zip": lambda columns: zipped({"x/README.txt": "Hello", "x/data.csv": as_csv(columns), "__MACOSX/._data.csv": "."}),
    "R by spaces": r_table,
    "R by tabs": partial(r_table, separator="\t"),
    "psql": partial(shell, between=" | ", joint="-+-", footer="({} rows)"),
    "mysql": partial(
        shell, between=" | ", joint="-+-", footer="{} rows in set (0.01 sec)", frame=("| ", "+-"), gap="NULL"
    ),
    "sqlite box": partial(shell, between=" │ ", joint="─┼─", footer="", frame=("│ ", "├─"), dash="─"),
    "sqlcmd": partial(shell, between=" ", joint=" ", footer="\n({} rows affected)", gap="NULL"),
    "sqlcmd with commas": partial(shell, between=",", joint=",", footer="\n({} rows affected)", gap="NULL"),
    "sqlplus": partial(shell, between=" ", joint=" ", footer="\n{} rows selected."),
    "mysql dump": lambda columns: "\n".join(map("\t".join, texts_of(columns, gap="\\N"))).encode(),
    "html": html,
    "excel 2003": excel_2003,
    "json records": partial(as_json, orient="records"),
    "json lines": partial(as_json, orient="records", lines=True),
    "json by column": as_json,
    "json split": partial(as_json, orient="split"),
    "json table": partial(as_json, orient="table", index=False),
    "qualtrics": qualtrics,
    "footnotes": lambda columns: as_csv(columns) + b"\n* CRP, C-reactive protein, at admission\nSource: ward audit\n",
}
BINARY = {
    "zipped workbook": lambda columns: zipped({"data.xlsx": xlsx({"data": rows_of(columns)})}),
    "cover and codebook": lambda columns: xlsx(
        {
            "cover": [["Ward audit"], ["Version", 2], ["Exported", "in May"]],
            "codebook": [["variable", "meaning"], *([name, "As it says"] for name in columns)],
            "data": [*rows_of(columns), [], ["Values were checked twice."]],
        }
    ),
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
