"""The whole command, in a process of its own, on histories of two sizes."""

import sys
import time
from random import Random

import pytest

from tests.support.hermes import Hermes
from tests.support.telegram import ME

pytestmark = pytest.mark.bench

# The system's own count for a child begins at its parent's size, so the child reads its high-water mark itself.
MEASURED = """
import atexit, re
atexit.register(lambda: print("peak", re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]))
from turnkeeper.cli.main import app
app()
"""


def fill(hermes, messages):
    """Half are in one session, and the rest in sessions of 100. Each has 60 words, and every fourth is a call."""
    random, vocabulary = Random(1), [f"word{number}" for number in range(20_000)]
    hermes.db.execute("BEGIN")
    for number in range(messages):
        if number == 0 or (number >= messages // 2 and number % 100 == 0):
            hermes.session(session := f"s{number}", f"telegram:dm:{ME + number // 100 % 20}")
        role = ("user", "assistant", "tool", "assistant")[number % 4]
        text = " ".join(random.choices(vocabulary, k=60))
        hermes.say(session, role, text, calls=["c"] * (number % 4 == 1), tool_call_id="c" if role == "tool" else None)
    hermes.db.execute("COMMIT")
    hermes.db.close()


async def test_time_and_memory(process, tmp_path):
    await process.prepare()
    url, process.env = process.env["OPENAI_BASE_URL"], {"PATH": process.env["PATH"]}
    for messages in (10_000, 100_000):
        hermes, process.folder = Hermes(tmp_path / f"hermes{messages}", url), tmp_path / f"home{messages}"
        fill(hermes, messages)
        start = time.monotonic()
        command = "-c", MEASURED, "import", "hermes", str(hermes.folder)
        status, output = await process.run(*command, program=sys.executable, TURNKEEPER_HOME=str(process.folder))
        seconds = time.monotonic() - start
        assert status == 0, output
        assert process.rows("SELECT count(*) FROM entries") == [(messages,)]
        size, peak = (hermes.folder / "state.db").stat().st_size, int(output.split()[-1])
        print(f"\n{messages:,} messages ({size / 2**20:.0f} MiB): {seconds:.1f} s, peak memory {peak / 1024:.0f} MiB")
