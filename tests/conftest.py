import os
from pathlib import Path

import pytest
import torch

REAL_DATA = os.environ.get("HARNESS_DATA")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not REAL_DATA:
        pytest.skip("HARNESS_DATA is not set")
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no GPU")


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in its own folder and cache, offline, and sees real data only if it is marked so."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("HARNESS_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("HARNESS_STORE", raising=False)
    if request.node.get_closest_marker("real_data"):
        monkeypatch.setenv("HARNESS_DATA", str(request.config.invocation_params.dir / REAL_DATA))
    else:
        monkeypatch.delenv("HARNESS_DATA", raising=False)
    torch.manual_seed(0)


@pytest.fixture
def real_data():
    return Path(os.environ["HARNESS_DATA"])
