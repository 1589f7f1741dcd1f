import pytest

from turnkeeper.app import platforms, settings, storage, wiring
from turnkeeper.config import home
from turnkeeper.core.errors import SetupError


@pytest.mark.parametrize("typed", ["1,2", "1, 2,", " 1 2 ", "1;2", "[1, 2]", '["1", "2"]', "1,\n2", ",1,,2"])
def test_lists_as_people_type_them(monkeypatch, typed):
    monkeypatch.setenv("TELEGRAM_ALLOWED_USERS", typed)
    assert settings.load().telegram_allowed_users == ("1", "2")


def test_the_environment_wins_over_dotenv_and_that_over_the_config(folder, monkeypatch):
    (folder / "config.toml").write_text('model = "a:toml"\nbusy_mode = "queue"\nTELEGRAM_ALLOWED_USERS = [1, 2]')
    (folder / ".env").write_text("TURNKEEPER_MODEL=a:dotenv\nTURNKEEPER_BUSY_MODE=Interrupt\nSOMETHING_ELSE=1")
    monkeypatch.setenv("TURNKEEPER_MODEL", "a:environment")
    monkeypatch.setenv("TELEGRAM_ALLOWED_USERS", "")
    loaded = settings.load()
    assert (loaded.turnkeeper_model, loaded.turnkeeper_busy_mode) == ("a:environment", "interrupt")
    assert loaded.telegram_allowed_users == ("1", "2")


def test_files_as_windows_saves_them(folder):
    (folder / ".env").write_bytes(b'\xef\xbb\xbfTURNKEEPER_MODEL = "a:b" \r\nexport OPENAI_API_KEY=key  # mine\r\n')
    (folder / "config.toml").write_bytes(b"\xef\xbb\xbfcontext_tokens = 5000\r\n")
    loaded = settings.load()
    assert (loaded.turnkeeper_model, loaded.turnkeeper_context_tokens) == ("a:b", 5000)
    assert loaded.openai_api_key.get_secret_value() == "key"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".env", b"TURNKEEPER_BUSY_MODE=fast", "TURNKEEPER_BUSY_MODE is wrong.*'steer', 'queue' or 'interrupt'"),
        (".env", b"TELEGRAM_ALLOWED_USERS=1,@name", "'@name' is not a numeric id"),
        (".env", b"TELEGRAM_BOT_TOKEN=hush-hush", "TELEGRAM_BOT_TOKEN is wrong.*BotFather"),
        (".env", "OPENAI_API_KEY=“hush-hush”".encode(), "OPENAI_API_KEY is wrong.*special character"),
        (".env", b"OPENAI_BASE_URL=localhost:8080", "OPENAI_BASE_URL is wrong.*http://"),
        (".env", b"TURNKEEPER_CONTEXT_TOKENS=lots", "TURNKEEPER_CONTEXT_TOKENS is wrong.*integer"),
        (".env", b"A=1\nOPENAI_API_KEY: hush-hush", r"\.env, line 2.*NAME=value"),
        (".env", b"TURNKEEPER_MODLE=a:b", "unknown setting, TURNKEEPER_MODLE.*TURNKEEPER_MODEL"),
        (".env", "A=1".encode("utf-16"), r"\.env.*UTF-8"),
        (".env", b"TURNKEEPER_MODEL=gpt", "TURNKEEPER_MODEL: .*provider:name"),
        (".env", b"TURNKEEPER_MODEL=openai:gpt", "Set OPENAI_API_KEY"),
        (".env", b"TURNKEEPER_MODEL=ollama:a\nTURNKEEPER_FALLBACK_MODELS=x:b", "TURNKEEPER_FALLBACK_MODELS"),
        ("config.toml", b"model = ollama:a", r"config\.toml.*line 1"),
        ("config.toml", b'modle = "a:b"', "unknown setting, modle"),
        ("config.toml", b"[endpoints.lab]", "lab has no address"),
        ("config.toml", b'[endpoints.lab]\nurl = "http://a"', "ENDPOINTS__LAB__URL"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix_and_no_secret(folder, name, content, cause):
    (folder / name).write_bytes(content)
    with pytest.raises(SetupError, match=cause) as raised:
        wiring.models(settings.load())
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("admins", "roles"), [("", ["admin", "guest"]), ("1", ["admin", "guest"]), ("3", ["guest", "guest", "admin"])]
)
def test_admins(monkeypatch, admins, roles):
    monkeypatch.setenv("TELEGRAM_ALLOWED_USERS", "1,2")
    monkeypatch.setenv("TELEGRAM_ADMINS", admins)
    assert list(platforms.roles(settings.load()).values()) == roles


@pytest.mark.parametrize("workspace", ["home", ".", "link"])
def test_a_workspace_may_not_expose_the_home(folder, monkeypatch, workspace):
    (folder.parent / "link").symlink_to(folder)
    monkeypatch.setenv("TURNKEEPER_WORKSPACE", str(folder.parent / workspace))
    with pytest.raises(SetupError, match="would let the agent read"):
        home.workspace(settings.load())


def test_the_home_and_the_store_are_private(folder):
    folder.chmod(0o755)
    with storage.open_store():
        assert not [path for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('agent = "cluade"', "no agent 'cluade'.*acp:COMMAND.*claude"),
        ('agent = "acp:"', "has no command"),
        ('agent = "acp:run \'it"', "Close its quotes"),
        ('agent = "lab"\n[agents.lab]', "lab has no command"),
        ('agent = "claude"\nfolders = "/no/such"', "TURNKEEPER_FOLDERS: there is no folder"),
        ('agent = "claude"\n[agents.claude]\nkeys = "TELEGRAM_BOT_TOKEN"', "cannot name TELEGRAM_BOT_TOKEN"),
    ],
)
def test_a_wrong_agent_is_named_with_its_fix(folder, config, cause):
    (folder / "config.toml").write_text(config)
    with pytest.raises(SetupError, match=cause):
        wiring.options(settings.load(), wiring.models(settings.load()))
