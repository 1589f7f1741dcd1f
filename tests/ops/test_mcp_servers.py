"""`turnkeeper mcp add`, `list` and `remove`."""

import pytest
from typer.testing import CliRunner

from tests.agents.builtin.tools.test_mcp import configure
from turnkeeper.app import settings
from turnkeeper.cli.main import app

KEY = "k3y-'#$ 0123"
CONFIG = """\
# My settings
busy_mode   = "queue"  # for now

[mcpservers.old]   # the first
command = "old"
args = [
    ["not a header"],
]
disabled = true
[mcpservers.old.env]
A = "1"

# My agent
[agents.mine]
command = ["mine"]
"""


def run(*arguments, piped=""):
    result = CliRunner().invoke(app, ["mcp", *arguments], piped, catch_exceptions=False)
    return result.exit_code, result.output


def test_servers_are_added_and_removed_and_the_files_stay_as_they_were(folder):
    before = {"config.toml": CONFIG, ".env": "# Keys\n\nMCP_DB_DSN=taken\n"}
    before = {folder / name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in before.items()}
    for file, data in before.items():
        file.write_bytes(data)
    configure(folder, theirs={"command": "other"})
    args = ["-y", "server-postgres", "postgres://me:hunter2@db/main", "--token", "abc"]
    url = "https://hooks.example/s/N2Y0ZTk4YjctMWQ1Mi00/mcp"
    assert run("add", "db", "--env", f"DSN={KEY}", "--env", "HOME=${HOME:-/}", "--", "npx", *args)[0] == 0
    assert run("add", "web", url, "--header", f"Authorization: Bearer {KEY}")[0] == 0

    entries, written = settings.load().mcp_servers(), (folder / "config.toml").read_bytes()
    assert (entries["db"].env["DSN"], list(entries["db"].args)) == (KEY, args)
    assert (entries["web"].url, entries["web"].headers) == (url, {"Authorization": f"Bearer {KEY}"})
    assert url in settings.load().secrets
    assert written.startswith(before[folder / "config.toml"])
    assert [word for word in (b"k3y", b"hunter2", b"abc", b"N2Y0", b"server-postgres") if word in written] == [
        b"server-postgres"
    ]
    assert run("list")[1].splitlines() == [
        "theirs: mcp.json, other",
        "old: config.toml, disabled",
        "db: config.toml, npx",
        "web: config.toml, hooks.example",
    ]
    assert (run("remove", "db")[0], run("remove", "web")[0]) == (0, 0)
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "theirs", "x"], "already a server named theirs"),
        (["add", "a.b", "x"], "cannot name a server"),
        (["add", "a", "ftp://example.test"], "must begin with http://"),
        (["add", "a", "x", "--env", "A=${UNSET}"], "UNSET is set neither"),
        (["add", "a", "x", "--header", "A: b"], "--header is for a server with an address"),
        (["add", "a", "https://example.test", "--header", "Bearer k3y"], "NAME: VALUE"),
        (["remove", "theirs"], "mcp.json. Remove it there"),
        (["remove", "none"], "no server named none"),
    ],
)
def test_a_wrong_command_names_its_cause_and_changes_nothing(folder, arguments, cause):
    configure(folder, theirs={"command": "other"})
    status, said = run(*arguments)
    assert (status, cause in said, "k3y" in said) == (1, True, False)
    assert not {"config.toml", ".env"} & {file.name for file in folder.iterdir()}


def test_removing_a_table_keeps_every_comment(folder):
    (folder / "config.toml").write_text(CONFIG)
    assert run("remove", "old")[0] == 0
    start, end = CONFIG.index("\n[mcpservers.old]"), CONFIG.index("\n# My agent")
    assert (folder / "config.toml").read_text() == f"{CONFIG[:start]}# the first\n{CONFIG[end:]}"


@pytest.mark.parametrize(
    "text",
    [
        'mcpServers = { a = { command = "x" } } # mine',
        '[mcpServers] # mine\na = { command = "x" }',
        'mcpServers.a.command = "x" # mine',
    ],
)
def test_servers_that_are_not_tables_of_their_own_are_edited_too(folder, text):
    (folder / "config.toml").write_text(text)
    assert (run("add", "b", "y", "--env", "A=1")[0], run("remove", "a")[0]) == (0, 0)
    ((name, entry),) = settings.load().mcp_servers().items()
    assert (name, entry.command, entry.env) == ("b", "y", {"A": "1"})
    assert "# mine" in (folder / "config.toml").read_text()


def test_values_that_are_left_out_come_from_a_pipe(folder):
    arguments = ("add", "maps", "--env", "USER", "--env", "KEY", "--", "maps-server")
    status, said = run(*arguments, piped="me\n")
    assert (status, "No value was given for KEY" in said, (folder / "config.toml").exists()) == (1, True, False)
    assert run(*arguments, piped=f"me\r\n{KEY}\r\n")[0] == 0
    assert settings.load().mcp_servers()["maps"].env == {"USER": "me", "KEY": KEY}
