"""Seeded properties of reading, splitting and predicting."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ml.cells import words
from ml.cells.values import as_text
from ml.cohort.splits import assign_parts
from ml.columns.features import NumberFeature
from ml.columns.features.base import Reading
from ml.messages import InputError
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.prediction.answers import answer
from ml.prediction.files import score_file
from ml.prediction.inputs import read_patients
from ml.training.pipeline import train_model
from tests.harness.api import read_scores
from tests.ml.columns.test_kinds import read
from tests.synthetic import as_csv, clinic, cohort_of
from tests.writers import WRITERS

NUMBERS = st.decimals(-99_999, 99_999, places=2)
ODD_CELLS = st.sampled_from(["", "NA", "None", "yes", "no", "UNK", "<5", "1,250", "4,2", "1e99", "3a", "是"])
CELLS = st.one_of(NUMBERS.map(str), ODD_CELLS, st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=6))
PATIENTS = st.fixed_dictionaries(
    {
        "age": st.integers(20, 99),
        "crp": st.none() | st.decimals(0, 60, places=3).map(float),
        "smoker": st.sampled_from([None, "yes", "NO", True, 0]),
        "ward": st.sampled_from([None, "icu", "surgery", "new wing"]),
    }
)


@pytest.fixture(scope="module", params=["mode", "random", "bayes", "constant"])
def bundle(request):
    return train_model(
        cohort_of(clinic()), TrainingOptions(model="logistic", imputation=request.param), processes=1
    ).bundle


@settings(max_examples=300)
@given(st.lists(CELLS, min_size=1, max_size=12))
def test_every_cell_is_parsed_or_missing_or_reported(texts):
    column = read(texts)
    assert column.feature or column.notices
    for text, value in zip(texts, column.values, strict=True) if column.feature else ():
        if value is None and not words.is_missing(words.fold(text)):
            assert "odd_words" in column.codes
            assert words.key(text) in map(words.key, column.feature.missing_codes)


@given(st.lists(NUMBERS, min_size=3, max_size=10, unique=True), st.sampled_from([".", ".,", ",", ",.", ", ", ".'"]))
def test_no_number_becomes_another(numbers, marks):
    spelling = str.maketrans({".": marks[0], ",": marks[1:]})
    assert read([f"{number:,.2f}".translate(spelling) for number in numbers]).values == list(map(float, numbers))


@settings(max_examples=300)
@given(
    st.floats(-1e30, 1e30) | st.decimals(1, 999, places=3).map(float),
    st.sampled_from([["4,2", "1.250,5"], ["4.2"], ["7"]]),
)
def test_a_typed_number_is_itself_under_any_convention(number, training):
    assert read(training).feature.read(as_text(number)).values == (number,)


@settings(max_examples=12)
@given(patients=st.lists(PATIENTS, min_size=1, max_size=6), order=st.permutations(["age", "crp", "smoker", "ward"]))
def test_a_result_is_the_same_alone_or_in_a_batch_or_a_file(bundle, patients, order):
    def risks(batch):
        predictor = Predictor(Bundle.from_bytes(bundle))  # Loaded afresh, as after a restart.
        return [each.probabilities["ill"] for each in answer(predictor, read_patients(predictor.schema, batch))]

    together = risks(patients)
    assert [risks([patient])[0] for patient in patients] == pytest.approx(together, abs=1e-6)
    file = as_csv({name: [as_text(patient[name]) for patient in patients] for name in order})
    assert [float(line["probability_ill"]) for line in read_scores(score_file(bundle, file).csv)] == pytest.approx(
        together, abs=1e-6
    )


@settings(max_examples=100)
@given(
    value=st.floats(-2e3, 1e31) | st.integers() | st.booleans() | st.decimals(-999, 999, places=3).map(float),
    decimal=st.sampled_from([None, ".", ","]),
    has_thousands=st.booleans(),
)
def test_a_number_that_skips_parsing_is_read_as_its_text_would_be(value, decimal, has_thousands):
    feature = NumberFeature(name="dose", min=-1e3, max=1e30, decimal=decimal, has_thousands=has_thousands)
    assert feature.is_plain(value) == (feature.read(as_text(value)) == Reading((float(value),)))
    assert not NumberFeature(name="dose", min=-1e3, max=1e30, missing_codes=[as_text(value)]).is_plain(value)


def test_every_way_of_saving_gives_the_same_predictions(bundle):
    columns = clinic(40, seed=3)
    columns["crp"][0] = 1.251
    expected = [line["probability_ill"] for line in read_scores(score_file(bundle, as_csv(columns)).csv)]
    for way, write in WRITERS.items():
        assert [line["probability_ill"] for line in read_scores(score_file(bundle, write(columns)).csv)] == expected, (
            way
        )


@settings(max_examples=25)
@given(
    counts=st.fixed_dictionaries({name: st.integers(0, 14) for name in ("a", "b", "c", "")}),
    visits=st.integers(1, 2),
    left_out=st.sampled_from([[], ["c"]]),
    kept=st.sampled_from(["age", "crp", "smoker", "ward"]),
    model=st.sampled_from(["logistic", "trees"]),
)
def test_a_table_is_refused_at_once_or_trains_with_every_row_accounted_for(counts, visits, left_out, kept, model):
    outcomes = [name for name, count in counts.items() for _ in range(count)]
    columns = {
        "mrn": [row // visits for row in range(len(outcomes))],
        kept: clinic(len(outcomes))[kept],
        "outcome": outcomes,
    }
    try:
        cohort = cohort_of(columns, exclude_classes=left_out)
    except InputError:
        assume(False)
    record = train_model(cohort, TrainingOptions(model=model), processes=1).record
    assert (record.rows.no_outcome, record.rows.class_left_out) == (counts[""], counts["c"] * len(left_out))
    assert record.performance.rows + record.rows.no_outcome + record.rows.class_left_out == len(outcomes)
    assert math.isfinite(record.performance.metrics["log_loss"].value)


@given(st.lists(st.integers(5, 40), min_size=2, max_size=6), st.integers(1, 4), st.integers(0, 99))
def test_folds_keep_groups_whole_and_hold_every_class(patients, visits, seed):
    labels = np.repeat(np.repeat(range(len(patients)), patients), visits)
    parts = assign_parts(labels, np.arange(len(labels)) // visits, 5, seed)
    assert (parts.reshape(-1, visits) == parts[::visits, None]).all()
    for label in range(len(patients)):
        assert np.ptp(np.bincount(parts[labels == label], minlength=5)) <= visits


@given(
    st.lists(
        st.text("0123456789.-", max_size=7) | st.sampled_from(["NA", "1.250", "99", "99.0", "nil", "5 kg"]), max_size=6
    ),
    st.sampled_from([None, ".", ","]),
    st.booleans(),
)
def test_cells_read_all_at_once_are_read_as_each_alone(texts, decimal, has_thousands):
    feature = NumberFeature(
        name="dose",
        min=-50,
        max=2000,
        decimal=decimal,
        has_thousands=has_thousands,
        missing_codes=["99"],
        words=["nil"],
    )
    values, noteworthy = feature.read_all(texts)
    alone = list(map(feature.read, texts))
    np.testing.assert_array_equal(values, np.reshape([each.values or [np.nan] * 2 for each in alone], (-1, 2)))
    assert noteworthy == {at: each for at, each in enumerate(alone) if each.warning or each.error}
