from functools import cache

import numpy as np
import pytest
import torch
from timm.models.swin_transformer import SwinTransformerStage

from ml.catalogue import LEARNERS
from ml.learners.neural.comparators import RowImage
from ml.learners.neural.export import export_graph
from ml.learners.neural.swin import DIM, TOKENS, TableSwin
from ml.learners.neural.tokens import PatchEmbedding
from ml.model.graph import Branch, join_branches
from ml.model.predictor import onnxruntime
from ml.preprocessing.encoding import Encoder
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


def test_windows_and_shifts_are_at_work():
    torch.manual_seed(0)
    network = TableSwin([2] * 24, 7, 0.0)
    assert isinstance(network.stage, SwinTransformerStage)

    def columns_reached(blocks, column):
        grid = torch.randn(1, 1, TOKENS, DIM, requires_grad=True)
        blocks(grid)[0, 0, column].square().sum().backward()
        return (grid.grad[0].abs().sum(dim=(0, 2)) > 1e-12).tolist()

    plain, shifted = network.stage.blocks
    assert columns_reached(plain, 1) == [True, True, False, False]
    assert columns_reached(shifted, 1) == [False, True, True, False]
    assert columns_reached(shifted, 0) == [True, False, False, False]  # The mask keeps the ends apart.
    assert columns_reached(network.stage, 1) == [True] * 4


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
