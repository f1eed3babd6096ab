import math

import numpy as np
import pytest
import torch
from sklearn import metrics as sklearn

import harness

PERFECT = {
    "dice": 1,
    "jaccard": 1,
    "thresholded_jaccard": 1,
    "sensitivity": 1,
    "specificity": 1,
    "hd95": 0,
    "boundary_f1": 1,
}
EMPTY, FULL = torch.zeros(1, 30, 40, dtype=torch.int64), torch.ones(1, 30, 40, dtype=torch.int64)


def score(name, output, target, valid=None, classes=2, **options):
    return harness.build("metric", name, out_channels=classes, **options)(output, target, valid)


def blobs(seed, classes=2):
    noise = torch.randn(1, classes, 6, 7, generator=torch.Generator().manual_seed(seed))
    return torch.nn.functional.interpolate(noise, (30, 40), mode="bicubic").argmax(1)


def box(top, bottom, left, right):
    mask = EMPTY.clone()
    mask[:, top:bottom, left:right] = 1
    return mask


RANDOM = [(blobs(seed, classes), blobs(seed + 50, classes), classes) for classes in (2, 4) for seed in range(4)]
EXTREME = [(a, b, 2) for a in (EMPTY, FULL, blobs(0)) for b in (EMPTY, FULL, blobs(1))]


@pytest.mark.parametrize(("output", "target", "classes"), RANDOM + EXTREME)
@pytest.mark.parametrize("ignoring", [False, True])
def test_overlaps_agree_with_scikit_learn(output, target, classes, ignoring):
    valid = blobs(99)[0] == 1 if ignoring else None
    true, predicted = (mask[0][valid] if ignoring else mask.flatten() for mask in (target, output))
    held = [index for index in range(1, classes) if index in true] or [1]
    either = [index for index in range(1, classes) if index in true or index in predicted] or [1]
    options = {"average": "macro", "zero_division": 1}
    expected = {
        "dice": sklearn.f1_score(true, predicted, labels=either, **options),
        "jaccard": sklearn.jaccard_score(true, predicted, labels=either, **options),
        "sensitivity": sklearn.recall_score(true, predicted, labels=held, **options),
        "specificity": np.mean([sklearn.recall_score(true != c, predicted != c, zero_division=1) for c in either]),
    }
    assert {name: score(name, output, target, valid, classes) for name in expected} == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("output", "target", "classes"), [*RANDOM, (FULL, blobs(1), 2), (FULL, FULL, 2)])
def test_distances_agree_with_monai(output, target, classes):
    monai = pytest.importorskip("monai.metrics")
    masks = [torch.nn.functional.one_hot(mask, classes).permute(0, 3, 1, 2) for mask in (output, target)]
    expected = monai.compute_hausdorff_distance(*masks, percentile=95).mean()
    assert score("hd95", output, target, classes=classes) == pytest.approx(float(expected), abs=1e-4)


@pytest.mark.parametrize(("output", "target", "classes"), RANDOM[:4])
def test_boundary_f1_agrees_with_a_search_over_all_pairs(output, target, classes):
    from skimage.segmentation import find_boundaries

    edges = [np.argwhere(find_boundaries(np.pad(mask[0], 1), mode="inner")) for mask in (output, target)]
    near = np.linalg.norm(edges[0][:, None] - edges[1][None], axis=-1) <= 2
    precision, recall = near.any(1).mean(), near.any(0).mean()
    assert score("boundary_f1", output, target, tolerance=2) == pytest.approx(2 / (1 / precision + 1 / recall))


@pytest.mark.parametrize("mask", [EMPTY, FULL, blobs(0)])
@pytest.mark.parametrize("classes", [1, 2, 5])
def test_equal_masks_are_perfect(mask, classes):
    assert {name: score(name, mask, mask, classes=classes) for name in PERFECT} == PERFECT


@pytest.mark.parametrize("masks", [(EMPTY, blobs(0)), (blobs(0), EMPTY)])
def test_one_empty_mask_is_the_worst_case(masks):
    assert [score(name, *masks) for name in ("dice", "boundary_f1", "hd95")] == [0, 0, math.hypot(30, 40)]


def test_absent_classes_add_nothing():
    masks = blobs(0), blobs(1)
    assert [score(name, *masks, classes=9) for name in PERFECT] == [score(name, *masks) for name in PERFECT]


def test_jaccard_under_the_threshold_counts_as_zero():
    assert [score("thresholded_jaccard", box(0, 1, 0, n), box(0, 1, 0, 20)) for n in (12, 13)] == [0, 0.65]


def test_the_default_tolerance_grows_with_the_mask():
    target = torch.zeros(1, 600, 800, dtype=torch.int64)
    target[:, 100:300, 100:300] = 1
    assert score("hd95", target.roll(7, 2), target) == 7
    assert score("boundary_f1", target.roll(7, 2), target) == 1
    assert score("boundary_f1", target.roll(8, 2), target) < 0.6


@pytest.mark.parametrize("name", PERFECT)
def test_what_lies_under_ignored_pixels_never_counts(name):
    valid = blobs(99)[0] == 1
    scores = {score(name, blobs(0).where(valid, a), blobs(1).where(valid, b), valid) for a in (0, 1) for b in (0, 1)}
    assert len(scores) == 1
    assert score(name, FULL, EMPTY, torch.zeros_like(valid)) == PERFECT[name]


@pytest.mark.parametrize("name", ["hd95", "boundary_f1"])
def test_an_ignored_hole_adds_no_outline(name):
    output, target, valid = box(2, 28, 2, 30), box(4, 26, 6, 36), box(8, 22, 10, 26)[0] == 0
    assert score(name, output, target * valid, valid) == score(name, output, target)


def test_images_are_refused():
    with pytest.raises(harness.InputError, match="needs the segmentation task"):
        score("dice", FULL.float(), FULL.float())
