import pytest
import torch

import harness


def skip_loss(example):
    return harness.build("loss", "skip", out_channels=1, example=example, task_loss=harness.build("loss", "l1"))


def test_it_is_the_mean_task_loss_of_a_head_on_each_level():
    levels = [torch.full((1, 3, 8, 8), 1.0), torch.full((1, 5, 4, 4), 2.0)]
    prediction = harness.Prediction(torch.zeros(1, 1, 8, 8), levels=levels)
    loss = skip_loss(prediction)
    for parameter in loss.parameters():
        torch.nn.init.ones_(parameter)
    assert loss(prediction, torch.zeros(1, 1, 8, 8)).item() == pytest.approx((4 + 11) / 2)


def test_it_trains_its_heads_and_the_decoder():
    model = harness.build("model", "m6", in_channels=1, out_channels=1, width=2, encoder={"J": 2, "L": 2})
    x = torch.rand(2, 1, 16, 16)
    prediction = harness.prediction_of(model, x)
    loss = skip_loss(prediction)
    loss(prediction, x).backward()
    assert all(head.weight.grad.abs().sum() > 0 for head in loss.heads)
    assert model.bottleneck.weight.grad.abs().sum() > 0


def test_a_model_without_levels_is_refused():
    with pytest.raises(harness.InputError, match="decoder levels"):
        skip_loss(harness.Prediction(torch.zeros(1, 1, 8, 8)))
