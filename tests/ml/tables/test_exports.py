"""Files whose table is not one plain header above its rows."""

import io
import json

import numpy as np
import openpyxl
import pandas
import pytest
import xlsxwriter

from ml.columns.profiling import profile_table
from ml.messages import InputError
from ml.prediction.inputs import read_rows, with_earlier_values
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table
from ml.tables.table import Table
from tests import writers
from tests.ml.tables.test_files import cells, notices
from tests.synthetic import as_csv, clinic, cohort_of

GROUPED = [
    ["ward", "Pressure", None, "age"],
    [None, "high", "low", None],
    ["ICU", 120, 80, 61],
    [None, 135, 85, 48],
    ["medical", 110, 70, None],
]
JOINED = {"Pressure high": ["120", "135", "110"], "Pressure low": ["80", "85", "70"], "age": ["61", "48", ""]}


def merged(rows, *ranges):
    workbook, file = openpyxl.load_workbook(io.BytesIO(writers.xlsx({"data": rows}))), io.BytesIO()
    for each in ranges:
        workbook.active.merge_cells(each)
    workbook.save(file)
    return file.getvalue()


def test_merged_cells_are_filled_down_and_a_header_of_two_rows_is_joined():
    page = (
        "<table><tr><th rowspan=2>ward<th colspan=2>Pressure<th rowspan=2>age<tr><th>high<th>low"
        "<tr><td rowspan=2>ICU<td>120<td>80<td>61<tr><td>135<td>85<td>48<tr><td>medical<td>110<td>70<td></table>"
    )
    indented = [[None, "Audit"], [], *([None, *row] for row in GROUPED)]
    for data in (
        merged(GROUPED, "A1:A2", "B1:C1", "D1:D2", "A3:A4"),
        merged(indented, "B1:E1", "C3:D3", "B5:B6"),
        page,
    ):
        assert cells(data) == {"ward": ["ICU", "ICU", "medical"], **JOINED}
    assert cells(writers.xlsx({"data": GROUPED})) == {"ward": ["ICU", "", "medical"], **JOINED}


def test_names_that_repeat_under_groups_are_joined_to_them():
    assert list(cells(",Before,,After,\nage,hb,crp,hb,crp\n61,9,1,8,2\n48,8,2,7,3\n")) == [
        *("age", "Before hb", "Before crp", "After hb", "After crp")
    ]


@pytest.mark.parametrize("expected", [frozenset(), frozenset({"sex", "weight", "hb"})])
@pytest.mark.parametrize("row", [",kg,", "-,[kg],-", ",(kg),"])
def test_a_row_of_units_with_blanks_is_not_a_patient(row, expected):
    table = read_table(f"sex,weight,hb\n{row}\nf,61,9\nm,70,8\n".encode(), ReadOptions(expected_names=expected))
    stored = Table.from_bytes(table.to_bytes())
    assert (stored.rows, [each.unit for each in profile_table(stored).columns]) == (2, [None, "kg", None])


def test_a_later_file_in_another_unit_is_converted():
    schema = cohort_of(clinic(60) | {"weight": [f"{50 + at} kg" for at in range(60)]}).schema
    table = read_table(b"age,weight\nyears,g\n61,70000\n48,55000\n", ReadOptions(expected_names=schema.known_names))
    assert read_rows(schema, table).values[:, -1].tolist() == [70, 55]


def test_two_sheets_with_tables_are_offered():
    data = writers.xlsx(
        {"cover": [["Audit"]], "2020": writers.rows_of(clinic(40)), "2021": writers.rows_of(clinic(90))}
    )
    table = read_table(data)
    assert (table.rows, table.origin.sheet, table.origin.sheets) == (40, "2020", ["cover", "2020", "2021"])
    assert "also a table in '2021'" in table.notices[0].message


def test_a_zip_of_two_tables_asks_which():
    data = writers.zipped({"a.csv": "x,y\n1,2\n", "b.csv": "x,y\n3,4\n"})
    with pytest.raises(InputError, match=r"'a\.csv', 'b\.csv'"):
        read_table(data)
    assert cells(data, sheet="b.csv") == {"x": ["3"], "y": ["4"]}


def with_formulas(*values):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["kg", "double"])
        for line, value in enumerate(values, start=1):
            sheet.write(line, 0, line)
            sheet.write_formula(line, 1, f"=A{line + 1}*2", value=value)
    return file.getvalue()


def test_a_formula_needs_its_value():
    assert cells(with_formulas(2, 4))["double"] == ["2", "4"]
    for data in (writers.xlsx({"data": [["kg", "double"], [1, "=A2*2"]]}), with_formulas(0, 0)):
        with pytest.raises(InputError, match=r"B2.*in Excel and save"):
            read_table(data)


@pytest.mark.parametrize(
    "footer",
    [
        "*estimated,,",
        "Note: all were fasting",
        "注：数据来自病案室,,",
        "\nExported,,",
        "Total,17,\nSource: the lab,,",
        "\nSource: x\nExported by the lab,2024-01-01",
    ],
)
def test_a_footnote_is_skipped_with_a_notice(footer):
    data = f"ward,hb,crp\nICU,9,1\nICU,8,2\n{footer}\n".encode()
    assert (cells(data)["hb"], "footnote_skipped" in notices(data)) == (["9", "8"], True)


@pytest.mark.parametrize("last", ["ICU,,", "P17,,", "Coronary care unit,8,", "#12,7,1"])
def test_a_last_patient_with_gaps_is_no_footnote(last):
    assert len(cells(f"ward,hb,crp\nICU,9,1\nICU,8,2\n{last}\n")["hb"]) == 3


def test_a_last_patient_with_symptoms_alone_is_no_footnote():
    assert len(cells("symptoms,hb,crp\ncough; fever,9,1\nrash,8,2\ncough; fever; rash,,\n")["hb"]) == 3


@pytest.mark.parametrize(
    ("data", "names"),
    [
        ("ResponseId,Q1\nResponse ID,Your age?\nR1,61\nR2,48\n", ["ResponseId", "Q1"]),
        (
            "Respondent ID,Age,Symptoms,\n,Open-Ended Response,Cough,Rash\n1,61,Cough,\n2,48,,Rash\n",
            ["Respondent ID", "Age", "Symptoms Cough", "Symptoms Rash"],
        ),
        (
            merged([["id", "Glucose"], [None, 0, 30], [1, 5, 9], [2, 6, 8]], "A1:A2", "B1:C1"),
            ["id", "Glucose 0", "Glucose 30"],
        ),
        (
            merged(
                [
                    ["Day 1", None, None, "Day 2"],
                    ["Body", None, "Lab", "Lab"],
                    ["kg0", "cm0", "hb", "hb"],
                    [1, 2, 3, 4],
                    [5, 6, 7, 8],
                ],
                "A1:C1",
                "A2:B2",
            ),
            ["Day 1 Body kg0", "Day 1 Body cm0", "Day 1 Lab hb", "Day 2 Lab hb"],
        ),
        ("id,hb\n,-\n1,9\n2,8\n", ["id", "hb"]),
        ("id,hb\n--,--\n1,9\n2,8\n", ["id", "hb"]),
    ],
    ids=range(6),
)
def test_no_row_of_a_header_becomes_a_patient(data, names):
    found = cells(data)
    assert (list(found), len(found[names[0]])) == (names, 2)


def test_a_shell_s_count_of_rows_must_agree():
    with pytest.raises(InputError, match="2 rows, but 3 lines"):
        cells(" id | note\n----+-----\n  1 | a   +\n    | b\n  2 | c\n(2 rows)\n")


def test_a_raised_digit_does_not_join_its_number():
    assert cells("<table><tr><th>n<th>hb<tr><td>10<sup>3</sup><td>9<tr><td>5<td>8</table>")["n"] == ["10³", "5"]


def test_row_names_that_say_something_are_kept_and_a_missing_last_name_is_refused():
    assert cells("age\thb\nP7\t61\t9\nP3\t48\t8\n") == {"row_name": ["P7", "P3"], "age": ["61", "48"], "hb": ["9", "8"]}
    with pytest.raises(InputError, match="Line 2"):
        cells("id\tsex\n1\tf\t9\n2\tf\t8\n3\tm\t7\n")
    with pytest.raises(InputError, match="Line 2"):
        cells("id\tage\nP1\t61\t9\nP2\t48\t8\nP3\t50\t7\n")


def test_json_records_may_nest_and_leave_fields_out():
    records = [{"age": 61, "labs": {"hb": 1.251}, "ticks": ["a", "b"]}, {"labs": None, "ticks": [], "age": None}]
    assert cells(json.dumps({"total": 2, "patients": records}, indent=2)) == {
        "age": ["61", ""], "labs.hb": ["1.2510", ""], "ticks": ['["a", "b"]', "[]"]
    }  # fmt: skip


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1},\n{"a": 2', "line 2"),
        ('[{"a": 1, "a": 2}]', "two fields"),
        ('[{"a": [{"b": 1}], "c": 2}]', "lists of records"),
        ('[{"a": "\\ud800"}]', "broken character"),
        ('{"a":' * 100_000, "too deeply"),
        ("<!DOCTYPE html><p>Please sign in</p>", "no table"),
        ("<table><tr><td colspan=999999>x</table>", "columns"),
    ],
    ids=range(7),
)
def test_json_and_html_that_hold_no_table_say_why(text, cause):
    with pytest.raises(InputError, match=cause):
        cells(text)


def test_stata_floats_are_read_as_they_were_typed():
    file = io.BytesIO()
    pandas.DataFrame({"code": [250.1, 99.9]}, dtype="float32").to_stata(file, write_index=False)
    assert cells(file.getvalue()) == {"code": ["250.1", "99.9"]}


@pytest.mark.parametrize(
    ("encoding", "columns"),
    [
        ("cp1251", {"возраст": ["61", "48"], "пол": ["мужской", "женский"]}),
        ("cp932", {"年齢": ["61", "48"], "喫煙": ["あり", "なし"]}),
        ("cp949", {"나이": ["61", "48"], "성별": ["남자", "여자"]}),
        ("gbk", {"age": ["61", "48"] * 20, "sex": ["男", "女"] * 20}),
    ],
)
def test_a_legacy_encoding_is_quoted_offered_and_can_be_the_usual_one(encoding, columns):
    data = as_csv(columns, encoding)
    table, word = read_table(data), list(columns.values())[-1][0]
    assert table.origin.encodings[0].words[:20] in table.notices[0].message
    right = next(each.encoding for each in table.origin.encodings if word in each.words)
    assert cells(data, encoding=right) == cells(data, usual_encoding=encoding) == columns
    assert cells(as_csv(columns), usual_encoding=encoding) == columns


def test_a_repeated_name_trains_only_once_it_is_settled():
    data = as_csv(clinic(60) | {"second": list(range(100, 130)) * 2}).replace(b"second", b"crp")
    assert "duplicate_column" in notices(data)
    with pytest.raises(InputError, match="'crp_2' was a second 'crp'"):
        cohort_of(data)
    assert len(cohort_of(data, exclude=["crp_2"]).schema.features) == 4
    assert len(cohort_of(data, columns={"crp_2": {"confirmed": True}}).schema.features) == 5


def long_export(events=("baseline_arm_1", "month_3_arm_1", "month_12_arm_1")):
    """Weight is taken at the first two events, the outcome at the second and a scan at the third."""
    rows = []
    for at in range(40):
        rows.append([at, events[0], 30 + at, 50 + at, None, None])
        rows.append([at, events[1], None, 60 + at if at % 4 else None, None, ["yes", "no", "no"][at % 3]])
        rows.append([at, events[2], None, None, at % 7, None])
    return ["record_id", "redcap_event_name", "age", "weight", "scan", "outcome"], rows


def as_columns(header, rows):
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize("order", [list, reversed, lambda rows: sorted(rows, key=lambda row: row[1])])
def test_a_long_export_takes_earlier_values_and_never_later_ones(order):
    header, rows = long_export()
    cohort = cohort_of(as_columns(header, list(order(rows))))
    assert [feature.name for feature in cohort.schema.features] == ["age", "weight"]
    expected = [[30 + at, 60 + at if at % 4 else np.nan] for at in range(40)]
    np.testing.assert_array_equal(cohort.rows.values[np.argsort(cohort.rows.values[:, 0])], expected)
    assert "carried_forward" in {notice.code for notice in cohort.notices}

    # This one participant's later weight is a gap, although no row of that event in the file has one.
    alone = with_earlier_values(cohort.schema, read_table(as_csv(as_columns(header, rows[:3]))))
    np.testing.assert_array_equal(read_rows(cohort.schema, alone).values, [[30, 50], [30, np.nan], [30, 50]])


def test_an_event_whose_name_holds_a_smaller_number_may_still_be_later():
    cohort = cohort_of(as_columns(*long_export(("baseline_arm_1", "week_36_arm_1", "postpartum_week_6_arm_1"))))
    assert "scan" not in [feature.name for feature in cohort.schema.features]


def test_events_whose_order_cannot_be_told_are_refused():
    header, rows = long_export(("ward", "clinic", "home"))
    assert cohort_of(as_columns(header, rows)).flow.used == 40
    with pytest.raises(InputError, match="different orders"):
        cohort_of(as_columns(header, [*rows[:60], *reversed(rows[60:])]))
