"""Cells that hold more than a plain value: choices, units, pairs, findings, codes and grades."""

import json
import random

import numpy as np
import pytest

from ml import stored
from ml.cohort.schema import Schema
from ml.columns.features import BooleanFeature, CategoryFeature, NumberFeature
from ml.messages import InputError
from ml.prediction.inputs import read_patients, read_rows
from ml.tables.reading import read_table
from tests.ml.columns.test_kinds import read
from tests.synthetic import as_csv, clinic, cohort_of

SYMPTOMS = ["cough", "fever", "night sweats", "thirst"]
LISTS = {
    "semicolons": ";".join,
    "spaced": " ; ".join,
    "commas": ", ".join,
    "bars": "|".join,
    "slashes": "/".join,
    "ands": " and ".join,
    "arabic commas": "، ".join,
    "pluses": " + ".join,
    "lines": "\n".join,
    "full-width commas": "，".join,
    "enumeration commas": "、".join,
    "sharepoint": lambda ticked: ";#" + ";#".join(ticked) + ";#",
    "json": json.dumps,
    "python": str,
    "postgres": lambda ticked: "{" + ",".join(f'"{each}"' if " " in each else each for each in ticked) + "}",
    "r": lambda ticked: "c(" + json.dumps(ticked)[1:-1] + ")",
    "mixed": lambda ticked: (", " if len(ticked) == 2 else ";").join(ticked),
}


def ticks(options, rows=80):
    chance = random.Random(0)
    return [chance.sample(options, chance.randint(1, 3)) for _ in range(rows)]


def spelt(column, texts):
    return [column.feature.spell(column.feature.read(text).values) for text in texts]


@pytest.mark.parametrize("way", LISTS)
def test_each_choice_is_a_yes_or_a_no_however_they_are_listed(way):
    ticked = ticks(SYMPTOMS)
    column = read(map(LISTS[way], ticked), "symptoms")
    assert (column.profile.kind, column.profile.categories) == ("choices", SYMPTOMS)
    assert column.block.tolist() == [[name in each for name in SYMPTOMS] for each in ticked]


@pytest.mark.parametrize(
    ("options", "separator"),
    [
        (["1", "2", "3", "4"], ","),
        (["1", "2", "3", "10"], " "),
        (["乏力", "口苦", "胸闷", "腹胀"], "，"),
        (["K, serum", "Na, serum", "Na, urine"], "; "),
        (["itch", "pain (chest, arm)", "rash"], ", "),
    ],
)
def test_choices_may_be_numbers_or_hold_a_comma(options, separator):
    assert read(map(separator.join, ticks(options)), "主诉").profile.categories == options


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (["4,2", "3,9", "4", "2", "2,4", "3,3", "3"], "number"),
        (["Na, serum", "K, serum", "Na, urine", "K, urine"], "category"),
        (["Yes, daily", "Yes, at times", "No"], "category"),
        (["agree", "strongly agree", "disagree", "strongly disagree"], "category"),
        (["3+3", "3+4", "4+3", "4+4"], "category"),
        (["pain", "fever", "no", "no pain", "no fever", "no pain no fever"], "category"),
        (["4d", "4s", "5d", "5s", "6d"], "category"),
        (["1 mg estrogen", "5 mg estrogen", "0.2 mg estrogen", "placebo"], "category"),
        ([f"{month}/{year}" for month in (1, 6, 11, 12) for year in (20, 21, 22)], "category"),
        (["A/G", "G/G", "A/A"], "category"),
        (["0/0", "0/1", "1/1"], "category"),
        (["A+", "B+", "O-", "AB+"], "category"),
        (["45M", "52F", "61M", "38F"], "category"),
        (["1st", "2nd", "3rd", "4th", "5th", "6th"], "category"),
        (["<5 years", "5-9 years", "10-14 years", ">14 years"], "category"),
    ],
)
def test_what_only_looks_like_choices_or_units_is_not(texts, kind):
    assert read(texts * 10).profile.kind == kind


def test_two_ticks_that_could_be_decimals_wait_for_the_job_to_say():
    texts = ["1", "2", "3", "4", "1,3", "2,4", "1,2", "3,4"] * 5
    assert read(texts).doubt.code == "number_or_choices"
    assert read(texts, kind="number").values[4] == 1.3
    assert read(texts, kind="choices").block[4].tolist() == [1, 0, 1, 0]


def test_later_choices_in_any_form():
    column = read(map(";".join, ticks(SYMPTOMS)))
    later = ["Thirst, FEVER", '["thirst", "fever"]', "fever/thirst", "none", "[]", "fever;rash"]
    assert spelt(column, later) == [*["fever; thirst"] * 3, "none", "none", "fever"]
    assert "'rash'" in column.feature.read(later[-1]).warning[1]
    assert column.feature.read("unknown").values == column.feature.read("").values == ()


@pytest.mark.parametrize(
    ("name", "texts", "unit", "values"),
    [
        ("glucose", ["101 mg/dL", "88mg/dl", "<40 mg/dL", "140 mg/dL H"], "mg/dL", [101, 88, 40, 140]),
        ("weight", ["51kg", "60,5 kg", "70", "2500 g"], "kg", [51, 60.5, 70, 2.5]),
        ("weight", ["50 kg", "60 kg", "100 lbs"], "kg", [50, 60, 45.359237]),
        ("age", ["72 years", "5 years", "30 yrs", "6 months"], "years", [72, 5, 30, 0.5]),
        ("age", ["72", "35", "18 months"], "years", [72, 35, 1.5]),
        ("年龄", ["72岁", "35岁", "6个月"], "岁", [72, 35, 0.5]),
        ("stay (days)", ["3", "8", "12 hours"], "days", [3, 8, 0.5]),
        ("height_cm", ["170", "182", "1.65 m"], "cm", [170, 182, 165]),
        ("temperature", ["37 °C", "38.5°C", "104 °F"], "°C", [37, 38.5, 40]),
        ("wbc", ["5.5 x10^9/L", "7 x10^9/L", "8000 /µL"], "x10^9/L", [5.5, 7, 8]),
        ("hb", ["13.5 g/dL", "12 g/dL", "140 g/L"], "g/dL", [13.5, 12, 14]),
        ("creatinine", ["80 µmol/L", "95 μmol/l", "70 umol/L"], "µmol/L", [80, 95, 70]),
        ("egfr", ["60 mL/min/1.73m2", "45 mL/min/1.73m2"], "mL/min/1.73m2", [60, 45]),
        ("smoked", ["20 pack-years", "1 pack-year", "35 pack-years", "5 pack-years"], "pack-years", [20, 1, 35, 5]),
        ("surgery", ["90 min", "45 min", "2 h"], "min", [90, 45, 120]),
        ("surgery", ["90 min", "45 min", "60 min", "2 h", "90 m", "1h30"], "min", [90, 45, 60, 120, 90, 90]),
        ("wait_min", [*range(10, 200, 10), "2 h"], "min", [*range(10, 200, 10), 120]),
        ("mcv (fL)", [*range(80, 99), "70 L"], "fL", [*range(80, 99), 70]),
        ("urea", ["30 mg/dL", "40 mg/dL", "35 mg%"], "mg/dL", [30, 40, 35]),
        ("gestation", ["28+3", "39+0", "40", "35w2d"], "weeks", [28 + 3 / 7, 39, 40, 35 + 2 / 7]),
        ("height", ["5'11\"", "5' 4\"", "6'", "5 ft 2 in"], "in", [71, 64, 72, 62]),
        ("birth", ["7 lb 8 oz", "6lbs 4oz"], "pounds", [7.5, 6.25]),
    ],
)
def test_a_column_is_in_one_unit(name, texts, unit, values):
    column = read(texts, name)
    assert (column.profile.unit.replace("μ", "µ"), column.values) == (unit, pytest.approx(values))
    assert (column.profile.min, column.profile.max) == pytest.approx((min(values), max(values)))


@pytest.mark.parametrize(
    ("texts", "named"),
    [
        (["101 mg/dL", "88 mg/dL", "5.6 mmol/L"], ["mg/dL", "mmol/L"]),
        (["6.5%", "7.1%", "48 mmol/mol"], ["%", "mmol/mol"]),
        (["101", "88", "140", "5.6 mmol/L"], ["mmol/L", "`unit`"]),
        (["5'11\"", "5'4\"", "6'1\"", "5'9\"", "180", "5.5"], ["'in'", "`unit`"]),
        (["10", "12", "15", "9", "14", "13 months"], ["months", "`unit`"]),
    ],
)
def test_units_that_do_not_settle_a_conversion_refuse_the_job(texts, named):
    with pytest.raises(InputError) as refusal:
        cohort_of(clinic(60) | {"level": (texts * 20)[:60]})
    assert refusal.value.code == "mixed_units"
    assert all(each in refusal.value.detail for each in named)


def test_a_job_can_say_what_bare_numbers_are_in():
    assert read(["10", "12", "6 months"], unit="years").values == [10, 12, 0.5]
    assert read(["70 kg", "999 kg", "80 kg"], missing=[999]).values == [70, None, 80]


def test_a_later_value_comes_with_its_unit_or_without():
    feature = read(["60 kg", "90 kg"]).feature
    assert {feature.read(text).values for text in ("70", "70kg", "70 KG", "70000 g")} == {(70,)}
    assert feature.read("70000", unit="g").values == (70,)
    assert "cannot be converted" in feature.read("70 cm").error
    assert "cannot be converted" in feature.read("70%").error
    assert "has a unit" in read([60, 90]).feature.read("150 lb").error


def test_a_finding_among_numbers_is_not_a_gap():
    column = read([*range(50, 80), *["Undetectable", "too high", "not done"] * 5, ""])
    assert (column.profile.categories, column.profile.missing) == (["too high", "Undetectable"], 6)
    assert np.nan_to_num(column.block[29:33], nan=-1).tolist() == [[79, 0, 0], [64.5, 0, 1], [64.5, 1, 0], [-1] * 3]


@pytest.mark.parametrize(
    ("name", "texts", "categories"),
    [
        ("reason", ["0331", "331", "412"], ["0331", "331", "412"]),
        ("reason", ["250.1", "250.10", "V58.6", "401.0", "401"], ["250.1", "250.10", "401", "V58.6"]),
        ("icd9", ["38.9", "38.90", "45.1"], ["38.9", "38.90", "45.1"]),
        ("unit", ['="0042"', '="0107"', "'0042"], ["0042", "0107"]),
        ("sex", ["M", "F", "male", "Female", "M", "F", "男"], ["F", "M"]),
        ("result", ["pos", "Positive", "neg", "pos", "neg", "-ve", "equivocal"], ["equivocal", "neg", "pos"]),
        ("state", ["died", "died.", "alive", "died"], ["alive", "died"]),
        ("ward", ["ICU", r"\N", "(null)", "<NA>", "[NULL]", "#NULL!", ".a", "medical"], ["ICU", "medical"]),
    ],
)
def test_which_spellings_are_one_value(name, texts, categories):
    assert read(texts * 3, name).profile.categories == categories


def test_a_padded_measurement_is_a_number():
    assert read(["07", "7", "12", "03"], "visit_month").values == [7, 7, 12, 3]
    assert read(["085", "110", "099"], "glucose").values == [85, 110, 99]


def test_a_code_that_lost_its_zeros_is_found_only_where_it_can_be_no_other():
    found = read(["0042", "0107"] * 3).feature.read("42")
    assert (found.values, found.warning[0]) == ((0,), "code_respelt")
    assert read(["0042", "42", "0107"] * 3).feature.read("107").values == ()


def test_a_pressure_is_two_numbers():
    column = read(["120/80", "135 / 85 mmHg", "110/?", "142/91", "160/100", "128/76", "not done"], "BP")
    assert [variable.name for variable in column.feature.variables] == ["BP: systolic", "BP: diastolic"]
    assert np.nan_to_num(column.block[:3]).tolist() == [[120, 80], [135, 85], [110, 0]]
    assert (column.profile.missing, column.profile.unit) == (1, "mmHg")
    assert "two numbers" in column.feature.read("120").error


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["-", "+", "++", "+++"], [0, 1, 2, 3]),
        (["0", "1+", "2+", "3+"], [0, 1, 2, 3]),
        (["neg", "trace", "1+", "++", "not done"], [0, 0.5, 1, 2, None]),
        (["（－）", "（±）", "（＋）"], [0, 0.5, 1]),
    ],
)
def test_grades_are_in_order(texts, values):
    column = read(texts[::-1])
    assert (column.values[::-1], column.profile.categories) == (values, texts[: 4 if len(texts) > 3 else 3])
    assert "at_limit" not in column.codes


def test_a_count_up_to_a_limit_is_not_graded():
    assert read(["0", "1", "2", "3+"]).profile.kind == "number"


@pytest.mark.parametrize("word", ["unknown", "不详", "Not done", "нет данных"])
@pytest.mark.parametrize("texts", [["1.5", "2"], ["yes", "no"], ["120/80", "130/85"], ["-", "+", "++"]])
def test_a_word_for_unknown_is_a_gap_later_too(texts, word):
    assert read(texts).feature.read(word) == ((), None, None)


@pytest.mark.parametrize("changed", ["14-Oct", "Oct-14", "10月14日", "2021-10-14"])
def test_a_band_that_a_spreadsheet_took_for_a_date_is_pointed_out(changed):
    assert "changed_by_spreadsheet" in read(["0-4", changed, "15-19", "20-24"] * 5).codes


@pytest.mark.parametrize(
    ("name", "kind"), [("admitted", "date"), ("discharge_dt", "date"), ("admission_cost", "number")]
)
def test_a_count_of_days_is_a_date_by_its_name(name, kind):
    assert read([44210 + 37 * (number % 19) for number in range(30)], name).profile.kind == kind


def test_spellings_of_an_outcome_are_one_class():
    schema = cohort_of(clinic(60) | {"outcome": ["died", "alive", "died.", "Alive", "died", "alive"] * 10}).schema
    assert schema.outcome.classes == ["alive", "died"]
    assert schema.outcome.match(read_table(b"age,outcome\n1,alive.\n2,Died\n3,unknown\n"), {}).labels.tolist() == [
        0,
        1,
        -1,
    ]


def test_a_patient_reads_alike_as_json_and_in_a_file():
    more = {
        "symptoms": [";".join(each) for each in ticks(SYMPTOMS)],
        "bp": [f"{110 + at}/{60 + at % 30}" for at in range(80)],
        "load": ["undetectable" if at % 7 == 0 else f"{at * 3} copies/mL" for at in range(80)],
    }
    cohort = cohort_of(clinic(80) | more)
    patients = [{name: cells[at] for name, cells in (clinic(80) | more).items()} for at in range(80)]
    patients = [each | {"symptoms": each["symptoms"].split(";")} for each in patients]
    as_json = read_patients(cohort.schema, patients).values
    np.testing.assert_array_equal(as_json, cohort.rows.values)
    np.testing.assert_array_equal(as_json, read_rows(cohort.schema, read_table(as_csv(clinic(80) | more))).values)


def test_a_choice_or_a_finding_that_few_patients_have_stays_out_of_the_model():
    more = {
        "patient_id": [at // 5 for at in range(200)],
        "symptoms": [
            ";".join([*each, "glassblower's lung"] if at < 10 else each) for at, each in enumerate(ticks(SYMPTOMS, 200))
        ],
        "hb": ["ask the glassblower" if at < 10 else 10 + at % 50 / 10 for at in range(200)],
        "bp": [f"{100 + at % 70}/{60 + at % 30}" + " glassblower" * (at == 3) for at in range(200)],
    }
    cohort = cohort_of(clinic(200) | more)
    assert "glassblower" not in cohort.schema.model_dump_json() + str(cohort.notices)
    assert cohort.rows.values.shape[1] == len(cohort.schema.variables) == 11


def test_a_choice_that_is_the_outcome_is_refused():
    columns = clinic(80)
    event = columns["outcome"][0]
    listed = [
        [*each, "sepsis"] if own == event else each
        for each, own in zip(ticks(SYMPTOMS), columns["outcome"], strict=True)
    ]
    with pytest.raises(InputError, match="read off 'problems'"):
        cohort_of(columns | {"problems": list(map(";".join, listed))})


def test_a_model_of_format_1_reads_cells_as_it_did():
    table = {"columns": [], "identifiers": [], "grouped_by": [], "target": "ill", "classes": ["no", "yes"]}
    table |= {"missing_outcomes": [], "left_out_classes": []} | dict.fromkeys(
        ["positive_class", "healthy_class", "threshold"]
    )
    features = [
        CategoryFeature(name="ward", categories=[r"\N", "died", "died.", "M", "male", '="7"', "331"]),
        NumberFeature(name="hb", min=0, max=200),
        BooleanFeature(name="smoker"),
    ]
    table["features"] = [each.model_dump(exclude={"trained_under"}) for each in features]
    ward, hb, smoker = Schema.model_validate(stored.up_to_date("manifest", {"table": table})["table"]).features
    assert [ward.read(text).values for text in [*ward.categories, "0331"]] == [(at,) for at in (0, 1, 2, 3, 4, 5, 6, 6)]
    assert all(each.read(text).error for each in (hb, smoker) for text in ("unknown", r"\N", "5 kg", '="1"'))
