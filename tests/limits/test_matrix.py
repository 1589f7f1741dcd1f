import asyncio

from tests.channels.contract.conftest import Stage
from tests.channels.matrix.sending_device import SendingDevice
from tests.limits.table import bound
from tests.support.loop import now
from tests.support.telegram import ME
from turnkeeper.channels.matrix.megolm import ENCRYPTED, Megolm, NoKey


def say_without_key(stage):
    content = {"algorithm": "m.megolm.v1.aes-sha2", "session_id": "unknown", "ciphertext": "AAAA"}
    stage.platform.add(stage.platform.room(), stage.platform.user_id(ME), ENCRYPTED, content)


@bound("The wait for a Matrix message's key")
async def test_a_late_key(world, trial, monkeypatch):
    await (stage := Stage(world, "matrix")).start(busy_mode="queue")
    key_comes_at = now() + trial.n

    async def decrypt(self, room_id, event):
        if event["type"] != ENCRYPTED:
            return event
        if now() < key_comes_at:
            raise NoKey
        return event | {"type": "m.room.message", "content": {"msgtype": "m.text", "body": "Q1"}}

    monkeypatch.setattr(Megolm, "decrypt", decrypt)
    say_without_key(stage)
    stage.platform.say("Q2")
    await asyncio.sleep(trial.limit + 5)
    trial.saw(*stage.screen())
    assert stage.answers() == (["A2"] if trial.over else ["A1", "A2"])


@bound("Matrix messages that are read when their keys come")
async def test_many_messages_without_keys(world, trial):
    await (stage := Stage(world, "matrix")).start(sweep_s=60)
    for _ in range(trial.n):
        say_without_key(stage)
    await asyncio.sleep(30)
    await stage.exchange("Q1")
    kept = world.rows("SELECT count(*) FROM channel_values WHERE key LIKE 'locked %'")
    assert (kept, stage.answers()) == ([(trial.kept,)], ["A1"])


@bound("Matrix keys of people who are not let in")
async def test_many_keys_from_a_stranger(world, trial):
    await (stage := Stage(world, "matrix")).start(sweep_s=60)
    device = SendingDevice(stage.platform, "@nobody:example.net")
    for _ in range(trial.n - 1):  # the session with the device counts as one
        device.share_key("!any:example.net")
    await asyncio.sleep(30)
    kept = world.rows("SELECT count(*) FROM channel_values WHERE key LIKE 'megolm %' OR key LIKE 'olm %'")
    notes = world.rows("SELECT count(*) FROM channel_values WHERE key LIKE 'spare %'")
    assert kept == notes == [(trial.kept,)]
