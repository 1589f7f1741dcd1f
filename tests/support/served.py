"""The whole of `serve` in this process, on real time and a port of its own, with its settings in `.env`."""

import asyncio
import socket
from contextlib import asynccontextmanager

from tests.support.site import TOKEN
from tests.support.world import all_admins, save
from turnkeeper.app import serving


@asynccontextmanager
async def served(process, on_settings=lambda _: None, **values):
    """Gives its address, once it answers there. `process` lends the stand-ins for the model and Telegram."""
    await process.prepare()
    variables = {name: value for name, value in process.env.items() if name not in ("PATH", "TURNKEEPER_HOME")}
    save(process.folder, **variables | all_admins(variables) | values, token=TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        running = asyncio.create_task(serving.serve(listener=listener, on_settings=on_settings))
        try:
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            writer.write(b"GET /healthz HTTP/1.0\r\n\r\n")
            assert await reader.read(), running
            writer.close()
            yield url
        finally:
            running.cancel()
            await asyncio.wait([running])
