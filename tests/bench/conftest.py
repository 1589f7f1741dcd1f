import pytest

from tests.support.hosted import ScriptedAgent


@pytest.fixture
def agent(tmp_path):
    return ScriptedAgent(tmp_path / "agent")
