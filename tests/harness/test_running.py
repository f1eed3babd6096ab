import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import xarray as xr

import harness

no_figures = pytest.mark.usefixtures("without_figures")


def test_a_run_writes_a_folder_that_stands_alone(command, tiny_suite):
    ended = command("run", tiny_suite, "--set", "seeds=[0, 1]")
    assert ended.status == 0
    assert "budget full" in ended.out.splitlines()[0]
    out = Path(shutil.move("results/suite-full", "copy"))
    for folder in ("results", "train", "test"):
        shutil.rmtree(folder)
    with xr.open_dataset(out / "results.nc") as cube:
        assert dict(cube.psnr.sizes) == {"model": 2, "seed": 2, "image": 3}
        assert cube.image.values.tolist() == ["test/0.png", "test/1.png", "test/2.png"]
        assert (cube.status.dims, cube.macs.dims) == (("model", "seed"), ("model",))
        assert cube.parameters.values.tolist() == [40 + 144 + 8 + 37, 0]
        assert cube.macs_learned.sel(model="net") == 16 * 16 * (36 + 144 + 36)
        assert (cube.attrs["format_version"], cube.attrs["protocol"], cube.macs.input_size) == (
            1,
            "standard",
            "1x16x16",
        )
        assert f"{float(cube.psnr.sel(model='identity').mean()):.2f}" in ended.out
    assert {"report.html", "table.md", "table.tex", "table.csv"} <= {path.name for path in out.iterdir()}
    assert harness.load_model(out / "models/net/seed-1")(torch.rand(1, 1, 5, 5)).shape == (1, 1, 5, 5)
    assert command("report", out, "--out", "again").status == 0
    assert Path("again/table.md").read_bytes() == (out / "table.md").read_bytes()


@no_figures
def test_known_scores_guard_the_revisions_of_training_and_evaluation(run_tiny):
    scores = run_tiny("train.steps=20", "train.lr=0.01").psnr.mean(["seed", "image"])
    assert scores.values.tolist() == pytest.approx([21.5382, 20.4150], abs=5e-3)


@no_figures
def test_finished_work_is_not_repeated(run_tiny, stored):
    first, before = run_tiny(), [stored(kind) for kind in ("trainings", "evaluations", "costs")]
    assert run_tiny().identical(first)
    assert [stored(kind) for kind in ("trainings", "evaluations", "costs")] == before


@no_figures
def test_new_metrics_perturbations_labels_and_suites_retrain_nothing(run_tiny, stored, tiny_suite):
    first, trainings, evaluations = run_tiny(), stored("trainings"), stored("evaluations")
    Path("other.toml").write_text(tiny_suite.read_text().replace("models.net", "models.renamed"))
    more = ['metrics=["mse", "psnr"]', 'perturbations=[{name="translate", pixels=2}, {name="noise", sigma=50}]']
    cube = harness.run("other.toml", overrides=more, quiet=True)
    assert stored("trainings") == trainings
    assert evaluations.items() < stored("evaluations").items()
    assert (cube.psnr.sel(perturbation="none").values == first.psnr.values).all()
    assert cube.target.values.tolist() == ["unmoved", "unmoved", "moved", "unmoved"]
    assert cube.strength.values.tolist() == [0, 2, 2, 50]


@no_figures
def test_a_test_time_option_shares_its_training(run_tiny, stored):
    small = "models.m6={width=4, encoder={J=1, L=2}}"
    cube = run_tiny(small, 'sweep."models.m6.skip.test_shuffle"=["none", "phase"]', only=["m6"])
    assert len(stored("trainings")) == 1
    assert cube.psnr.diff("models.m6.skip.test_shuffle").any()


@no_figures
@pytest.mark.parametrize(
    ("change", "told"),
    [
        ("train.lr=0.002", "train.lr: 0.001 → 0.002"),
        ("train.precision=bfloat16", "train.precision: float32 → bfloat16"),
        ("train.loss=l2", "l2"),
        ("task.sigma=15", "task.sigma: 25.0 → 15.0"),
        ("models.net.width=5", "model.width: 4 → 5"),
        ("train.fraction=0.5", "training data changed"),
    ],
)
def test_changed_work_is_never_served_from_the_store(run_tiny, stored, command, change, told):
    run_tiny()
    assert told in command("status", "suite.toml", "--set", change).out
    run_tiny(change)
    assert len(stored("trainings")) == 2


@no_figures
def test_an_edited_image_is_noticed(run_tiny, stored, write_photos):
    first = run_tiny()
    write_photos("new", 2)
    shutil.copy("new/0.png", "test/1.png")
    changed = (run_tiny().psnr != first.psnr).all("model").squeeze().values.tolist()
    assert (changed, len(stored("trainings"))) == ([False, True, False], 1)
    shutil.copy("new/1.png", "train/0.png")
    run_tiny()
    assert len(stored("trainings")) == 2


@no_figures
def test_noise_depends_on_the_seed_and_the_label_alone(run_tiny):
    whole = run_tiny("seeds=[0, 1]").psnr.sel(model="identity")
    Path("test/0.png").unlink()
    alone = run_tiny("seeds=[1]", only=["identity"]).psnr.sel(model="identity")
    assert (alone == whole).all()
    assert whole.diff("seed").all()


@no_figures
def test_sweeps_become_dimensions_and_untouched_runs_are_shared(run_tiny, stored):
    cube = run_tiny('sweep={"models.net.width"=[2, 4], "train.loss"=["l1", {l2=1}]}')
    assert cube.psnr.dims == ("model", "seed", "image", "models.net.width", "train.loss")
    assert cube["train.loss"].values.tolist() == ["l1", "l2=1"]
    assert (len(stored("trainings")), len(stored("evaluations"))) == (4, 2 * 5)
    assert len(set(cube.identity.values.flat)) == 5
    assert len(list(Path("out/models/net").iterdir())) == 4


@no_figures
def test_the_best_checkpoint_is_chosen_on_validation_data(run_tiny, write_photos):
    write_photos("val", 2)
    val = '{name="folder", path="val", label="val"}'
    cube = run_tiny(f"data.val={val}", "train={select='best', steps=40, lr=0.3, validations=40, patience=3}")
    curve = pd.read_csv("out/models/net/seed-0/curve.csv")
    assert curve.val_psnr.idxmax() == len(curve) - 4 < 36
    # The cube's score is taken anew, from the stored weights.
    assert cube.val_psnr.sel(model="net").item() == pytest.approx(curve.val_psnr.max(), abs=1e-9)


@no_figures
def test_trained_weights_say_what_they_were_trained_for(run_tiny):
    first = run_tiny()
    reused = "models.old.weights=out/models/net/seed-0"
    cube = run_tiny(reused, 'sweep."task.sigma"=[25, 50]', only=["old"], out="second").squeeze()
    assert (cube.psnr.sel({"task.sigma": 25}).values == first.psnr.sel(model="net", seed=0).values).all()
    assert cube.origin.values.tolist() == ["pretrained"] * 2
    assert ["trained for sigma = 25" in note for note in cube.note.values] == [False, True]
    with pytest.raises(harness.InputError, match="are for depth = 3"):
        run_tiny(reused, "models.old.depth=4")
    with pytest.raises(harness.InputError, match="a training image of net/seed-0"):
        run_tiny(reused, "data.test.path=train", only=["old"])


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("executed"),)


def test_a_pickled_object_is_refused_without_being_executed(command, tiny_suite):
    torch.save({"model.0.weight": Trap()}, "trap.pth")
    ended = command("run", tiny_suite, "--set", "models.net.weights=trap.pth")
    assert ended.status == 2
    assert "pickled object" in ended.err
    assert not Path("executed").exists()


def test_missing_weights_and_left_out_models_do_not_stop_the_rest(command, tiny_suite):
    ended = command("run", tiny_suite, "--set", "models.dncnn.weights=dncnn_25", "--set", 'leave_out=["net"]')
    cube = harness.load_results("results/suite-full").sel(seed=0)
    assert (ended.status, cube.status.values.tolist()) == (0, ["left out", "done", "not run"])
    assert "weights/dncnn_25.pth" in Path("results/suite-full/table.md").read_text("utf-8").replace("\\", "")


@no_figures
def test_a_loss_that_reaches_no_parameter_is_noted(run_tiny):
    cube = run_tiny("models.m6={width=4, encoder={J=2, L=2}}", "train.loss={l1=1, phase_tv=1}", only=["m6"])
    assert cube.note.item() == "the loss phase_tv reaches no parameter, so it has no effect"


@no_figures
def test_folders_with_two_definitions_of_one_metric_are_not_ranked_together(run_tiny):
    run_tiny(only=["net"], out="one")
    cube = run_tiny(only=["identity"], out="other")
    assert harness.compare("one", "other").section.nunique() == 1
    cube.psnr.attrs["definition"] = "changed"
    cube.to_netcdf("other/results.nc")
    assert harness.compare("one", "other").section.nunique() == 2


def test_labels_never_leave_the_output_folder(run_tiny):
    labels = ["../x", "<b>x</b>", "50%_a&b", "=1+1", "[red]x", "X", "x", ".."]
    cube = run_tiny(
        *(f"models.{json.dumps(label)}={{name='dncnn', depth=2, width=1}}" for label in labels), only=labels
    )
    assert cube.model.values.tolist() == labels
    assert len({path.name.lower() for path in Path("out/models").iterdir() if (path / "seed-0").is_dir()}) == len(
        labels
    )
    assert {path.name for path in Path().iterdir()} == {"out", "results", "suite.toml", "test", "train"}


@no_figures
def test_reported_figures_stand_only_beside_their_whole_dataset(run_tiny):
    figure = "reported.X={source='s', dataset='test', conditions={sigma=25}, scores={psnr=30}}"
    assert json.loads(run_tiny(figure, only=["identity"]).attrs["reported"])[0]["scores"] == {"psnr": 30}
    assert run_tiny(figure, "data.limit.test=2", only=["identity"]).attrs["reported"] == "[]"


@no_figures
def test_a_dry_run_lists_runs_estimates_and_does_nothing(command, run_tiny, stored):
    run_tiny(only=["identity"])
    lines = command("run", "suite.toml", "--dry-run").out.splitlines()
    assert [line.split()[:4] for line in lines[1:3]] == [
        ["net,", "seed", "0", "due"],
        ["identity,", "seed", "0", "done"],
    ]
    assert lines[-1].startswith("In all, with --jobs 1: about 0:00:")
    assert "will not fit" in command("run", "suite.toml", "--dry-run", "--set", "train={batch=65536, crop=8192}").out
    assert stored("trainings") == {}


def test_profile_needs_no_data(command):
    ended = command("profile", "bsd68_sigma25", "--only", "m6", "--only", "dncnn", "--size", "32x64", "--json")
    models = json.loads(ended.out)["models"]
    assert (models["m6"]["parameters"], models["dncnn"]["parameters"]) == (263_456, 555_137)
    assert models["m6"]["macs_learned"] == pytest.approx(4.31e9 / 8, rel=0.01)
    assert models["m6"]["parts"]["encoder"]["macs_fixed"] > 0
    assert command("profile", "bsd68_sigma25", "--size", "big").status == 2


@pytest.mark.cuda
@no_figures
def test_a_gpu_gives_the_scores_of_the_cpu(run_tiny):
    run_tiny(device="cuda")
    reused = "models.old.weights=out/models/net/seed-0"
    on_cpu, on_gpu = (run_tiny(reused, only=["old"], device=it, store=it, out=f"out-{it}") for it in ("cpu", "cuda"))
    xr.testing.assert_allclose(on_cpu.psnr, on_gpu.psnr, atol=1e-3)


def test_an_ascii_log_does_not_end_a_run(tiny_suite):
    arguments = [sys.executable, "-m", "harness", "run", tiny_suite, "--only=identity", "--set=title=σ"]
    ended = subprocess.run(arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert (ended.returncode, ended.stdout[:6]) == (0, rb"\u03c3")
