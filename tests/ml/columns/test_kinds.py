"""From a column's cells to its kind and its numbers."""

import math

import numpy as np
import pytest

from ml.columns.profiling import ColumnOverride, read_columns
from ml.messages import InputError
from ml.preprocessing.encoding import fit_encoder
from ml.preprocessing.imputation import fit_imputer
from ml.tables.table import Cells, Table


def read(texts, name="value", beside=None, **override):
    columns = {name: texts} | ({"other": beside} if beside else {})
    table = Table({name: Cells.of(map(str, each)) for name, each in columns.items()})
    column = read_columns(table, {name: ColumnOverride(**override)})[name]
    column.codes = {notice.code for notice in column.notices}
    if column.feature:
        column.block = column.feature.read_column(table.columns[name])
        column.values = [None if math.isnan(value) else value for value in column.block[:, 0]]
    return column


@pytest.mark.parametrize(
    ("texts", "values", "notice"),
    [
        (["", "?", "NA", "n/a", "NaN", "NULL", ".", "#N/A", " ", "7.5"], [None] * 9 + [7.5], None),
        (["13.2", "not done", "11.8"], [13.2, None, 11.8], "odd_words"),
        (["13.2", "haemolysed", "11.8"], [13.2, None, 11.8], "odd_words"),
        (["13.2", "inf", "11.8", "9", "1e39"], [13.2, None, 11.8, 9, None], "odd_words"),
        (["<0.5", "12.4", ">300"], [0.5, 12.4, 300], "at_limit"),
        (["71", "90+", "84"], [71, 90, 84], "at_limit"),
        (["4.1", "5.9 H", "2.8↓"], [4.1, 5.9, 2.8], "flag_dropped"),
        (["≤ 2", "2", "3.5", "8"], [2, 2, 3.5, 8], "at_limit"),
        (["4,2", "1,250", "7"], [4.2, 1.25, 7], "decimal_comma"),
        (["4,2", "5.1"], [4.2, 5.1], "decimal_comma"),
        (["1,250.5", "2,300", "980"], [1250.5, 2300, 980], None),
        (["1.250,5", "2.300", "1 400", "1'500"], [1250.5, 2300, 1400, 1500], "decimal_comma"),
        (["1,250", "850", "920"], [1250, 850, 920], "ambiguous_number"),
        (["1.015", "1.020"], [1.015, 1.02], None),
        (["12%", "7.5 %"], [12, 7.5], "percent"),
        (["2.50E-01", "−3", "+4", ".5", "６１", "\t8 "], [0.25, -3, 4, 0.5, 61, 8], None),
        (["5", "10²", "7", "8.5"], [5, None, 7, 8.5], "odd_words"),
    ],
)
def test_numbers(texts, values, notice):
    column = read(texts)
    assert (column.profile.kind, column.values, column.profile.missing) == ("number", values, values.count(None))
    assert column.codes - {"suspect_value"} == ({notice} if notice else set())


@pytest.mark.parametrize(
    ("texts", "beside"),
    [(["1,250", "2,300"], None), (["4,2", "5.1", "1,250"], None), (["1.250", "2.300"], ["4,2", "3"])],
)
def test_an_ambiguous_column_waits_for_its_decimal_mark(texts, beside):
    column = read(texts, beside=beside)
    assert (column.feature, column.profile.min, column.codes) == (None, None, {"ambiguous_number"})
    assert "1250" in column.doubt.message
    assert {read(texts, decimal=mark).values[texts.index(min(texts))] for mark in ".,"} == {1.25, 1250}


@pytest.mark.parametrize(
    ("training", "text", "value"),
    [
        (["4,2", "3000"], "1,250", 1.25),
        (["1,250.5", "2"], "1,250", 1250),
        (["0.2", "2.4"], "1,251", 1.251),
        (["0,2", "2,4"], "1.251", 1.251),
        (["150", "900"], "1,200", 1200),
        (["0.5", "900"], "1,200", None),
    ],
)
def test_a_later_cell_with_two_readings(training, text, value):
    reading = read(training).feature.read(text)
    assert reading.values == (value,) if value else "could be" in reading.error


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["Yes", "y", "TRUE", "1", "no", "0.0"], [1, 1, 1, 1, 0, 0]),
        (["是", "否"], [1, 0]),
        (["t", "f"], [1, 0]),
        (["Checked", "Unchecked"], [1, 0]),
        (["1", "0", "UNK"], [1, 0, None]),
        (["yes", "no", "unknown"], [1, 0, None]),
    ],
)
def test_booleans(texts, values):
    column = read(texts)
    assert (column.profile.kind, column.values) == ("boolean", values)
    assert ("odd_words" in column.codes) == (None in values)


def test_an_odd_word_is_missing_only_in_the_column_that_held_it():
    feature = read(["1", "0", "Lost"]).feature
    assert feature.missing_codes == ["Lost"]
    assert feature.read(" lost").error is None
    assert read(["1", "0"]).feature.read("Lost").error
    assert "'maybe'" in feature.read("maybe").error


@pytest.mark.parametrize(
    ("texts", "categories"),
    [
        (["None", "Mask", ""], ["Mask", "None"]),
        (["ICU ", "icu", "ICU", "ward"], ["ICU", "ward"]),
        (["<30", ">30", "<30"], ["<30", ">30"]),
        (["<30", "30", ">30"], ["<30", "30", ">30"]),
        (["1", "2", "3", "IV"] * 5, ["1", "2", "3", "IV"]),
        (["038.9", "38.9", "V1", "V2", "V3"], ["038.9", "38.9", "V1", "V2", "V3"]),
        (["male", "female"], ["female", "male"]),
        (["F", "F"], ["F"]),
        (["yes", "no", "former"], ["former", "no", "yes"]),
        (["1", "2", "2.0", "3a", "3b", "4"], ["1", "2", "4", "3a", "3b"]),
    ],
)
def test_categories(texts, categories):
    assert sorted(read(texts).profile.categories) == sorted(categories)


def test_diagnosis_codes_are_categories_though_most_look_like_numbers():
    column = read([*range(250, 450), "V57", "V58", "E888", "E849"] * 3, name="diag_1")
    assert len(column.profile.categories) == 204


@pytest.mark.parametrize(
    ("texts", "suspect", "mean"),
    [
        ([24.1, 31.0, 999, 999], 999, 27.55),
        ([0, 0, 0, 85, 140], 0, 112.5),
        ([*range(40, 81), *range(40, 81), 455], 455, 60),
        ([*range(150, 651, 5), 150, 650, 999, 999], 999, 400),
    ],
)
def test_a_suspect_value_is_kept_but_sets_neither_the_imputed_value_nor_the_scale(texts, suspect, mean):
    column = read(texts)
    assert (column.values, column.codes) == (texts, {"suspect_value"})
    values = np.array(column.values, float)[:, None]
    assert fit_imputer(column.feature.variables, values).fills == [pytest.approx(mean)]
    scales = [
        fit_encoder(column.feature.variables, each, [True]).scale[0]
        for each in (values, values[values[:, 0] != suspect])
    ]
    assert scales[0] == pytest.approx(scales[1])
    assert read(texts, missing=[suspect]).values == [None if value == suspect else value for value in texts]


def test_several_codes_at_once_leave_the_imputed_value_alone():
    column = read([*range(20, 41), 777, 888, 999, 9999])
    assert fit_imputer(column.feature.variables, np.array(column.values)[:, None]).fills == [30]


def test_zeros_of_a_count_are_not_suspect():
    assert read([0, 0, 1, 2, 3, 5, 8]).codes == read([0] * 30 + [20, 25, 40]).codes == set()


@pytest.mark.parametrize(
    "texts",
    [
        ["04/05/2021", "23/05/2021"],
        ["2021-05-04 10:30:00", "2021-05-23T08:00"],
        ["4.5.2021", "23.5.2021"],
        ["04-May-2021", "23-May-2021"],
        ["May 4, 2021", "May 23, 2021"],
        ["2021年5月4日", "2021年5月23日"],
        ["20210504", "20210523"],
    ],
)
def test_a_date_is_no_feature_unless_asked_for(texts):
    assert (read(texts).profile.kind, read(texts).feature) == ("date", None)
    first, second = read(texts, kind="number").values
    assert second - first == 19


@pytest.mark.parametrize("texts", [["04/05/2021", "06/05/2021"], ["23/05/45", "14/06/70"]])
def test_the_order_of_day_and_month_and_the_century_are_not_guessed(texts):
    with pytest.raises(InputError, match="more than one way"):
        read(texts, kind="number")


@pytest.mark.parametrize(
    ("name", "texts", "kind"),
    [
        ("record_no", range(1, 201), "identifier"),
        ("whatever", range(1, 201), "identifier"),
        ("PatientID", [1, 1, 2, 2, 3, 3], "identifier"),
        ("住院号", [f"Z{number}" for number in range(10)], "identifier"),
        ("name", ["Aa Bb", "Cc Dd", "Ee Ff"], "identifier"),
        ("contact", [f"+44 20 7946 {number:04}" for number in range(40)], "identifier"),
        ("tag", [7_000_000 + 7919 * number for number in range(40)], "identifier"),
        ("story", [f"seen on the ward with complaint {number}" for number in range(30)], "text"),
        ("notes", ["ok", "", "call back"], "text"),
        ("subject", [f"S{number}" for number in range(19)] * 30, "identifier"),
        ("patient_id", [f"2015-{month:02}" for month in range(1, 13)] * 4, "identifier"),
        ("psa_at_diagnosis", [number / 3 for number in range(60)], "number"),
        ("ICD_shocks", [0, 1, 2, 5], "number"),
        ("LV_ID", [3.5 + number / 50 for number in range(60)], "number"),
        ("PT", [*range(10, 45)] * 5, "number"),
        ("age_years", sorted([*range(1, 81)] * 3), "number"),
        ("history_of_pid", ["yes", "no", "suspected"] * 9, "category"),
        ("lipid", [4.1, 5.2, 6.3], "number"),
        ("opioid", ["yes", "no"], "boolean"),
        ("age", range(30, 80), "number"),
        ("visit_no", [1, 2, 3, 4] * 50, "number"),
        ("platelets", [150_000 + 1000 * number for number in range(60)], "number"),
        ("site_id", [1, 2, 3] * 30, "category"),
        ("drug_name", ["metformin", "insulin"] * 20, "category"),
        ("blank", ["", "NA"], "empty"),
    ],
)
def test_what_identifies_is_told_from_what_describes(name, texts, kind):
    column = read(list(texts), name)
    assert column.profile.kind == kind
    assert (column.feature is None) == (kind in ("identifier", "text", "empty")) == (kind in column.codes)


def test_a_kind_that_cannot_be_is_refused():
    with pytest.raises(InputError, match="no numbers"):
        read(["low", "high"], kind="number")
    with pytest.raises(InputError, match="'2'"):
        read([0, 1, 2], kind="boolean")
