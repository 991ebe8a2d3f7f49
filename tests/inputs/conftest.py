import pytest

from tests.inputs import writers


@pytest.fixture
def table():
    return writers.counts()
