"""The figures, against scikit-learn and against reference values from R's pROC, pmsampsize and dcurves."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from ml.evaluation.calibration import cross_fitted
from ml.metrics.one_class import GRID, THRESHOLDS, OneClass
from ml.metrics.sample_size import riley_criteria
from ml.outcomes.classes.calibration import fit_blend
from ml.outcomes.classes.decision import Decision
from ml.outcomes.classes.figures import Scorer
from ml.outcomes.classes.measuring import measure
from ml.outcomes.classes.outcome import Classes
from ml.outcomes.classes.sets import fit_cutoffs, prediction_sets
from ml.outcomes.scored import Scored


def simulate(rows, classes, seed=0, bias=0):
    """Rows whose labels are drawn from their own probabilities."""
    random = np.random.default_rng(seed)
    probabilities = softmax(random.normal(size=(rows, classes)).round(1) * 1.5 + bias, axis=1)
    labels = (random.random((rows, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return Scored(np.arange(rows) + 1, labels, np.arange(rows), probabilities)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_figures_match_scikit_learn_under_any_weights(classes):
    scored = simulate(300, classes)
    weights = np.random.default_rng(1).poisson(size=300).astype(float)
    figures = Scorer(scored, Decision(list("abcd")[:classes], 1 if classes == 2 else None, healthy=0))(weights)
    labels, probabilities, called = scored.labels, scored.probabilities, scored.probabilities.argmax(axis=1)
    scores, weighted = probabilities[:, 1] if classes == 2 else probabilities, {"sample_weight": weights}
    ppv, sensitivity, f1, _ = metrics.precision_recall_fscore_support(labels, called, **weighted)
    npv, specificity, _, _ = metrics.precision_recall_fscore_support(
        labels != 1, called != 1, average="binary", **weighted
    )
    slope = (
        LogisticRegression(C=np.inf, tol=1e-10).fit(logit(probabilities[:, [1]]), labels == 1, **weighted).coef_[0, 0]
    )
    expected = {
        "auroc": metrics.roc_auc_score(labels, scores, multi_class="ovr", **weighted),
        "log_loss": metrics.log_loss(labels, probabilities, **weighted),
        "brier": metrics.brier_score_loss(labels, scores, **weighted),
        "accuracy": metrics.accuracy_score(labels, called, **weighted),
        "macro_f1": f1.mean(),
        "diagnostic_rate": metrics.recall_score(labels != 0, called != 0, **weighted),
        ("sensitivity", 1): sensitivity[1],
        ("specificity", 1): specificity,
        ("ppv", 1): ppv[1],
        ("npv", 1): npv,
        ("average_precision", 1): metrics.average_precision_score(labels == 1, probabilities[:, 1], **weighted),
        ("calibration_slope", 1): slope,
        ("calibration_intercept", 1): brentq(
            lambda a: weights @ (expit(a + logit(probabilities[:, 1])) - (labels == 1)), -5, 5
        ),
        ("observed_over_expected", 1): weights @ (labels == 1) / (weights @ probabilities[:, 1]),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rows", [40, 2000])
def test_many_resamples_at_once_give_what_each_gives_alone(rows):
    scorer = Scorer(replace(simulate(rows, 3), folds=np.arange(rows) % 2), Decision(list("abc"), healthy=0))
    weights = np.random.default_rng(1).poisson(size=(rows, 30)).astype(float)
    together, own = scorer(weights), scorer.one_class[1]
    for draw in range(30):
        for key, alone in scorer(weights[:, draw]).items():
            tolerance = 0.02 if key[0].startswith("calibration") else 1e-9
            assert together[key][draw] == pytest.approx(alone, abs=tolerance, nan_ok=True), key
    false, true, _ = metrics.roc_curve(own.events, own.risks, sample_weight=weights[:, 3])
    assert own.roc_and_precision(weights)[0][:, 3] == pytest.approx(np.interp(GRID + 1e-12, false, true), abs=1e-6)


def test_delong():
    controls, cases = np.repeat(range(1, 6), [37, 20, 3, 8, 4]), np.repeat(range(1, 6), [2, 12, 1, 8, 18])
    own = OneClass(np.arange(113) >= 72, np.append(controls, cases) / 6)
    assert own.auroc(np.ones(113)) == pytest.approx(0.8236788618, abs=1e-10)
    assert own.delong_variance() == pytest.approx(0.00146991470882363, abs=1e-14)


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ((0.288, 24, 0.174), (623, 662, 221)),
        ((0.55, 24, 0.174), (255, 532, 221)),
        ((0.288, 36, 0.174), (934, 992, 221)),
        ((0.288, 24, 0.25), (623, 590, 289)),
    ],
)
def test_rileys_sample_size(inputs, expected):
    assert riley_criteria(*inputs) == expected


def test_net_benefit():
    counts = [24, 81, 91, 554]
    own = OneClass(np.repeat([True, True, False, False], counts), np.repeat([1.0, 0, 1, 0], counts))
    chosen = np.isin(THRESHOLDS, [0.05, 0.1, 0.2])
    assert own.net_benefit(np.ones(750))[chosen] == pytest.approx([0.0256140351, 0.0185185185, 0.0016666667], abs=1e-10)
    assert own.net_benefit_of_treating_all()[chosen] == pytest.approx([0.0947368421, 0.0444444444, -0.075], abs=1e-10)


def test_intervals_resample_patients_and_agree_with_delong():
    scored, decision = simulate(200, 2), Decision(["a", "b"], positive=1)
    once = measure(scored, decision).by_class[1]
    repeated = measure(scored[np.repeat(np.arange(200), 4)], decision).by_class[1]
    auroc = once.metrics["auroc"]
    assert auroc.high - auroc.low == pytest.approx(2 * 1.96 * once.auroc_standard_error, rel=0.1)
    assert dict(repeated.metrics["auroc"]) == pytest.approx(dict(auroc))
    assert repeated.auroc_standard_error is None
    assert np.trapezoid(once.curves.roc.y, once.curves.roc.x) == pytest.approx(auroc.value, abs=0.01)


def test_an_undefined_figure_is_absent_rather_than_zero():
    scored = simulate(100, 2)
    assert "ppv" not in measure(scored, Decision(["a", "b"], positive=1, threshold=0.99999)).by_class[1].metrics
    assert "auroc" not in measure(scored[scored.labels == 0], Decision(["a", "b"], positive=1)).metrics


def test_the_blend_calibrates_a_large_sample_and_holds_back_on_a_small_one():
    scored = simulate(5000, 3)
    noise = simulate(5000, 3, seed=1).probabilities
    learners, overconfident = np.log([noise, scored.probabilities, noise]), np.log(scored.probabilities[None] ** 2)
    assert fit_blend(learners, scored.labels, [0.3, 0.15, 0.55]).weights[1] > 0.9
    assert fit_blend(overconfident, scored.labels).slope == pytest.approx(0.5, abs=0.05)
    assert fit_blend(learners[:, :10], scored.labels[:10], [0.3, 0.15, 0.55]).weights[1] < 0.3
    assert fit_blend(overconfident[:, :10], scored.labels[:10]).slope > 0.7


def test_a_rows_own_outcome_never_reaches_its_calibration():
    scored, parts = simulate(100, 2), np.arange(100) % 5
    flipped = np.where(parts == 0, 1 - scored.labels, scored.labels)
    before, after = (
        cross_fitted(Classes(target="ill", classes=["0", "1"]), np.log(scored.probabilities[None]), labels, parts)
        for labels in (scored.labels, flipped)
    )
    assert ((before == after).all(axis=1) == (parts == 0)).all()


def test_prediction_sets_cover_each_class_and_always_hold_one_too_rare_to_calibrate():
    calibration, fresh = (
        simulate(rows, 4, seed, bias=np.array([2, 0, -1, -6.5])) for rows, seed in ((3000, 0), (20_000, 1))
    )
    assert 0 < (calibration.labels == 3).sum() < 9
    sets = prediction_sets(fresh.probabilities, fit_cutoffs(calibration), fresh.probabilities.argmax(axis=1))
    assert all(0.88 < sets[fresh.labels == label, label].mean() < 0.95 for label in range(3))
    assert sets[:, 3].all()
    assert prediction_sets(fresh.probabilities, [1.0] * 4, fresh.probabilities.argmax(axis=1)).any(axis=1).all()
