import math

import pytest
import torch

import harness

BAND = torch.tensor([3 + 4j, -2 - 1e-6j, -1e-6 - 1e-6j]).view(1, 1, 1, 3)
AMPLITUDE = [5, 2, 1e-3]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("none", []),
        ("modulus", [AMPLITUDE]),
        ("cartesian", [[3, -2, 0], [4, 0, 0]]),
        ("polar", [AMPLITUDE, [math.atan2(4, 3), math.pi, 0]]),
        ("polar_continuous", [AMPLITUDE, [0.6, -1, -1e-3], [0.8, 0, -1e-3]]),
    ],
)
def test_known_values(name, expected):
    skip = harness.build("skip", name)
    torch.testing.assert_close(skip(BAND), torch.tensor(expected).float().view(1, -1, 1, 3), rtol=0, atol=2e-6)
    assert skip.revision == 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [("modulus", [2]), ("cartesian", [-2]), ("polar", [2, math.pi]), ("polar_continuous", [2, -1, 0])],
)
def test_real_bands(name, expected):
    assert harness.build("skip", name)(torch.full((1, 1, 1, 1), -2.0)).flatten().tolist() == pytest.approx(expected)


@pytest.mark.parametrize("option", ["shuffle", "test_shuffle"])
@pytest.mark.parametrize(("what", "moved"), [("amplitude", [0]), ("phase", [1]), ("both", [0, 1])])
@pytest.mark.parametrize("training", [True, False])
def test_a_shuffle_moves_only_its_part_and_keeps_each_histogram(option, what, moved, training):
    band = torch.randn(2, 3, 8, 9, dtype=torch.cfloat)
    skip = harness.build("skip", "polar", **{option: what}).train(training)
    before, after = (s(band).view(2, 2, 3, 72) for s in (harness.build("skip", "polar"), skip))
    assert torch.equal(after.sort().values, before.sort().values)
    changed = [part for part in (0, 1) if not torch.equal(after[:, part], before[:, part])]
    assert changed == ([] if training and option == "test_shuffle" else moved)


def test_shuffling_both_keeps_amplitude_and_phase_paired():
    band = torch.randn(1, 1, 8, 9, dtype=torch.cfloat)
    before, after = (harness.build("skip", "polar", shuffle=what)(band).view(2, 72) for what in ("none", "both"))
    assert torch.equal(after[:, after[0].argsort()], before[:, before[0].argsort()])


def test_phase_dropout_zeroes_whole_maps_in_training_only():
    band, skip = torch.randn(50, 20, 2, 2, dtype=torch.cfloat), harness.build("skip", "polar", phase_dropout=0.3)
    whole, dropped = harness.build("skip", "polar")(band), skip(band)
    zeroed = ~dropped.flatten(2).any(2)
    assert not zeroed[:, :20].any()
    assert zeroed[:, 20:].float().mean() == pytest.approx(0.3, abs=0.05)
    assert torch.equal(dropped[~zeroed], whole[~zeroed])
    assert torch.equal(skip.eval()(band), whole)
