"""Holds our device's keys, and publishes the ones that others need to write to it."""

from vodozemac import Account, Curve25519PublicKey

from turnkeeper.channels.matrix import signing
from turnkeeper.channels.matrix.api import Json, MatrixApi, part, text
from turnkeeper.channels.matrix.login import Identity
from turnkeeper.channels.matrix.vault import PICKLE_KEY, Vault
from turnkeeper.core.errors import SetupError

OLM = "m.olm.v1.curve25519-aes-sha2"
MEGOLM = "m.megolm.v1.aes-sha2"
ONE_TIME = "signed_curve25519"
ONE_TIME_KEYS = 50  # that the homeserver is given to hand out

OTHERS_DEVICE = (
    "MATRIX_ACCESS_TOKEN belongs to a device whose keys are not in this gateway's store. It may be another program's, "
    "such as Element's. Use the token of a new login, or remove it and set MATRIX_USER and MATRIX_PASSWORD."
)


class OwnDevice:
    def __init__(self, api: MatrixApi, vault: Vault, me: Identity, account: Account) -> None:
        self._api, self._vault = api, vault
        self.me, self.account = me, account
        self.identity_key = account.curve25519_key.to_base64()
        self.signing_key = account.ed25519_key.to_base64()
        self._to_upload: Json = {}

    @classmethod
    async def load(cls, api: MatrixApi, vault: Vault, me: Identity, published: Json) -> "OwnDevice":
        """Reads the device's keys, or makes them. `published` is what the homeserver lists for our user."""
        stored = await vault.get(_key_of(me))
        device = cls(api, vault, me, Account.from_pickle(stored.decode(), PICKLE_KEY) if stored else Account())
        listed = text(part(published, "device_keys", me.user, me.device, "keys"), f"ed25519:{me.device}")
        if listed not in ("", device.signing_key):  # other clients distrust a device whose keys have changed
            raise SetupError(OTHERS_DEVICE)
        if not listed:
            device._to_upload = {"device_keys": device.description()}
        return device

    def description(self) -> Json:
        keys = {f"curve25519:{self.me.device}": self.identity_key, f"ed25519:{self.me.device}": self.signing_key}
        ids = {"user_id": self.me.user, "device_id": self.me.device}
        return self._signed(ids | {"algorithms": [OLM, MEGOLM], "keys": keys})

    def note_change(self) -> None:
        self._vault.put(_key_of(self.me), self.account.pickle(PICKLE_KEY).encode())

    async def publish(self) -> None:
        """Uploads the device's keys with a first stock of one-time keys, unless the homeserver has them."""
        if self._to_upload:
            await self.restock(one_time_keys=0, has_fallback=False)

    async def restock(self, *, one_time_keys: int, has_fallback: bool) -> None:
        """Replaces the keys that the homeserver has handed out."""
        if not self._to_upload.keys() - {"device_keys"}:  # or else the last upload failed, and is tried again
            self._make_keys(ONE_TIME_KEYS - one_time_keys if one_time_keys <= ONE_TIME_KEYS // 2 else 0, has_fallback)
        if self._to_upload:
            await self._vault.commit()
            await self._api.post("/keys/upload", self._to_upload)
            self._to_upload = {}

    def _make_keys(self, count: int, has_fallback: bool) -> None:
        if count:
            self.account.generate_one_time_keys(count)
            self._to_upload["one_time_keys"] = self._offers(self.account.one_time_keys, {})
        if not has_fallback:
            self.account.generate_fallback_key()  # type: ignore[attr-defined]
            fallback = self.account.fallback_key  # type: ignore[attr-defined]
            self._to_upload["fallback_keys"] = self._offers(fallback, {"fallback": True})
        if count or not has_fallback:
            # Marked before the upload, so that a crash wastes these keys and cannot have one handed out twice.
            self.account.mark_keys_as_published()
            self.note_change()

    def _offers(self, keys: dict[str, Curve25519PublicKey], more: Json) -> Json:
        """Names each key after itself. The library's numbers would be used again after a backup is restored."""
        return {
            f"{ONE_TIME}:{key.to_bytes()[:8].hex()}": self._signed({"key": key.to_base64()} | more)
            for key in keys.values()
        }

    def _signed(self, value: Json) -> Json:
        return signing.signed(value, self.me.user, self.me.device, lambda data: self.account.sign(data).to_base64())


def _key_of(me: Identity) -> str:
    return f"account {me.user} {me.device}"
