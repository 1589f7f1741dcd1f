"""The examples in the docs, as programs, and what a function or a channel may raise."""

import asyncio
import re
import time
from pathlib import Path
from subprocess import PIPE

import openai
import pytest

import turnkeeper
from turnkeeper.app import settings, wiring
from turnkeeper.app.agent_set import AgentSet
from turnkeeper.app.library.function import FunctionAgent
from turnkeeper.core.agent import Rights

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("forks")]  # one worker, so one fork server

OWN_AGENT, OWN_CHANNEL = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/reference/library.md").read_text(), re.S
)


async def example(process, code):
    (program := process.folder.with_name("example.py")).write_text(code)
    return await process.spawn(program=str(program), stdout=PIPE)


@pytest.mark.slow
async def test_the_example_of_an_agent(process):
    child = await example(process, OWN_AGENT)
    url = re.search(r"(http\S+)/signin", (await child.stdout.readline()).decode())[1]
    token = (await process.run("token"))[1].strip()
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=token) as client:
        answer = await client.chat.completions.create(model="any", messages=[{"role": "user", "content": "Hello"}])
    assert answer.choices[0].message.content == "You said: Hello"
    process.say("Hi")
    await process.until(lambda: process.screen() == ["You said: Hi"])


async def test_the_example_of_a_channel(process):
    for expected in (b"support: Noted: My order is late.\n", b""):
        child = await example(process, OWN_CHANNEL)
        assert ((await child.communicate())[0], child.returncode) == (expected, 0)


async def test_a_function_follows_a_change_of_the_workspace(process, tmp_path):
    function = FunctionAgent(print, process.workspace)
    (process.folder / "config.toml").write_text(f'workspace = "{tmp_path}/moved"')
    changed = settings.load()
    agent = AgentSet(changed, wiring.models(changed, time.time), function).builtins["builtin"]
    await agent.keep("received/note", b"text", Rights(None))
    assert (tmp_path / "moved/received/note").read_bytes() == b"text"


async def test_failures_of_a_function_and_of_a_channel(process):
    faults = {"later": [turnkeeper.TryLater("busy")], "no": [turnkeeper.Rejected("not allowed")], "bug": [KeyError()]}
    faults["cancelled"] = [asyncio.CancelledError()]
    sent, lost = {}, [OSError("cut")]

    async def answer(turn):
        if faults[turn.text]:
            raise faults[turn.text].pop()
        return str(turn.messages)

    class Channel:
        name = "test"

        async def listen(self, receive):
            for text in faults:
                await receive(turnkeeper.Message(chat=text, id="1", sender="someone", text=text))

        async def send(self, chat, text):
            if chat == "no" and lost:
                raise lost.pop()
            sent[chat] = text

    await turnkeeper.run(answer, [Channel()])
    assert sent["later"] == "[{'role': 'user', 'content': 'later'}]"
    assert re.search(r"not allowed.*/retry.*may be a repeat", sent["no"], re.S)
    assert "KeyError" in sent["bug"]
    assert "CancelledError" in sent["cancelled"]
