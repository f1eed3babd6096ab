import pytest
import torch

import harness


@pytest.mark.parametrize(("name", "expected"), [("l1", 2), ("l2", 5)])
def test_known_values(name, expected):
    assert harness.build("loss", name)(harness.Prediction(torch.tensor([1.0, -3.0])), torch.zeros(2)) == expected
