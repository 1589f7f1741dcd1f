import pytest

from tests.channels.contract.conftest import Stage


@pytest.fixture
def stage(world):
    return Stage(world, "mail")
