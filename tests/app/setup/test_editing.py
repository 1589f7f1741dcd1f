"""Changing settings, through `turnkeeper config` and the module that it shares with the page."""

import errno
import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

from turnkeeper.app.settings import AllSettings, load
from turnkeeper.app.setup import checking, editing, screen, shapes
from turnkeeper.cli.main import app
from turnkeeper.config import dotenv_text, toml_text
from turnkeeper.config.sources import leaves
from turnkeeper.core.errors import SetupError

KEY = "sk-lab-0123456789abcdefghij"
CONFIG = """\
# My gateway
Model = 'lab:big'   # the good one
telegram_allowed_users = [
  1001,  # me
  1002,  # Ann
]

# The machine in the cellar
[endpoints.lab]
  base_url = "http://lab.test/v1"  # not https
  options = { seed = 7 }

# Chats
[chats."telegram:-1"]  # the family
persona = '''
# Be kind
[really]
'''

# The end
"""
DOTENV = '# Keys\nexport OPENAI_API_KEY = "old # one"  # from March\n\nturnkeeper_shell_timeout=30 # slow\nOTHER=1\n'


def config(*words, stdin=None, status=0):
    result = CliRunner().invoke(app, ["config", *words], input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def files(folder):
    (folder / ".env").write_text(DOTENV)
    (folder / "config.toml").write_text(CONFIG)
    return folder / ".env", folder / "config.toml"


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_value_changes_where_it_stands_and_all_else_stays(files, bom, newline):
    def saved(text):
        return (bom + text.replace("\n", newline)).encode()

    for file, text, mode in zip(files, (DOTENV, CONFIG), (0o640, 0o644), strict=True):
        file.write_bytes(saved(text))
        file.chmod(mode)
    changes = {
        "TURNKEEPER_MODEL": "lab:small",
        "telegram_allowed_users": "1001 1002, 1003",
        "shell_timeout": "45",
        "openai_api_key": KEY,
        "per_person": "yes",
        "endpoints.lab.api": "openai",
        "endpoints.lab.options.seed": "8",
        "chats.telegram:-1.open": "true",
        "prices.lab:qwen-2.5.input": "0.5",
        'prices."lab:qwen-2.5".output': "2",
    }
    assert editing.change(changes) == editing.Saved((".env", "config.toml"), ())
    expected = (
        CONFIG.replace("'lab:big'", '"lab:small"')
        .replace("# Ann\n]\n", '# Ann\n  "1003",\n]\nper_person = true\n')
        .replace("seed = 7 }\n", 'seed = 8 }\n  api = "openai"\n')
        .replace("]\n'''\n", "]\n'''\nopen = true\n")
    ) + '\n[prices."lab:qwen-2.5"]\ninput = 0.5\noutput = 2\n'
    assert files[1].read_bytes() == saved(expected)
    assert files[0].read_bytes() == saved(DOTENV.replace('"old # one"', f"'{KEY}'").replace("=30", "='45'"))
    assert [file.stat().st_mode & 0o777 for file in files] == [0o640, 0o644]


def test_unsetting_keeps_every_comment(files):
    files[0].write_text(DOTENV.replace("old # one", "old") + "TURNKEEPER_MODEL=lab:a\nTERMINAL_TIMEOUT=9\n")
    config("unset", "model", "shell_timeout", "endpoints.lab", 'chats."telegram:-1".persona', "OPENAI_API_KEY")
    config("set", "telegram_allowed_users", "1002")
    assert files[0].read_text() == "# Keys\n# from March\n\n# slow\nOTHER=1\n"
    assert [line.strip() for line in files[1].read_text().splitlines() if line] == [
        *("# My gateway", "# the good one", "# me", "telegram_allowed_users = [", "1002,  # Ann", "]"),
        *("# The machine in the cellar", "# not https", "# Chats", "# the family", "# The end"),
    ]
    assert load().model_fields_set == {"telegram_allowed_users"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "[agents.a]\nmodel = 'x'",
        "agents.a.model = 'x'\n[other]\n",
        "[agents]\na.model = 'x'\nb = { model = 'y' }\n",
        "agents = { a = { model = 'x' } } # all\n",
        "[agents.a.env]\nA = '1'\n[agents.b]\nmodel = 'y'\n",
        '[agents . \'a\']\n"model" = """x\n="""\nenv.B = \'2\'\n',
    ],
)
def test_each_way_to_write_a_table_can_be_changed(text):
    def values(text):
        return {path: value for path, value in leaves(tomllib.loads(text)) if value != {}}

    for path in [("top",), ("agents", "a", "model"), ("agents", "a", "env", "C"), ("agents", "c.d", "model")]:
        edited = toml_text.with_value(text, path, 'a "b"\n#c')
        assert values(edited) == values(text) | {path: 'a "b"\n#c'}
        assert values(toml_text.without(edited, path)) == {at: one for at, one in values(text).items() if at != path}


@pytest.mark.parametrize("old", ["", "a#b", "'a # b'", '"a\\" # b"', "'a\nb'", "a b"])
def test_no_part_of_an_old_value_stays_in_the_line(old):
    assert dotenv_text.with_values(f"A={old}  # mine\nB=1", {"A": "new"}) == "A='new'  # mine\nB=1"
    assert dotenv_text.without(f"A={old}\xa0# mine\nB=1", ["A"]) == "# mine\nB=1"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["port", "many"], "TURNKEEPER_PORT is wrong: it should be a valid integer"),
        (["shell_timeout", "60", "sandbox", "maybe"], "'auto', 'workspace' or 'off'"),
        (["modle", "a"], "There is no setting modle. Is it TURNKEEPER_MODEL?"),
        (["home", "/tmp"], "Only the environment can set TURNKEEPER_HOME"),
        (["model", ""], "is empty"),
        (["model", "lab:a", "b"], "Quote a value with spaces"),
        (["model", "nobody:big"], "TURNKEEPER_MODEL: "),
        (["agents.helper.model", "nobody:big"], "model under [agents.helper]"),
        (["agents.helper.modle", "a"], "agents.helper has no key modle. Its keys are model,"),
        (["agents.helper", "lab:a"], "agents.helper is a table"),
        (["agents.helper", '{"model": null}'], "agents.helper is a table"),
        (["agents.a b.model", "lab:a"], 'agents."a b" is wrong'),
        (["disabled_tools", "hammer"], "there is no tool hammer"),
        (["chats.irc:1.open", "true"], 'chats."irc:1" is wrong: it must be like'),
        (["hooks.ci.chat", "me"], "hooks.ci.secret is needed too"),
        (["hooks.ci.chat", "me", "hooks.ci.secret", "short-123"], "at least 20 characters"),
        (["mcpServers.docs.url", "docs.test"], "its url must begin with"),
        (["slack_bot_token", "xoxb-0123456789"], "Slack also needs SLACK_APP_TOKEN"),
        (["timezone", "Europe/Atlantis"], "TURNKEEPER_TIMEZONE is wrong"),
        (["log_level", "debug"], "The environment sets TURNKEEPER_LOG_LEVEL"),
        (["skills.pdf.keys", "A"], "The environment sets TURNKEEPER_SKILLS,"),
    ],
)
def test_a_bad_value_changes_nothing(folder, files, monkeypatch, words, cause):
    files[0].write_text("TURNKEEPER_SHELL_TIMEOUT=30\n")
    monkeypatch.setenv("TURNKEEPER_LOG_LEVEL", "info")
    monkeypatch.setenv("TURNKEEPER_SKILLS", '{"pdf": {"keys": "B"}}')
    before = everything_in(folder)
    said = config("set", *words, status=1)
    assert cause in said
    assert "short-123" not in said
    assert everything_in(folder) == before


def test_what_is_still_needed_cannot_be_unset(folder, files):
    files[0].write_text('TOKEN=abc\nTURNKEEPER_GROUP_USERS=\'{"slack": "U1"}\'\n')
    files[1].write_text(CONFIG + '[mcpServers.docs]\nurl = "http://docs.test/${TOKEN}"\n')
    before = everything_in(folder)
    assert "TURNKEEPER_MODEL: " in config("unset", "endpoints.lab", status=1)
    assert "turnkeeper mcp remove" in config("unset", "mcpServers.docs", status=1)
    assert "part of the JSON of TURNKEEPER_GROUP_USERS" in config("unset", "group_users.slack", status=1)
    assert everything_in(folder) == before


def test_wrong_files_can_be_read_and_corrected(folder):
    (folder / "config.toml").write_text(f'port = "many"\nopnai_api_key = "{KEY}"\n')
    said = config("get")
    assert ("TURNKEEPER_PORT = many  (config.toml)" in said, "unknown setting" in said, KEY in said) == (
        True,
        True,
        False,
    )
    assert "another fault" in config("set", "sandbox", "off", status=1)
    config("unset", "opnai_api_key", "port")
    assert "restarted" in config("set", "port=0")
    assert load().turnkeeper_port == 0
    (folder / "config.toml").write_text("[agents")
    assert "config.toml" in config("set", "sandbox", "off", status=1)


def test_a_secret_is_piped_in_and_shown_only_on_request(folder, monkeypatch):
    (folder / ".env").touch()
    (folder / ".env").chmod(0o644)
    said = config("set", "hooks.my-ci.chat", "me", "hooks.my-ci.secret", stdin=f"{KEY}\r\n")
    assert (folder / ".env").read_text() == f"TURNKEEPER_HOOKS__MY_CI__SECRET='{KEY}'\n"
    assert (folder / "config.toml").read_text() == '[hooks.my-ci]\nchat = "me"\n'
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    assert load().turnkeeper_hooks["my-ci"].secret.get_secret_value() == KEY
    hidden = {
        "openai_base_url": "https://me:hush-1@lab.test/v1",
        "anthropic_base_url": "https://lab.test/v1?api_key=hush-2",
        "agents.coder": '{ command = "coder --token hush-3", env = { PIN = "hush-4" } }',
        "endpoints.Lab": '{"base_url": "http://lab.test", "api_key": "hush-5", "options": {"max_tokens": 9}}',
        "endpoints.Lab.options.extra_headers.X-Id": "hush-6",
        "mcpServers.docs": '{ url = "https://docs.test/hush-7", headers = { X-Id = "hush-8" } }',
    }
    said += config("set", *(word for pair in hidden.items() for word in pair))
    monkeypatch.setenv("GROQ_API_KEY", "hush-9")
    said += config("get") + config("get", "--all") + config("get", "groq_api_key") + json.dumps(screen.groups())
    assert ("hush" in said, KEY in said) == (False, False)
    assert "endpoints.Lab.options.max_tokens = 9  (config.toml)" in said
    assert config("get", "--reveal").count("hush") == 9
    assert config("get", "hooks.my-ci.secret", "--reveal").startswith(f"{KEY}\nThat comes from .env")
    [hooks] = [row for group in screen.groups() for row in group["settings"] if row["name"] == "hooks"]
    assert [entry["name"] for entry in hooks["entries"]] == ["hooks.my-ci"]
    config("unset", "hooks.my-ci")
    assert (load().turnkeeper_hooks, KEY in (folder / ".env").read_text()) == ({}, False)


def test_each_value_is_told_with_the_place_that_wins(folder, monkeypatch):
    (folder / "config.toml").write_text("sandbox = 'off'\nlog_level = 'error'\nlog_format = 'text'\n")
    (folder / ".env").write_text("TURNKEEPER_LOG_LEVEL=debug\nTURNKEEPER_LOG_FORMAT=text\n")
    monkeypatch.setenv("TURNKEEPER_LOG_FORMAT", "json")
    monkeypatch.setenv("TERMINAL_TIMEOUT", "9")
    assert config("get").splitlines() == [
        "TURNKEEPER_LOG_FORMAT = json  (the environment)",
        "TURNKEEPER_LOG_LEVEL = debug  (.env)",
        "TURNKEEPER_SANDBOX = off  (config.toml)",
        "TURNKEEPER_SHELL_TIMEOUT = 9  (the environment, as TERMINAL_TIMEOUT)",
    ]
    assert config("get", "port") == "8470\nThat is the default.\n"
    config("set", "shell_timeout", "10", "group_users.telegram", "-1,2")
    assert (load().turnkeeper_shell_timeout, load().turnkeeper_group_users) == (10, {"telegram": ("-1", "2")})


def test_a_list_and_a_table_read_back_as_they_were_meant(folder):
    (folder / ".env").write_text("TURNKEEPER_SHELL_ALLOW=ls\nTURNKEEPER_FETCH_TRUST=a.test\n")
    editing.change({"shell_allow": '["echo a,b", "git status"]', "fetch_trust": "[]", "agents.a.tools": "[]"})
    editing.change({"endpoints.a": "{base_url = 'http://a.test', options = {seed = 1, stop = '7'}}"})
    editing.change({"endpoints.a.options": "{stop = '7', think = false}"})
    found = load()
    assert (found.turnkeeper_shell_allow, found.turnkeeper_fetch_trust) == (("echo a,b", "git status"), ())
    assert found.turnkeeper_agents["a"].tools == ()
    assert found.turnkeeper_endpoints["a"].options == {"stop": "7", "think": False}
    assert config("get", "endpoints.a.options.stop").startswith('"7"\n')


def test_each_default_can_be_typed_and_each_key_of_a_table_is_described(folder):
    unset = load().model_dump()
    defaults = {name: shapes.of((name,)).default for name in AllSettings.model_fields if name != "turnkeeper_host"}
    editing.change({name: default for name, default in defaults.items() if default})
    assert load().model_dump() == unset
    blanks = [row["blank"] for group in screen.groups() for row in group["settings"] if row.get("blank")]
    assert len(blanks) == 6 + len(AllSettings.platform_names)
    assert all(field["description"].endswith(".") for blank in blanks for field in blank["fields"])


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: editing.change({f"chats.web:{number}.open": "true"}), range(4)))
    assert len(load().turnkeeper_chats) == 4


def test_an_editor_that_saves_meanwhile_is_not_overwritten(folder, monkeypatch):
    monkeypatch.setattr(checking, "check", lambda _: (folder / "config.toml").write_text("# mine\n"))
    with pytest.raises(SetupError, match="changed by something else"):
        editing.change({"sandbox": "off"})
    assert everything_in(folder) == {folder / "config.toml": b"# mine\n"}


def test_a_failure_at_the_second_file_puts_the_first_back(folder, files, monkeypatch):
    def replace(draft, target, real=Path.replace):
        if target.name == "config.toml":
            raise OSError(errno.EBUSY, "Device or resource busy")
        return real(draft, target)

    before = everything_in(folder)
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(SetupError, match=r"Cannot write .*config\.toml: Device or resource busy"):
        editing.change({"openai_api_key": KEY, "sandbox": "off"})
    assert everything_in(folder) == before
