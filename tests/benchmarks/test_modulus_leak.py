import runpy
from pathlib import Path

import numpy as np
import pytest
from harness_plugins.encoders import filters


def test_the_two_banks_differ_in_their_means_and_one_is_the_encoders():
    probe = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "modulus_leak.py"))
    morlets, gabors = (np.stack(probe["bank"](zero_mean)[1:9]) for zero_mean in (True, False))
    assert abs(gabors.sum((1, 2))) == pytest.approx(0.17, abs=0.02)
    cut = probe["RADIUS"] - filters.wavelet_radius(0, 0.5)
    np.testing.assert_allclose(morlets[:, cut:-cut, cut:-cut], filters.wavelets(0, 8, 0.5), atol=1e-4)
