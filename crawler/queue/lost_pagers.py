"""A list that has become one page may only have lost its pager. Its old second page says which."""

from collections.abc import Iterator, Sequence
from functools import partial

from crawler.changes.gone import unseen_items
from crawler.changes.page_facts import facts_of
from crawler.queue import paging
from crawler.queue.batch import TaskBatch
from crawler.queue.frontier import Frontier
from crawler.queue.incremental import is_in_run
from crawler.queue.results import TaskResult
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Step, heartbeat
from crawler.store import Store
from crawler.tasks import Status, Task


def ask_second_pages(store: Store, plan: Plan, run: Run, frontier: Frontier) -> Iterator[Step]:
    def ask(ids: Sequence[str], run: Run) -> None:
        tasks = [task for task in store.get_tasks(run.queue, ids).values() if not is_in_run(task, run)]
        heads = store.get_tasks(run.queue, set(map(paging.head_of, tasks)))
        cut_off = (task for task in tasks if _ends_its_list(heads.get(paging.head_of(task)), run))
        checks = [task.replace(is_move_check=True, page_limit_key="", pass_number=0, fetched=None) for task in cut_off]
        frontier.reopen(run, checks)

    paged = {name for name in plan.site.pages if facts_of(plan, name).selects_next}
    if not paged or not any(unseen_items(store, run)):
        return
    earlier = tuple(name for (name,) in store.count_tasks(run.queue, ["run"]) if not name.startswith(run.id))
    for tasks in store.scan_tasks(run.queue, run=earlier, status=Status.DONE) if earlier else ():
        seconds = [task for task in tasks if task.page in paged and paging.position_of(task) == 2]
        ids = [task.id for task in seconds if task.last_read and task.last_read.has_content]
        yield partial(ask, ids) if ids else heartbeat


def weigh_second_page(batch: TaskBatch, task: Task, found: TaskResult) -> None:
    """It shows a lost pager if most of its rows are ones that the run has missed. If not, it is not asked for again."""
    run = batch.run
    batch.load(link.id for link in found.children)
    stored = batch.store.get_items(run.site, [item.key for item in found.items]).values()
    missed = sum(not is_in_run(batch.get(link.id), run) for link in found.children)
    missed += sum(item.gone_time is None and item.seen.get(run.scope_id) != run.id for item in stored)
    if 2 * missed > len(found.children) + len(found.items):
        batch.counts[name := f"pager_lost/{task.page}"] += 1
        batch.samples[name] = task.url
    else:
        task.last_read = None


def _ends_its_list(head: Task | None, run: Run) -> bool:
    last = head.last_read if head and head.run == run.id else None
    return bool(last and last.has_content and not last.next_link)
