"""Times a large download beside curl followed by sha256sum: python -m benchmarks.download [--gigabytes 2]"""

import argparse
import hashlib
import os
import sys
from pathlib import Path

from benchmarks.harness import SITEWRIGHT, Usage, measure, nginx, scratch, stored_values

MOST_MEGABYTES = 150
MOST_TIMES_CURL = 1.5
SITE = "start: {url}/index.html\nhttp: {{delay: 0}}\npages: {{page: {{fields: {{file: {{css: a, type: file}}}}}}}}\n"


def write_file(path: Path, gigabytes: float) -> str:
    """Gives its SHA-256."""
    digest, block = hashlib.sha256(), os.urandom(1024**2)
    with path.open("wb") as file:
        for number in range(round(gigabytes * 1024)):
            file.write(piece := number.to_bytes(8) + block[8:])
            digest.update(piece)
        os.fsync(file.fileno())
    return digest.hexdigest()


def with_sitewright(url: str, sha256: str) -> Usage:
    with scratch() as folder:
        (folder / "big.yaml").write_text(SITE.format(url=url))
        usage = measure([*SITEWRIGHT, "crawl", "big.yaml"], folder)
        (stored,) = [item["file"] for item in stored_values(folder, "big")]
        with (folder / "data/files" / stored["path"]).open("rb") as file:
            if not stored["sha256"] == hashlib.file_digest(file, "sha256").hexdigest() == sha256:
                raise SystemExit("Sitewright's copy differs from the file")
    return usage


def with_curl(url: str, sha256: str) -> Usage:
    with scratch() as folder:
        usage = measure(["sh", "-c", f"curl -sSf -o big.bin {url}/big.bin && sha256sum big.bin > sum"], folder)
        if not (folder / "sum").read_text().startswith(sha256):
            raise SystemExit("curl's copy differs from the file")
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with scratch() as root:
        sha256 = write_file(root / "big.bin", options.gigabytes)
        (root / "index.html").write_text('<html><a href="big.bin">Download</a></html>')
        with nginx(root) as url:
            runs = [(with_sitewright(url, sha256), with_curl(url, sha256)) for _ in range(options.runs)]
    ours, curl = (Usage.median(column) for column in zip(*runs, strict=True))
    for name, usage in (("Sitewright", ours), ("curl, sha256sum", curl)):
        print(f"{name:16} {usage.wall:6.1f} s wall {usage.cpu:6.1f} s CPU {usage.memory:5.0f} MB")
    print(f"{ours.wall / curl.wall:.2f} times as long, median of {options.runs}")
    sys.exit(0 if ours.memory < MOST_MEGABYTES and ours.wall <= MOST_TIMES_CURL * curl.wall else 1)


if __name__ == "__main__":
    main()
