import runpy
from pathlib import Path

import pytest
import torch

FOLDER = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return runpy.run_path(str(FOLDER / "speed.py"))


def test_a_row_gives_the_ratio_and_a_verdict(speed):
    assert "5.99×  6× MISSED" in str(speed["Row"]("x", 599, 100, 6))
    assert "6.00×  6× met" in str(speed["Row"]("x", 600, 100, 6))


def test_rivals_take_turns(speed):
    calls = []
    speed["race"](torch.device("cpu"), lambda: calls.append("a"), lambda: calls.append("b"))
    assert "".join(calls) == "ab" * 10
