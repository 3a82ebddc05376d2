"""Who is a patient."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml import synthetic
from ml.cohort.building import build_cohort
from ml.cohort.spec import CohortSpec
from ml.messages import InputError
from ml.tables.reading import read_table
from tests.synthetic import clinic, cohort_of, numeric, rows_of
from tests.visits import LAYOUTS, Layout, visits


def share_parted(cohort, owner):
    """Of the rows, those outside the group that holds most of their patient's."""
    groups = cohort.rows.groups
    return 1 - sum(np.bincount(groups[owner == patient]).max() for patient in np.unique(owner)) / len(owner)


def features(cohort):
    return [feature.name for feature in cohort.schema.features]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_visits_stay_together_or_the_job_asks(layout):
    columns, owner = visits(layout, seed=11)
    try:
        cohort = cohort_of(columns)
    except InputError as question:
        assert question.code in ("identifier_or_code", "who_is_a_patient")  # noqa: PT017
        assert "`group`" in question.detail  # noqa: PT017
        cohort = cohort_of(columns | {"who": owner.tolist()}, group="who", exclude=[layout.key] if layout.key else [])
    assert share_parted(cohort, owner) < 0.05
    assert cohort.flow.groups > layout.patients / 4
    assert layout.key not in features(cohort)
    assert f"{cohort.flow.groups:,} groups of the {len(owner):,} rows" in cohort.study.patients


@pytest.mark.parametrize("key", ["study_id", "hosp_no", "UHID", "patientunitstayid"])
def test_a_row_number_does_not_hide_the_identifier_that_repeats(key):
    columns, owner = visits(Layout("loose", key, "sparse", row_number="id"))
    cohort = cohort_of(columns)
    assert (share_parted(cohort, owner), cohort.flow.groups, cohort.schema.grouped_by) == (0, 150, [key])
    assert f"'{key}'" in cohort.study.patients


def test_a_group_that_is_written_only_on_a_patients_first_row_is_filled_down():
    columns, owner = visits(Layout("loose", "who", "letters", "merged", "patient"))
    columns["outcome"][0] = None  # A first row that is set aside still names the patient.
    cohort = cohort_of(columns, group="who")
    assert (share_parted(cohort, owner[1:]), cohort.flow.groups) == (0, 150)
    assert "filled_down" in {notice.code for notice in cohort.notices}


@pytest.mark.parametrize(
    ("name", "spelt"),
    [
        ("mrn", lambda patient, row: ["MRN{:05}", "{}", "mrn-{}", "{:06}"][row % 4].format(patient + 1)),
        ("patient_id", lambda patient, row: f"P{patient:03}-V{row}"),
        ("dob", lambda patient, row: str(np.datetime64("1950-01-01") + 97 * patient)),
    ],
)
def test_an_untidy_identifier_is_followed_where_the_rows_bear_it_out(name, spelt):
    columns, owner = visits(Layout("loose"))
    cohort = cohort_of(columns | {name: [spelt(int(patient), row) for row, patient in enumerate(owner)]})
    assert (share_parted(cohort, owner), cohort.flow.groups) == (0, 150)


@pytest.mark.parametrize(
    "identifiers",
    [
        {"centre": np.repeat(list("abc"), 100).tolist(), "patient_id": [*range(1, 101)] * 3},
        {"mrn": ["unknown" if row % 6 == 0 else f"M{row}" for row in range(300)]},
        {"mrn": [0 if row % 6 == 0 else 5000 + row for row in range(300)]},
    ],
    ids=["numbered by site", "unknown", "zero"],
)
def test_strangers_who_share_an_identifiers_value_stay_apart(identifiers):
    columns = clinic(300) | {"weight": np.random.default_rng(1).normal(70, 9, 300).round(2).tolist()} | identifiers
    assert cohort_of(columns).flow.groups == 300


def test_gaps_in_the_identifier_of_unrelated_patients_are_not_filled():
    columns = clinic(400)
    columns["record_no"] = [None if row % 3 else number for row, number in enumerate(columns["record_no"])]
    assert cohort_of(columns).flow.groups > 395


def test_rows_that_lack_the_identifier_by_which_others_repeat_stop_the_job():
    columns, _ = visits(Layout("unrelated", "who", blanks="scattered"))
    with pytest.raises(InputError, match=r"'who', but \d+ rows have no value there"):
        cohort_of(columns, group="who")


def test_a_job_can_state_that_alike_rows_are_different_patients():
    columns, owner = visits(Layout("loose"))
    with pytest.raises(InputError, match="`independent_rows`"):
        cohort_of(columns)
    cohort = cohort_of(columns, independent_rows=True)
    assert (cohort.flow.groups, "as the job stated" in cohort.study.patients) == (len(owner), True)


def test_a_laboratory_value_that_the_table_is_sorted_by_is_a_feature():
    columns = clinic(600) | {"pgr": np.random.default_rng(0).lognormal(4, 1.4, 600).astype(int).tolist()}
    assert max(columns["pgr"]) > 2000
    cohort = cohort_of(rows_of(columns, np.argsort(columns["pgr"])))
    assert ("pgr" in features(cohort), cohort.flow.groups) == (True, 600)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(60, 700),
    width=st.integers(2, 25),
    factors=st.integers(1, 6),
    decimals=st.integers(0, 2),
    flags=st.floats(0, 1),
    order=st.sampled_from(["none", "outcome"]),
)
def test_independent_patients_train_unasked(seed, rows, width, factors, decimals, flags, order):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, factors)) @ random.normal(size=(factors, width)) + random.normal(
        size=(rows, width)
    )
    risk = values[:, 0] / values[:, 0].std() + random.normal(size=rows)
    values = np.where(random.random(width) < flags, values > 0.5, (3 * values).round(decimals))
    columns = numeric(values, np.where(risk > np.quantile(risk, 0.7), "ill", "well"))
    cohort = cohort_of(
        rows_of(columns, np.argsort(columns["outcome"], kind="stable") if order != "none" else range(rows))
    )
    assert "alike_rows" not in {notice.code for notice in cohort.notices}


def test_the_synthetic_cohort_is_one_patient_a_row():
    cohort = build_cohort(read_table(synthetic.cohort_csv(3000)), CohortSpec(target="syndrome"))
    assert cohort.flow.groups == 3000
    assert cohort.study.cautions == []
