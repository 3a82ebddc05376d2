"""An interval holds the truth on both sides, and none collapses."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.metrics.intervals import widening_for
from ml.outcomes.classes.decision import Decision
from ml.outcomes.classes.figures import Scorer
from ml.outcomes.classes.measuring import measure
from ml.outcomes.scored import Scored

DECISION = Decision(["well", "ill"], positive=1, healthy=0)


def scored(labels, risks, groups=None):
    rows = np.arange(len(labels))
    return Scored(rows + 1, np.array(labels), rows if groups is None else groups, np.column_stack([1 - risks, risks]))


def ends(estimate):
    return pytest.approx((estimate.low, estimate.high), abs=1e-4)


@pytest.mark.parametrize("visits", [1, 3])
def test_shares_have_wilsons_interval_over_patients(visits):
    patients = scored([1] * 12 + [0] * 8, np.linspace(0.99, 0.6, 20))
    metrics = measure(patients[np.repeat(np.arange(20), visits)], DECISION).by_class[1].metrics
    assert ends(metrics["sensitivity"]) == (0.7575, 1)
    assert ends(metrics["specificity"]) == (0, 0.3244)
    assert 0.7 < metrics["auroc"].low < 0.9


@settings(max_examples=12)
@given(st.integers(0, 12), st.integers(1, 12), st.sampled_from(["perfect", "backward", "flat", "never called"]))
def test_no_interval_collapses(ill, well, kind):
    labels = np.repeat([1, 0], [ill, well])
    risks = {"perfect": 0.1 + 0.8 * labels, "backward": 0.9 - 0.8 * labels, "flat": 0.5 + 0 * labels}
    performance = measure(scored(labels, risks.get(kind, 0.001 + 0.002 * labels)), DECISION)
    for metrics in (performance.metrics, *(each.metrics for each in performance.by_class)):
        assert [name for name, each in metrics.items() if not each.low < each.high] == []
        assert all(each.low <= each.value <= each.high for each in metrics.values())
    if curves := performance.by_class[1].curves:
        for curve in (curves.roc, curves.precision_recall, curves.calibration, curves.net_benefit):
            assert (np.array(curve.low) < curve.high).all()


def test_folds_that_only_know_their_training_prevalence_score_as_chance():
    folds = np.repeat(range(5), 40)
    labels = (np.tile(np.arange(40), 5) < np.array([6, 10, 14, 18, 22])[folds]) * 1
    rows = scored(labels, np.array([labels[folds != fold].mean() for fold in folds]))
    pooled, by_fold = (
        Scorer(each, DECISION).headline(np.ones(200))["auroc"] for each in (rows, replace(rows, folds=folds))
    )
    assert pooled < 0.35
    assert by_fold == 0.5


def test_widened_intervals_hold_chance_for_a_model_of_noise():
    random, folds = np.random.default_rng(0), np.arange(200) % 5
    departures, factors = [], []
    for _ in range(400):
        values, signs = random.normal(size=(200, 10)), random.permutation(np.repeat([-1, 1], 100))
        by_fold = np.array([0.5 + values @ (signs @ (values * (folds != fold)[:, None])) / 2000 for fold in range(5)])
        own = Scorer(replace(scored((signs > 0) * 1, by_fold[folds, range(200)]), folds=folds), DECISION).one_class[1]
        departures.append(abs(own.auroc(np.ones(200)) - 0.5) / own.delong_variance() ** 0.5)
        factors.append(widening_for(by_fold[..., None]))
    assert np.mean(np.array(departures) > 1.96) > 0.11
    assert np.mean(np.divide(departures, factors) > 1.96) < 0.075


def test_folds_that_agree_widen_nothing():
    random = np.random.default_rng(0)
    assert widening_for(random.random((64, 2)) + random.normal(size=(5, 64, 2)) / 200) < 1.01
