"""A worker and its GPU. Those that cannot be used, are full or must be shared out are on a stand-in driver."""

from pathlib import Path

import pytest
import torch

from ml.learners.neural.gpu import has_fast_bfloat16
from tests.harness.api import ok
from tests.harness.waiting import until
from tests.synthetic import PATIENT, as_csv, clinic

NETWORK = {"model": "swin", "epochs": 2}


@pytest.fixture
def install(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("driver")))
    return lambda cards: monkeypatch.setenv("STAND_IN_CARDS", cards)


def devices(api, count):
    def examined():
        workers = ok(api.get("/v1/status"))["workers"]
        return len(workers) == count and all(each["device"] for each in workers) and workers

    return {each["device"]: each for each in until(examined, seconds=180)}


@pytest.mark.parametrize(("cards", "reason"), [("Tesla K80", "Tesla K80 cannot run torch"), ("old driver", "too old")])
def test_a_gpu_that_cannot_be_used_is_reported_and_the_job_trains_on_the_cpu(embedded, install, cards, reason):
    install(cards)
    api = embedded.serve()
    assert api.train(as_csv(clinic(60)), "fallen back", options=NETWORK)["provenance"]["device"] == "cpu"
    assert reason in devices(api, 1)["CPU"]["reason"]
    assert reason in api.server.log


def test_workers_share_no_card_and_a_full_one_is_named(scaled, install):
    install("Tesla K80,NVIDIA L4")
    api, first = scaled.serve(), scaled.worker()
    assert list(devices(api, 1)) == ["NVIDIA L4"]
    job = api.ended(api.submit(api.upload(as_csv(clinic(60))), "too large", options=NETWORK))
    assert job["error"]["code"] == "gpu_out_of_memory"

    scaled.worker()
    assert "another worker's" in devices(api, 2)["CPU"]["reason"]
    first.kill()
    until(lambda: list(devices(api, 1)) == ["NVIDIA L4"])


@pytest.mark.parametrize(("major", "expected"), [(7, False), (8, True)])
def test_bfloat16_is_used_only_where_the_card_has_it(monkeypatch, major, expected):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: type("Card", (), {"major": major}))
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda device: True)  # As a T4 does.
    assert has_fast_bfloat16() is expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")
def test_on_a_real_card_a_job_trains_there_and_is_served_from_the_cpu(embedded):
    api = embedded.serve()
    assert api.train(as_csv(clinic()), "on a card", options={})["provenance"]["device"] == "cuda"
    assert list(devices(api, 1)) == [torch.cuda.get_device_name()]
    assert api.predict("on a card", PATIENT)["label"] == "ill"
