import pytest

from tests.support.hosted import ScriptedAgent
from turnkeeper.agents.acp import session, steering
from turnkeeper.channels.telegram.channel import Telegram
from turnkeeper.core import retry
from turnkeeper.core.channel import Rate


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """A real process needs real time, so every wait of ours is scaled down."""
    timing = session.Timing
    monkeypatch.setattr(session, "Timing", lambda *given: timing(*given, cancel_s=1.5, quiet_s=0.6))
    monkeypatch.setattr(steering, "REPLY_S", 1)
    monkeypatch.setattr(retry, "backoff", lambda *_: 0.05)
    monkeypatch.setattr(Telegram, "chat_rate", lambda *_: Rate(100, 1))
    monkeypatch.setattr(Telegram, "account_rate", Rate(1000, 1))
    return ScriptedAgent(tmp_path / "agent")


@pytest.fixture(params=["steering", "lazurio", "none"])
def dialect(request):
    return request.param
