"""The bounds of e-mail."""

import asyncio
import re

from tests.channels.contract.conftest import Stage
from tests.limits.table import bound
from tests.support.model import Reply
from turnkeeper.channels.mail import channel, reader


async def staged(world, **settings):
    await (stage := Stage(world, "mail")).start(**settings)
    return stage


@bound("Mails in one thread", "Mails from one person")
async def test_many_mails(world, trial):
    stage = await staged(world, sweep_s=60)
    for _ in range(trial.n):
        stage.platform.say("/mode", new_thread="person" in trial.what)
    await asyncio.sleep(60)
    await stage.settle()
    assert len(stage.screen()) == trial.kept + trial.over
    trial.saw(*stage.screen())


@bound("A mail's text")
async def test_a_long_mail(world, trial):
    stage = await staged(world, context_tokens=10**6)
    await stage.exchange("§" * trial.n)
    assert world.model.asks[0].text().count("§") == trial.kept
    trial.saw(*stage.screen())


@bound("Files in a mail")
async def test_many_files(world, trial):
    stage = await staged(world)
    mail = stage.platform.write("Q1")
    for number in range(trial.n):
        mail.add_attachment(b"\0%d" % number, "application", "octet-stream", filename=f"{number}.bin")
    stage.platform.receive(bytes(mail), mail["From"].addresses[0].addr_spec)
    await stage.settle()
    assert world.rows("SELECT count(*) FROM attachments") == [(trial.kept,)]
    trial.saw(*stage.screen())


@bound("Parts of a mail inside each other")
async def test_deep_parts(world, trial):
    stage = await staged(world)
    mail = stage.platform.write("Q1")
    mail.make_mixed()
    head, _, _ = bytes(mail).rpartition(end := f"--{mail.get_boundary()}".encode())
    inner = b"Content-Type: text/plain\r\n\r\nThe innermost words"
    for level in range(trial.n - 1):
        mark = b"--level%d." % level
        inner = b'Content-Type: multipart/mixed; boundary="%b"\r\n\r\n%b\r\n%b\r\n%b--' % (mark[2:], mark, inner, mark)
    stage.platform.receive(b"%b%b\r\n%b\r\n%b--\r\n" % (head, end, inner, end), mail["From"].addresses[0].addr_spec)
    await stage.settle()
    assert (stage.answers(), world.rows("SELECT count(*) FROM attachments")) == (["A1"], [(int(trial.over),)])
    assert trial.over or "The innermost words" in world.model.asks[0].text()


@bound("A mail's size")
async def test_a_large_mail(world, trial, monkeypatch):
    """It is tried at a hundredth of its size, since the stand-in holds the mail in this process."""
    monkeypatch.setattr(reader, "LARGEST_BYTES", trial.limit // 100)
    stage = await staged(world)
    await stage.exchange("Q1", file=("a.bin", b"\0" * (trial.n // 140)))
    assert (stage.answers(), world.rows("SELECT count(*) FROM attachments")) == (["A1"], [(int(not trial.over),)])
    trial.saw(*stage.screen())


@bound("Files in a mail of ours")
async def test_large_files_in_an_answer(world, trial, monkeypatch):
    """It is tried at a hundredth of its size, for the same reason."""
    monkeypatch.setattr(channel, "FILE_BYTES", trial.limit // 100)
    stage = await staged(world)
    world.workspace.mkdir(exist_ok=True)
    for number in range(10):
        (world.workspace / f"{number}.bin").write_bytes(b"\0" * (trial.n // 1000))
    world.model.play(Reply(calls=[("send_file", {"path": f"{number}.bin"}) for number in range(10)]))
    await stage.exchange("Q1")
    counts = [len(list(mail.iter_attachments())) for mail in stage.platform.mails()]
    assert (counts, stage.answers()) == ([1] * 10 if trial.over else [10], ["A1"])


@bound("The code that confirms a command by mail")
async def test_a_late_confirmation(world, trial):
    stage = await staged(world, sweep_s=60)
    await stage.exchange("/agent other")
    await asyncio.sleep(trial.n)
    await stage.exchange(re.search(r"/confirm \w+", stage.screen()[0])[0])
    assert ("There is no agent called other" in stage.screen()[-1]) is not trial.over
    trial.saw(*stage.screen())
