"""Pages that give more than one transaction takes."""

from crawler.queue.results import MOST_AT_ONCE

MANY = 2 * MOST_AT_ONCE + 7


def note_sizes(sim, method):
    write, sizes = getattr(sim.store, method), []
    setattr(sim.store, method, lambda name, records, *more: sizes.append(len(records)) or write(name, records, *more))
    return sizes


def test_the_links_of_a_large_page_are_written_in_parts_and_max_pages_holds(sim):
    sizes = note_sizes(sim, "put_tasks")
    sim.pages = {"/": "".join(f'<a href="/{n}">x</a>' for n in range(MANY))} | {f"/{n}": "<h1>x</h1>" for n in range(9)}
    run = sim.run("start: URL/\nscope: {max_pages: 4}\npages: {l: {follow: {css: a, page: p}}, p: {fields: {h: h1}}}")
    assert (sorted(sim.asked), run.counts["left_out"]) == (["/", "/0", "/1", "/2"], MANY - 3)
    assert max(sizes) <= MOST_AT_ONCE + 1


def test_a_kill_between_the_parts_of_a_page_loses_and_doubles_no_row(sim):
    sizes = note_sizes(sim, "add_to_log")
    sim.pages = {"/": "".join(f"<li>Row {n}</li>" for n in range(MANY))}
    site, writes = "start: URL/\npages: {l: {rows: li, fields: {n: li}}}", 0
    while not sim.items():
        assert sim.run(site, crash_at_write=(writes := writes + 2)) is None
    assert len(sim.items()) < MANY
    assert sim.run(site).counts["new"] == len(set(sim.values("n"))) == len(sim.items()) == MANY
    assert max(sizes) <= MOST_AT_ONCE
