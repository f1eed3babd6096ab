"""The suites of the denoising study. That each one runs is tested with all shipped suites."""

import re
import tomllib
from pathlib import Path

import pytest

import harness
from harness.suite.files import find_suite
from harness.suite.loading import load_suite

ROOT = Path(__file__).parents[2]
WITH_THE_HEADLINE_M6 = [
    "ablation", "robustness", "depth", "slant", "width", "gate_width", "data_efficiency", "phase_losses", "stability",
    "noise_levels",
]  # fmt: skip
STUDY = [*WITH_THE_HEADLINE_M6, "bsd68_sigma25_paper", "shuffle", "colour"]
ON_PHOTOS = [f'data.{role}={{ name = "photos", split = "{role}" }}' for role in ("train", "test")]


def loaded(name, budget):
    path = find_suite(name)
    return load_suite(path, tomllib.loads(path.read_text("utf-8")), harness.Registry(), budget)


def trainings(suite):
    return [
        (setting.task.table, setting.data.sets["train"][0].table, model.spec.table, model.recipe.train)
        for setting in suite.settings
        for model in setting.models.values()
    ]


@pytest.mark.parametrize("budget", ["full", "quick"])
@pytest.mark.parametrize("name", STUDY)
def test_the_headline_recipe_is_used_so_that_trainings_are_shared(name, budget):
    headline, suite = loaded("bsd68_sigma25", budget), loaded(name, budget)
    m6 = trainings(headline)[0]
    assert suite.top.seeds == headline.top.seeds
    assert m6[-1] in [training[-1] for training in trainings(suite)]
    assert (m6 in trainings(suite)) == (name in WITH_THE_HEADLINE_M6 and (name, budget) != ("phase_losses", "quick"))


def test_the_ablation_holds_the_whole_grid_and_every_model_builds():
    specs = [model.spec for model in loaded("ablation", "full").settings[0].models.values()]
    cells = {tuple(spec.options[part].name for part in ("encoder", "skip", "gate")) for spec in specs}
    assert len(cells) == len(specs)
    assert cells >= {
        (encoder, skip, gate)
        for encoder in ("scattering", "invariant_scattering")
        for skip in ("modulus", "cartesian", "polar")
        for gate in ("none", "per_scale", "learned")
    }
    assert all(list(spec.build(in_channels=1, out_channels=1).parameters()) for spec in specs)


def test_perturbations_measurements_and_test_time_shuffles_retrain_nothing():
    def run(name, *only):
        overrides = [*ON_PHOTOS, "task.protocol=paper", "profile_size=[16, 16]"]
        cube = harness.run(name, budget="smoke", store="store", only=only, overrides=overrides, quiet=True)
        assert (cube.status == "done").all()
        return cube, {path: path.stat().st_mtime_ns for path in Path("store/trainings").iterdir()}

    headline, trained = run("bsd68_sigma25", "m6")
    assert len(trained) == 1
    for name, *only in [("robustness", "m6"), ("stability", "m6"), ("shuffle", "intact", "tested_phase")]:
        cube, after = run(name, *only)
        assert after == trained
        assert cube.psnr.values.flat[0] == headline.psnr.item()
    assert cube.psnr.sel(model="tested_phase").item() != headline.psnr.item()


def test_the_docs_give_a_command_for_every_study_suite():
    page = (ROOT / "docs/paper.md").read_text("utf-8")
    assert [name for name in STUDY if not re.search(rf"`(harness run )?{name}`", page)] == []
    assert all(find_suite(name).is_file() for name in re.findall(r"harness (?:run|profile) (\w+)", page))
