import subprocess
import sys

import numpy as np
import pytest

from harness import InputError
from harness.report import compare
from harness.report.model.building import build_table
from harness.report.tables.markdown import to_markdown
from harness.results.schema import RecipeSource


def by_model(*folders, **choices):
    return compare(*folders, **choices).set_index("model")


def text(*folders, **choices):
    return to_markdown(build_table(folders, **choices))


def test_mean_spread_difference_and_cost(folder):
    scores = np.array([[30.0, 20.0], [32.0, 22.0], [34.0, 24.0]])
    rows = by_model(folder("a", {"x": {"scores": scores}, "y": {"scores": scores - 1}}, images=2, baseline="y"))
    assert rows.loc["x", ["psnr", "psnr_sd", "psnr_diff", "psnr_diff_low", "psnr_diff_high"]].tolist() == [
        27,
        2,
        1,
        1,
        1,
    ]
    assert rows.loc["x", ["parameters", "macs", "latency", "baseline"]].tolist() == [263_456, 5.31e9, 0.05, "y"]


@pytest.mark.parametrize(("pooled", "mean"), [("", 30.0), ("psnr", 22.97)])
def test_the_error_is_pooled_only_where_asked(folder, pooled, mean):
    results = folder(
        "a",
        {"x": {"scores": [[20, 40]], "pooled": pooled}, "y": {"scores": [[20, 20]], "pooled": pooled}},
        images=2,
        seeds=[0],
        baseline="y",
    )
    assert by_model(results).loc["x", ["psnr", "psnr_diff"]].tolist() == pytest.approx([mean, mean - 20], abs=0.005)
    assert ("pooled over images" in text(results)) == bool(pooled)


def test_duplicates_are_named_and_left_out_for_every_merged_row(folder):
    scores = {"scores": [[20, 30, 99]]}
    first = folder("a", {"x": scores}, images=3, seeds=[0], duplicates={"set/2.png": "train/7.png"})
    second = folder("b", {"y": scores}, images=3, seeds=[0])
    assert by_model(second, first).psnr.tolist() == [25, 25]
    assert "set/2.png = train/7.png" in text(second, first)


def test_only_equals_are_ranked_together(folder):
    models = {
        "long": {"mean": 31, "recipe": {"steps": 900}},
        "best": 28,
        "tied": 27.99,
        "worse": 26,
        "imagenet": {"mean": 30, "recipe": {"initialisation": "resnet"}},
        "published": {"mean": 29, "origin": "pretrained", "note": "trained for sigma = 50"},
        "identity": {"mean": 20, "origin": "fixed"},
    }
    results = folder("a", models, metrics=("psnr", "mse"), baseline="worse")
    rows = by_model(results)
    assert rows.index[rows.psnr_best].tolist() == ["best", "tied"]
    assert rows.index[rows.mse_best].tolist() == ["worse"]
    assert rows.index[rows.group == "trained differently"].tolist() == ["long", "imagenet"]
    assert rows.psnr_diff[["long", "published", "identity"]].tolist() == pytest.approx([5, 3, -6], abs=0.1)
    assert rows.notes["long"] == "Trained with steps 900, not 100."
    assert "Trained for sigma = 50" in text(results)


def test_bold_never_contradicts_a_star(folder):
    gap = np.array([[1.0, 2, 3, 4, 2]])  # p = 0.009: starred among 3 comparisons, not among 7
    models = {"x": {"scores": 25 - gap}, "y": {"scores": 25 + 0 * gap}}
    for others, starred in ((2, True), (6, False)):
        fixed = {f"f{n}": {"scores": 25 + 0 * gap, "origin": "fixed"} for n in range(others)}
        rows = by_model(folder(f"a{others}", models | fixed, images=5, seeds=[0], baseline="y"))
        assert (rows.psnr_diff_p["x"] < 0.05, rows.psnr_best["x"]) == (starred, not starred)


def test_a_tie_between_recipes_goes_to_the_suites_own(folder):
    models = {"own": {"recipe": {"steps": 900}, "recipe_source": RecipeSource.OWN_TABLE}, "common": 25}
    rows = by_model(folder("a", models))
    assert rows.group.tolist() == ["trained differently", "trained"]


@pytest.mark.parametrize(
    ("other", "conditions", "named"),
    [
        ({}, {"sigma": 50}, "sigma"),
        ({}, {"protocol": "paper"}, "protocol"),
        ({"budget": "quick"}, {}, "budget"),
        ({"pixels": "other"}, {}, "test data"),
        ({"images": 7}, {}, "test data"),
    ],
)
def test_what_differs_makes_sections(folder, other, conditions, named):
    both = folder("a", {"x": 25}, baseline="x"), folder("b", {"y": {"conditions": conditions}}, **other)
    rows = by_model(*both)
    assert rows.section.nunique() == 2
    assert rows.psnr_diff.isna().all() and not rows.psnr_best.any()
    assert f"The sections differ in {named}." in text(*both)


def test_scores_from_other_hardware_are_compared_and_its_latencies_are_not(folder):
    both = folder("a", {"x": 25}, baseline="x"), folder("b", {"y": 27}, device="a GPU")
    rows = by_model(*both)
    assert rows.psnr_diff["y"] == pytest.approx(2, abs=0.2)
    assert rows.latency.notna().to_dict() == {"x": True, "y": False}
    assert rows.macs.notna().all()
    assert "Timed on a GPU, so its latency is left out." in text(*both)
    assert by_model(*reversed(both)).latency.notna().to_dict() == {"x": False, "y": True}


def test_merging_keeps_whole_labels_and_pools_the_seeds_of_one_run(folder):
    first = folder("a", {"unet": 25, "unet_small": {"status": "left out", "identity": "?"}}, seeds=[0, 1])
    second = folder("b", {"unet": 25, "unet_small": 24, "unet_large": 26}, seeds=[1, 2])
    rows = by_model(first, second, first)
    assert rows.seeds.to_dict() == {"unet": 3, "unet_small": 2, "unet_large": 2}
    assert rows.psnr["unet"] == pytest.approx(by_model(folder("c", {"unet": 25})).psnr["unet"])


def test_one_label_for_two_models_is_two_rows(folder):
    folders = [folder(name, {"m": mean}) for name, mean in (("old", 25), ("new", 26), ("other/new", 27))]
    assert by_model(*folders[:2]).psnr.round().to_dict() == {"m [old]": 25, "m [new]": 26}
    assert by_model(*folders).index.nunique() == 3


def test_a_task_sweep_and_datasets_make_sections_that_merge_with_plain_runs(folder):
    swept = folder("a", {"x": 25, "y": 24}, sweep={"task.sigma": [15, 25]}, datasets=("one", "two"), baseline="y")
    rows = compare(swept, folder("b", {"z": 26}, datasets=("one", "two")))
    assert rows.groupby("section").model.sum().to_dict() == {
        "one, sigma 15": "xy", "two, sigma 15": "xy", "one, sigma 25": "xyz", "two, sigma 25": "xyz",
    }  # fmt: skip


@pytest.mark.parametrize(("written", "reference"), [({}, 2), ({"models.m.encoder.J": 3}, 3)])
def test_a_model_sweep_makes_rows_and_passes_other_models_by(folder, written, reference):
    models = {"m": lambda point: 20 + point["models.m.encoder.J"], "other": 20}
    results = folder("a", models, sweep={"models.m.encoder.J": [2, 3, 4]}, baseline="m", reference=written)
    rows = compare(results)
    assert rows.model.tolist() == ["m", "m", "m", "other"]
    assert set(rows.baseline) == {f"m (J={reference})"}
    assert rows.psnr_best.tolist() == [False] * 4
    assert f"the difference to m (J={reference})" in text(results)
    assert compare(results, baseline="m (J=4)").psnr_diff.round().tolist()[:2] == [-2, -1]


def test_a_recipe_sweep_is_one_group_and_is_compared_point_by_point(folder):
    def model(gain):
        def at(point):
            fraction = point["train.fraction"]
            return {"mean": 20 + gain * fraction, "recipe": {"fraction": fraction}}

        return at

    results = folder("a", {"x": model(4), "y": model(2)}, sweep={"train.fraction": [0.5, 1.0]}, baseline="y")
    rows = compare(results, folder("b", {"z": {"mean": 25}}))
    assert set(rows.group) == {"trained"}
    assert rows["sweep.fraction"].tolist() == [0.5, 1, 0.5, 1, 1]
    assert rows.psnr_diff.dropna().tolist() == pytest.approx([1, 2, 3], abs=0.1)
    assert rows.psnr_sweep_diff.dropna().tolist() == pytest.approx([2, 1], abs=0.1)


def test_without_a_baseline_a_sweep_is_compared_with_the_point_that_the_suite_writes(folder):
    models = {"x": lambda point: 25 + (point["train.loss"] == "l2=1")}
    results = folder("a", models, sweep={"train.loss": ["l2=1", "l1=1"]}, reference={"train.loss": "l1=1"})
    assert compare(results).psnr_sweep_diff.dropna().tolist() == pytest.approx([1], abs=0.1)
    assert "reference: x (loss: l1=1)" in text(results)


def test_perturbations_give_the_change_from_none(folder):
    moves = [("rotate", 4, "unmoved"), ("rotate", 4, "moved")]
    results = folder("a", {"x": 25, "y": {"mean": 26, "fragility": 2}}, perturbations=moves, baseline="x")
    rows = compare(results)
    assert rows.psnr_change.dropna().tolist() == pytest.approx([-4, -2, -8, -4])
    assert rows.psnr_diff.dropna().tolist() == pytest.approx([1, -3, -1], abs=0.1)
    assert "Scored against the moved target" in text(results) and "−8.00" in text(results)


def test_folds_are_joined_and_the_training_score_stands_beside_the_held_out_one(folder):
    model = {"scores": [[16, 32, 16, 32]], "measured": {"train_dice": 0.886, "lipschitz": 12.345}}
    results = folder("a", {"x": model}, images=4, folds=2, seeds=[0], metrics=("dice",))
    assert by_model(results).loc["x", ["dice", "dice_sd", "images"]].tolist() == pytest.approx([0.75, 0.5**1.5, 4])
    assert all(part in text(results) for part in ("| 0.750 ± 0.354 | 0.886", "over folds", "2-fold", "| 12.3 "))


def test_unfinished_runs_say_why(folder):
    models = {
        "whole": 25,
        "part": {"mean": 26, "status": ["done", "failed", "done"], "reason": "NaN loss", "uncounted": "topk"},
        "broken": {"status": "failed", "reason": "out of memory"},
        "absent": {"status": "not run", "reason": "no weights", "origin": ""},
    }
    results = folder("a", models, baseline="whole")
    rows = by_model(results)
    assert rows.status.tolist() == ["done", "done", "failed", "not run"]
    assert rows.psnr_diff["part"] == pytest.approx(rows.psnr["part"] - rows.psnr["whole"])
    expected = ("2 of 3 seeds (seed 1 failed: NaN loss)", "*failed: out of memory*", "not counted: topk", "≥ 4.31 G")
    assert all(part in text(results) for part in expected)
    assert "The baseline, broken, has no result" in text(results, baseline="broken")


def test_the_caption_gives_the_origin_and_the_limits(folder):
    data = {"test": [{"name": "set", "note": "A resized copy"}]}
    written = text(folder("a", {"x": 25, "y": 26}, seeds=[4], baseline="x", budget="quick", data=data))
    expected = ("set (8 images)", "protocol standard", "sigma 25", "Budget quick", "seed 4", "a CPU", "1x128x128")
    assert all(part in written for part in (*expected, "cover images only", "set: A resized copy."))
    assert "Recipe: data train, steps 100, lr 0.001, loss {l1=1}." in written


def test_reported_figures_stand_only_under_their_conditions(folder):
    figure = {
        "label": "Paper",
        "source": "A book",
        "dataset": "set",
        "conditions": {"sigma": 25},
        "scores": {"psnr": 40},
    }
    others = [figure | {"label": "Noisier", "conditions": {"sigma": 50}}, figure | {"label": "Far", "dataset": "b"}]
    rows = by_model(folder("a", {"x": 25, "y": 24}, reported=[figure, *others], baseline="y"))
    assert rows.group.to_dict() == {"x": "trained", "y": "trained", "Paper": "reported"}
    assert rows.psnr_best.tolist() == [True, False, False] and np.isnan(rows.psnr_diff["Paper"])


def test_choosing_rows_metrics_and_baseline(folder):
    results = folder("a", {"x": 25, "y": 26, "z": 27}, metrics=("psnr", "ssim"), baseline="x")
    rows = by_model(results, models=["y", "x"], metrics=["ssim"], baseline="z")
    assert rows.index.tolist() == ["y", "x"] and "psnr" not in rows
    assert (rows.ssim_diff * 32).round().tolist() == [-1, -2]
    assert rows.ssim_best.tolist() == [True, False]


def test_wrong_choices_are_all_named(folder):
    with pytest.raises(InputError) as caught:
        compare(folder("a", {"dncnn": 25}), models=["dncn"], metrics=["pnsr"], baseline="dnn")
    assert [problem.split("Did you mean ")[1].split("?")[0] for problem in caught.value.problems] == [
        "'dncnn'", "'dncnn'", "'psnr'",
    ]  # fmt: skip


def test_a_report_needs_no_torch(folder):
    folder("a", {"x": 25})
    code = "import sys, pathlib, harness.report as r; a = pathlib.Path('a'); r.write_report([a], a); "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)


def test_a_row_is_bold_only_if_every_better_row_is(folder):
    steady, hardness = np.array([[0.0], [0.01], [-0.01]]), np.arange(8.0)
    shapes = {"best": steady, "second": steady - 0.3, "erratic": np.array([[0.0], [-1.06], [-2.12]])}
    rows = by_model(folder("a", {name: {"scores": 25 + hardness + shape} for name, shape in shapes.items()}))
    assert rows.psnr_best.tolist() == [True, False, False]


def test_in_a_sweep_only_the_best_point_on_validation_data_is_ranked(folder):
    def model(tested, validated):
        def at(point):
            lr = point["train.lr"]
            return {"mean": tested[lr], "recipe": {"lr": lr}, "measured": {"val_psnr": validated[lr]}}

        return at

    models = {"x": model({1: 28, 2: 26}, {1: 20, 2: 21}), "y": model({1: 25, 2: 27}, {1: 21, 2: 20})}
    results = folder("a", models, sweep={"train.lr": [1, 2]})
    assert compare(results).psnr_best.tolist() == [False, True, False, False]
    assert "Validation PSNR" in text(results)


def test_folders_that_differ_on_a_seed_count_alike_in_any_order(folder):
    folders = [folder(str(mean), {"x": {"mean": mean, "identity": "same"}}, seeds=[0]) for mean in (20, 21, 25)]
    assert compare(*folders).psnr.item() == compare(*reversed(folders)).psnr.item() == pytest.approx(22, abs=0.1)
    assert "different results of seed 0" in compare(*folders).notes.item()


def test_a_row_is_not_bold_on_the_seeds_that_survived(folder):
    lucky = {"mean": 27, "status": ["done", "failed", "done"], "reason": "NaN loss"}
    assert not by_model(folder("a", {"lucky": lucky, "steady": 25})).psnr_best.any()
