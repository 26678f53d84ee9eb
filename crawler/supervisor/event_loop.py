"""The event loop on which site files are crawled."""

import socket
from functools import lru_cache, partial
from ipaddress import ip_address
from typing import Any

import uvloop


class Loop(uvloop.Loop):
    async def getaddrinfo(self, host: Any, *args: Any, **options: Any) -> Any:
        """libuv looks up two names at a time, so a few dead domains would make all others time out."""
        look_up = partial(socket.getaddrinfo, host, *args, **options)
        # uvloop asks again for each connection, with the address that it has just been given.
        return look_up() if _is_address(host) else await self.run_in_executor(None, look_up)


@lru_cache(maxsize=1024)
def _is_address(host: Any) -> bool:
    try:
        ip_address(host if isinstance(host, str) else "")
    except ValueError:
        return False
    return True
