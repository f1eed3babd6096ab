import pytest

import harness
from harness.suite.files import read_toml, shipped_suites

SUITES = {name: read_toml(path) for name, path in shipped_suites().items()}
DENOISING = [name for name, table in SUITES.items() if "denoising" in str(table["task"])]
pytestmark = pytest.mark.usefixtures("without_figures")


def test_every_suite_has_the_three_budgets():
    assert {name for name, table in SUITES.items() if not table["budget"].keys() >= {"quick", "smoke"}} == set()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.mark.parametrize("name", DENOISING)
def test_every_denoising_suite_runs_at_smoke(name, store, write_photos):
    for role in ("train", "test"):
        write_photos(role, 4, size=(48, 64))
    stand_ins = [f'data.{role}={{ name = "folder", path = "{role}" }}' for role in ("train", "test")]
    cube = harness.run(name, budget="smoke", store=store, overrides=stand_ins * (name != "quickstart"), quiet=True)
    assert set(cube.status.values.flat) <= {"done", "left out", "not run"}
    assert all("HARNESS_OFFLINE" in reason for reason in cube.reason.values[cube.status.values == "not run"])
    assert (cube.psnr.notnull() == (cube.status == "done")).all()
    assert cube.psnr.count() >= 2


@pytest.mark.real_data
def test_the_headline_suite_runs_on_the_real_data():
    psnr = harness.run("bsd68_sigma25", budget="smoke", quiet=True).psnr.squeeze()
    assert psnr.sel(model=["identity", "dncnn"]).values.tolist() == pytest.approx([20.52, 25.92], abs=0.01)
