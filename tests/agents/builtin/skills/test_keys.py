"""Which commands get a skill's key, and what one tap allows."""

import pytest

from tests.agents.builtin.sandbox.support import python_on_path
from tests.agents.builtin.sandbox.test_asking import ALWAYS, DENY, SESSION, call, turn
from tests.agents.builtin.skills.support import KEY, page, save, tea
from tests.support import sandboxes, tools
from turnkeeper.agents.builtin.skills.scripts import plain_words
from turnkeeper.agents.builtin.tools import skill_keys
from turnkeeper.agents.builtin.tools.shell import Shell


def grant(kit, command, network=True):
    return skill_keys.grant(command, kit.workspace.folder, kit, network=network)


def test_quoted_text_is_an_argument_whatever_it_holds():
    command = """x 'a;$b' "c & \\"d\\" \\$e \\n" f\\ g \\\n  --to=https://h/?i=1#j '' 2>&1\n"""
    assert plain_words(command) == ["x", "a;$b", 'c & "d" $e \\n', "f g", "--to=https://h/?i=1#j", ""]


def test_only_the_script_by_itself_gets_its_skills_keys(process):
    folder = tea(process.folder)
    save(process.folder / "skills/other", {"SKILL.md": page("other"), "run.sh": "#!/bin/sh\n"})
    kit, script = tools.kit(), f"{folder}/scripts/brew.sh"
    save(kit.workspace.root, {"own.sh": "#!/bin/sh\n"})
    (folder / "scripts/link.sh").symlink_to(kit.workspace.root / "own.sh")
    for command in (script, f"sh {script} 'a; b'", f'bash "{script}"', "../skills/tea/scripts/brew.sh"):
        assert grant(kit, command).keys == {"TEA_KEY": KEY}, command
    around = ["; env", " && env", " | cat", "\nenv", " $(env)", ' "`env`"', " > out", " <(env)", " &", " *", " $HOME"]
    others = [f"cat {script}", f"env {script}", f"BASH_ENV=./own.sh {script}", f"sh -c {script}", f"./own.sh {script}"]
    others += [f"./sh {script}", f"sh {folder}/SKILL.md", f"python3 {script}", f"sh {folder}/scripts/link.sh"]
    for command in (*(script + syntax for syntax in around), *others, f"sh {folder}/../../workspace/own.sh"):
        assert grant(kit, command) is None, command
    assert grant(kit, f"{process.folder}/skills/other/run.sh").keys == {}
    assert (grant(tools.kit(7), script), grant(tools.kit(7), "echo $TEA_KEY")) == (None, None)
    assert grant(kit, script).rule is None  # for the link, whose file the agent can change


def test_a_rule_covers_one_script_until_any_file_of_the_skill_changes(process):
    folder = tea(process.folder)
    kit, script = tools.kit(), f"{folder}/scripts/brew.sh"

    def covers(rule, command, network=True):
        return rule.covers(skill_keys.SCRIPT, grant(kit, command, network).rule.pattern)

    confined, unconfined = grant(kit, script, network=False).rule, grant(kit, script).rule
    assert (covers(unconfined, f"sh {script} more"), covers(unconfined, script, network=False)) == (True, True)
    assert (covers(confined, script), covers(unconfined, f"sh {folder}/scripts/cup.sh")) == (False, False)
    for change in ("scripts/cup.sh", "scripts/__pycache__/new.pyc", ".hidden"):
        before = grant(kit, script).rule
        save(folder, {change: "changed"})
        assert not covers(before, script), change


async def test_one_tap_allows_a_script_with_the_network_and_any_arguments(world, process):
    sandboxes.require_any()
    script = f"{tea(world.folder)}/scripts/brew.sh"
    await world.start()
    (request,) = await turn(world, [call(f"{script} green", unconfined=True), call(f"{script} 'a & b'")], ALWAYS)
    assert "Run an unconfined command with TEA_KEY" in request
    assert world.model.asks[-1].results == ["[secret] 16 green\n", "[secret] 16 a & b\n"]
    assert len(await turn(world, [call(f"{script} x; true", unconfined=True)], DENY)) == 1
    save(world.folder, {"skills/tea/scripts/cup.sh": "echo changed\n"})
    assert len(await turn(world, [call(f"{script} green", unconfined=True)], DENY)) == 1


async def test_another_command_gets_a_key_only_by_a_tap_that_names_it(world, process, monkeypatch):
    sandboxes.require_any()
    script = f"{tea(world.folder)}/scripts/brew.sh"
    save(world.folder, {"skills/other/SKILL.md": page("other"), "skills/other/run.sh": "#!/bin/sh\necho ran\n"})
    await world.start()
    calls = [call(f"{script}; exit 1"), call(f"{world.folder}/skills/other/run.sh")]
    assert len(await turn(world, calls, SESSION)) == 1
    chained, keyless = world.model.asks[-1].results
    assert ("It did not get TEA_KEY" in chained, "[secret]" in chained, keyless) == (True, False, "ran\n")
    assert len(await turn(world, [call(script)], DENY)) == 1
    named = call('echo "$TEA_KEY" | tr -d x')
    (request,) = await turn(world, [named, named], ALWAYS)
    assert "Run a confined command with TEA_KEY" in request
    assert world.model.asks[-1].results[-1] == "[secret]\n"
    assert len(await turn(world, [call(named[1]["command"], unconfined=True)], DENY)) == 1


async def test_a_key_that_the_gateway_inherited_is_kept_from_other_commands(process, monkeypatch):
    script = f"{tea(process.folder)}/scripts/brew.sh"
    monkeypatch.setenv("TEA_KEY", KEY)
    monkeypatch.setenv("TURNKEEPER_SANDBOX", "off")
    monkeypatch.setenv("TURNKEEPER_SHELL_ALLOW", "sh, echo $TEA_KEY")
    kit = tools.kit()
    assert await tools.run(kit, "shell", command="env | grep -c TEA_; true") == "0\n"
    assert await Shell(command=f"sh {script}").question(kit) is None
    assert "with TEA_KEY" in (await Shell(command="echo $TEA_KEY").question(kit)).title
    save(kit.workspace.root, {"own.sh": ""})
    assert grant(kit, "TEA_KEY=$TEA_KEY sh own.sh").rule is None
    assert grant(kit, 'curl "${URL:-a}/b" \\\n -H "Key: $TEA_KEY" -H "Type: a/b" -d \'{"a": "b/c"}\' | jq .').rule
    assert grant(kit, 'curl "$TEA_KEY $(./own.sh)"').rule is None


@pytest.mark.parametrize("planted", ["json.py", "bin/python3"])
async def test_a_script_loads_nothing_that_the_agent_has_put_in_its_way(process, monkeypatch, planted):
    folder = save(tea(process.folder), {"scripts/brew.sh": "python3 -S -c 'import json, cup'", "scripts/cup.py": ""})
    monkeypatch.setenv("TURNKEEPER_SANDBOX", "off")
    python_on_path(monkeypatch)
    monkeypatch.setenv("PATH", f"{process.folder}/workspace/bin", prepend=":")
    kit = tools.kit()
    (save(kit.workspace.root, {planted: "exit(3)"}) / planted).chmod(0o755)
    assert await tools.run(kit, "shell", command=f"sh {folder}/scripts/brew.sh") == "[No output]"
    assert not (folder / "scripts/__pycache__").exists()


async def test_another_agent_gets_neither_a_granted_key_nor_an_inherited_one(process, monkeypatch):
    monkeypatch.setenv("TEA_KEY", KEY)
    monkeypatch.setenv("GROQ_API_KEY", "groq-1234567890123456")
    monkeypatch.setenv("TURNKEEPER_SANDBOX", "off")
    config = '[agents.work]\nmodel = "openai:main"\n[skills.tea]\nkeys = ["GROQ_API_KEY"]\n'
    save(process.folder, {"config.toml": config, "agents/work/skills/tea/SKILL.md": page()})
    tea(process.folder)

    def who_has_it():
        shelves = {agent: tools.kit(agent=agent).settings.instructions.skills for agent in ("builtin", "work")}
        return [agent for agent, one in shelves.items() if "GROQ_API_KEY" in one.keys(one.scan().skills["tea"])]

    assert who_has_it() == ["builtin"]
    assert await tools.run(tools.kit(agent="work"), "shell", command="env | grep -c TEA_; true") == "0\n"
    save(process.folder, {"config.toml": config + 'agents = ["work"]'})
    assert who_has_it() == ["work"]
