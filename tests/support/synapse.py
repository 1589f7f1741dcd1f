"""A real throwaway Synapse, and people on it who talk in encrypted rooms.

The fixture `synapse` is one `Server` for the whole run, so each test makes accounts of its own:

    async def test_an_answer_arrives(synapse):
        bot = await synapse.account("bot")  # give the gateway `synapse.url` and `bot.access_token`
        async with synapse.person() as person:
            room = await person.create_room(bot.user_id)
            await person.wait_for_member(room, bot.user_id)
            await person.say(room, "Q1")
            await person.wait_for_text(room, "A1")

A test with this fixture runs on real time. `tests/support/matrix_person.py` has all that a person can do.
"""

import itertools
import json
import shutil
import subprocess
import tempfile
import time
from base64 import b64encode
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from secrets import token_bytes

import aiohttp

from tests.support import memory
from tests.support.ports import ReservedPort

PYTHON = Path(__file__).parents[2] / ".venv/synapse/bin/python"
PASSWORD = "account-password"
PATIENCE_S = 120
UNLIMITED = {"per_second": 10_000, "burst_count": 10_000}


@dataclass(frozen=True)
class Account:
    user_id: str
    device_id: str
    access_token: str
    password: str = PASSWORD


class Server:
    """`kill` ends it with SIGKILL, and `start` brings it back on the same port. Both block.

    Its rate limits are lifted. Keywords replace entries of its configuration, such as `rc_message`.
    """

    def __init__(self, **configuration):
        assert PYTHON.exists(), "Synapse is not installed; `make synapse` installs it"
        self.folder = Path(tempfile.mkdtemp(prefix="synapse-", dir=memory.FOLDER))
        self._port, self._numbers = ReservedPort(), itertools.count(1)
        self.url = f"http://127.0.0.1:{self._port.number}"
        (self.folder / "homeserver.yaml").write_text(json.dumps(self._configuration() | configuration))
        self.start()

    def _configuration(self):
        listener = {"port": self._port.number, "bind_addresses": ["127.0.0.1"], "type": "http"}
        logging = {
            "version": 1,
            "handlers": {"console": {"class": "logging.StreamHandler"}},
            "root": {"level": "WARNING", "handlers": ["console"]},
        }
        (self.folder / "logging.yaml").write_text(json.dumps(logging))
        return {
            "server_name": "localhost",
            "report_stats": False,
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": str(self.folder / "homeserver.db")}},
            "media_store_path": str(self.folder / "media"),
            "log_config": str(self.folder / "logging.yaml"),
            "signing_key": f"ed25519 a_test {b64encode(token_bytes(32)).decode().rstrip('=')}",
            "macaroon_secret_key": "for tests",
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            "rc_message": UNLIMITED,
            "rc_registration": UNLIMITED,
            "rc_room_creation": UNLIMITED,
            "rc_media_create": UNLIMITED,
            "rc_joins_per_room": UNLIMITED,
            "rc_joins": {"local": UNLIMITED},
            "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), UNLIMITED),
            "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), UNLIMITED),
        }

    def start(self):
        with (self.folder / "log").open("ab") as log:
            command = [PYTHON, "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]
            self.process = subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE_S
        while not self._is_up():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Synapse did not start:\n{self.log()}")
            time.sleep(0.05)

    def _is_up(self):
        with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", self._port.number, 5)) as connection:
            connection.request("GET", "/_matrix/client/versions")
            return connection.getresponse().status == 200
        return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self._port.close()
        shutil.rmtree(self.folder)

    def log(self):
        return (self.folder / "log").read_text()

    def settings(self, bot, people):
        """Those of a gateway that is this account, and has these people as its admins."""
        everyone = ",".join(person.user_id for person in people)
        access = {"MATRIX_ALLOWED_USERS": everyone, "MATRIX_ADMINS": everyone}
        return {"MATRIX_HOMESERVER": self.url, "MATRIX_ACCESS_TOKEN": bot.access_token} | access

    async def request(self, method, path, body=None, *, account=None):
        """Calls the client API, at a `path` such as "/v3/joined_rooms", and returns the JSON of a success."""
        headers = {"Authorization": f"Bearer {account.access_token}"} if account else {}
        async with aiohttp.request(method, f"{self.url}/_matrix/client{path}", json=body, headers=headers) as response:
            assert response.ok, await response.text()
            return await response.json()

    async def account(self, name="bot"):
        """Registers a new user, whose one device has no keys yet."""
        body = {"username": f"{name}{next(self._numbers)}", "password": PASSWORD, "auth": {"type": "m.login.dummy"}}
        made = await self.request("POST", "/v3/register", body)
        return Account(made["user_id"], made["device_id"], made["access_token"])

    @asynccontextmanager
    async def person(self, name="person"):
        """A new user with a running client."""
        from tests.support.matrix_person import Person  # here, so that only the worker that needs nio loads it

        account = await self.account(name)
        async with Person(self.url, account, tempfile.mkdtemp(dir=self.folder)) as person:
            yield person
