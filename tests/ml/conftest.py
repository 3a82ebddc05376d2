import pytest
import torch


@pytest.fixture(scope="session", autouse=True)
def autograd_without_threads():
    """These tests train both in this process and in forks of it, which a job never does.

    Had an ONNX export come before the first backward pass, autograd would start threads and refuse every later fork.
    """
    torch.ones(1, requires_grad=True).sum().backward()
