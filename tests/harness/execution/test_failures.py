from pathlib import Path

import numpy as np
import pytest
import torch
import xarray as xr

import harness

FAULTS = {
    "exception": "KeyError: 'my own mistake' (",
    "memory": "allocate",
    "nan loss": "the loss became NaN",
    "infinite output": "output holds NaN or infinity",
}


def test_each_failure_is_recorded_and_the_other_runs_finish(command):
    faulty = [f"--set=models.'{fault}'={{name='trouble', fault='{fault}'}}" for fault in FAULTS]
    assert command("run", "suite.toml", "--plugin", "trouble.py", "--out", "out", *faulty).status == 1
    cube = harness.load_results("out").sel(seed=0)
    assert cube.status.values.tolist() == ["done", "done"] + ["failed"] * len(FAULTS)
    for fault, reason in FAULTS.items():
        assert reason in cube.reason.sel(model=fault).item()
        assert cube.psnr.sel(model=fault).isnull().all()
    assert "trouble.py, line" in cube.reason.sel(model="exception").item()
    assert "Traceback" in Path("out/logs/exception/seed-0.log").read_text()
    assert "failed  exception, seed 0: KeyError" in command("status").out


def test_a_failed_run_is_tried_again(run, monkeypatch):
    monkeypatch.setenv("WIDEST", "20")
    assert run().status.sel(model="net") == "failed"
    monkeypatch.delenv("WIDEST")
    assert run().status.sel(model="net") == "done"
    assert not any(Path("out").glob("logs/*/*"))


def test_scoring_falls_back_to_tiles_when_memory_runs_out(run, monkeypatch, write_photos):
    write_photos("test", 1, size=(40, 700))
    whole = run(store="other")
    monkeypatch.setenv("WIDEST", "200")
    assert run().psnr.values == pytest.approx(whole.psnr.values, abs=1e-3)


def test_a_model_that_crashes_wherever_it_runs_takes_only_its_worker_down(start):
    faults = ("crash in every pass", "crash when built")
    assert start("--jobs=2", *(f"--set=models.'{it}'={{name='trouble', fault='{it}'}}" for it in faults)).wait() == 1
    cube = harness.load_results("out").sel(seed=0)
    assert cube.status.values.tolist() == ["done", "done", "failed", "failed"]
    assert cube.latency.notnull().values.tolist() == [True, True, False, False]
    assert "crash in native code" in Path("out/table.md").read_text("utf-8")


def test_a_model_that_cannot_train_on_one_image_is_refused_before_any_work(command, write_scans, stored):
    scans = write_scans("scans", [np.eye(16)] * 4)
    Path("masks.toml").write_text(f"""
        task = {{ name = "segmentation", size = 32 }}
        data = {{ train = {scans}, split.test = 0.3 }}
        train = {{ steps = 1, batch = 1 }}
        models.deeplab = {{ name = "smp", architecture = "deeplabv3plus" }}
        models.unet = {{ name = "smp" }}
    """)
    ended = command("run", "masks.toml")
    assert (ended.status, stored("trainings")) == (2, {})
    assert "models.deeplab: train.batch = 1" in ended.err and "unet" not in ended.err


PRECISION = """
import torch, harness
{setting}

class Exact(torch.nn.Conv2d):
    def __init__(self) -> None:
        super().__init__(1, 1, 1)

    def forward(self, x):
        if self.training or x.shape[-2:] == (24, 32):
            for kind in (torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.mkldnn.matmul):
                assert kind.fp32_precision == "ieee"
        return super().forward(x)

@harness.hookimpl
def harness_models():
    return {{"exact": Exact}}
"""


@pytest.mark.parametrize(
    "setting",
    [
        "torch.backends.fp32_precision = 'ieee'",
        "torch.backends.fp32_precision = 'tf32'",
        "torch.set_float32_matmul_precision('medium')",
    ],
)
def test_training_and_scoring_are_in_true_float32_whatever_a_plugin_sets(start, setting):
    Path("exact.py").write_text(PRECISION.format(setting=setting))
    assert start("--plugin=exact.py", "--set=models.exact={}").wait() == 0


def test_a_large_image_is_scored_in_exact_tiles_from_the_start(run, monkeypatch, write_photos):
    write_photos("test", 1, size=(500, 2200))
    with monkeypatch.context() as patch:
        patch.setattr("harness.models.predictors.LARGEST_WHOLE", 10**9)
        patch.setattr("harness_plugins.metrics.fidelity.STRIP_VALUES", 10**9)
        whole = run(store="other")
    widths = []

    def note_width(module, inputs):
        if isinstance(module, torch.nn.Conv2d):
            widths.append(int(inputs[0].shape[-1]))

    with torch.nn.modules.module.register_module_forward_pre_hook(note_width):
        monkeypatch.setattr("harness_plugins.metrics.fidelity.STRIP_VALUES", 10**5)
        xr.testing.assert_allclose(run()[["psnr", "ssim"]], whole[["psnr", "ssim"]], atol=1e-5)
    assert max(widths) <= 704
