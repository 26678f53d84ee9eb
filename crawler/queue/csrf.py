"""A CSRF token is good only with the cookies that it came with, and those end with their worker."""

import re
from itertools import chain

from crawler.queue import paging
from crawler.queue.frontier import OPEN
from crawler.queue.searches import waiting_run
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, Task

_NAME = re.compile(r"[cx]srf|authenticity_token|verification-?token|forgery|^_token$|^form_?key$|^sesskey$", re.I)
_PARAMETER = re.compile(r"""(?:^|[?&])([^=?&]+)=|name="([^"]+)"|"([^"]+)"\s*:""")
"""A name in a query or form, in a multipart form, or in JSON."""


def needs_its_cookies(store: Store, run: Run) -> bool:
    """Whether a stopped run has yet to send a token that a page gave it, which the site would now refuse."""
    open_tasks = (store.scan_tasks(run.queue, run=run.id, status=status) for status in OPEN)
    for tasks in chain(*open_tasks, store.scan_tasks(run.queue, run=waiting_run(run))):
        # A search that the site keeps in its session is sent again.
        heads = {task.found_on for task in tasks if task.run != run.id or paging.session_of(task)}
        if any(map(_sends_token, [*tasks, *store.get_tasks(run.queue, heads).values()])):
            return True
    return False


def _sends_token(task: Task) -> bool:
    if task.kind == Kind.START:
        return False
    parameters = ["".join(found) for text in (task.url, task.body or "") for found in _PARAMETER.findall(text)]
    return any(map(_NAME.search, [*(task.headers or ()), *parameters]))
