"""Crawls one large JSON Lines file, and the same records as a zip archive, with the default settings.

python -m benchmarks.large_files [MEGABYTES...]
"""

import json
import sys
import zipfile
from pathlib import Path

from benchmarks.harness import free_port, measure, scratch, serving, stored_values

MEMBERS = 20
_FIELDS = {"id": {"jmes": "id"}, "title": {"jmes": "title"}, "amount": {"jmes": "value.amount", "type": "price"}}
_PAGE_TYPE = {"rows": {"jmes": "[*]"}, "key": "id", "fields": _FIELDS}


def _line(number: int) -> str:
    """About a kilobyte, like a public tender."""
    lots = [{"lot": lot, "text": f"Supply of part {number * lot} to depot {lot}. " * 4} for lot in range(6)]
    record = {"id": number, "title": f"Tender {number}", "value": {"amount": number * 1.25}, "lots": lots}
    return json.dumps(record) + "\n"


def _write(folder: Path, megabytes: int) -> int:
    count = megabytes * 1024**2 // len(_line(megabytes * 500))
    with (folder / "all.jsonl").open("w") as file:
        file.writelines(map(_line, range(count)))
    with zipfile.ZipFile(folder / "all.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for member in range(MEMBERS):
            archive.writestr(f"{member}.jsonl", "".join(map(_line, range(member, count, MEMBERS))))
    return count


def _crawl(url: str, megabytes: int, count: int) -> str:
    page_type = _PAGE_TYPE | ({"members": "*.jsonl"} if url.endswith(".zip") else {})
    site = {"start": url, "http": {"max_size": f"{2 * megabytes} MB"}, "pages": {"records": page_type}}
    with scratch() as folder:
        (folder / "large.yaml").write_text(json.dumps(site))
        usage = measure([sys.executable, "-m", "crawler", "crawl", "large.yaml"], folder)
        if (stored := len(stored_values(folder, "large"))) != count:
            raise SystemExit(f"{url} gave {stored:,} items of {count:,}")
    return f"{usage.cpu:.1f} | {usage.memory:.0f}"


def main() -> None:
    print("| file | MB unpacked | items | CPU s | peak MB |\n|---|---|---|---|---|")
    for megabytes in map(int, sys.argv[1:] or ["100"]):
        with scratch() as root:
            count = _write(root, megabytes)
            port = free_port()
            with serving([sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", root, str(port)], port):
                for name in ("all.jsonl", "all.zip"):
                    figures = _crawl(f"http://127.0.0.1:{port}/{name}", megabytes, count)
                    print(f"| {name} | {megabytes} | {count:,} | {figures} |")


if __name__ == "__main__":
    main()
