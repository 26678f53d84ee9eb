import gzip
import hashlib
import json
import random
import re
import resource
import time
from types import SimpleNamespace

import brotli
import pytest
from support.peers import BINARY, heading, in_turn, reasons
from support.project import wait_until
from support.web import Answer, links, moved, page

from crawler.downloader.errors import RunError
from crawler.downloader.files import Download, _disk_errors
from crawler.extensions.progress import progress_line
from crawler.secrets import Secrets

FILES = "start: URL/\npages: {list: {rows: a, fields: {name: a, file: {css: a, type: file}}, key: [name]}}"
BIG = random.Random(1).randbytes(2_000_000)


def serve_files(web, files):
    web["/"] = page("".join(f'<a href="/{name}">{name}</a>' for name in files))
    web.pages |= {f"/{name}": answer for name, answer in files.items()}


def file(body, **headers):
    return Answer(body, headers=BINARY | {name.replace("_", "-"): value for name, value in headers.items()})


def ranged(body, most=None, tag='"v1"'):
    """Honours Range, and hangs up after `most` bytes each time."""

    def answer(request):
        asked = (
            re.match(r"bytes=(\d+)-", request.headers["Range"] or "") if request.headers["If-Range"] == tag else None
        )
        start = int(asked[1]) if asked else 0
        if start >= len(body):
            return Answer("", 416)
        headers = BINARY | {"ETag": tag, "Content-Length": len(body) - start}
        headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}" if asked else None
        return Answer(body[start:][:most], 206 if asked else 200, headers)

    return answer


def content(project, stored):
    if stored["status"] != "done":
        return None
    body = (project.folder / "data/files" / stored["path"]).read_bytes()
    assert (stored["size"], stored["sha256"]) == (len(body), hashlib.sha256(body).hexdigest())
    return body


def on_disk(project):
    return sorted(path for path in (project.folder / "data/files").rglob("*") if path.is_file())


@pytest.mark.usefixtures("each_client")
def test_files_arrive_whole_or_fail_with_their_cause(project, web):
    def silent():
        yield b"start"
        time.sleep(3)

    def slow():
        for _ in range(8):
            time.sleep(0.25)
            yield b"."

    cut = file(BIG[:700_000], Content_Length=len(BIG), ETag='"v1"')
    wrong_part = Answer(BIG[5:], 206, {"Content-Range": f"bytes 5-{len(BIG) - 1}/{len(BIG)}"})
    good = {
        "cut-often": (ranged(BIG, most=400_000), BIG),
        "no-validator": (in_turn(file(BIG[:999], Content_Length=len(BIG)), file(BIG)), BIG),
        "new-version": (in_turn(cut, file(BIG[::-1], ETag='"v2"')), BIG[::-1]),
        "wrong-part": (in_turn(cut, wrong_part, file(BIG)), BIG),
        "refuses-range": (in_turn(cut, Answer("", 416), file(BIG)), BIG),
        "slow": (lambda request: file(slow(), Content_Length=8), b"........"),
        "empty": (file(b""), b""),
        "gzip-unasked": (file(gzip.compress(b"plain"), Content_Encoding="gzip"), b"plain"),
        "br-unasked": (file(brotli.compress(b"plain"), Content_Encoding="br"), b"plain"),
        "redirected": (moved("/target"), b"there"),
        "waiting-page": (page("Wait", '<meta http-equiv="refresh" content="3; url=/target">'), b"there"),
    }
    bad = {
        "short": (file(BIG[:999], Content_Length=len(BIG)), "cut"),
        "announced": (file(b"", Content_Length=10**9), "max_file_size"),
        "unannounced": (lambda request: file(iter([BIG, BIG])), "max_file_size"),
        "bomb": (file(gzip.compress(bytes(10**7)), Content_Encoding="gzip"), "max_file_size"),
        "report.pdf": (heading("Not found"), "web page"),
        "packed.pdf": (Answer(gzip.compress(heading("No").encode()), headers={"Content-Encoding": "gzip"}), "web page"),
        "gone": (None, "404"),
    }
    serve_files(web, {name: answer for name, (answer, _) in (good | bad).items()})
    web["/target"] = file(b"there")
    web["/empty"] = lambda request: file(silent(), Content_Length=9) if len(web.seen("/empty")) == 1 else file(b"")
    project.site(FILES, retries=2, timeout=1.5, max_file_size="3 MB", concurrency=20)
    got = {item["name"]: content(project, item["file"]) for item in project.crawl(exits=3)}
    assert [name for name, (_, body) in good.items() if got[name] != body] == []
    assert [
        name for name, (_, cause) in bad.items() if got[name] is not None or cause not in reasons(project)[name]
    ] == []
    assert len(web.seen("/cut-often")) >= 5
    assert sum(path.stat().st_size for path in on_disk(project) if path.parent.name == ".partial") < 2000


@pytest.mark.usefixtures("each_client")
def test_short_parts_that_arrive_with_their_cut_are_kept(project, web):
    body = BIG[:60_000]
    serve_files(web, {"a.zip": ranged(body, most=20_000)})
    project.site(FILES, retries=1)
    (item,) = project.crawl()
    assert content(project, item["file"]) == body
    assert [request.headers["Range"] for request in web.seen("/a.zip")] == [None, "bytes=20000-", "bytes=40000-"]


def test_names_are_safe_and_end_rightly(project, web):
    def named(name):
        return file(b"x", Content_Disposition=f"attachment; {name}")

    files = {
        "a": (named('filename="../../up.TXT"'), r"up-\w+\.txt"),
        "b": (named('filename="..\\\\..\\\\con.exe"'), r"con-\w+\.exe"),
        "c": (named("filename*=UTF-8''%E6%B1%89%00%0A.zip"), r"汉-\w+\.zip"),
        "d": (named("filename*=UTF-8''" + "%C3%A9" * 300 + ".pdf"), r"é{40}-\w+\.pdf"),
        "e": (named('filename=".."'), r"file-\w+\.bin"),
        "f": (named("filename=two words.pdf"), r"two_words-\w+\.pdf"),
        "g": (named(f'filename="{"résumé".encode().decode("latin-1")}.doc"'), r"résumé-\w+\.doc"),
        "get.php": (file(b"x", Content_Type="image/png"), r"get-\w+\.png"),
        "v1.2.tar.gz": (file(b"x"), r"v1_2-\w+\.tar\.gz"),
        "sheet": (file(b"x", Content_Type="application/vnd.ms-excel; charset=x"), r"sheet-\w+\.xls"),
    }
    serve_files(web, {name: answer for name, (answer, _) in files.items()})
    project.site(FILES)
    paths = {item["name"]: item["file"]["path"] for item in project.crawl()}
    assert {name: path for name, path in paths.items() if not re.fullmatch(rf"shop/\w\w/{files[name][1]}", path)} == {}


@pytest.mark.usefixtures("each_client")
def test_files_in_every_shape_of_item_over_several_runs(project, web):
    def versioned(name):
        return lambda request: Answer("", 304) if request.headers["If-None-Match"] else file(name, ETag='"1"')

    web["/"] = page('<li><img src="/f/thumb"><a href="/item">Item</a></li>')
    web["/item"] = page('<img src="/f/one"><img src="/f/two"><p><a href="/f/manual">Manual</a><a href="/f/one">Pic</a>')
    names = ["manual", "one", "thumb", "two"]
    web.pages |= {f"/f/{name}": versioned(name) for name in names}
    project.site("""
        start: URL/
        pages:
          list: {rows: li, fields: {thumb: {css: img, type: file}}, detail: {css: a, page: item}}
          item:
            fields:
              pictures: {css: img, type: file, many: true}
              papers: {css: p a, many: true, fields: {label: a, file: {css: a, type: file}}}
        """)

    def contents(item):
        files = [item["thumb"], *item["pictures"], *(paper["file"] for paper in item["papers"])]
        return [content(project, each).decode() for each in files]

    (item,) = project.crawl("-O", "feed.json")
    (in_feed,) = json.loads((project.folder / "feed.json").read_text())
    assert contents(item) == contents(in_feed) == ["thumb", "one", "two", "manual", "one"]
    assert sorted(request.target for request in web.seen("/f/")) == [f"/f/{name}" for name in names]
    assert web.seen("/f/two")[0].headers["Referer"] == f"{web.url}/item"

    web.take_targets()
    (project.folder / "data/files" / item["thumb"]["path"]).unlink()
    assert project.crawl() == [item] and contents(item)[0] == "thumb"
    assert [request.target for request in web.seen("/f/") if not request.headers["If-None-Match"]] == ["/f/thumb"]
    assert project.status()["run"] == {"new": 0, "changed": 0, "unchanged": 1}

    web.take_targets()
    assert project.crawl("-a", "incremental=true") == [item]
    assert web.take_targets() == ["/"]


@pytest.mark.usefixtures("each_client")
def test_a_download_resumes_after_a_kill(project, web):
    def stalls():
        yield BIG[:1_500_000]
        wait_until(lambda: crawl.poll() is not None)

    first = file(stalls(), Content_Length=len(BIG), ETag='"v1"')
    serve_files(web, {"big.zip": lambda request: ranged(BIG)(request) if request.headers["Range"] else first})
    project.site(FILES)
    crawl = project.start("crawl", "shop")
    wait_until(lambda: any(path.stat().st_size == 1_500_000 for path in on_disk(project)))
    crawl.kill()
    crawl.wait()
    assert {path.parent.name for path in on_disk(project)} == {".partial"}
    (item,) = project.crawl()
    assert content(project, item["file"]) == BIG and len(on_disk(project)) == 1
    assert web.seen("/big")[-1].headers["Range"] == "bytes=1500000-"


@pytest.mark.usefixtures("each_client")
def test_a_file_that_cannot_be_written_is_never_done(project, web):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (15_000_000, 15_000_000))

    serve_files(web, {"big.zip": ranged(BIG * 8)})  # the limit holds for the store's files too
    project.site(FILES)
    assert project.start("crawl", "shop", preexec_fn=limit_files).wait() == 3
    assert project.stored()[0].values["file"]["status"] == "failed"
    assert "cannot be written" in reasons(project)["big.zip"]
    assert {path.parent.name for path in on_disk(project)} == {".partial"}
    assert content(project, project.crawl()[0]["file"]) == BIG * 8


def test_a_full_disk_fails_the_run():
    with pytest.raises(RunError, match="No space left"), _disk_errors(), open("/dev/full", "wb", buffering=0) as full:
        full.write(b"x")


def test_progress_names_the_file_under_way(tmp_path):
    download = Download(tmp_path, "shop", "task", 10**9, Secrets())
    download.name, download.size, download.total = "big", 3 * 1024**2, 1024**3
    run = SimpleNamespace(site="shop", counts={}, items=0)
    assert progress_line(run, {"task": download}, 0).endswith("big: 3 MB of 1 GB")


def test_two_runs_that_want_the_same_file_take_turns(project, web):
    def slowly():
        yield BIG[:1000]
        wait_until(lambda: web.seen("/other"))
        time.sleep(0.7)
        yield BIG[1000:]

    serve_files(web, {"big.zip": lambda request: file(slowly(), Content_Length=len(BIG))})
    web["/other"] = links("/big.zip")
    project.site(FILES, retries=0)
    first = project.start("crawl", "shop")
    wait_until(lambda: web.seen("/big"))
    project.crawl("-a", f"start={web.url}/other")
    assert first.wait() == 0
    assert [content(project, item.values["file"]) for item in project.stored()] == [BIG, BIG]


@pytest.mark.usefixtures("each_client")
def test_validators_go_only_to_the_url_that_gave_them(project, web):
    def edition(body):
        return lambda request: Answer("", 304) if request.headers["If-None-Match"] else file(body, ETag='"1"')

    serve_files(web, {"current": moved("/winter")})
    web["/winter"], web["/spring"] = edition(b"winter"), edition(b"spring")
    project.site(FILES)
    project.crawl()
    assert content(project, project.crawl()[0]["file"]) == b"winter" and web.seen()[-1].headers["If-None-Match"]
    web["/current"] = moved("/spring")
    assert content(project, project.crawl()[0]["file"]) == b"spring"


@pytest.mark.usefixtures("each_client")
def test_a_part_is_not_continued_with_another_file(project, web):
    serve_files(web, {"current": in_turn(moved("/winter"), moved("/spring"))})
    web["/winter"], web["/spring"] = ranged(BIG, most=500_000), ranged(BIG[::-1])
    project.site(FILES, retries=0)
    project.crawl(exits=3)
    assert content(project, project.crawl()[0]["file"]) == BIG[::-1]
