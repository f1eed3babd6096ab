"""An output folder loses nothing: neither its other rows nor a user's files."""

import shutil
from pathlib import Path

import pytest
import xarray as xr

import harness
from harness.results.folder import read_folder

no_figures = pytest.mark.usefixtures("without_figures")
OTHER = "models.other={name='dncnn', depth=2, width=2}"


@no_figures
def test_only_keeps_the_other_rows_and_models_even_without_their_store(run_tiny):
    whole = run_tiny(OTHER, "baseline=other")
    previews = len(read_folder(Path("out")).previews)
    shutil.rmtree("results/store")
    assert run_tiny(OTHER, "baseline=other", only=["net"]).model.values.tolist() == ["net"]
    kept = harness.load_results("out")
    xr.testing.assert_equal(kept[["psnr", "macs", "status", "recipe"]], whole[["psnr", "macs", "status", "recipe"]])
    assert harness.load_model("out/models/other/seed-0") is not None
    assert len(read_folder(Path("out")).previews) == previews
    assert set(harness.compare("out").baseline) == {"other"}


@no_figures
def test_rows_with_other_seeds_metrics_and_conditions_stay_as_they_were(run_tiny):
    run_tiny("seeds=[0, 1]")
    before = harness.compare("out").set_index("model")
    run_tiny(OTHER, "seeds=[2]", "task.sigma=15", 'metrics=["mse"]', only=["other"])
    after = harness.compare("out").set_index("model")
    assert after.psnr[["net", "identity"]].tolist() == before.psnr.tolist()
    assert (after.seeds.tolist(), after.sigma.tolist()) == ([2, 2, 1], [25, 25, 15])


@no_figures
def test_results_that_do_not_fit_beside_the_new_ones_move_aside_whole(run_tiny):
    whole = run_tiny()
    run_tiny("data.limit.test=2", only=["identity"])
    assert harness.load_results("out/earlier-1").psnr.equals(whole.psnr)
    assert harness.load_model("out/earlier-1/models/net/seed-0") is not None


@pytest.mark.parametrize("name", ["table.csv", "index.json", "results.nc", "report.html"])
def test_a_users_file_in_the_output_folder_stops_the_run_before_any_work(command, tiny_suite, stored, name):
    Path(name).write_text("mine")
    ended = command("run", tiny_suite, "--out", ".")
    assert (ended.status, Path(name).read_text(), stored("trainings")) == (2, "mine", {})
    assert f"{name} would be overwritten" in ended.err


def test_an_edited_table_is_kept_beside_the_new_one(run_tiny):
    run_tiny(only=["identity"])
    Path("out/table.tex").write_text("my caption")
    run_tiny(only=["identity"])
    assert Path("out/table.edited-1.tex").read_text() == "my caption"
    assert "booktabs" in Path("out/table.tex").read_text()


@no_figures
def test_an_archive_replaces_only_an_archive(run_tiny, command):
    run_tiny()
    assert [command("store", "export", name).status for name in ("a.zip", "a.zip", "suite.toml")] == [0, 0, 2]


@pytest.mark.parametrize("out", ["train/out", "train"])
def test_the_harnesss_own_files_are_never_data(run_tiny, stored, out):
    cubes = [run_tiny("data.test=[]", "data.split.test=0.3", "baseline=identity", out=out) for _ in range(2)]
    assert list(Path(out).glob("figures/*.png"))
    Path(out, ".harness-files").unlink()  # As in a folder of version 0.3.0.
    assert len(harness.list_images(Path("train"))) == 6
    assert cubes[0].image.equals(cubes[1].image) and len(stored("trainings")) == 1
