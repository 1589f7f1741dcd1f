"""Logs in, and puts together what the channel needs to read and write as one device."""

from dataclasses import dataclass

from turnkeeper.channels.matrix import cross_signing
from turnkeeper.channels.matrix.api import Json, MatrixApi
from turnkeeper.channels.matrix.devices import Devices
from turnkeeper.channels.matrix.login import Credentials, sign_in
from turnkeeper.channels.matrix.megolm import Megolm
from turnkeeper.channels.matrix.olm import Olm
from turnkeeper.channels.matrix.own_device import OwnDevice
from turnkeeper.channels.matrix.rooms import Rooms
from turnkeeper.channels.matrix.spare_keys import SpareKeys
from turnkeeper.channels.matrix.vault import Vault


@dataclass(frozen=True)
class Session:
    api: MatrixApi
    vault: Vault
    own: OwnDevice
    devices: Devices
    olm: Olm
    megolm: Megolm
    rooms: Rooms
    spare_keys: SpareKeys
    published: Json  # our user's keys, as the homeserver listed them when we logged in

    @classmethod
    async def open(cls, api: MatrixApi, vault: Vault, given: Credentials) -> "Session":
        me = await sign_in(api, vault, given)
        published = await cross_signing.published_keys(api, me.user)
        own = await OwnDevice.load(api, vault, me, published)
        devices, rooms = Devices(api), Rooms(api)
        spare = SpareKeys(api, vault, rooms)
        await spare.load()
        olm = Olm(api, vault, own, devices, spare)
        return cls(api, vault, own, devices, olm, Megolm(api, vault, own, devices, olm, spare), rooms, spare, published)

    @property
    def user(self) -> str:
        return self.own.me.user

    async def publish_keys(self, recovery_key: str) -> None:
        await self.own.publish()
        await cross_signing.sign_device(self.api, self.vault, self.own, self.published, recovery_key)
