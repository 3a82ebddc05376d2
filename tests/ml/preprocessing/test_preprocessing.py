import numpy as np
import pytest
import torch

from ml.columns.variable import Variable
from ml.learners.neural.classic_bdr import ClassicBdr, outliers
from ml.options import TrainingOptions
from ml.preprocessing.balancing import balance
from ml.preprocessing.imputation import Imputer, fit_imputer
from ml.training.cleaning import classes_to_cut
from ml.training.pipeline import train_model
from tests.synthetic import clinic, cohort_of, numeric

FEATURES = [Variable("age", "number"), Variable("thirst", "boolean"), Variable("polyuria", "boolean")]
KNOWN = np.array([[40, 1, 1], [50, 1, 1], [60, 0, 0], [np.nan, 1, 1]] * 10)
GAPS = np.array([[np.nan, np.nan, 0], [45, np.nan, 1]])


@pytest.mark.parametrize(("method", "thirst"), [("mode", [1, 1]), ("constant", [0, 0]), ("bayes", [0, 1])])
def test_imputers(method, thirst):
    filled = fit_imputer(FEATURES, KNOWN, method).fill(GAPS)
    assert filled.tolist() == [[50, thirst[0], 0, 1, 1, 0], [45, thirst[1], 1, 0, 1, 0]]


def test_random_imputation_follows_the_training_shares_and_repeats_itself():
    imputer = fit_imputer(FEATURES, KNOWN, "random", seed=3)
    patients = np.column_stack([np.linspace(20, 90, 2000), np.full(2000, np.nan), np.ones(2000)])
    drawn = imputer.fill(patients)[:, 1]
    assert drawn.mean() == pytest.approx(0.75, abs=0.03)
    assert (Imputer.model_validate_json(imputer.model_dump_json()).fill(patients[::-7])[:, 1] == drawn[::-7]).all()


def test_balancing_comes_near_the_papers_shares_and_keeps_every_rare_patient():
    rows = cohort_of(clinic(1000) | {"outcome": ["a"] * 30 + ["b"] * 50 + ["c"] * 920}).rows
    balanced, _ = balance(rows, seed=0)
    assert np.bincount(balanced.labels) / 1000 == pytest.approx([0.2, 0.3, 0.5], abs=0.05)
    assert set(range(1, 81)) <= set(balanced.numbers)


def test_probabilities_after_balancing_match_the_true_prevalence():
    cohort = cohort_of(clinic(900, shift=-2.5))
    trained = train_model(cohort, TrainingOptions(model="logistic", balance=True), processes=1)
    assert trained.scored.labels.tolist() == cohort.rows.labels.tolist()
    assert trained.scored.probabilities[:, 0].mean() == pytest.approx((cohort.rows.labels == 0).mean(), rel=0.1)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [((90, 2, 1, 2, 20), True), ((40, 30, 20, 12, 8), False), ((0, 1, 2, 7, 60), False), ((90, 2, 0, 0, 2), False)],
    ids=["mislabelled", "overlapping", "too rare to learn", "chance"],
)
def test_what_counts_as_a_second_peak(counts, expected):
    assert classes_to_cut([errors(counts)]).tolist() == [expected]


def test_folds_agree_on_a_small_table_whose_classes_are_each_on_the_edge_of_the_test():
    for benign, malignant in (([5, 5, 22], [6, 7, 22]), ([7, 7, 15], [14, 2, 25]), ([7, 10, 18], [10, 3, 28])):
        assert classes_to_cut([errors([300, 20, *benign]), errors([130, 20, *malignant])]).all()
    overlapping, too_rare = errors([300, 40, 20, 10, 4]), errors([0, 0, 0, 3, 40])
    assert classes_to_cut([errors([300, 5, 3, 3, 60]), overlapping, too_rare]).tolist() == [True, False, False]


def errors(counts):
    return np.repeat([0.1, 0.3, 0.5, 0.7, 0.9], counts)


def test_bdr_finds_flipped_labels_and_spares_a_rare_class():
    random = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [500, 450, 50])
    values = random.normal(size=(1000, 3)) + 5 * np.eye(3)[truth]
    flipped = (random.random(1000) < 0.08) & (truth < 2)
    options = TrainingOptions(model="logistic", cleaning="bdr")
    trained = train_model(cohort_of(numeric(values, np.where(flipped, 1 - truth, truth))), options)
    removed = [row for row in trained.label_review.rows if row.removed]
    positions = [row.row - 1 for row in removed]
    assert flipped[positions].mean() > 0.95
    assert flipped[positions].sum() > 0.95 * flipped.sum()
    assert 2 not in truth[positions]
    assert np.mean([int(row.suggested) for row in removed] == truth[positions]) > 0.95
    assert trained.record.performance.rows == sum(map(sum, trained.label_review.error_histograms.values())) == 1000


def test_bdr_leaves_overlapping_classes_alone():
    trained = train_model(cohort_of(clinic(600)), TrainingOptions(model="logistic", cleaning="bdr"))
    assert (trained.record.rows_removed, trained.label_review.rows) == (0, [])


def test_classic_bdr_cuts_half_a_deviation_above_the_high_subsets_mean():
    # The mean is 1.3. Above it are 2, 3, 4 and 4, with a mean of 3.25 and a deviation of 0.83.
    assert outliers(torch.tensor([0.0] * 6 + [2, 3, 4, 4])).tolist() == [False] * 8 + [True] * 2


def test_classic_bdr_acts_every_fifty_epochs_and_halts_when_errors_hardly_vary():
    logits = torch.tensor([[5.0, 0]] * 6 + [[0, 2], [0, 6]])
    bdr, rows = ClassicBdr(lambda network: logits, torch.zeros(8).long(), classes=2), torch.arange(8)
    assert bdr(49, None, rows) is rows
    assert bdr(50, None, rows).tolist() == list(range(7))
    assert bdr(100, None, rows[:6]) is None
    assert bdr.outcome(np.arange(8)).removed.tolist() == [False] * 7 + [True]


def test_genetic_selection_keeps_the_signal_and_drops_noise():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 8))
    labels = values[:, 0] - values[:, 1] + random.normal(size=300) / 2 > 0
    options = TrainingOptions(model="logistic", feature_selection="genetic")
    kept = list(train_model(cohort_of(numeric(values, labels)), options).record.selected_features.values())
    assert kept[:2] == [5, 5]
    assert np.mean(kept[2:]) < 2.5
