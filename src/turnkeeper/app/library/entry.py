"""Holds `turnkeeper.run`. The engine is loaded when that is called, so that `import turnkeeper` stays quick."""

from collections.abc import Sequence

from turnkeeper.app.library import public


async def run(agent: public.Answer | None = None, channels: Sequence[public.Channel] = ()) -> None:
    """Runs until it is cancelled, or until every channel has stopped listening and all is answered.

    Without an agent, the settings' agent answers. Without channels, it serves as `turnkeeper serve` does.
    """
    from turnkeeper.app.library import hosting

    await hosting.run(agent, channels)
