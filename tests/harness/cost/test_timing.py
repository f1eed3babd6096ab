import pytest
import torch
from rich.console import Console
from torch import nn

from harness.cost import Count, PartCount, Timing, hardware, measure, profile_table, timing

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


def test_profile_shows_parts_units_size_and_what_is_missing():
    parts = {"encoder": PartCount(0, 0, 2_000_000), "head": PartCount(72, 73_728, 0)}
    row = Count(72, 73_728, 2_500_000, ("lgamma",), parts), Timing(0.004, 3_000_000, {"encoder": 0.002, "head": 0.001})
    console = Console(width=80, record=True)
    console.print(profile_table({"[b]x": row}, "1x32x32", "a CPU"))
    lines = [" ".join(line.split()) for line in console.export_text().splitlines()]
    assert "[b]x 72 ≥ 73.7 k ≥ 2.50 M 4.00 ms 3.00 MB" in lines
    assert "encoder 0 0 2.00 M 2.00 ms" in lines
    assert "(the rest) 0 0 500 k 1.00 ms" in lines
    assert all(text in " ".join(lines) for text in ("1x32x32", "a CPU", "Not counted: lgamma"))
