import math

import pytest
import torch

import harness


def loss(name, logits, target):
    return harness.build("loss", name)(harness.Prediction(logits), target)


@pytest.mark.parametrize("channels", [1, 2])
def test_known_values_of_an_undecided_model(channels):
    logits, target = torch.zeros(1, channels, 2, 4), torch.tensor([[[[1, 1, 1, 0], [0, 0, -1, -1]]]])
    assert loss("dice", logits, target) == pytest.approx(1 - (2 * 1.5 + 1) / (3 + 3 + 1))
    assert loss("cross_entropy", logits, target) == pytest.approx(math.log(2))


def test_cross_entropy_agrees_with_torch():
    logits, target = torch.randn(2, 4, 5, 6), torch.randint(-1, 4, (2, 1, 5, 6))
    expected = torch.nn.functional.cross_entropy(logits, target[:, 0], ignore_index=-1)
    torch.testing.assert_close(loss("cross_entropy", logits, target), expected)


def test_dice_agrees_with_monai():
    monai = pytest.importorskip("monai.losses")
    logits, target = torch.randn(2, 4, 5, 6), torch.randint(4, (2, 1, 5, 6))
    theirs = monai.DiceLoss(include_background=False, to_onehot_y=True, softmax=True, smooth_nr=1, smooth_dr=1)
    torch.testing.assert_close(loss("dice", logits, target), theirs(logits, target))


@pytest.mark.parametrize("name", ["dice", "cross_entropy"])
def test_ignored_pixels_teach_nothing(name):
    logits, target = torch.randn(2, 3, 5, 6, requires_grad=True), torch.randint(-1, 3, (2, 1, 5, 6))
    loss(name, logits, target).backward()
    assert torch.equal(logits.grad.abs().sum(1, keepdim=True) == 0, target < 0)
    assert loss(name, logits, torch.full_like(target, -1)) == 0


@pytest.mark.parametrize("name", ["dice", "cross_entropy"])
def test_images_are_refused(name):
    with pytest.raises(harness.InputError, match="need masks"):
        loss(name, torch.rand(1, 1, 2, 2), torch.rand(1, 1, 2, 2))
