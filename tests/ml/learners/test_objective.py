"""The paper's loss and negatives, against values worked out without torch."""

from math import log

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ml.columns.variable import Variable
from ml.learners.neural.negatives import Negatives
from ml.learners.neural.objective import KL_CAP, Objective, consistency, separation
from ml.learners.neural.passes import Passes
from ml.options import TrainingOptions
from ml.pace import Pace
from ml.preprocessing.encoding import fit_encoder
from ml.training.preparation import prepare_fold
from tests.synthetic import clinic, cohort_of, learner_for

LABELS = torch.tensor([0, 1])
FIRST, SECOND, NEGATIVE = (
    torch.tensor(probabilities, dtype=torch.float64).log() + 3  # Logits need not be normalised.
    for probabilities in ([[0.8, 0.2], [0.4, 0.6]], [[0.6, 0.4], [0.1, 0.9]], [[0.3, 0.7], [0.5, 0.5]])
)


def kl(p, q):
    return p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))


CE_FIRST, CE_SECOND = -(log(0.8) + log(0.6)) / 2, -(log(0.6) + log(0.9)) / 2
KL = (kl(0.8, 0.6) + kl(0.6, 0.8) + kl(0.4, 0.1) + kl(0.1, 0.4)) / 4
NG = (0.4**2 + 0.4**2 + 0.25**2 + 0.25**2) / 4  # The passes' means are 0.7 and 0.25.

FEATURES = [
    Variable("age", "number"),
    Variable("thirst", "boolean"),
    Variable("ward", "category", categories=("a", "b", "c")),
]
BATCH = torch.tensor([[40.0, 1, 0], [70, 0, 1], [55, 1, 2]])


def test_each_term():
    assert consistency(FIRST, SECOND).item() == pytest.approx(KL)
    assert separation(FIRST, SECOND, NEGATIVE).item() == pytest.approx(NG)
    by_kl = (kl(0.7, 0.3) + kl(0.3, 0.7) + kl(0.25, 0.5) + kl(0.5, 0.25)) / 4
    assert separation(FIRST, SECOND, NEGATIVE, "kl").item() == pytest.approx(by_kl)
    assert separation(FIRST, FIRST, -50 * FIRST, "kl").item() == KL_CAP


def test_the_terms_together():
    objective = Objective(alpha=0.7)
    assert objective(LABELS, FIRST).item() == pytest.approx(CE_FIRST)
    assert objective(LABELS, FIRST, SECOND).item() == pytest.approx(CE_FIRST + CE_SECOND + 0.7 * KL)
    assert objective(LABELS, FIRST, SECOND, NEGATIVE).item() == pytest.approx(CE_FIRST + CE_SECOND + 0.7 * (KL - NG))


def test_no_gradient_is_stopped():
    passes = [each.clone().requires_grad_() for each in (FIRST, SECOND, NEGATIVE)]
    assert torch.autograd.gradcheck(lambda *logits: Objective(alpha=0.7)(LABELS, *logits), passes)


def test_max_minus_negatives():
    batch = BATCH.repeat(20, 1)
    negatives = Negatives("max-minus", FEATURES, BATCH * 2)(batch, torch.zeros(60))
    assert negatives[:3, :2].tolist() == [[30, 0], [0, 1], [15, 0]]
    assert (negatives[:, 2] != batch[:, 2]).all()
    assert set(negatives[:, 2].tolist()) == {0, 1, 2}


def test_in_batch_negatives_are_rows_of_another_class():
    negatives = Negatives("in-batch", FEATURES, BATCH)(BATCH, torch.tensor([0, 0, 1])).tolist()
    assert negatives[:2] == [BATCH[2].tolist()] * 2
    assert negatives[2] in BATCH[:2].tolist()


def test_random_negatives_are_in_range_and_not_in_the_data():
    torch.manual_seed(0)
    negatives = Negatives("random", FEATURES, BATCH)(BATCH.repeat(50, 1), torch.zeros(150))
    assert 40 <= negatives[:, 0].min() < negatives[:, 0].max() <= 70
    assert set(negatives[:, 1].tolist()) == {0, 1}
    known = BATCH[:1, 1:]
    assert (
        known[0].tolist() not in Negatives("random", FEATURES[1:], known)(known.repeat(50, 1), torch.zeros(50)).tolist()
    )


def test_a_step_runs_the_rows_twice_and_encodes_negatives_made_in_their_own_units():
    cohort, options = cohort_of(clinic(40), exclude=["ward"]), TrainingOptions()
    fold = prepare_fold(cohort.schema, cohort.rows, options, 0, Pace())
    encoder = fit_encoder(cohort.schema.variables, cohort.rows.values, fold.kept, bins=4)
    recipe = learner_for(cohort).recipe.model_copy(update={"hidden_share": 0, "negative_share": 0.5})
    seen = []
    Passes(fold, cohort.rows, encoder, recipe, options, "cpu").batch_loss(
        lambda x: seen.append(x) or x[:, :2], torch.arange(20)
    )
    filled = fold.imputer.fill(cohort.rows.values[:20])
    assert filled[:, 3:].any()
    negatives = np.hstack([filled[:, :3].max(axis=0) - filled[:, :3], filled[:, 3:]])
    assert seen[0].numpy() == pytest.approx(
        np.vstack([encoder(filled), encoder(filled), encoder(negatives)[:10]]), abs=1e-5
    )


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        self.seen.add(operation)
        return operation(*arguments, **keywords or {})


@pytest.mark.parametrize(
    "chosen",
    [
        {"model": "swin"},
        {"model": "transformer", "regularizer": "in-batch", "negative_loss": "kl"},
        {"model": "dnn", "regularizer": "random"},
        {"model": "swin-paper"},
        {"model": "resnet50"},
    ],
    ids=lambda chosen: chosen["model"],
)
def test_a_step_never_passes_a_value_through_python_so_a_gpu_can_record_it(chosen):
    cohort, options = cohort_of(clinic(40)), TrainingOptions(**chosen)
    fold = prepare_fold(cohort.schema, cohort.rows, options, 0, Pace())
    learner = learner_for(cohort, **chosen)
    recipe = learner.recipe
    encoder = fit_encoder(cohort.schema.variables, cohort.rows.values, fold.kept, bins=recipe.bins)
    passes, network = Passes(fold, cohort.rows, encoder, recipe, options, "cpu", learner.penalty), learner.build()
    with Operations() as operations:
        passes.batch_loss(network, torch.arange(2))[0].backward()
    aten = torch.ops.aten
    assert aten.nll_loss_backward.default in operations.seen
    assert not operations.seen & {aten._local_scalar_dense.default, aten.nonzero.default, aten.lift_fresh.default}
