import time
from pathlib import Path

import pytest

import harness

SEEDS = "seeds=[0, 1]"


def test_workers_give_the_serial_scores_and_survive_a_crash(run):
    serial = run(SEEDS, store="other")
    cube = run(SEEDS, "models.crash={name='trouble', fault='crash'}", jobs=2)
    assert cube.psnr.sel(model=serial.model).equals(serial.psnr)
    assert all("worker process died" in reason for reason in cube.reason.sel(model="crash").values)


def test_a_job_array_gives_the_serial_scores(run, stored):
    Path("cluster.toml").write_text('executor = "local"\ncpus = 1\narray_size = 2')
    serial = run(SEEDS, store="other")
    assert (run(SEEDS, slurm="cluster.toml").status == "pending").any()
    for _ in range(300):
        cube = run(SEEDS, slurm="cluster.toml")
        if not stored("submissions"):
            break
        time.sleep(1)
    assert cube.psnr.equals(serial.psnr)
    assert cube.latency.notnull().all()
    assert len(list(Path("results/store/slurm").glob("[0-9]*"))) == 2  # One share and the costs, each submitted once.


def test_a_mistake_in_the_cluster_file_is_named(run):
    Path("cluster.toml").write_text('partiton = "gpu"')
    with pytest.raises(harness.InputError, match=r"cluster\.toml: partiton: unknown key\. Did you mean 'partition'"):
        run(slurm="cluster.toml")
