import shutil
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("without_figures")


def test_exported_work_is_not_repeated_elsewhere(run_tiny, command, stored):
    first = run_tiny(store="here")
    run_tiny("train.lr=0.5", store="here")
    assert command("store", "export", "work.zip", "suite.toml", "--store", "here").status == 0
    shutil.rmtree("here")
    assert command("store", "import", "work.zip").out == "Added 7 records; 0 were there already.\n"
    before = stored("trainings") | stored("evaluations")
    assert run_tiny().psnr.equals(first.psnr)
    assert stored("trainings") | stored("evaluations") == before


@pytest.mark.parametrize("name", ["../outside.json", f"evaluations/{'0' * 24}.json"])
def test_nothing_is_imported_from_a_bad_archive(run_tiny, command, name):
    run_tiny(store="here")
    command("store", "export", "work.zip", "--store", "here")
    with zipfile.ZipFile("work.zip", "a") as archive:
        archive.writestr(name, "{}")
    assert command("store", "import", "work.zip").status == 2
    assert not Path("results").exists()


def test_prune_deletes_only_on_request_and_keeps_what_a_suite_uses(run_tiny, command, stored):
    run_tiny()
    kept = stored("trainings") | stored("evaluations")
    run_tiny("train.lr=0.5")
    assert "Nothing was deleted" in command("store", "prune", "--keep", "suite.toml").out
    command("store", "prune", "--yes")
    assert len(stored("trainings")) == 2
    command("store", "prune", "--keep", "suite.toml", "--yes")
    assert stored("trainings") | stored("evaluations") == kept
