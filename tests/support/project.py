"""An empty folder with a store of its own, in which the real commands run."""

import os
import subprocess
import sys
import textwrap
import time

from crawler.runs.status import site_status
from crawler.store import open_store


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Project:
    def __init__(self, folder, web, store_url):
        self.folder, self.web, self.store_url = folder, web, store_url
        foreign = [name for name in os.environ if name.startswith("CRAWLER_") or name.lower().endswith("_proxy")]
        self.env = {name: value for name, value in os.environ.items() if name not in foreign}
        self.env["CRAWLER_STORE"] = store_url
        self.output = ""
        """What the last command printed, on both streams."""
        self._processes = []

    def write(self, path, text):
        """Writes a file, in which URL stands for the web site's address."""
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n").replace("URL", self.web.url), encoding="utf-8")
        return file

    def site(self, text, name="shop", **http):
        """Writes a site file, with these `http` keys and by default no delay."""
        options = ", ".join(f"{key}: {value}" for key, value in ({"delay": 0} | http).items())
        return self.write(f"sites/{name}.yaml", f"{textwrap.dedent(text).strip()}\nhttp: {{{options}}}\n")

    def start(self, *args, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        command = [sys.executable, "-m", "crawler", *args]
        self._processes.append(
            subprocess.Popen(command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, **options)
        )
        return self._processes[-1]

    def run(self, *args, exits=0):
        """Gives the standard output. `exits=None` accepts any code."""
        process = self.start(*args, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")
        out, errors = process.communicate(timeout=150)
        self.output = out + errors
        assert exits in (None, process.returncode), f"{args} exited with {process.returncode}:\n{self.output[-4000:]}"
        return out

    def crawl(self, *args, site="shop", exits=0):
        """Gives the values of all stored items."""
        self.run("crawl", site, *args, exits=exits)
        return [item.values for item in self.stored(site)]

    def store(self):
        return open_store(self.store_url, create=False)

    def stored(self, site="shop"):
        with self.store() as store:
            return [item for batch in store.scan_items(site) for item in batch]

    def status(self, site="shop"):
        with self.store() as store:
            return site_status(store, site).as_json()

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()


def values(items, name):
    return sorted(item[name] for item in items)
