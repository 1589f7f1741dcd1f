"""What the presets are started with. tests/live runs the real programs."""

import pytest

from turnkeeper.config.acp_agents import PRESETS

pytestmark = pytest.mark.real_time


def install(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


async def environment_of(preset, world, agent, tmp_path, **variables):
    """Runs the scripted agent under the name of the preset's program."""
    install(tmp_path / "bin", PRESETS[preset].command.split()[0], f"exec {agent.command()}")
    await world.start(agent=preset, PATH=str(tmp_path / "bin"), HOME=str(tmp_path), **variables)
    await world.exchange()
    (env,) = agent.got("start")
    return env


@pytest.mark.parametrize(
    ("place", "version", "is_used"),
    [
        ("bin", "2.1.328 (Claude Code)", True),
        (".local/bin", "2.10.0 (Claude Code)", True),
        ("bin", "2.1.99 (Claude Code)", False),
        ("bin", "Another program 9.0.0", False),
    ],
)
async def test_claude_uses_the_persons_own_if_the_adapter_can(world, agent, tmp_path, place, version, is_used):
    own = install(tmp_path / place, "claude", f"echo '{version}'")
    env = await environment_of("claude", world, agent, tmp_path)
    assert env.get("CLAUDE_CODE_EXECUTABLE") == (own if is_used else None)


async def test_the_persons_choice_of_claude_code_stays(world, agent, tmp_path):
    install(tmp_path / "bin", "claude", "echo '2.1.358 (Claude Code)'")
    env = await environment_of("claude", world, agent, tmp_path, CLAUDE_CODE_EXECUTABLE="/opt/claude")
    assert env["CLAUDE_CODE_EXECUTABLE"] == "/opt/claude"


@pytest.mark.parametrize("preset", ["gemini", "goose"])
async def test_only_gemini_gets_its_key_unasked_and_all_get_the_region(world, agent, tmp_path, preset):
    key = "gemini-0123456789abcdef"
    env = await environment_of(preset, world, agent, tmp_path, GEMINI_API_KEY=key, AWS_REGION="eu-west-1")
    assert env.get("GEMINI_API_KEY") == (key if preset == "gemini" else None)
    assert "GOOGLE_API_KEY" not in env
    assert env["AWS_REGION"] == "eu-west-1"
