from pathlib import Path

import pytest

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
