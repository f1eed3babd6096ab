import math

import numpy as np
import pytest
import xarray as xr

import harness
from harness.report.model.statistics import Scores, difference


def effect(values, **coordinates):
    labels = {"seed": range(values.shape[0]), "image": range(values.shape[1])}
    return xr.DataArray(values, labels | {name: ("image", it) for name, it in coordinates.items()}, ["seed", "image"])


def drawn(random, mean, seeds=3, images=40):
    by_seed, by_image = random.normal(0, 0.03, (seeds, 1)), random.normal(0, 0.2, images)
    return mean + by_seed + by_image + random.normal(0, 0.05, (seeds, images))


@pytest.mark.parametrize("seeds", [1, 3])
def test_at_each_end_the_reports_own_test_is_on_the_edge(seeds):
    random = np.random.default_rng(0)
    top, bottom = drawn(random, 2.0, seeds), drawn(random, 0.5, seeds)
    found = harness.ratio(effect(top), effect(bottom).T)
    assert found.low < found.value < found.high
    assert found.value == pytest.approx(top.mean() / bottom.mean())
    for end in (found.low, found.high):
        rows = (Scores(values, tuple(range(seeds)), trained=True) for values in (top, end * bottom))
        assert difference(*rows).p == pytest.approx(0.05)


def test_the_interval_covers_the_true_ratio():
    random = np.random.default_rng(1)
    found = [harness.ratio(effect(drawn(random, 2.0)), effect(drawn(random, 0.5))) for _ in range(300)]
    assert np.mean([low <= 4 <= high for _, low, high in found]) >= 0.95
    assert np.median([high - low for _, low, high in found]) < 2.5


def test_a_denominator_that_may_be_zero_leaves_it_unbounded():
    random = np.random.default_rng(2)
    top, bottom = effect(drawn(random, 2.0)), effect(drawn(random, 0.0))
    assert harness.ratio(top, bottom)[1:] == (-math.inf, math.inf)
    assert math.isnan(harness.ratio(top, 0 * bottom).value)


def test_repeated_images_are_left_out():
    top = effect(np.array([[2.0, 4.0, 100.0]]), duplicate_of=["", "", "train/1.png"])
    assert harness.ratio(top, effect(np.array([[1.0, 2.0, 1.0]]))).value == 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda array: array.expand_dims("model"), "dimensions"),
        (lambda array: array.isel(seed=[0]), "different seeds"),
        (lambda array: array.where(array.seed > 0), "a score for each"),
    ],
)
def test_bad_arrays_are_named(spoil, cause):
    array = effect(np.ones((2, 3)))
    with pytest.raises(harness.InputError, match=cause):
        harness.ratio(array, spoil(array))
