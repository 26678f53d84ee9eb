"""The event loop on which site files are crawled."""

import socket
from functools import partial
from typing import Any

import uvloop


class Loop(uvloop.Loop):
    async def getaddrinfo(self, *args: Any, **options: Any) -> Any:
        """libuv looks up two names at a time, so a few dead domains would make all others time out."""
        return await self.run_in_executor(None, partial(socket.getaddrinfo, *args, **options))
