"""Peak memory for 20 MB pages on 40 hosts, four at once from each: plain, and packed to a hundredth by gzip."""

import argparse
import gzip

from benchmarks.harness import SITEWRIGHT, measure, nginx, scratch, stored_values

HOSTS = [f"127.0.2.{number}" for number in range(1, 41)]
SITE = "start: {starts}\nhttp: {{delay: 0, timeout: 300{agent}}}\npages: {{page: {{fields: {{title: h1}}}}}}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=20)
    parser.add_argument("--pages", type=int, default=4, help="for each host")
    parser.add_argument("--browser", action="store_true", help="with user_agent: browser")
    options = parser.parse_args()
    paragraph = f"<p>{'Some words of a long report. ' * 35}</p>\n"
    page = f"<html><body><h1>Report</h1>{paragraph * (options.megabytes * 10**6 // len(paragraph))}</body></html>"
    with scratch() as root:
        (root / "plain.html").write_text(page)
        (root / "gzip.html.gz").write_bytes(gzip.compress(page.encode()))
        with nginx(root, "gzip_static always;", HOSTS) as base:
            for kind in ("plain", "gzip"):
                bases = [base.replace(HOSTS[0], host) for host in HOSTS]
                starts = [f"{url}/{kind}.html?{number}" for url in bases for number in range(options.pages)]
                with scratch() as folder:
                    agent = ", user_agent: browser" if options.browser else ""
                    (folder / "large.yaml").write_text(SITE.format(starts=starts, agent=agent))
                    usage = measure([*SITEWRIGHT, "crawl", "large.yaml"], folder)
                    if stored_values(folder, "large") != [{"title": "Report"}] * len(starts):
                        raise SystemExit("not every page was read")
                print(f"{kind}: {len(starts)} pages, peak {usage.memory:.0f} MB, {usage.cpu:.1f} CPU seconds")


if __name__ == "__main__":
    main()
