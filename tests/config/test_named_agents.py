import sys

import pytest

from turnkeeper.app import settings, wiring
from turnkeeper.app.tool_settings import tool_settings
from turnkeeper.core.errors import SetupError

WORK = '[agents.work]\npersona = "Be formal."\n'


def load(folder, config):
    (folder / "config.toml").write_text(config.replace("TMP", str(folder.parent)))
    loaded = settings.load()
    wiring.options(loaded, wiring.models(loaded))
    tool_settings(loaded)
    return loaded


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (f'{WORK}command = "run"', "has command, which is for an ACP agent, and persona"),
        (f'{WORK}model = "nobody:x"', r"model under \[agents.work\]"),
        (f'{WORK}tools = ["shel"]', "there is no tool shel. The tools are read_file"),
        (f'{WORK}mcp = ["mail"]', "there is no MCP server mail"),
        (f'{WORK}delegates = ["claude"]', "no built-in agent claude. They are builtin, work"),
        (f'{WORK}folders = ["TMP/none"]', r"folders under \[agents.work\]: there is no folder"),
        (f'{WORK}workspace = "work"', "must be a full path"),
        (f'{WORK}workspace = "TMP"', "overlaps the gateway's own files"),
        (f'{WORK}workspace = "TMP/home/workspace/work"', "overlaps the gateway's own files"),
        (
            f'workspace = "TMP/all"\n{WORK}workspace = "TMP/all/w"',
            "agent work lies in the workspace of the agent builtin",
        ),
        (
            f'workspace = "TMP/w/all"\n{WORK}workspace = "TMP/w"',
            "agent builtin lies in the workspace of the agent work",
        ),
        (f'workspace = "TMP/home/agents"\n{WORK}', "overlaps the named agents' own files"),
        (f'{WORK}[agents.Work]\npersona = "x"', "only in its case"),
        ('[agents.claude]\nmodel = "x"', "claude is an ACP agent, which takes no model"),
        ('[agents.builtin]\nmodel = "x"', "takes only delegates and mcp"),
        (
            f'[hooks.ci]\nsecret = "{"s3" * 12}"\nchat = "me"\nprompt = "Go"\nagent = "work"',
            r"\[hooks.ci\] must be one of",
        ),
    ],
)
def test_a_wrong_setting_is_named_with_its_cause(folder, config, cause):
    with pytest.raises(SetupError, match=cause):
        load(folder, config)


def test_an_mcp_server_that_a_table_lists_is_only_theirs(folder):
    servers = "".join(f'[mcpServers.{name}]\ncommand = "{sys.executable}"\n' for name in ("mail", "maps", "notes"))
    tables = f'{WORK}mcp = ["mail", "maps"]\n[agents.builtin]\nmcp = ["maps"]\n[agents.kids]\ntools = []'
    loaded = load(folder, servers + tables)
    found = [str(tool_settings(loaded, name).mcp) for name in ("builtin", "work", "kids")]
    assert found == ["maps, notes", "mail, maps", "None"]
