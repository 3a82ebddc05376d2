"""From a file's bytes to its cells."""

import datetime
import gzip
import io
import lzma
import random
import zipfile
from contextlib import suppress

import pandas
import pyreadstat
import pytest

from ml.columns.profiling import profile_table
from ml.limits import Limits
from ml.messages import InputError, TooLargeError
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table
from ml.tables.table import Table
from tests import writers
from tests.synthetic import as_csv, clinic


def cells(data, **options):
    table = read_table(data.encode() if isinstance(data, str) else data, ReadOptions(**options))
    return {name: [column[row] for row in range(table.rows)] for name, column in table.columns.items()}


def notices(data):
    return {notice.code for notice in profile_table(read_table(data)).notices}


@pytest.mark.parametrize("way", writers.WRITERS)
def test_every_way_of_saving_gives_the_same_profile(way):
    columns = clinic(60) | {"gravity": [1.005, 1.015, 1.025] * 20}
    saved, clean = (profile_table(read_table(write(columns))) for write in (writers.WRITERS[way], as_csv))
    assert (saved.rows, saved.columns) == (clean.rows, clean.columns)


@pytest.mark.parametrize(
    ("encoding", "columns"),
    [
        ("cp1252", {"Größe": ["171", "180"], "Geschlecht": ["männlich", "weiblich"], "décès": ["oui", "non"]}),
        ("gb18030", {"年龄": ["61", "48"], "口渴": ["是", "否"], "证型": ["气阴两虚", "阴虚热盛"]}),
        ("utf-8", {"Größe [cm]": ["171", "180"], "年龄": ["61", "48"], "Na, serum": ["140", "135"]}),
    ],
)
def test_names_and_words_come_back_unchanged(encoding, columns):
    data = as_csv(columns, encoding)
    assert cells(data) == cells(data, encoding=encoding) == columns
    assert ("encoding_guessed" in notices(data)) == (encoding != "utf-8")


def test_an_encoding_that_is_not_guessed_can_be_named():
    columns = {"возраст": ["61", "48"], "пол": ["м", "ж"]}
    assert cells(as_csv(columns, "cp1251"), encoding="cp1251") == columns


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("age\n61\n48\n", {"age": ["61", "48"]}),
        ("age,sex\n61,f,\n48,m,\n", {"age": ["61", "48"], "sex": ["f", "m"]}),
        ("age,sex\n61,f\n48,m,\n50,f\n", {"age": ["61", "48", "50"], "sex": ["f", "m", "f"]}),
        ("age,sex\n61,f\nage,sex\n48,m\n", {"age": ["61", "48"], "sex": ["f", "m"]}),
        ('age,note\n61,"two\nlines"\n48,"a ""b"", c"\n', {"age": ["61", "48"], "note": ["two\nlines", 'a "b", c']}),
        ("Audit\nExported,2024\nage,sex,hb\n61,f,9\n", {"age": ["61"], "sex": ["f"], "hb": ["9"]}),
        ("age,hb\nyears,g/dL\n61,9\n", {"age": ["61"], "hb": ["9"]}),
        ("ward,hb\nICU,9\nICU,8\nTotal,17\n\n", {"ward": ["ICU", "ICU"], "hb": ["9", "8"]}),
        ("operation,hb\nTotal,9\nTotal,8\n", {"operation": ["Total", "Total"], "hb": ["9", "8"]}),
        (",age\n0,61\n1,48\n", {"column_1": ["0", "1"], "age": ["61", "48"]}),
        ("0,1,2,died\n5,7,9,1\n", {"0": ["5"], "1": ["7"], "2": ["9"], "died": ["1"]}),
        (
            "61,f,1\n48,m,0\n50,f,1\n",
            {"column_1": ["61", "48", "50"], "column_2": list("fmf"), "column_3": list("101")},
        ),
        ("35,5\tno\n36,6\tyes\n", {"column_1": ["35,5", "36,6"], "column_2": ["no", "yes"]}),
    ],
)
def test_layouts_with_one_reading(text, expected):
    assert cells(text) == expected


def test_what_is_skipped_or_assumed_has_a_notice():
    assert notices(writers.untidy(clinic(30))) >= {"title_skipped", "blank_rows", "blank_columns"}
    assert "no_header" in notices(b"61,1\n48,0\n")


def test_the_header_can_be_declared():
    assert cells("2019,2020\n5,7\n", header=True) == {"2019": ["5"], "2020": ["7"]}
    assert cells("a,b\nc,d\n", header=False) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}


@pytest.mark.parametrize(
    ("data", "code", "cause"),
    [
        (b"", "empty_file", "empty"),
        (b" \n,,\n", "empty_file", "empty"),
        (b"age,sex\n", "no_rows", "no rows"),
        (b"age,hb,died\n61,9,1\n48,4,2,0\n50,9,1\n", "ragged_row", "Line 3"),
        (b"age,hb,died\n61,9,1\n\n48,0\n50,9,1\n", "ragged_row", "Line 4"),
        (b"age,hb,crp\n61,9,\n48,4,2,\n50,9,1\n", "ragged_row", "Line 3"),  # hb of 4,2 before a gap
        (b"age,hb,crp,\n61,9,1,\n48,2,\n50,9,1,\n", "ragged_row", "Line 3"),
        (b'age,note\n61,a\n48,"b\n50,c\n', "unclosed_quote", "Line 3"),
        (b'age,note\n61,"a\n48,b\n50,c"\n52,d\n', "unclosed_quote", "Line 2"),
        (b"ward,7,9\n1,2,3\n4,5,6\n", "ambiguous_header", "`header`"),
        (b"\x1f\x8b broken", "unreadable_file", "gzip"),
        (b"PK\x03\x04 broken", "unreadable_file", "Excel"),
        (b"$FL2 broken", "unreadable_file", "SPSS"),
        (b"\0" * 12 + b"\xc2\xea\x81\x60 broken", "unreadable_file", "SAS"),
        (b"PAR1\x15 broken", "unreadable_file", "Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "unreadable_file", "not a CSV"),
    ],
)
def test_a_refusal_names_the_cause(data, code, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_table(data)
    assert refusal.value.code == code


@pytest.mark.parametrize("encoding", ["utf-8", "no-such", "hex"])
def test_a_wrong_encoding_is_refused(encoding):
    with pytest.raises(InputError, match="`encoding`"):
        cells("Größe\n1\n".encode("cp1252"), encoding=encoding)


def test_damaged_text_is_read_or_refused_but_never_crashes():
    chance, clean, read = random.Random(0), as_csv(clinic(12)), 0
    for _ in range(300):
        data = bytearray(clean)
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data))] = chance.choice(b'",;\n\r\t\0\xff.e-<%9 ')
        with suppress(InputError):
            read += bool(profile_table(read_table(bytes(data))))
    assert 0 < read < 300


def test_a_workbook_gives_its_first_filled_sheet_or_the_one_named():
    first = [
        ["when", "ok", "hb"],
        [datetime.date(2021, 5, 4), True, "#DIV/0!"],
        [datetime.date(2021, 5, 5), False, 1.251],
    ]
    data = writers.xlsx({"blank": [], "visits": first, "labs": [["hb"], [9.5]]})
    assert cells(data) == {"when": ["2021-05-04", "2021-05-05"], "ok": ["true", "false"], "hb": ["#DIV/0!", "1.2510"]}
    assert {"sheet_chosen", "odd_words"} <= notices(data)
    assert cells(data, sheet="labs") == {"hb": ["9.5"]}
    with pytest.raises(InputError, match="Did you mean 'labs'"):
        cells(data, sheet="lab")


def test_value_labels_and_declared_missing_codes_are_honoured():
    data = writers.statistical(
        pyreadstat.write_sav,
        {"sex": [1, 2, 9, 1], "pain": [1, 5, 10, 7], "bmi": [24.5, 999, 31, 998]},
        variable_value_labels={"sex": {1: "female", 2: "male", 9: "refused"}, "pain": {1: "none", 10: "worst"}},
        missing_ranges={"sex": [9], "bmi": [{"lo": 990, "hi": 999}]},
    )
    table = Table.from_bytes(read_table(data).to_bytes())
    sex, pain, bmi = profile_table(table).columns
    assert (sex.categories, sex.missing) == (["female", "male"], 1)
    assert (pain.kind, pain.min, pain.max, pain.missing) == ("number", 1, 10, 0)
    assert (bmi.max, bmi.missing) == (31, 2)


def test_single_precision_is_read_as_it_was_typed():
    assert cells(pandas.DataFrame({"hb": [0.1, 13.2]}, dtype="float32").to_parquet()) == {"hb": ["0.1", "13.2"]}


@pytest.mark.parametrize(
    "way",
    ["tabs", "zip", "psql", "html", "excel 2003", "json records", "xlsx", "spss", "stata", "sas transport", "parquet"],
)
@pytest.mark.parametrize(
    ("limit", "code"), [({"max_rows": 29}, "too_many_rows"), ({"max_columns": 5}, "too_many_columns")]
)
def test_every_format_keeps_to_the_limits(way, limit, code):
    data = writers.WRITERS[way](clinic(30))
    assert read_table(data, ReadOptions(limits=Limits(max_rows=30, max_columns=6))).rows == 30
    with pytest.raises(TooLargeError) as refusal:
        read_table(data, ReadOptions(limits=Limits(**limit)))
    assert refusal.value.code == code


def test_small_archives_that_expand_hugely_are_refused():
    expanded, zipped = b"1,2\n" * 1_000_000, io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", expanded)
    constant = pandas.DataFrame({"a": [1] * 600_000, "b": 2}).to_parquet()
    for data in (
        gzip.compress(expanded),
        lzma.compress(expanded),
        zipped.getvalue(),
        writers.zipped({"a.gz": gzip.compress(expanded)}),
        constant,
    ):
        assert len(data) < 20_000
        with pytest.raises(TooLargeError, match="1 MB"):
            read_table(data, ReadOptions(limits=Limits(max_megabytes=1)))
