class Servers:
    async def close(self) -> None:
        pass
