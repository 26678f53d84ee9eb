"""Carries a page's web socket messages over a connection that our downloader opened."""

import asyncio
from contextlib import suppress

from aiohttp import ClientError, ClientWebSocketResponse
from playwright.async_api import WebSocketRoute


async def relay_messages(
    tab: WebSocketRoute, from_tab: asyncio.Queue[str | bytes | None], server: ClientWebSocketResponse
) -> None:
    """Until either side closes. None in `from_tab` says that the page has."""

    async def send() -> None:
        with suppress(ClientError, OSError):
            while (message := await from_tab.get()) is not None:
                await (server.send_str(message) if isinstance(message, str) else server.send_bytes(message))
        await server.close()

    sending = asyncio.create_task(send())
    try:
        async for message in server:
            if isinstance(message.data, str | bytes):
                tab.send(message.data)
        await tab.close(code=server.close_code)
    finally:
        sending.cancel()
        await server.close()
