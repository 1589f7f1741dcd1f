import pytest


@pytest.fixture(params=["steering", "lazurio", "none"])
def dialect(request):
    return request.param
