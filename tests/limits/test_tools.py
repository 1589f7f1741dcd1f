"""The bounds of the tools and of attachments."""

import asyncio
import itertools
import os
import re
import sys
import time
import zlib
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp import web

from tests.agents.builtin.sandbox.support import hold_memory, python_on_path
from tests.agents.builtin.tools.test_mcp import configure, equipped
from tests.agents.media.test_attachments import FILE, VOICE
from tests.agents.media.test_word import docx, paragraph
from tests.limits import jobs
from tests.limits.table import bound
from tests.support import samples, sandboxes, tools
from tests.support.model import Reply
from tests.support.telegram import error
from tests.support.world import PLATFORM_PORT
from turnkeeper.agents.builtin import searching
from turnkeeper.agents.builtin.mcp import server
from turnkeeper.agents.builtin.sandbox import planning
from turnkeeper.agents.builtin.tools import files, output, search
from turnkeeper.agents.media import child
from turnkeeper.agents.media.parsers import images, office, pdf
from turnkeeper.app import mcp_sign_ins, settings, storage
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.sign_in import SignInError
from turnkeeper.store.sign_ins import StoredKeyring

SITE = f"http://127.0.0.1:{PLATFORM_PORT}"


@pytest.fixture
def kit(world):
    world.workspace.mkdir()
    return tools.kit()


async def serve(world, handle):
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    world._servers[PLATFORM_PORT] = (await world._runner(app)).server


async def result_of(world, name, /, **arguments):
    world.model.play(Reply(calls=[(name, arguments)]))
    world.ask()
    await world.answered_once_in_order()
    return world.model.asks[-1].results[-1]


def fill(file, size):
    with file.open("wb") as opened:
        opened.writelines(itertools.repeat(b"x" * 1023 + b"\n", size // 1024))


@bound("An attachment")
async def test_a_large_attachment(world, trial):
    await world.start()
    world.telegram.files["f"] = b"" if trial.over else b"x" * trial.n
    world.ask(document=FILE | {"file_name": "a.txt", "file_size": trial.n})
    await world.answered_once_in_order()
    trial.saw(*world.screen())
    assert [file.stat().st_size for file in world.workspace.glob("received/*")] == [trial.n] * (not trial.over)


@bound("Tries to download one")
async def test_a_failing_download(world, trial):
    await world.start()
    world.telegram.files["f"] = b"Hello"
    world.telegram.fail(["getFile"], lambda: error(502, "Bad Gateway"), times=trial.n)
    world.ask(document=FILE | {"file_name": "a.txt"})
    await world.answered_once_in_order()
    trial.saw(*world.screen())
    assert len(world.telegram.called("getFile")) == trial.limit


async def parsed(job, data, **limits):
    try:
        return await child.run_in_child(job, data, limits=replace(child.PARSING, **limits))
    except Unreadable as refused:
        return str(refused).encode()


@bound("A picture's pixels")
async def test_a_picture_with_many_pixels(trial):
    picture = await parsed(jobs.square, str(int(trial.n**0.5)).encode())
    trial.saw((found := await parsed(images.draw, picture)).decode("latin-1"))
    assert found.startswith(b"\x89PNG") != trial.over


@bound("A picture's side")
async def test_a_wide_picture(trial):
    found = await parsed(images.draw, samples.picture("PNG", (trial.n, 100)))
    assert int.from_bytes(found[16:20]) == trial.kept


@bound("A document's text")
async def test_a_long_document(trial):
    trial.saw(text := (await parsed(office.read, docx(paragraph("z" * trial.n)))).decode())
    assert text.count("z") == trial.kept


@bound("Reading a PDF's pages")
def test_a_slow_pdf(trial, monkeypatch):
    monkeypatch.setattr(pdf, "time", SimpleNamespace(monotonic=itertools.count().__next__))  # a second a page
    trial.saw(text := pdf.read(samples.pdf(*["Hello"] * trial.n)).decode())
    assert text.count("Hello") == trial.kept + trial.over


@bound("A parser's time")
async def test_a_slow_parser(trial):
    trial.saw((await parsed(jobs.sleep, str(trial.scaled(3)).encode(), seconds=3)).decode())


@bound("A parser's memory")
async def test_a_hungry_parser(trial):
    trial.saw((await parsed(jobs.allocate, str(trial.n - 50 * 2**20).encode())).decode())  # Python needs some too


@bound("A transcription at an endpoint")
async def test_a_slow_transcriber(world, trial):
    async def transcribe(_):
        return await asyncio.sleep(trial.n, web.json_response({"text": "Q1"}))

    world.model.app.router.add_post("/v1/audio/transcriptions", transcribe)
    world.telegram.files["f"] = b"OggS"
    await world.start(transcriber="openai:whisper-1")
    world.say(**VOICE)
    await world.settle()
    trial.saw(*world.screen())
    assert (world.fates(), "A1" in world.screen()) == (["answered"], not trial.over)


@bound("Reading calls at once")
async def test_many_calls(world, trial, monkeypatch):
    async def run(self, kit):
        counts.append(counts[-1] + 1)
        await asyncio.sleep(1)
        counts.append(counts[-1] - 1)
        return "Listed"

    counts = [0]
    monkeypatch.setattr(files.ListFiles, "run", run)
    await world.start()
    world.model.play(Reply(calls=[("list_files", {"path": str(number)}) for number in range(trial.n)]))
    await world.exchange()
    assert (max(counts), world.model.asks[-1].results) == (trial.kept, ["Listed"] * trial.n)


@bound("A tool's result")
async def test_a_long_result(world, kit, trial):
    (world.workspace / "a.txt").write_text("§" * trial.n)
    parts = [await tools.run(kit, "read_file", path="a.txt")]
    trial.saw(parts[0])
    while more := re.search(r"offset=(\d+)", parts[-1]):
        parts.append(await tools.run(kit, "read_file", path="a.txt", offset=int(more[1])))
    assert [part.count("§") for part in parts] == [trial.kept] * (trial.n // trial.kept)


@bound("Pictures in a result")
async def test_many_scanned_pages(process, trial):
    kit = tools.kit()
    (process.workspace / "a.pdf").write_bytes(samples.scan(*["red"] * trial.n))
    trial.saw((result := await tools.result(kit, "read_file", path="a.pdf")).text)
    assert len(result.files) == trial.kept


@bound("Pictures in `.output/`")
def test_many_pictures(kit, trial):
    kept = [output.keep_picture(b"\x89PNG%d" % n, kit.workspace) for n in range(trial.n)]
    assert len(list(kit.workspace.root.glob(".output/picture-*"))) == trial.kept
    assert kit.workspace.locate(kept[-1].path).exists()


@bound("A file to read, edit or search")
async def test_a_large_file(world, kit, trial):
    fill(world.workspace / "a.txt", trial.n)
    trial.saw(await tools.run(kit, "read_file", path="a.txt"))
    trial.saw(await tools.run(kit, "edit_file", path="a.txt", old_text="y", new_text="z"))
    assert (await tools.run(kit, "search_files", query="xxx") == "[No matches]") == trial.over


@bound("A file to send")
async def test_sending_a_large_file(world, kit, trial):
    fill(file := world.workspace / "a.txt", trial.n)
    world.telegram.app._client_max_size = 50 * 2**20
    await world.start()
    trial.saw(await result_of(world, "send_file", path="a.txt"))
    sent = [len(call.params["document"]) for call in world.telegram.called("sendDocument")]
    assert sent == [file.stat().st_size] * (not trial.over)


ARGUMENTS = {
    "A file's caption": ("send_file", "caption", {"path": "a.txt"}),
    "A note": ("remember", "text", {}),
    "A search of past messages": ("search_history", "query", {}),
}


@bound(*ARGUMENTS)
async def test_a_long_argument(world, kit, trial):
    name, field, others = ARGUMENTS[trial.what]
    (world.workspace / "a.txt").write_text("Hello")
    await world.start()
    trial.saw(result := await result_of(world, name, **others, **{field: "x" * trial.n}))
    assert result.startswith("Error") == trial.over


CROWDS = {
    "Names in a folder's list": ("list_files", {}),
    "Matches of a search": ("search_files", {"query": "txt"}),
    "Files in a search": ("search_files", {"query": "missing"}),
    "A search's time": ("search_files", {"query": "missing"}),
}


@bound(*CROWDS)
async def test_many_files(world, kit, trial, monkeypatch):
    clock = itertools.count(step="time" in trial.what)  # a second a file, or none at all
    monkeypatch.setattr(search, "run_in_child", asyncio.to_thread)  # in this process, which has that clock
    monkeypatch.setattr(searching, "time", SimpleNamespace(monotonic=clock.__next__))
    name, arguments = CROWDS[trial.what]
    for n in range(trial.n):
        os.mknod(f"{world.workspace}/{n}.txt")
    trial.saw(result := await tools.run(kit, name, **arguments))
    assert result.count(".txt") == (0 if "missing" in str(arguments) else trial.kept)


@bound("A command's time")
async def test_a_slow_command(process, trial, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_SHELL_TIMEOUT", "3")
    trial.saw(result := await tools.run(tools.kit(), "shell", command=f"echo Begun; sleep {trial.scaled(3)}"))
    assert "Begun" in result


@bound("A confined command's memory")
async def test_a_hungry_command(process, trial, monkeypatch):
    sandboxes.require_any()
    monkeypatch.setenv("TURNKEEPER_SHELL_MEMORY_MB", "40")
    python_on_path(monkeypatch)
    trial.saw(await tools.run(tools.kit(), "shell", command=hold_memory(int(trial.scaled(40)), seconds=3)))


@bound("A confined command's processes and threads")
async def test_a_teeming_command(process, trial, monkeypatch):
    sandboxes.require_any()
    monkeypatch.setattr(planning, "TASKS", 20)
    command = f"for n in $(seq {trial.scaled(20):.0f}); do sleep 3 & done; wait"
    trial.saw(await tools.run(tools.kit(), "shell", command=command))


@bound("A command's output that is kept")
async def test_a_loud_command(process, trial):
    result = await tools.run(tools.kit(), "shell", command=f"yes | head -c {trial.n - 4}; echo End")
    trial.saw(kept := next(process.workspace.glob(".output/*.txt")).read_text())
    assert (0 <= len(kept) - trial.kept < 50, len(result) <= 16_000, result.endswith("End\n")) == (True, True, True)


@bound("Long outputs in `.output/`")
async def test_many_loud_commands(process, trial):
    kit = tools.kit()
    for n in range(trial.n):
        await tools.run(kit, "shell", command=f"echo {n}; yes | head -c 20000")
    kept = [int(file.read_text().split()[0]) for file in sorted(process.workspace.glob(".output/*.txt"))]
    assert kept == list(range(trial.n))[-trial.limit :]


def packed(size):
    packer = zlib.compressobj(wbits=31)
    body = b"".join(packer.compress(b"Hello " * 1000) for _ in range(size // 6000)) + packer.flush()
    return web.Response(body=body, headers={"content-encoding": "gzip"})


@bound("A fetched page", "A fetch's time", "A fetch's redirects")
async def test_a_difficult_page(world, trial):
    async def handle(request):
        if "redirects" in trial.what and len(request.path) <= trial.n:
            raise web.HTTPFound(f"{request.path}x")
        await asyncio.sleep(trial.n * ("time" in trial.what))
        return packed(trial.n if "page" in trial.what else 6000)

    await serve(world, handle)
    world.configure(fetch_allow="127.0.0.1")
    trial.saw(result := await tools.run(tools.kit(), "web_fetch", url=f"{SITE}/"))
    assert result.startswith("Hello") != trial.over


@bound("Results of a web search")
async def test_many_results(world, trial):
    async def handle(_):
        return web.json_response({"results": [{"title": "§"}] * trial.n})

    await serve(world, handle)
    world.configure(SEARXNG_URL=SITE)
    assert (await tools.run(tools.kit(), "web_search", query="tea")).count("§") == trial.kept


def mcp_server(folder, pages=1, start_s=0, call_s=0, instruction_chars=0, has_resources=0):
    configure(
        folder,
        lab={
            "command": sys.executable,
            "args": [jobs.__file__, *map(str, (pages, start_s, call_s, instruction_chars, has_resources))],
        },
    )


@bound("MCP tools found at a time", "Pages of an MCP server's tools")
async def test_many_mcp_tools(process, folder, trial, caplog):
    mcp_server(folder, pages=trial.n)
    async with equipped() as kit:
        trial.saw(found := await tools.run(kit, "find_tools", query="tool"), caplog.text)
    assert found.count("lab.tool" if "Pages" in trial.what else "Arguments") == trial.kept


@bound("Pages of an MCP server's resources")
async def test_many_mcp_resources(process, folder, trial):
    mcp_server(folder, pages=trial.n, has_resources=1)
    async with equipped() as kit:
        trial.saw(listed := await tools.run(kit, "call_tool", name="lab.resources/list"))
    assert listed.count("lab://") == trial.kept


@bound("An MCP server's instructions in a search")
async def test_long_mcp_instructions(process, folder, trial):
    mcp_server(folder, instruction_chars=trial.n)
    async with equipped() as kit:
        trial.saw(found := await tools.run(kit, "find_tools", query="tool0"))
    assert trial.kept - 1 <= found.count("z") <= trial.kept


@bound("A link that signs in to an MCP server")
async def test_an_old_link_to_an_mcp_server(process, folder, trial, monkeypatch):
    from tests.support.mcp_server import approve, tracker

    async with tracker() as (url, _):
        configure(folder, tracker={"url": url})
        loaded = settings.load()
        with storage.open_store() as store:
            sign_ins = mcp_sign_ins.of(loaded.mcp_servers(), loaded, StoredKeyring.open_now(store, loaded.mask))
            link, later = await sign_ins.link("tracker"), time.time() + trial.n
            monkeypatch.setattr(time, "time", lambda: later)
            try:
                said = (await sign_ins.finish(await approve(link))).server
            except SignInError as failure:
                said = str(failure)
    trial.saw(said)
    assert (said == "tracker") != trial.over


WAITS = {"A wait for an MCP server": "WAIT_S", "An MCP server's start": "START_S", "An MCP call": "CALL_S"}


@bound(*WAITS)
async def test_a_slow_mcp_server(process, folder, trial, monkeypatch):
    await asyncio.to_thread(__import__, "turnkeeper.agents.builtin.mcp.connection")
    monkeypatch.setattr(server, WAITS[trial.what], 3)
    mcp_server(folder, **{"call_s" if "call" in trial.what else "start_s": trial.scaled(3)})
    async with equipped() as kit:
        trial.saw(result := await tools.run(kit, "call_tool", name="lab.tool0"))
    assert (result == "Done") != trial.over
