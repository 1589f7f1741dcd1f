"""Any commands, sent to a whole gateway: each is settled and answered, none meets a fault, and the chat goes on."""

import asyncio
import logging
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path

import pytest

from tests.conftest import engine_with_shared_statements
from tests.fuzz.target import Parser, Target, as_text
from tests.support import memory
from tests.support.loop import VirtualLoop
from tests.support.telegram import ME, OTHER
from tests.support.world import World
from turnkeeper.config.home import STORE
from turnkeeper.engine.commands import registry
from turnkeeper.store.db import sqlite
from turnkeeper.store.db.store import Store

MESSAGES = 6  # of one input, in which a semicolon begins the next
GROUP = -100
# A message that begins with one of these signs comes from a guest, or is sent in a group.
_SENDERS = {"?": (OTHER, None), "#": (ME, GROUP), "%": (OTHER, GROUP)}


def refuse(*_, **__):
    raise PermissionError("a fuzzed command may start no program and reach no server")


class SealedLoop(VirtualLoop):
    """A command can name a program to run or a provider to ask, so this loop has neither."""

    subprocess_exec = getaddrinfo = sock_connect = staticmethod(refuse)


class SealedWorld(World):
    async def _connect(self, addr_infos, **more):
        return await super()._connect(addr_infos, **more) if addr_infos[0][4][1] in self._servers else refuse()


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
        Store(Path(folder, STORE), thread).close()
        return Path(folder, STORE).read_bytes()


def in_a_chat(data):
    log, logger = BufferingHandler(10**6), logging.getLogger()
    folder = Path(tempfile.mkdtemp(prefix="fuzz-", dir=memory.FOLDER))
    logger.addHandler(log)
    try:
        with pytest.MonkeyPatch.context() as patch, asyncio.Runner(loop_factory=SealedLoop) as runner:
            for name in [name for name in os.environ if not name.startswith("PYTEST")]:
                patch.delenv(name)
            patch.setenv("HOME", "/nonexistent")
            patch.setenv("SSL_CERT_DIR", str(folder))
            patch.setattr(subprocess.Popen, "_execute_child", refuse)
            patch.setattr(sqlite, "create_engine", engine_with_shared_statements)
            (folder / STORE).write_bytes(_empty_store())
            runner.run(_talk(SealedWorld(folder, patch), as_text(data).split(";", MESSAGES - 1)))
    finally:
        logger.removeHandler(log)
        shutil.rmtree(folder)
    for record in log.buffer:
        if record.exc_info:
            raise record.exc_info[1]


async def _talk(world, messages):
    await world.start(TELEGRAM_ADMINS=ME, disabled_tools="shell", sandbox="off")
    try:
        for message in [*messages, "/status"]:
            user, chat = _SENDERS.get(message[:1], (ME, None))
            text = message[1:] if message[:1] in _SENDERS else message
            before = len(world.telegram.called("sendMessage"))
            world.say(text, user, chat)
            await world.settle()
            if not chat and registry.parse(text):
                assert len(world.telegram.called("sendMessage")) > before, "the command got no reply"
        assert not world.running.done()
        assert not world.rows("SELECT cause FROM set_aside")
        assert not world.rows("SELECT id FROM messages WHERE state = 'stored'")
    finally:
        await world.close()


SEEDS = [
    "Q1;/new a;/resume 1;/compact;/why 1;/usage week",
    "/schedules remind 9am | a;/schedules edit 1 every 2h | b;/schedules pause 1;/timezone Asia/Tokyo;/schedules",
    "/schedules run every day at 8 | Q1;/schedules check 1 | a;/schedules now 1;/jobs stop 1;/why job 1",
    "/model page 2 find a;/model openai:other;/think high;/mode queue;/queue Q1;/voice on",
    "?/link;/link a;/memory forget 1;/pair approve a;/aside replay all;/allowed remove 1",
    "#/agent builtin;%/new;/cwd a;/background Q1;/approve 1 1;/stop all",
    "/undo;/diff;/retry;/skills;/signin a;/nothing",
]
_ARGUMENTS = "all off on default stop remove forget list edit remind run resume now check agent= job page find deny"

TARGET = Target(
    sources=["engine/commands/", "engine/features/", "engine/inbound/admission", "engine/conversation/codes"],
    words=[
        *(f";/{name} " for name in registry.COMMANDS),
        *(f" {word} " for word in _ARGUMENTS.split()),
        *(" 1", " 0", " -1", "9" * 20, " | ", "~", "../", "\0", "\n", "openai:", "@test_bot", *"²٣İ🙂?#%/:"),
    ],
    parsers=[Parser(in_a_chat, 100_000, SEEDS)],
)
