"""SIGKILL of the gateway, and of the agent, at each delicate moment. One chat a moment, all at once."""

import pytest

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("forks")]  # one worker, so one fork server

BEFORE, ANSWERING, STEERING, ASKING = USERS = range(2000, 2004)


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["gateway", "agent"])
async def test_no_message_is_lost_none_is_silently_repeated_and_no_process_is_left(process, agent, victim):
    def configure(**slow):
        commands = {"quick": agent.command(steer="mute"), "slow": agent.command(**slow)}
        config = "".join(f"[agents.{name}]\ncommand = '''{command} '''\n" for name, command in commands.items())
        (process.folder / "config.toml").write_text(config)

    env = {"TURNKEEPER_AGENT": "quick", "TELEGRAM_ALLOWED_USERS": ",".join(map(str, USERS))}
    configure(create_s=4)
    gateway = await process.serve(**env)
    process.ask("CHILD SHOW HANG {}", ANSWERING)
    process.ask("HANG {}", STEERING)
    process.ask("ASK {}", ASKING)
    await process.until(lambda: len(agent.prompts) == 3)
    process.ask(user=STEERING)
    await process.until(lambda: agent.got("_session/steering") and process.screen(ANSWERING))
    await process.until(lambda: any("Request" in text for text in process.screen(ASKING)))
    request = next(message for message in process.telegram.chats[ASKING].values() if message["buttons"])
    process.say("/agent slow", BEFORE)
    process.ask(user=BEFORE)
    await process.until(lambda: len(agent.got("session/new")) == 4)

    first = set(agent.survivors())
    assert set(agent.got("child")) < first
    if victim == "gateway":
        gateway.kill()
        await process.until(lambda: not agent.survivors())
        configure()
        gateway = await process.serve(**env)
    else:
        for pid in agent.pids:
            agent.kill(pid)
    await process.until(lambda: all(map(process.answers, USERS)))
    assert not first & set(agent.survivors())

    assert [process.answers(user) for user in USERS] == [[["A5"]], [["A1"]], [["A2"]], [["A3"]]]
    assert not [text for text in process.screen(ANSWERING) if "So far" in text], "the preview was overwritten"
    assert sorted("cut off" in prompt for prompt in agent.prompts[3:]) == [False, True, True, True]
    assert any('whether the agent got "Q4"' in text for text in process.screen(STEERING))
    assert not [prompt for prompt in agent.prompts if "Q4" in prompt]
    process.say("/retry", STEERING)
    process.telegram.press(request, 0, ASKING)
    await process.until(lambda: ["A4"] in process.answers(STEERING))
    await process.until(lambda: "That request is no longer open." in process.screen(ASKING))
    assert not agent.got("outcome")

    gateway.terminate()
    assert await gateway.wait() == 0
    await process.until(lambda: not agent.survivors())
    assert "Traceback" not in process.log.read_text(), process.log.read_text()
