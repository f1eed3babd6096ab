"""From a suite to its table: what is ranked with what, and which images count."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import harness
from harness.report.model.building import build_table
from harness.report.tables.markdown import to_markdown
from harness.results.folder import read_folder
from harness.store.records import Machine

pytestmark = pytest.mark.usefixtures("without_figures")
NET = "name='dncnn', depth=2, width=2"


def rows(*folders, **choices):
    return harness.compare(*folders, **choices).set_index("model")


def text(*folders):
    return to_markdown(build_table([Path(folder) for folder in folders]))


@pytest.mark.parametrize("swept", ["models.c.train.steps", "train.steps"])
def test_a_model_with_its_own_steps_stands_apart_from_a_sweep_of_steps(run_tiny, swept):
    run_tiny(f"models.b={{{NET}, train.steps=40}}", f"models.c={{{NET}}}", f'sweep."{swept}"=[6, 8]')
    found = harness.compare("out").groupby("model")
    assert found.group.agg(set)[["net", "b"]].tolist() == [{"trained"}, {"trained differently"}]
    assert not found.psnr_best.any()["b"]
    assert "Trained with steps 40, not 6" in text("out")


def test_sweeps_of_the_fraction_of_different_images_are_not_one_recipe(run_tiny, write_photos):
    write_photos("other", 6)
    sweep = 'sweep."train.fraction"=[0.5, 1.0]'
    run_tiny(sweep, only=["net"], out="a")
    run_tiny(sweep, f"models.b={{{NET}}}", "data.train.path=other", only=["b"], out="b")
    assert rows("a", "b").group.nunique() == 2
    assert "Trained with other images" in text("a", "b")


def test_validation_images_and_folds_are_part_of_the_recipe_and_names_are_not(run_tiny, write_photos):
    write_photos("val", 2)
    run_tiny(f"models.same={{{NET}}}", only=["net", "same"], out="plain")
    changes = {"val": "data.val={name='folder', path='val'}", "folds": "data.folds=2", "named": "data.train.label=x"}
    for label, change in changes.items():
        run_tiny(f"models.{label}={{{NET}}}", change, only=[label], out=f"out-{label}")
    found = rows("plain", *(f"out-{label}" for label in changes)).query("split == 'test'")
    assert found.index[found.group == "trained"].tolist() == ["net", "same", "named"]
    assert found.notes[["val", "folds"]].tolist() == [
        "Trained with val val, not none.",
        "Trained with folds 2, not none.",
    ]


def test_two_cross_validations_are_both_kept_in_any_order(run_tiny):
    for seed in (0, 1):
        run_tiny("data.folds=3", f"data.split.seed={seed}", only=["net"], out=f"s{seed}")
    alone = sorted(score for folder in ("s0", "s1") for score in rows(folder).psnr)
    assert sorted(rows("s0", "s1").psnr) == sorted(rows("s1", "s0").psnr) == alone
    assert len(set(alone)) == 4


def test_a_changed_task_is_not_ranked_with_the_old_one(run_tiny):
    run_tiny(only=["net"], out="one")
    cube = run_tiny(only=["identity"], out="other")
    cube.assign(task_code=cube.task_code.copy(data=["edited"])).to_netcdf("other/results.nc")
    assert harness.compare("one", "other").section.nunique() == 2


def test_the_group_is_the_unit_of_the_interval(run_tiny, write_photos):
    for patient in range(4):
        write_photos(f"patients/{patient}", 5)
    cube = run_tiny("data.test={name='folder', path='patients', groups='subfolder'}", "baseline=identity").sel(seed=0)
    net, identity = (cube.psnr.sel(model=label) for label in ("net", "identity"))
    expected = stats.ttest_1samp((net - identity).groupby("group").mean(), 0).confidence_interval()
    assert rows("out").loc["net", ["psnr_diff_low", "psnr_diff_high"]].tolist() == pytest.approx(expected)
    assert "paired over the 4 groups of images" in text("out")
    gain = (net - identity).expand_dims("seed")
    assert harness.ratio(gain, gain * 0 + 1)[1:] == pytest.approx(expected)


def test_an_image_that_is_reproduced_exactly_is_named_and_left_out(run_tiny):
    cv2.imwrite("test/black.png", np.zeros((24, 32), np.uint8))
    cube = run_tiny("task.noise=speckle")
    assert cube.psnr.sel(model="identity", image="test/black.png") == 200
    assert rows("out").psnr.tolist() == pytest.approx(
        cube.psnr.drop_sel(image="test/black.png").mean(["seed", "image"])
    )
    assert rows("out").psnr.tolist() == pytest.approx(cube.psnr.where(cube.left_out == "").mean(["seed", "image"]))
    assert "test/black.png, reproduced exactly by" in text("out")


def test_without_noise_every_image_is_exact_and_counts(run_tiny):
    run_tiny("task.sigma=0", only=["identity"])
    assert rows("out").loc["identity", ["psnr", "images"]].tolist() == [200, 3]


def test_a_flat_image_picks_no_checkpoint(run_tiny, write_photos, stored):
    write_photos("val", 2)
    options = "task.noise=speckle", "data.val={name='folder', path='val'}"
    before = run_tiny(*options)
    cv2.imwrite("val/black.png", np.zeros((24, 32), np.uint8))
    assert run_tiny(*options).val_psnr.equals(before.val_psnr)
    assert len(stored("trainings")) == 1


@pytest.fixture
def segment(write_scans):
    """Scores a model that finds nothing on these masks."""

    def run(masks, classes=2):
        Path("masks.toml").write_text(f"""
            task = {{ name = "segmentation", size = 16, classes = {classes} }}
            profile_size = [16, 16]
            data.test = {write_scans("scans", masks)}
            models.nothing = {{ name = "constant_class", answer = 0 }}
        """)
        harness.run("masks.toml", "out", quiet=True)
        return rows("out")

    return run


def filled(rows, value=1):
    return np.broadcast_to(np.arange(20)[:, None] < rows, (20, 20)) * value


def test_empty_masks_are_counted_and_shown_apart(segment):
    found = segment([filled(5), filled(0), filled(9), filled(0)])
    columns = ["dice", "sensitivity", "specificity", "dice_on_empty", "empty_images"]
    assert found.loc["nothing", columns].tolist() == [0, 0, 1, 1, 2]
    assert found.loc["all object", "dice_on_empty"] == 0
    assert "2 of the 4 masks are empty" in text("out") and "Dice on empty masks" in text("out")


def test_every_segmentation_table_has_the_best_constant_answer(segment):
    assert segment([filled(15), filled(17)]).dice["all object"] == pytest.approx((30 / 35 + 34 / 37) / 2)
    found = segment([filled(2) + filled(18, 2)[::-1], filled(9, 2), filled(4)], classes=3)
    assert found.dice["all class 2"] == pytest.approx((36 / 38 / 2 + 18 / 29) / 3)


def test_a_sweep_gives_validation_scores_and_bold_does_not_follow_the_test(run_tiny):
    sweep = 'sweep."train.lr"=[1e-5, 1e-2]', f"models.b={{{NET}}}"
    run_tiny(*sweep)
    assert not harness.compare("out").psnr_best.any()
    assert "ranked only by validation scores" in text("out")
    run_tiny(*sweep, "data.split.val=0.3")
    found = harness.compare("out").query("group == 'trained'")
    assert found.val_psnr.notna().all() and found.psnr_best.any()
    assert set(found.index[found.psnr_best]) <= set(found.groupby("model").val_psnr.idxmax())


def test_under_cross_validation_the_gallery_has_the_worst_images_of_all_folds(run_tiny, write_photos):
    write_photos("train", 30)
    cube = run_tiny("data.folds=5", only=["identity"]).sel(model="identity")
    held_out = cube.psnr.where(cube.split == "cv", drop=True).mean(["seed", "fold"]).to_series()
    shown = {it.image for it in read_folder(Path("out")).previews if it.worst and it.image.startswith("train/")}
    assert shown == set(held_out.nsmallest(2).index)


def test_a_training_keeps_its_own_machine_when_it_is_reported_on_another(run_tiny, command, monkeypatch):
    there = Machine("Far GPU", 7, {"torch": "2.0"})
    with monkeypatch.context() as patch:
        patch.setattr("harness.execution.training.loop.this_machine", lambda device: there)
        seconds = run_tiny(store="far", out="far-out").training_seconds.sel(model="net").item()
    command("store", "export", "work.zip", "--store", "far")
    command("store", "import", "work.zip")
    run_tiny()
    assert command("report", "out", "--out", "report").status == 0
    row = pd.read_csv("report/table.csv").iloc[0]
    facts = [row.training_device, row.training_threads, row.training_versions, row.training_seconds]
    assert facts == ["Far GPU", 7, '{"torch": "2.0"}', pytest.approx(seconds)]
    assert "device Far GPU; threads 7" in Path("report/report.html").read_text("utf-8")


def test_validation_images_under_other_names_train_nothing(run_tiny, write_photos, stored):
    write_photos("val", 3)
    first = run_tiny("data.val={name='folder', path='val'}", "train.select=best")
    trainings = stored("trainings")
    shutil.move("val", "held")
    Path("held/0.png").rename("held/z.png")
    renamed = "data.val={name='folder', path='held'}", "data.train.label=other", "train.select=best"
    assert run_tiny(*renamed).psnr.equals(first.psnr)
    assert stored("trainings") == trainings
    assert run_tiny(*renamed, store="empty").val_psnr.equals(first.val_psnr)


def test_a_loss_with_other_options_is_another_recipe(run_tiny):
    run_tiny("train.loss=log_l2", f"models.b={{{NET}, train.loss={{log_l2={{floor=0.1}}}}}}")
    assert rows("out").notes["b"] == "Trained with loss_options {log_l2={floor=0.1}}, not none."


@pytest.mark.parametrize("of_0_3", [False, True])
def test_the_cube_says_which_point_and_recipe_are_the_suites_own(run_tiny, of_0_3):
    own = f"models.a={{{NET}, train={{steps=9, loss='l2'}}}}"
    cube = run_tiny(own, "train={loss={l1=1}}", 'sweep={"train.loss"=[{l2=1}, {l1=1}]}')
    if of_0_3:
        cube = cube.drop_vars(["held_out_in", "recipe_source", "left_out"])
        cube.drop_attrs(deep=False).assign_attrs({k: v for k, v in cube.attrs.items() if k != "reference"}).to_netcdf(
            "out/results.nc"
        )
    assert rows("out").group["a"] == "trained differently"
    assert set(rows("out").reference["net"]) == {"net (loss: l1=1)"}
