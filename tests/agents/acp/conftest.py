import pytest

from tests.conftest import agent  # noqa: F401 - tests/limits imports it from here


@pytest.fixture(params=["steering", "lazurio", "none"])
def dialect(request):
    return request.param
