import math

import numpy as np
import pytest
from scipy import stats

from harness.report.model.statistics import Difference, Scores, best_of, difference, groups_of, holm

TRIALS = 1000


def simulated(rng, seeds, seed_noise=0.05, image_noise=0.3, shift=0.0, images=68):
    """A model's own luck per training and per image, and noise per score. The images' hardness would cancel."""
    luck = rng.normal(0, seed_noise, (seeds, 1)) + rng.normal(0, image_noise, images)
    return Scores(28 + shift + luck + rng.normal(0, 0.1, (seeds, images)), tuple(range(seeds)), trained=True)


@pytest.mark.parametrize(("ours", "theirs"), [(3, 3), (10, 10), (2, 2), (3, 10)])
@pytest.mark.parametrize(("seed_noise", "image_noise"), [(0.05, 0.3), (0.3, 0.05), (0.01, 0.5)])
def test_at_most_one_in_twenty_equal_models_differ(ours, theirs, seed_noise, image_noise):
    rng = np.random.default_rng(0)
    found = [
        difference(simulated(rng, ours, seed_noise, image_noise), simulated(rng, theirs, seed_noise, image_noise))
        for _ in range(TRIALS)
    ]
    assert np.mean([each.significant for each in found]) <= 0.06
    assert all(each.significant == (each.low > 0 or each.high < 0) for each in found)


@pytest.mark.parametrize(("seeds", "shift"), [(3, 0.5), (10, 0.25)])
def test_a_real_difference_is_found(seeds, shift):
    rng = np.random.default_rng(0)
    found = [difference(simulated(rng, seeds, shift=shift), simulated(rng, seeds)) for _ in range(200)]
    assert np.mean([each.significant for each in found]) > 0.9
    assert np.mean([each.low < shift < each.high for each in found]) > 0.93


@pytest.mark.parametrize("sizes", [[25] * 4, [2, 30], [5] * 20, [70, 10, 10, 5, 5], [60, *[2] * 20], [*range(1, 12)]])
@pytest.mark.parametrize(("seeds", "group_noise"), [(1, 1.0), (1, 0.1), (3, 1.0)])
def test_at_most_one_in_twenty_equal_models_differ_on_grouped_images(sizes, seeds, group_noise):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)

    def model():
        alone = simulated(rng, seeds, seed_noise=0.05 * (seeds > 1), images=len(groups))
        return Scores(alone.values + rng.normal(0, group_noise, len(sizes))[groups], alone.seeds, True, groups=groups)

    assert np.mean([difference(model(), model()).significant for _ in range(3 * TRIALS)]) <= 0.065


def test_with_equal_groups_it_is_the_t_test_on_their_means():
    ours, theirs = np.random.default_rng(0).normal(28, 1, (2, 1, 20))
    found = difference(*(Scores(values, (0,), True, groups=np.arange(20) // 5) for values in (ours, theirs)))
    expected = stats.ttest_rel(ours.reshape(4, 5).mean(axis=1), theirs.reshape(4, 5).mean(axis=1))
    assert (found.p, found.low, found.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_images_belong_together_if_any_folder_says_so():
    assert groups_of(["a", "a", "", "", ""], ["", "x", "x", "", "y"]).tolist() == [0, 0, 0, 1, 2]
    assert groups_of(["", ""]) is None


def test_one_of_the_equally_best_is_seldom_denied_its_bold():
    rng = np.random.default_rng(0)
    marks = np.array([
        best_of([*(simulated(rng, 10) for _ in range(5)), simulated(rng, 10, shift=-1)], True) for _ in range(200)
    ])  # fmt: skip
    assert marks[:, :5].mean() >= 0.95
    assert not marks[:, 5].any()


@pytest.mark.parametrize(("seeds", "trained"), [(1, True), (3, False)])
def test_without_trainings_to_vary_it_is_the_paired_t_test(seeds, trained):
    ours, theirs = np.random.default_rng(0).normal(28, 1, (2, seeds, 20))
    found = difference(*(Scores(values, tuple(range(seeds)), trained) for values in (ours, theirs)))
    expected = stats.ttest_rel(ours.mean(axis=0), theirs.mean(axis=0))
    assert (found.p, found.low, found.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_a_pooled_interval_covers_the_pooled_difference():
    rng = np.random.default_rng(0)

    def pair(images):
        theirs = rng.normal(28, 2, (1, images))
        ours = theirs + 0.2 * (theirs - 28) + rng.normal(0, 0.2, (1, images))  # equal in the mean, worse when pooled
        return difference(Scores(ours, (0,), True, pooled=True), Scores(theirs, (0,), True, pooled=True))

    truth = -math.log(10) / 20 * (2.4**2 + 0.2**2 - 2**2)
    assert 0.91 < np.mean([found.low < truth < found.high for found in (pair(200) for _ in range(400))]) < 0.98


def test_identical_models_do_not_differ():
    scores = simulated(np.random.default_rng(0), 3)
    assert difference(scores, scores) == Difference(0, 0, 0, 1)


def test_holm():
    corrected = holm([Difference(0, 0, 0, p) for p in (0.01, 0.04, 0.03, 0.005, 0.9)])
    assert [found.p for found in corrected] == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
