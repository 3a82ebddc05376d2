from functools import cache

import numpy as np
import pytest
import torch
from timm.models.swin_transformer import SwinTransformerBlock

from ml.catalogue import LEARNERS
from ml.learners.neural.blocks import RowBlock
from ml.learners.neural.comparators import RowImage
from ml.learners.neural.export import export_graph
from ml.learners.neural.swin import DIM, TOKENS, BankedDropout, TableSwin
from ml.learners.neural.tokens import PatchEmbedding
from ml.model.graph import Branch, join_branches
from ml.model.predictor import onnxruntime
from ml.pace import Pace
from ml.preprocessing.encoding import Encoder
from ml.training.preparation import prepare_fold
from tests.synthetic import cohort_of, learner_for, numeric


@cache
def cohort_with(features):
    return cohort_of(
        numeric(np.random.default_rng(0).normal(size=(70, features)), np.arange(70) % 7), independent_rows=True
    )


@pytest.mark.parametrize("name", [name for name, entry in LEARNERS.items() if entry.is_network])
@pytest.mark.parametrize("features", [1, 24, 750])
def test_every_network_takes_any_width_and_ends_in_its_output_bias(name, features):
    learner = learner_for(cohort_with(features), model=name)
    network, x = learner.build().eval(), torch.randn(2, sum(learner.widths))
    *_, bias = network.parameters()
    with torch.no_grad():
        before = network(x)
        bias += torch.arange(7)
        assert torch.allclose(network(x) - before, torch.arange(7.0).expand(2, 7), atol=1e-3)


def randomised(module):
    for parameter in module.parameters():
        parameter.data.normal_(std=0.3)
    return module


@pytest.mark.parametrize("shift", [0, 1])
def test_a_block_gives_what_timm_s_own_forward_does(shift):
    torch.manual_seed(0)
    block, grid = randomised(RowBlock(TOKENS, DIM, shift=shift)), torch.randn(5, 1, TOKENS, DIM)
    assert torch.allclose(block(grid.view(-1, DIM)).view_as(grid), SwinTransformerBlock.forward(block, grid), atol=1e-5)


def test_windows_and_shifts_are_at_work():
    torch.manual_seed(0)
    network = TableSwin([2] * 24, 7, 0.0)

    def tokens_reached(blocks, token):
        tokens = torch.randn(TOKENS, DIM, requires_grad=True)
        blocks(tokens)[token].square().sum().backward()
        return (tokens.grad.abs().sum(dim=1) > 1e-12).tolist()

    plain, shifted = network.blocks
    assert tokens_reached(plain, 1) == [True, True, False, False]
    assert tokens_reached(shifted, 1) == [False, True, True, False]
    assert tokens_reached(shifted, 0) == [True, False, False, False]  # The mask keeps the ends apart.
    assert tokens_reached(network.blocks, 1) == [True] * 4


def test_two_passes_meet_different_dropout():
    dropout, x = BankedDropout(400, 0.2), torch.ones(50, 400)
    assert (dropout(x) != dropout(x)).any(dim=1).float().mean() > 0.9
    assert ((dropout(x) == 0).float().mean(), dropout(x).mean()) == pytest.approx((0.2, 1), abs=0.03)
    assert dropout.eval()(x) is x


def test_the_swin_is_given_a_step_where_the_outcome_turns():
    values = np.random.default_rng(0).normal(size=(1500, 3)).round(2)
    cohort = cohort_of(numeric(values, values[:, 1] > 0.735))
    learner = learner_for(cohort, epochs=1)
    encoder = learner.fit(
        prepare_fold(cohort.schema, cohort.rows, learner.options, 0, Pace()), values[:1], Pace()
    ).encoder
    first = -learner.recipe.cuts
    assert (encoder.source[first], encoder.offset[first]) == (1, pytest.approx(0.735, abs=0.03))


def test_every_channel_reaches_exactly_one_patch():
    embedding = PatchEmbedding([2, 10, 5, 2, 2, 65, 3], tokens=4, dim=8)
    change = embedding(torch.eye(89)) - embedding(torch.zeros(1, 89))
    assert (change.abs().sum(dim=2) > 0).sum(dim=1).tolist() == [1] * 89


def test_a_row_becomes_an_image_in_reading_order():
    image = RowImage(3)(torch.tensor([[1.0, 2, 3]]))[0, 0]
    assert image.shape == (56, 56)
    assert image[::28, ::28].tolist() == [[1, 2], [3, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_one_traced_graph_answers_as_the_swin_does_whatever_its_weights(seed):
    torch.manual_seed(seed)
    network, x = TableSwin([3, 1, 4], 2 + seed, 0.1).eval().requires_grad_(False), torch.randn(1 + 4 * seed, 8)
    for parameter in network.parameters():
        parameter.normal_(std=0.2)
    zeros, ones = np.zeros(8, np.float32), np.ones(8, np.float32)
    unchanged = Encoder(np.arange(8), zeros, ones, -9 * ones, 9 * ones, zeros)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    model = join_branches(
        {"swin": [Branch(unchanged, export_graph(TableSwin([3, 1, 4], 2 + seed, 0.1), 8), weights, np.zeros(2 + seed))]}
    )
    (served,) = onnxruntime.InferenceSession(model).run(None, {"fold_0": x.numpy()})
    assert served == pytest.approx(network(x).log_softmax(dim=1).numpy(), abs=1e-5)
