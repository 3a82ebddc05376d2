"""What a model says of patients with gaps, and of values that stood apart in training."""

import numpy as np
import pytest

from ml import synthetic
from ml.cohort.building import build_cohort
from ml.cohort.spec import CohortSpec
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.prediction.answers import answer
from ml.prediction.inputs import Inputs, read_patients
from ml.tables.reading import read_table
from ml.training.pipeline import train_model
from tests.synthetic import PATIENT, clinic, cohort_of, numeric


def fit(cohort):
    trained = train_model(cohort, TrainingOptions(model="logistic"))
    return Predictor(Bundle.from_bytes(trained.bundle)), trained.record


def ask(predictor, patient):
    return answer(predictor, read_patients(predictor.schema, [patient]))[0]


def test_sets_widen_with_what_is_missing_and_keep_their_coverage():
    training, fresh = (
        build_cohort(read_table(synthetic.cohort_csv(rows, seed)), CohortSpec(target="syndrome"))
        for rows, seed in ((700, 0), (3000, 1))
    )
    predictor, _ = fit(training)
    truths, sizes = np.array(fresh.schema.outcome.classes)[fresh.rows.labels], []
    for blank in (0, 6, 11, 16):
        values = fresh.rows.values.copy()
        values[:, 2:][np.random.default_rng(0).random((3000, 22)).argsort(axis=1) < blank] = np.nan
        sets = [each.prediction_set for each in answer(predictor, Inputs(values))]
        covered = np.array([truth in own for truth, own in zip(truths, sets, strict=True)])
        assert 0.88 < covered.mean() < 0.96
        assert covered[truths == "yin and yang deficiency"].mean() > 0.85
        sizes.append(np.mean(list(map(len, sets))))
    assert sizes == sorted(sizes)


def test_with_nearly_all_missing_a_set_is_no_narrower_for_the_few_that_are_known_being_worth_much():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=600)
    values = random.normal(size=(600, 12)) + np.outer(labels, [3] + [0.3] * 11)
    predictor, _ = fit(cohort_of(numeric(values, np.array(list("abc"))[labels])))
    gaps, only_the_best = predictor.manifest.gaps, np.array([[0.0] + [np.nan] * 11])
    assert gaps.worth[0] > 0.5
    assert predictor.manifest.cutoffs_for(only_the_best)[0].tolist() == gaps.bands[-1].set_cutoffs


def test_sets_hold_a_class_whose_own_features_are_all_absent():
    random = np.random.default_rng(0)
    labels = random.choice(3, 4000, p=[0.6, 0.25, 0.15])
    values = random.normal(size=(4000, 12))
    values[:, :3] += 1.5 * (labels == 1)[:, None]
    values[:, 3:] += 0.6 * (labels == 2)[:, None]
    predictor, record = fit(cohort_of(numeric(values[:1500], labels[:1500])))
    values[:, :3] = np.nan
    sets = [each.prediction_set for each in answer(predictor, Inputs(values[1500:][labels[1500:] == 1]))]
    assert np.mean(["1" in own for own in sets]) > 0.86
    aurocs = [band.auroc for band in record.gaps.bands]
    assert aurocs == sorted(aurocs, reverse=True)


def test_a_gap_weighs_what_its_feature_is_worth():
    random = np.random.default_rng(0)
    values = random.normal(size=(800, 30))
    predictor, record = fit(cohort_of(numeric(values, values[:, :3].sum(axis=1) + random.normal(size=800) > 0)))
    assert sum(record.gaps.worth[:3]) > 0.8

    def without(positions):
        return ask(predictor, {f"x{at}": 0.5 for at in range(30) if at not in positions})

    trivial, costly, blind = without(range(3, 27)), without([0]), without([0, 1, 2])
    assert (trivial.warnings, trivial.abstention) == ([], None)
    assert ([(each.code, each.column) for each in costly.warnings], costly.label) == (
        [("important_gaps", "x0")],
        "True",
    )
    assert (blind.label, blind.abstention.code, len(blind.prediction_set)) == (None, "too_much_missing", 2)
    assert f"not {record.performance.metrics['auroc'].value:.2f}" in blind.abstention.message


def test_a_gap_that_most_training_rows_had_is_no_cause_for_a_warning():
    columns = clinic(600)
    columns["age"] = [age if row % 5 < 2 else None for row, age in enumerate(columns["age"])]
    predictor, record = fit(cohort_of(columns))
    assert record.gaps.worth[0] > 0.2
    assert ask(predictor, PATIENT | {"age": None}).warnings == []
    assert ask(predictor, PATIENT | {"age": None, "crp": None}).warnings[0].code == "important_gaps"


def test_values_that_stand_apart_set_neither_the_range_nor_the_mean():
    columns = clinic(400)
    mean_age = np.mean(columns["age"][3:])
    columns["age"][:3] = [999] * 3
    columns["glucose"] = [0 if row % 10 == 0 else 80 + row % 61 for row in range(400)]
    predictor, record = fit(cohort_of(columns))

    for age in (852, 999):
        assert ask(predictor, PATIENT | {"age": age, "glucose": 90}).abstention.code == "far_out_of_range"
    assert "30 to 89" in ask(predictor, PATIENT | {"age": 120, "glucose": 90}).warnings[0].message
    learnt = ask(predictor, PATIENT | {"glucose": 0})
    assert (learnt.label, [each.code for each in learnt.warnings]) == ("ill", ["suspect_value"])

    described = {each.column: each for each in record.population}
    assert (described["age"].mean, described["age"].missing) == (pytest.approx(mean_age), 0)
    assert (described["glucose"].mean, described["glucose"].suspect) == (pytest.approx(110, abs=2), 0.1)
