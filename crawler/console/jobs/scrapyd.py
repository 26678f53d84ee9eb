"""Jobs on the Scrapyd servers that scrapy.cfg names."""

import json
import os
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPException
from netrc import NetrcParseError, netrc
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import Request, urlopen

from scrapy.utils.conf import get_config

from crawler.console.jobs.records import LOG_BYTES, Job
from crawler.errors import InputError

_SECONDS = 10
_SECONDS_TO_LIST = 90
"""Scrapyd starts a process to learn a project's spiders."""


class ScrapydError(InputError):
    """A server cannot be reached, or refuses."""


class _Reply(NamedTuple):
    headers: Message
    body: bytes


@dataclass(frozen=True)
class Target:
    name: str
    url: str
    project: str
    login: str = field(default="", repr=False)

    def load(self) -> int:
        status = self._ask("daemonstatus")
        return int(status["pending"] + status["running"])

    def spiders(self) -> list[str]:
        return list(self._ask("listspiders", _SECONDS_TO_LIST)["spiders"])

    def schedule(self, job: Job, **arguments: str) -> None:
        self._ask("schedule", _SECONDS_TO_LIST, spider=job.spider, jobid=job.id, **arguments)

    def unfinished(self) -> set[str]:
        jobs = self._ask("listjobs")
        return {job["id"] for job in (*jobs["pending"], *jobs["running"])}

    def stop(self, job: Job) -> None:
        self._ask("cancel", job=job.id)

    def log(self, job: Job) -> bytes:
        path = f"logs/{quote(self.project)}/{quote(job.spider)}/{job.id}.log"
        # Twisted fails on `bytes=-N` where the file is shorter than N, so the size is asked for first.
        size = int(self._send("HEAD", path).headers.get("Content-Length", 0))
        return self._send("GET", path, headers={"Range": f"bytes={max(0, size - LOG_BYTES)}-"}).body[-LOG_BYTES:]

    def _ask(self, action: str, seconds: float = _SECONDS, **form: str) -> Any:
        query = urlencode({"project": self.project, **form})
        if form:
            reply = self._send("POST", f"{action}.json", seconds, query)
        else:
            reply = self._send("GET", f"{action}.json?{query}", seconds)
        try:
            answer = json.loads(reply.body)
            if answer["status"] == "ok":
                return answer
            cause = str(answer["message"]).strip().splitlines()[-1]
        except (ValueError, LookupError, TypeError):
            cause = "it does not answer as Scrapyd does"
        raise ScrapydError(f"the Scrapyd target {self.name}: {cause}")

    def _send(
        self, method: str, path: str, seconds: float = _SECONDS, form: str = "", headers: dict[str, str] | None = None
    ) -> _Reply:
        request = Request(f"{self.url.rstrip('/')}/{path}", form.encode() or None, headers or {}, method=method)
        if self.login:
            request.add_unredirected_header("Authorization", f"Basic {b64encode(self.login.encode()).decode()}")
        try:
            with urlopen(request, timeout=seconds) as response:
                return _Reply(response.headers, response.read())
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code in (404, 416):  # a log that is not begun, or is pruned
                return _Reply(Message(), b"")
            cause = error if isinstance(error, HTTPError) else getattr(error, "reason", error)
            raise ScrapydError(f"the Scrapyd target {self.name} cannot be used: {cause}") from None


def configured_targets() -> dict[str, Target]:
    """As `scrapyd-deploy` reads them: `[deploy]` is a target if it has a URL, and gives the others their defaults.

    A value may hold `${VARIABLE}`, and a target without a `username` takes its login from `~/.netrc`.
    """
    config = get_config()

    def keys_of(section: str) -> dict[str, str]:
        items = config.items(section, raw=True) if config.has_section(section) else []
        return {key: os.path.expandvars(value) for key, value in items}

    common = keys_of("deploy")
    sections = {"default": common} | {
        name.removeprefix("deploy:"): common | keys_of(name) for name in config.sections() if name.startswith("deploy:")
    }
    return {
        name: Target(name, keys["url"], keys["project"], _login(keys))
        for name, keys in sections.items()
        if keys.get("url") and keys.get("project")
    }


def _login(keys: dict[str, str]) -> str:
    if keys.get("username"):
        return f"{keys['username']}:{keys.get('password', '')}"
    with suppress(OSError, NetrcParseError):
        if found := netrc().authenticators(urlsplit(keys["url"]).hostname or ""):
            return f"{found[0]}:{found[2]}"
    return ""


def least_busy_first(targets: list[Target]) -> list[Target]:
    """Those that answer. Where none does, all, so that the attempt says why."""
    loads = {}
    for target in targets:
        with suppress(ScrapydError):
            loads[target] = target.load()
    return sorted(loads, key=loads.__getitem__) or targets
