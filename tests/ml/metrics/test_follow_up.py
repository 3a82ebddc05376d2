"""The measures under censoring, against cases that are worked by hand or by brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from ml.metrics.concordance import Concordance
from ml.metrics.cox import PartialLikelihood
from ml.metrics.follow_up import FollowUp
from ml.metrics.sample_size import riley_criteria_for_a_number
from ml.outcomes.time_to_event.figures import AtHorizon

# An event, a competing event, a censoring, an event, and two who outlast the horizon of 4.
SIX = FollowUp(np.array([1.0, 2, 3, 4, 5, 6]), np.array([1, 2, 0, 1, 0, 1]))
RISKS = np.array([0.9, 0.7, 0.5, 0.6, 0.2, 0.1])


def test_a_competing_event_is_not_a_censoring():
    # 1/6 at once. Then 4/6 are free of both, and one of the three at risk has the event.
    assert SIX.risk_by(4) == pytest.approx(1 / 6 + 4 / 6 / 3)
    as_censored = FollowUp(SIX.times, np.where(SIX.status == 2, 0, SIX.status))
    assert as_censored.risk_by(4) == pytest.approx(1 - 5 / 6 * 2 / 3)


def test_the_figures_of_six_patients():
    assert SIX.weights(4) == pytest.approx([1, 1, 0, 4 / 3, 4 / 3, 4 / 3])
    horizon, ones = AtHorizon(SIX, 4, RISKS), np.ones(6)
    figures = horizon.headline(ones)
    assert figures["brier"] == pytest.approx((0.01 + 0.49 + (0.16 + 0.04 + 0.01) * 4 / 3) / 6)
    # Only the fourth patient, against the one with the competing event, is out of order.
    assert figures["auc"] == pytest.approx(1 - (4 / 3) / (7 / 3 * 11 / 3))
    assert figures["observed_expected"] == pytest.approx(7 / 18 / 0.5)
    assert horizon.concordance()(ones) == pytest.approx(7 / 8)
    # Three are treated, and two of those have the event.
    assert horizon.net_benefit_at(0.55) == pytest.approx(2 / 6 - 1 / 6 * 0.55 / 0.45)


def test_a_patient_last_seen_on_the_horizon_is_well_through_it():
    follow_up = FollowUp(np.array([0.0, 5, 5, 5]), np.array([1, 1, 0, 0]))
    assert (follow_up.risk_by(0), follow_up.risk_by(5)) == (0.25, 0.5)
    assert follow_up.weights(5).tolist() == [1, 1, 1, 1]


def test_the_median_follow_up_is_of_the_censored():
    assert FollowUp(np.array([1.0, 2, 3, 4, 5, 9]), np.array([1, 1, 1, 0, 0, 0])).median == 5
    assert FollowUp(np.array([1.0, 2]), np.array([1, 1])).median is None


def test_pseudo_values_are_those_of_leaving_each_out():
    random = np.random.default_rng(0)
    times, status = random.integers(0, 30, 300).astype(float), random.integers(0, 3, 300)
    whole = FollowUp(times, status)
    without = np.array([FollowUp(np.delete(times, row), np.delete(status, row)).risk_by(20) for row in range(300)])
    assert whole.pseudo_values(20) == pytest.approx(300 * whole.risk_by(20) - 299 * without, abs=0.02)
    assert whole.pseudo_values(20).mean() == pytest.approx(whole.risk_by(20))


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 3, st.integers(0, 1)), min_size=2, max_size=30))
def test_concordance_is_that_of_every_pair(rows):
    order, leads, ranking, folds = np.array(rows).T
    pairs = leads[:, None] * (order[:, None] < order) * (folds[:, None] == folds)
    right = (pairs * (np.sign(ranking[:, None] - ranking) + 1) / 2).sum()
    found = Concordance(order * 1.0, leads * 1.0, ranking * 1.0, folds)(np.ones(len(rows)))
    assert found == pytest.approx(right / pairs.sum()) if pairs.any() else np.isnan(found)


def test_the_partial_likelihood_has_efrons_ties():
    likelihood = PartialLikelihood(np.array([1.0, 1, 2, 3]), np.array([True, True, False, True]))
    scores, ones = np.log([[1.0], [2], [3], [4]]), np.ones((4, 1))
    fit = likelihood(scores, ones)
    assert fit.loss[0] == pytest.approx(-np.log(1 * 2 / (10 * 8.5) * 4 / 4))
    gradient = approx_fprime(scores[:, 0], lambda each: likelihood(each[:, None], ones).loss[0])
    assert -fit.residuals[:, 0] == pytest.approx(gradient, abs=1e-5)


@pytest.mark.parametrize("competing", [0, 0.5])
def test_true_risks_are_calibrated_and_extreme_ones_are_not(competing):
    random = np.random.default_rng(1)
    rate = np.exp(random.normal(size=6000) * 0.8 - 1)
    ends = [random.uniform(0, 3, 6000), random.exponential(1 / rate), random.exponential(1 / (competing + 1e-9), 6000)]
    follow_up, ones = FollowUp(np.min(ends, axis=0), np.argmin(ends, axis=0)), np.ones(6000)
    risks = rate / (rate + competing) * -np.expm1(-rate - competing)
    true = AtHorizon(follow_up, 1, risks)(ones)
    assert (true["calibration_slope"], true["observed_expected"]) == pytest.approx((1, 1), abs=0.06)
    extreme = -np.expm1(-(np.log1p(-risks) ** 2))
    assert AtHorizon(follow_up, 1, extreme)(ones)["calibration_slope"] == pytest.approx(0.5, abs=0.04)


def test_rileys_criteria_for_a_number():
    """His example of lung function: 25 parameters, and an adjusted R² of 0.2."""
    shrinkage, optimism, spread = riley_criteria_for_a_number(0.2, 25)
    assert (shrinkage, optimism, spread) == (918, 401, 259)
