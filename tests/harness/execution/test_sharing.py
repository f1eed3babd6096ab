import itertools
import signal
from pathlib import Path

import pytest
import torch

from harness.execution.sharing import _Recording
from harness.store.records import Trained
from harness.store.store import Store

PLUGINS = """
import os, signal
from typing import Annotated
import torch, harness
from torch import nn


class Differences(nn.Module):
    def __init__(self, quirk: str = "") -> None:
        super().__init__()
        self.quirk, self.calls, self.own = quirk, 0, torch.Generator().manual_seed(1)
        self.norm = nn.BatchNorm2d(1, affine=False) if quirk == "running statistics" else nn.Identity()
        self.scale = torch.rand(()) if quirk == "drawn when built" else 1.0

    def forward(self, x):
        if self.training:
            os.write(log := os.open("passes.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT), b".")
            os.close(log)
            if self.quirk == "counts":
                self.calls += 1
                x = x * (1 + (self.calls > 3))
            if self.quirk in ("noise", "own generator"):
                x = x + torch.rand(x.shape, generator=None if self.quirk == "noise" else self.own)
        x = self.norm(x) * self.scale
        return harness.Encoding(x, [x - x.roll(1, 3)])


class Net(nn.Module):
    def __init__(self, encoder: harness.Factory, width: int, fault: str) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(2, width, 3, padding=1), nn.Dropout(), nn.Conv2d(width, 1, 1))
        self.encoder, self.fault, self.steps = encoder(in_channels=1), fault, 0

    def forward(self, x):
        features, (band,) = self.encoder(x)
        self.steps += self.training
        if self.fault == "in place":
            band.mul_(2)
        if self.steps == 3 and self.fault == "exception":
            raise KeyError("mine")
        if self.steps == 3 and self.training and (self.fault == "crash" or "SIGNAL" in os.environ):
            signal.raise_signal(int(os.environ.pop("SIGNAL", signal.SIGKILL)))
        return self.body(torch.cat([features, band], 1))


def net(
    encoder: Annotated[harness.Factory, harness.Slot("encoder", default="differences")],
    width: int = 2,
    fault: str = "",
):
    return Net(encoder, width, fault)


@harness.hookimpl
def harness_encoders():
    return {"differences": Differences}


@harness.hookimpl
def harness_models():
    return {"trouble": net}
"""


@pytest.fixture(autouse=True)
def encoders(trouble):
    Path("trouble.py").write_text(PLUGINS)


def weights(store):
    store = Store(store)
    return {(it := store.read(Trained, key)).title: it.tensors for key in store.keys(Trained)}


@pytest.fixture
def alone(run):
    """Asserts that the models have the weights and scores that each gets in a run of its own."""

    def compare(cube, labels, *overrides):
        for label in labels:
            single = run(*overrides, only=[label], store="alone", out=f"alone-{label}")
            assert set(single.status.values.flat) == {"done"}
            assert single.psnr.sel(model=label).equals(cube.psnr.sel(model=label))
        together, apart = weights("results/store"), weights("alone")
        assert len(apart) == len(labels)
        torch.testing.assert_close({title: together[title] for title in apart}, apart, rtol=0, atol=0)

    return compare


def passes():
    return len(Path("passes.log").read_text())


def nets(**options):
    return [f"models.{label}={{name='trouble', {written}}}" for label, written in options.items()]


@pytest.mark.parametrize("encoder", ["scattering", "invariant_scattering", "stationary_wavelet"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_variants_of_m6_are_the_same_together_as_alone(run, alone, write_photos, monkeypatch, encoder, precision):
    replays, replay = itertools.count(), _Recording.replay
    monkeypatch.setattr(_Recording, "replay", lambda *arguments: (next(replays), replay(*arguments))[1])
    write_photos("val", 2)
    variants = {
        "a": "width=4",
        "b": "width=3, skip='modulus', gate='none', train={lr=0.01}",
        "c": "width=4, skip={name='polar', shuffle='phase'}, train={steps=4, loss='log_l2'}",
    }
    overrides = [f"models.{k}={{name='m6', encoder={{name='{encoder}', J=2}}, {v}}}" for k, v in variants.items()]
    overrides += [f"train.precision={precision}", "data.val={name='folder', path='val'}", "train.validations=2"]
    cube = run(*overrides, only=list(variants))
    assert next(replays) >= (6 + 4) + 2 * 3  # The steps and test images of all but one.
    alone(cube, variants, *overrides)


def test_a_users_encoder_makes_one_pass_per_step_for_all(run, alone):
    overrides = [*nets(b="width=3", c="width=4"), "train.steps=20"]
    cube = run(*overrides)
    assert passes() == 20 + 2 * 2  # Each of the two followers tries a copy twice.
    alone(cube, ["net", "b", "c"], *overrides)


@pytest.mark.parametrize("quirk", ["noise", "own generator", "counts", "running statistics", "drawn when built"])
def test_an_encoder_with_chance_or_a_state_gives_each_model_its_own_result(run, alone, quirk):
    encoder = f"encoder={{name='differences', quirk='{quirk}'}}"
    overrides = nets(a=f"{encoder}, train={{steps=3}}", b=f"width=3, {encoder}")
    alone(run(*overrides), ["a", "b"], *overrides)


def test_agreeing_with_one_encoder_is_no_reason_to_take_the_pass_of_another(run, start, alone):
    drawn = "encoder={name='differences', quirk='drawn when built'}"
    overrides = nets(a=drawn, b=f"width=3, {drawn}", c=f"width=3, {drawn}, train={{lr=0.01}}")
    start(*(f"--set={it}" for it in overrides), "--only=a", SIGNAL=str(int(signal.SIGTERM))).wait()
    alone(run(*overrides), ["a", "b", "c"], *overrides)  # b and c agree, and then catch up with a.


def test_a_model_that_writes_into_its_bands_harms_no_other(run, alone):
    overrides = nets(a="fault='in place'", b="width=3", c="width=3, fault='in place'", d="width=4")
    alone(run(*overrides), ["a", "b", "c", "d"], *overrides)


@pytest.mark.parametrize(("fault", "jobs"), [("exception", 1), ("crash", 2)])
def test_a_failure_stays_with_its_model(run, alone, fault, jobs):
    overrides = nets(bad=f"fault='{fault}'", b="width=3", c="width=4")
    cube = run(*overrides, jobs=jobs)
    assert cube.status.sel(model="bad").item() == "failed"
    alone(cube, ["net", "b", "c"], *overrides)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_group_goes_on_after_a_kill_with_a_new_member(run, start, alone, stored, number):
    overrides = nets(b="width=3")
    start(*(f"--set={it}" for it in overrides), SIGNAL=str(int(number)), HARNESS_CHECKPOINT_SECONDS="0").wait()
    assert len(stored("checkpoints")) == 2
    overrides += nets(late="width=4")
    alone(run(*overrides), ["net", "b", "late"], *overrides)


def test_passes_that_do_not_fit_in_memory_are_made_again(run, alone, monkeypatch):
    monkeypatch.setattr("harness.execution.job.memory_of", lambda device: 100)
    cube = run(*nets(b="width=3"))
    assert passes() == 2 * 6
    alone(cube, ["net", "b"], *nets(b="width=3"))


def test_a_training_resumes_with_the_threads_that_it_began_with(run, start):
    start(SIGNAL=str(int(signal.SIGTERM))).wait()
    torch.set_num_threads(2)
    assert run().training_threads.sel(model="net").item() == run(store="one", jobs=2).training_threads[0].item()
    assert torch.get_num_threads() == 2


def test_a_training_time_counts_the_passes_that_it_was_spared(run):
    Path("trouble.py").write_text(
        PLUGINS.replace("            os.close(log)", "            os.close(log); import time; time.sleep(0.05)")
    )
    seconds = run(*nets(b="width=3")).training_seconds.sel(model=["net", "b"])
    assert (seconds >= 6 * 0.05).all()
