import aiohappyeyeballs
import pytest

CONNECT = aiohappyeyeballs.start_connection


class Gateway:
    """A world whose only bot is on a real Synapse."""

    def __init__(self, world, synapse, monkeypatch):
        self.world, self.synapse = world, synapse
        self.bot, self._monkeypatch = None, monkeypatch
        self.reach_synapse()

    def reach_synapse(self):
        """A world sends every connection to its own stand-ins. This lets those for Synapse through."""

        async def connect(addr_infos, **more):
            is_real = self.synapse.url.endswith(f":{addr_infos[0][4][1]}")
            return await (CONNECT if is_real else self.world._connect)(addr_infos, **more)

        self._monkeypatch.setattr(aiohappyeyeballs, "start_connection", connect)

    async def configure(self, *people, **values):
        self.bot = self.bot or await self.synapse.account("bot")
        self.world.configure(
            **{
                "TELEGRAM_BOT_TOKEN": "",
                "MATRIX_HOMESERVER": self.synapse.url,
                "MATRIX_ACCESS_TOKEN": self.bot.access_token,
                "MATRIX_ALLOWED_USERS": ",".join(person.user_id for person in people),
            }
            | values
        )

    async def start(self, *people, **values):
        """Returns once the first start has taken its place in the server's stream."""
        await self.configure(*people, **values)
        await self.world.start()
        await self.world.until(lambda: self.saved("account") or self.world.running.done())
        assert not self.world.running.done(), self.world.running.exception()

    async def room_with(self, person, *others, **how):
        room = await person.create_room(self.bot.user_id, *(other.user_id for other in others), **how)
        await person.wait_for_member(room, self.bot.user_id)
        for other in others:
            await other.join(room)
            await person.wait_for_member(room, other.user_id)
        return room

    def saved(self, prefix):
        return dict(self.world.rows(f"SELECT key, value FROM channel_values WHERE key LIKE '{prefix}%'"))

    async def published_keys(self):
        query = {"device_keys": {self.bot.user_id: []}}
        return await self.synapse.request("POST", "/v3/keys/query", query, account=self.bot)


@pytest.fixture
def gateway(world, synapse, monkeypatch):
    return Gateway(world, synapse, monkeypatch)
