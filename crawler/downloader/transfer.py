"""One request's way to a download handler, ours or any other, and its body's way back."""

from urllib.parse import unquote_to_bytes

from scrapy import Request
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.http import Response
from w3lib.http import basic_auth_header

from crawler.config.http import Http
from crawler.downloader.memory import MemoryGate
from crawler.downloader.receivers import FileReceiver, Receiver
from crawler.meta import DOWNLOAD, DOWNLOAD_HANDLER, DOWNLOAD_MAXSIZE, DOWNLOAD_TIMEOUT, PROXY, RECEIVER, TASK, TOKEN

PROXY_AUTHORIZATION = b"Proxy-Authorization"


async def transfer(request: Request, handlers: DownloadHandlers, http: Http, memory: MemoryGate) -> Response:
    meta = request.meta
    download = meta.get(DOWNLOAD)
    proxy = meta.get(PROXY)
    limit = meta.setdefault(DOWNLOAD_MAXSIZE, http.max_file_size if download else http.max_size) or 2**62
    meta.setdefault(DOWNLOAD_TIMEOUT, http.timeout)
    receiver: Receiver
    if download:
        receiver = FileReceiver(request, download)
    else:  # a request without a task is made for one whose response may be what fills the memory
        receiver = Receiver(request, limit, memory.wait if TASK in meta else None)
    meta[RECEIVER] = receiver
    own_handler = meta.get(DOWNLOAD_HANDLER)
    meta[DOWNLOAD_HANDLER] = own_handler or request.url.partition(":")[0]  # or Scrapy would parse the URL for it
    try:
        if download:
            await download.claim()
            request.headers.update(download.range_headers(request.url))
        _place_proxy_password(request, proxy)
        response = await _download(request, handlers)
        if not receiver.has_begun:  # another handler has read it whole
            receiver.begin(response.status, response.headers)
            receiver.write(response.body)
            response = response.replace(body=await receiver.body())
    finally:
        del meta[RECEIVER]
        meta[DOWNLOAD_HANDLER] = own_handler
        receiver.close()
        if proxy:
            meta[PROXY] = proxy
            request.headers.pop(PROXY_AUTHORIZATION, None)
    if response.status == 206:  # the part is all that was wanted, or the rest is on disk
        response.status = 200
    return response


async def _download(request: Request, handlers: DownloadHandlers) -> Response:
    """Only the handler sees the login's token, so that no URL, log or cache further up holds it."""
    if TOKEN not in request.meta:
        return await handlers.download_request_async(request)
    sent = request.meta[TOKEN].put_into(request)
    try:
        response = await handlers.download_request_async(sent)
    finally:
        request.meta.update(sent.meta)
    return response.replace(url=request.url) if response.url != request.url else response


def _place_proxy_password(request: Request, proxy: str | None) -> None:
    """Scrapy's handlers take it from the header, and would send that to the site where there is no proxy."""
    if not proxy:
        request.headers.pop(PROXY_AUTHORIZATION, None)
    elif "@" in proxy:
        scheme, _, rest = proxy.rpartition("://")
        credentials, _, address = rest.rpartition("@")
        user, _, password = (unquote_to_bytes(part).decode("latin-1") for part in credentials.partition(":"))
        request.headers[PROXY_AUTHORIZATION] = basic_auth_header(user, password)
        request.meta[PROXY] = f"{scheme or 'http'}://{address}"
