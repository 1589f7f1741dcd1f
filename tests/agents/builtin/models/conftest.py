import pytest

from tests.support.world import KEY, MODEL_PORT
from turnkeeper.config.providers import KNOWN

ROOT = f"http://127.0.0.1:{MODEL_PORT}"


def pytest_collection_modifyitems(items):
    """One worker runs all that use the providers' SDKs, since each takes seconds to import."""
    for item in items:
        rarer = any(name in item.name for name in ("google", "mistral", "groq", "bedrock"))
        if rarer or "hosted" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("rarer_sdks"))


@pytest.fixture
def hosted(world):
    """A world in which each provider has its usual key, and the stand-in's address. `lab` is that server by address."""
    bare = {"anthropic": ROOT, "google": ROOT, "azure": ROOT}
    for name in (*(name for name, known in KNOWN.items() if known.keys), "lab"):
        world.configure(**{f"TURNKEEPER_ENDPOINTS__{name.upper()}__BASE_URL": bare.get(name, f"{ROOT}/v1")})
    world.configure(**{known.keys[0]: KEY for known in KNOWN.values() if known.keys})
    world.configure(TURNKEEPER_ENDPOINTS__LAB__API_KEY=KEY)
    return world
