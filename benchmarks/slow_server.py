"""Serves a folder on loopback, answering each request after a fixed time: FOLDER PORT SECONDS."""

import asyncio
import sys
from pathlib import Path


async def answer(reader, writer):
    loop = asyncio.get_running_loop()
    try:
        while request := await reader.readuntil(b"\r\n\r\n"):
            due = loop.time() + float(sys.argv[3])
            file = Path(sys.argv[1], *request.split()[1].decode().replace("..", "").split("/"))
            status, body = (b"200 OK", file.read_bytes()) if file.is_file() else (b"404 Not Found", b"")
            await asyncio.sleep(due - loop.time())
            head = b"HTTP/1.1 %s\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: %d\r\n\r\n"
            writer.write(head % (status, len(body)) + body)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    await (await asyncio.start_server(answer, "127.0.0.1", int(sys.argv[2]))).serve_forever()


asyncio.run(main())
