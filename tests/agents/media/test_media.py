import asyncio
import os
import sys
from dataclasses import replace
from io import BytesIO

import pytest
from aiohttp import web

from tests.support import child_jobs, samples
from turnkeeper.agents.media import pictures
from turnkeeper.agents.media.child import PARSING, run_in_child
from turnkeeper.app import media, settings
from turnkeeper.core.errors import SetupError, Unreadable
from turnkeeper.plumbing.pools import WORKING_FOR


async def test_a_child_is_bounded_and_knows_nothing_of_ours(process, tmp_path):
    assert b"TURNKEEPER" not in await run_in_child(child_jobs.environment, b"")
    with pytest.raises(Unreadable, match="longer than 1 s"):
        await run_in_child(child_jobs.hang, b"", limits=replace(PARSING, seconds=1))
    if sys.platform == "linux":
        with pytest.raises(Unreadable, match="more than 1024 MB"):
            await run_in_child(child_jobs.bloat, b"")
    task = asyncio.create_task(run_in_child(child_jobs.hang, bytes(pid := tmp_path / "pid")))
    await process.until(pid.is_symlink)
    task.cancel()
    await asyncio.wait([task])
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.readlink().name), 0)


async def test_a_picture_is_upright_small_bare_and_stable(process, tmp_path):
    from PIL import Image

    file, exif = tmp_path / "a", Image.Exif()
    assert await pictures.scaled(file) is None
    exif.update({0x0112: 6, 0x010F: "CameraMaker"})  # on its side
    file.write_bytes(samples.picture("JPEG", (3136, 1000), exif=exif, comment="CameraMaker"))
    first = await pictures.scaled(file)
    assert (pictures.media_type(first), Image.open(BytesIO(first)).size) == ("image/jpeg", (500, 1568))
    assert b"CameraMaker" not in first
    os.utime(file, (0, 0))
    assert await pictures.scaled(file) == first
    file.write_bytes(samples.picture("PNG", mode="RGBA"))
    clear = await pictures.scaled(file)
    assert (pictures.media_type(clear), Image.open(BytesIO(clear)).getpixel((0, 0))) == ("image/png", (255,) * 3)
    file.write_bytes(b"not a picture")
    assert await pictures.scaled(file) is None


async def test_an_attachment_passes_or_its_fault_is_named(process):
    examine = media.examiner(settings.load())
    assert await examine("a.zip", "application/zip", b"\0") == ""
    assert await examine("clip.mp4", "video/mp4", samples.VIDEO) == ""
    assert await examine("export.xls", "application/vnd.ms-excel", b"a\tb\n") == ""
    assert await examine("scan.pdf", "application/pdf", samples.pdf("")) == ""
    for name, kind, data, cause in [
        ("a.pdf", "application/octet-stream", samples.pdf("a", password="x"), "locked with a password"),
        ("a.pdf", "application/pdf", bytes(21 * 2**20), "larger than 20 MB"),
        ("IMG_1.HEIC", "application/octet-stream", samples.HEIC[:200], "damaged"),
        ("a.xlsx", "", samples.LOCKED_WORD, "locked with a password"),
        ("a.docx", "", samples.word()[:900], "damaged"),
        ("a.jpg", "image/jpeg", samples.picture("JPEG", (900, 900))[:2000], "damaged"),
        ("a.png", "image/png", samples.picture("PNG", (9000, 9000), "1"), "more than 64 million pixels"),
        ("voice.ogg", "audio/ogg", b"OggS", "set TURNKEEPER_TRANSCRIBER"),
    ]:
        with pytest.raises(Unreadable, match=cause):
            await examine(name, kind, data)


async def test_a_voice_note_is_transcribed_through_passing_failures(process, monkeypatch):
    replies, seen = [], []

    async def transcriptions(request):
        form = await request.post()
        seen.append((form["model"], form["file"].filename, form["file"].file.read(), request.headers["Authorization"]))
        status, body = replies.pop(0)
        return web.json_response(body, status=status, headers={"retry-after-ms": "1"})

    app = web.Application()
    app.router.add_post("/v1/audio/transcriptions", transcriptions)
    await web.TCPSite(runner := await process._runner(app), "127.0.0.1", 0).start()
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{runner.addresses[0][1]}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key-0123")
    monkeypatch.setenv("TURNKEEPER_TRANSCRIBER", "openai:whisper-1")
    examine = media.examiner(settings.load())
    replies += [(503, {}), (429, {}), (200, {"text": " Buy milk. "})]
    assert await examine("voice.ogg", "audio/ogg", b"OggS") == "Buy milk."
    assert seen == [("whisper-1", "voice.ogg", b"OggS", "Bearer key-0123")] * 3
    for status, body, cause in [
        (401, {}, "check OPENAI_API_KEY"),
        (400, {"error": {"message": "Bad format"}}, r"HTTP 400 \(Bad format\)"),
        (200, {"text": ""}, "no speech"),
        (200, {}, "not a transcript"),
    ]:
        replies.append((status, body))
        with pytest.raises(Unreadable, match=cause):
            await examine("voice.ogg", "audio/ogg", b"OggS")


@pytest.mark.parametrize(
    ("value", "fix"),
    [
        ("whisper-1", "Write provider:name"),
        ("anthropic:x", "one of openai, openrouter, deepseek"),
        ("openai:whisper-1", "Set OPENAI_API_KEY"),
        ("whisper:smal", "Give a size"),
        ("whisper:small", "voice extra"),
    ],
)
def test_a_wrong_transcriber_is_told_at_start(monkeypatch, value, fix):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    monkeypatch.setenv("TURNKEEPER_TRANSCRIBER", value)
    with pytest.raises(SetupError, match=fix):
        media.examiner(settings.load())


async def test_one_persons_slow_files_leave_a_child_for_another_person(process):
    def begin(person, job):
        WORKING_FOR.set(person)
        return asyncio.create_task(run_in_child(job, b""))

    slow = [begin(1, child_jobs.hang) for _ in range(4)]
    try:
        assert b"PYTHONPATH" in await begin(2, child_jobs.environment)
        assert not any(task.done() for task in slow)
    finally:
        for task in slow:
            task.cancel()
        await asyncio.wait(slow)
