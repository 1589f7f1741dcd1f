import pytest

from tests.support import sandboxes


@pytest.fixture(params=sandboxes.MECHANISMS)
def mechanism(request, monkeypatch):
    sandboxes.use(request.param, monkeypatch)
    return request.param


@pytest.fixture(autouse=True)
def person(tmp_path, monkeypatch):
    """The home folder of the gateway's user, with a decoy key and git's settings."""
    (home := tmp_path / "person").mkdir()
    (home / ".ssh").mkdir()
    (home / ".ssh/id_ed25519").write_text("decoy key\n")
    (home / ".gitconfig").write_text(
        '[user]\nname = "Ada \\"A\\" Test"\nemail = ada@example.test\n[http]\nextraHeader = Bearer decoy\n'
    )
    monkeypatch.setenv("HOME", str(home))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An allowed folder."""
    (project := tmp_path / "project").mkdir()
    monkeypatch.setenv("TURNKEEPER_FOLDERS", str(project))
    return project
