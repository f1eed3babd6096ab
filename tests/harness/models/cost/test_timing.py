import pytest
import torch
from torch import nn

from harness.models.cost import measure, timing
from harness.models.devices import hardware

IMAGE = torch.rand(1, 1, 32, 32)
IMAGE_BYTES = 4 * 32 * 32


class Clock:
    now = 0.0


class Wait(nn.Module):
    def __init__(self, seconds, first=0.0):
        super().__init__()
        self.seconds, self.first, self.calls = seconds, first, 0

    def forward(self, x):
        Clock.now += self.seconds + self.first * (self.calls == 0)
        self.calls += 1
        return x


class Parts(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = Wait(2, first=100)
        self.gates = nn.ModuleList([Wait(3), Wait(4)])

    def forward(self, x):
        return self.gates[1](self.gates[0](self.encoder(x)))


def test_latency_leaves_out_the_warm_up_and_takes_few_calls_of_a_slow_model(monkeypatch):
    monkeypatch.setattr(timing, "perf_counter", lambda: Clock.now)
    model = Parts()
    found = measure(model, IMAGE)
    assert (found.latency, found.parts) == (9, {"encoder": 2, "gates": 7})
    assert model.encoder.calls <= 6
    assert model.training and not model.encoder._forward_hooks


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_memory_is_the_most_that_is_alive_at_once(device):
    chain = nn.Sequential(nn.Conv2d(1, 10, 1, bias=False), *(nn.Sigmoid() for _ in range(5))).to(device)
    assert measure(chain, IMAGE.to(device)).memory == 40 + (1 + 2 * 10) * IMAGE_BYTES


def test_memory_includes_a_kept_workspace_whatever_ran_before():
    class Kept(nn.Module):
        workspace = None

        def forward(self, x):
            if self.workspace is None:
                self.workspace = torch.empty(50, *x.shape)
            return self.workspace[0].copy_(x)

    model = Kept()
    assert [measure(model, IMAGE).memory for _ in range(2)] == [51 * IMAGE_BYTES] * 2


def test_hardware_names_the_threads():
    assert f", {torch.get_num_threads()} thread" in hardware(torch.device("cpu"))
