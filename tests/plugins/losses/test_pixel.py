import pytest
import torch

import harness


@pytest.mark.parametrize(("name", "expected"), [("l1", 2), ("l2", 5)])
def test_known_values(name, expected):
    assert harness.build("loss", name)(harness.Prediction(torch.tensor([1.0, -3.0])), torch.zeros(2)) == expected


def test_log_l2_falls_as_the_mean_of_per_image_psnrs_rises():
    loss, target = harness.build("loss", "log_l2", floor=1e-12), torch.zeros(2, 1, 3, 3)
    errors = torch.tensor([[0.1, 0.1], [0.01, 0.1], [0.01, 1.0]])
    even, better, traded = (float(loss(harness.Prediction(target + e.view(2, 1, 1, 1)), target)) for e in errors)
    assert even - better == pytest.approx(2.302585, rel=1e-4)
    assert traded == pytest.approx(even)
    assert loss(harness.Prediction(target), target) == 0
