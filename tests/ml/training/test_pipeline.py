import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from ml.cohort.splits import assign_parts
from ml.learners.neural.gpu import finish
from ml.learners.neural.loop import Loop
from ml.messages import TrainingError
from ml.model.bundle import Bundle
from ml.model.parity import check_parity
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.training.crossing import cross_train
from ml.training.pipeline import train_model
from tests.harness.api import read_scores
from tests.synthetic import as_csv, clinic, cohort_of, learner_for, numeric


def train(columns, processes=None, **options):
    return train_model(cohort_of(columns), TrainingOptions(**options), processes=processes)


@pytest.fixture(scope="module")
def default():
    return train(clinic(), seed=4)


def test_the_default_blends_three_members_and_says_when_the_simple_one_is_as_good(default):
    comparison, whole = default.record.comparison, default.record.performance.metrics["log_loss"].value
    assert [member.learner for member in comparison.members] == ["swin", "logistic", "trees"]
    for member in comparison.members:
        assert member.metrics["auroc"].value > 0.72
        assert member.difference["log_loss"].value == pytest.approx(whole - member.metrics["log_loss"].value)
    assert comparison.simple_model_is_as_good  # The outcome here is logistic by construction.


def test_a_network_keeps_the_last_epoch_that_ties_for_best_and_then_stops():
    labels, network = torch.zeros(100, dtype=torch.long), torch.nn.Linear(1, 1)
    losses, biases = iter([0.9, 0.5, 0.6, 0.51, 0.52, 0.6, 0.1]), []

    def logits(averaged):
        biases.append(averaged.bias.item())
        risk = np.exp(-next(losses))
        return torch.tensor([[risk, 1 - risk]] * 100).log()

    recipe = learner_for(cohort_of(clinic())).recipe.model_copy(update={"patience": 2})
    loop = Loop(network, recipe, lambda network, batch: (network.bias.sum(),) * 2, (logits, labels))
    assert finish(loop.run(torch.arange(10))).bias.item() == biases[3] != biases[4]
    assert (loop.history.chosen_epoch, len(loop.history.validation_loss)) == (4, 6)


def test_the_swin_learns_an_interaction_that_regression_cannot():
    values = np.random.default_rng(0).normal(size=(900, 4))
    trained = train(numeric(values, values[:, 0] * values[:, 3] > 0), epochs=25)
    swin, logistic, _ = (member.metrics["auroc"].value for member in trained.record.comparison.members)
    assert logistic < 0.6 < 0.9 < swin
    assert not trained.record.comparison.simple_model_is_as_good


def test_a_seed_reproduces_the_result_on_any_number_of_cores():
    first, again, other = (
        train(clinic(80), processes, epochs=2, seed=seed).scored.probabilities
        for seed, processes in ((1, 1), (1, 2), (2, 2))
    )
    assert (first == again).all()
    assert (first != other).all()


def test_no_fitted_step_sees_the_rows_that_a_fold_holds_out():
    cohort = cohort_of(clinic(100))
    held = np.flatnonzero(assign_parts(cohort.rows.labels, cohort.rows.groups, 5, seed=0) == 0)
    changed = cohort.rows.values.copy()
    changed[held[1:], :2] = 1000
    options = TrainingOptions(epochs=2, imputation="bayes", balance=True, cleaning="bdr")
    before, after = (
        cross_train(
            replace(cohort, rows=replace(cohort.rows, values=values)), options, 2, lambda progress: None, 0
        ).scores
        for values in (cohort.rows.values, changed)
    )
    assert (before[:, held[0]] == after[:, held[0]]).all()
    assert (before[:, held[1:]] != after[:, held[1:]]).any()


def test_an_outcome_of_noise_among_repeated_patients_scores_as_chance():
    random = np.random.default_rng(0)
    values = np.repeat(random.normal(size=(150, 5)), 4, axis=0) + random.normal(size=(600, 5)) / 50
    columns = numeric(values, np.repeat(random.random(150) < 0.4, 4)) | {
        "patient_id": np.repeat(range(150), 4).tolist()
    }
    auroc = train(columns, model="trees").record.performance.metrics["auroc"]
    assert auroc.low < 0.5 < auroc.high


@pytest.mark.parametrize(
    "options",
    [
        {"model": "transformer", "regularizer": "in-batch", "negative_loss": "kl"},
        {"model": "dnn", "regularizer": "random", "imputation": "random"},
        {"model": "mlp", "regularizer": "none", "cleaning": "bdr-classic", "epochs": 60},
        {"model": "swin", "regularizer": "r-drop", "alpha": 2.0, "dropout": 0.5},
        {"model": "swin-paper"},
        {"model": "resnet50"},
    ],
    ids=lambda options: options["model"],
)
def test_every_kind_of_network_can_be_served(options):
    trained = train(clinic(41), **{"epochs": 1} | options)
    is_heavy = options["model"] in ("swin-paper", "resnet50")
    assert trained.record.performance.rows in ((8, 9) if is_heavy else (41,))
    assert ("One held-out" in trained.record.method) == is_heavy
    # The parity check has held the graph to the network. Here it must also heed a patient.
    young, old = Predictor(Bundle.from_bytes(trained.bundle)).probabilities(np.array([[30, 1, 0, 0], [89, 30, 1, 1.0]]))
    assert 0 < young[0] != old[0] < 1


@pytest.mark.parametrize("features", [1, 750])
def test_the_swin_trains_on_one_feature_and_on_750(features):
    random = np.random.default_rng(0)
    labels = np.arange(65) % 2
    values = random.normal(size=(65, features)) + labels[:, None] * 1.5
    assert train(numeric(values, labels), model="swin", epochs=12).record.performance.metrics["auroc"].value > 0.75


def test_a_time_limit_gives_the_best_model_so_far():
    record = train(clinic(), model="mlp", epochs=100_000, time_limit_seconds=2).record
    assert "time_limit" in {notice.code for notice in record.notices}
    assert all(0 < curve.chosen_epoch < 100_000 for curve in record.learning_curves)


def test_under_a_tight_limit_each_fold_trains_on_a_sample_and_every_row_is_still_scored():
    values = np.random.default_rng(0).normal(size=(3000, 8))
    labels = np.where(np.arange(3000) < 10, "rare", np.where(values[:, 0] > 0, "ill", "well"))
    record = train(numeric(values, labels), 2, model="logistic", cleaning="bdr", time_limit_seconds=1).record
    assert "a sample of about 1,00" in record.notices[-1].message
    assert record.performance.rows == 3000
    assert record.performance.metrics["accuracy"].value > 0.9


def test_a_loss_that_is_not_finite_fails_with_a_clear_message():
    def batch_loss(network, batch):
        plain = network(torch.ones(1)).sum()
        return plain / 0, plain

    loop = Loop(torch.nn.Linear(1, 1), learner_for(cohort_of(clinic())).recipe, batch_loss)
    with pytest.raises(TrainingError, match="finite number in epoch 1"):
        finish(loop.run(torch.arange(10)))


def test_the_parity_check_refuses_a_bundle_that_answers_differently(default):
    probe = cohort_of(clinic()).rows.values[:5]
    expected = Predictor(Bundle.from_bytes(default.bundle)).learner_scores(probe)
    check_parity(default.bundle, probe, expected)
    expected[0, 3] += 0.01
    with pytest.raises(TrainingError, match="differs"):
        check_parity(default.bundle, probe, expected)


def test_a_bundle_holds_no_row_or_path_and_predicts_without_torch(default, tmp_path):
    bundle = Bundle.from_bytes(default.bundle)
    assert "R0-" not in bundle.manifest.model_dump_json() + default.record.model_dump_json()
    assert b"site-packages" not in bundle.graph
    (tmp_path / "model.zip").write_bytes(default.bundle)
    (tmp_path / "patients.csv").write_bytes(as_csv(clinic()))
    without_torch = "import sys; sys.modules['torch'] = None; from maxminus.main import cli; cli()"
    printed = subprocess.check_output(
        [sys.executable, "-c", without_torch, "score", "model.zip", "patients.csv"], cwd=tmp_path
    )
    expected = Predictor(bundle).probabilities(cohort_of(clinic()).rows.values)[:, 0]
    assert [float(line["probability_ill"]) for line in read_scores(printed)] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"model": "logistic", "alpha": 0.5}, "applies to networks"),
        ({"cleaning": "bdr-classic"}, "set `model`"),
        ({"regularizer": "r-drop", "negative_loss": "kl"}, "makes none"),
        ({"regularizer": "none", "alpha": 1}, "there is none"),
        ({"regularizer": "r-drop", "dropout": 0}, "cannot be 0"),
        ({"alpha": 0}, "greater than 0"),
    ],
)
def test_options_that_make_no_sense_together_are_refused(options, reason):
    with pytest.raises(ValidationError, match=reason):
        TrainingOptions(**options)


def test_a_process_whose_torch_has_used_threads_can_still_fork_to_train():
    script = """
import numpy as np, torch
from ml.options import TrainingOptions
from ml.training.pipeline import train_model
from tests.synthetic import cohort_of, numeric
torch.set_num_threads(2)
torch.ones(500, 500) @ torch.ones(500, 500)
cohort = cohort_of(numeric(np.random.default_rng(0).normal(size=(65, 750)), np.arange(65) % 2))
train_model(cohort, TrainingOptions(model="swin", epochs=1), processes=2)
"""
    # A deadlock never ends. `timeout` ends the forks too.
    assert subprocess.run(["timeout", "300", sys.executable, "-c", script]).returncode == 0
