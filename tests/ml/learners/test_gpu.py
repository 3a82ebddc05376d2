"""These need only `ml`: on a machine without the service's packages, run them with `--noconftest`."""

import numpy as np
import pytest
import torch

from ml.options import TrainingOptions
from ml.pace import Pace
from ml.training.pipeline import train_model
from ml.training.preparation import prepare_fold
from tests.synthetic import clinic, cohort_of, learner_for

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")


def fit(seeds, **chosen):
    """A member for each seed, each on a different number of rows."""
    cohort, options = cohort_of(clinic(400)), TrainingOptions(**{"model": "swin"} | chosen)
    folds = [
        prepare_fold(cohort.schema, cohort.rows[np.arange(40 * seed, 400)], options, seed, Pace()) for seed in seeds
    ]
    return learner_for(cohort, **chosen).fit_together(folds, [cohort.rows.values] * len(folds), *[Pace()] * len(folds))


def test_the_default_job_learns_and_reports_each_fold():
    progress = []
    record = train_model(cohort_of(clinic(2000)), TrainingOptions(epochs=60), progress.append).record
    assert record.provenance.device == "cuda"
    assert record.comparison.members[0].metrics["auroc"].value > 0.78
    assert max(len(each.learning_curves) for each in progress) == 5


@pytest.mark.parametrize("model", ["swin-paper", "resnet50"])
def test_a_network_trained_in_mixed_precision_passes_the_parity_check(model):
    record = train_model(cohort_of(clinic()), TrainingOptions(model=model, epochs=4)).record
    losses = record.learning_curves[0].training_loss
    assert record.provenance.device == "cuda"
    assert min(losses[1:]) < losses[0]


def test_a_job_that_exports_a_network_and_selects_features_keeps_torch_out_of_its_forks():
    options = TrainingOptions(model="dnn", feature_selection="genetic", epochs=5)
    record = train_model(cohort_of(clinic()), options, processes=2).record
    assert record.performance.metrics["auroc"].value > 0.7


def test_a_member_is_the_same_alone_and_beside_others():
    for together, seed in zip(fit(range(5)), range(5), strict=True):
        (alone,) = fit([seed])
        assert together.history == alone.history
        assert (together.logits == alone.logits).all()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "transformer", "regularizer": "in-batch", "negative_loss": "kl"},
        {"model": "dnn", "regularizer": "random"},
        {"model": "mlp", "regularizer": "none", "cleaning": "bdr-classic", "epochs": 120},
    ],
    ids=["swin", "transformer", "dnn", "mlp"],
)
def test_recorded_steps_train_as_those_launched_one_by_one(options, monkeypatch):
    (recorded,) = fit([1], **options)
    monkeypatch.setattr("ml.learners.neural.loop.replayed", lambda function: function)
    (launched,) = fit([1], **options)
    assert recorded.history.training_loss == pytest.approx(launched.history.training_loss, abs=1e-4)
    assert recorded.logits == pytest.approx(launched.logits, abs=1e-3)


def test_a_time_limit_stops_every_member():
    options = TrainingOptions(model="swin", epochs=100_000, time_limit_seconds=10)
    curves = train_model(cohort_of(clinic()), options).record.learning_curves
    assert [curve.hit_time_limit for curve in curves] == [True] * 5
