"""A GPU that the installed PyTorch cannot use. The GPU is simulated."""

import pytest
import torch

from screening.errors import UsageError
from screening.networks import device
from screening.networks.device import choose_device


def simulate(monkeypatch, capability):
    answers = {
        "is_available": True,
        "device_count": 1,
        "get_device_capability": capability,
        "get_arch_list": ["sm_75", "sm_80", "sm_90a", "sm_100", "compute_100"],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)


@pytest.mark.parametrize("capability", [(7, 5), (8, 9), (9, 0), (12, 0)])
def test_a_supported_gpu_is_used(monkeypatch, capability):
    simulate(monkeypatch, capability)
    assert choose_device("auto").type == "cuda"


@pytest.mark.parametrize("capability", [(6, 1), (7, 0)])
def test_an_old_gpu_gives_way_to_the_cpu(monkeypatch, capability):
    simulate(monkeypatch, capability)
    warnings = []
    monkeypatch.setattr(device, "_warn_once", warnings.append)
    assert choose_device("auto").type == "cpu"
    assert "compute capability is {}.{}. The CPU is used".format(*capability) in warnings[0]
    with pytest.raises(UsageError, match="does not support this GPU"):
        choose_device("cuda")
