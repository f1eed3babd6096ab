import pytest


@pytest.fixture
def trouble():
    """The tests here keep the tiny suite's own model."""
