"""The requests that a page's scripts make, as a browser saved them in a HAR file or as they are watched."""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl

from crawler.authoring.inference.specs import Spec
from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.tasks import Kind, Link

_CREDENTIAL = re.compile(r"auth|token|key|[cx]srf|session|secret|sign|nonce")
_NO_DATA = re.compile(r"^(?:image|font|audio|video)/|css|(?:java|ecma)script|wasm")


@dataclass(frozen=True)
class Exchange:
    """A request and its answer."""

    url: str
    body: str | None
    headers: Mapping[str, str]
    """The request's, in lower case."""
    page: Page

    @property
    def own_headers(self) -> dict[str, str]:
        """Those that the script added, and that will be the same tomorrow."""
        added = {name: value for name, value in self.headers.items() if name.startswith("x-")}
        return {name.title(): value for name, value in added.items() if not _CREDENTIAL.search(name)}

    @property
    def credentials(self) -> list[str]:
        return [name for name in self.headers if name.startswith(("x-", "auth", "api")) and _CREDENTIAL.search(name)]

    @property
    def lasting_headers(self) -> dict[str, str]:
        return {name: value for name, value in self.headers.items() if name not in self.credentials}

    @property
    def link(self) -> Link:
        kind = {"Content-Type": self.headers["content-type"]} if self.body and "content-type" in self.headers else {}
        return Link(self.url, "list", Kind.START, self.body, self.own_headers | kind or None)

    @property
    def posting(self) -> Spec | None:
        """Its body as a site file has it. None for one that is neither JSON nor a form."""
        if not self.body:
            return {}
        try:
            return {"json": json.loads(self.body)}
        except ValueError:
            form: dict[str, list[str]] = {}
            for name, value in parse_qsl(self.body, keep_blank_values=True):
                form.setdefault(name, []).append(value)
            is_form = "urlencoded" in self.headers.get("content-type", "")
            return {"form": {name: one if one[1:] else one[0] for name, one in form.items()}} if is_form else None


def may_hold_data(method: str, status: int, content_type: str) -> bool:
    return method in ("GET", "POST") and 200 <= status < 300 and not _NO_DATA.search(content_type)


def read_har(path: Path) -> list[Exchange]:
    try:
        entries = json.loads(path.read_bytes())["log"]["entries"]
        found = [_exchange(entry["request"], entry["response"]) for entry in entries]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a HAR file") from None
    if not any(found):
        raise InputError(f"{path} holds no answers; save the HAR file with its content")
    return list(filter(None, found))


def _exchange(request: Spec, response: Spec) -> Exchange | None:
    content = response.get("content", {})
    kind = content.get("mimeType") or ""
    if not content.get("text") or not may_hold_data(request["method"], response["status"], kind):
        return None
    is_binary = content.get("encoding") == "base64"
    body = base64.b64decode(content["text"]) if is_binary else content["text"].encode(errors="replace")
    headers = _headers(response) | {"content-type": kind}
    page = Page(request["url"], body, headers, encoding=None if is_binary else "utf-8")
    return Exchange(request["url"], request.get("postData", {}).get("text"), _headers(request), page)


def _headers(message: Spec) -> dict[str, str]:
    return {header["name"].lower(): header["value"] for header in message.get("headers", ())}
