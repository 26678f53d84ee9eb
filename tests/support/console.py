"""A real `serve` process, and a client for it."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from email.message import Message
from html import unescape
from http.client import HTTPConnection
from urllib.parse import urlencode

from support.project import wait_until

TOKEN = "the-token-of-these-tests"


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)

    def field(self, name):
        """The value of a hidden input, or the text of a textarea."""
        pattern = rf'name="{name}" value="([^"]*)"|<textarea name="{name}"[^>]*>\n(.*?)</textarea>'
        return unescape("".join(re.search(pattern, self.text, re.S).groups("")))


class Served:
    def __init__(self, project, *args, token=TOKEN):
        project.env["CRAWLER_TOKEN"] = token
        self.project, self.log = project, project.folder / "serve.log"
        with self.log.open("w") as log:
            self.process = project.start("serve", "--port", "0", *args, stdout=subprocess.PIPE, stderr=log, text=True)
        self.greeting = self.process.stdout.readline()
        assert self.greeting, self.log.read_text()
        self.url, port = re.search(r"(http://127\.0\.0\.1:(\d+))/", self.greeting).groups()
        self.port, self.token = int(port), token or self.greeting.strip().rpartition("token=")[2]

    def ask(self, method, path, form=None, *, signed=True, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Authorization": f"Bearer {self.token}"} if signed else {}
        headers |= {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, urlencode(form) if form else None, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, status=200):
        reply = self.ask("GET", path)
        assert reply.status == status, reply.text[-1500:] + self.log.read_text()[-3000:]
        return reply

    def post(self, path, status=200, /, **form):
        """Follows a redirect."""
        reply = self.ask("POST", path, form)
        reply = self.ask("GET", reply.headers["Location"]) if reply.status == 303 else reply
        assert reply.status == status, reply.text[-1500:] + self.log.read_text()[-3000:]
        return reply

    def status(self, site="shop"):
        return self.get(f"/api/sites/{site}").json()

    def wait_for(self, condition, site="shop"):
        wait_until(
            lambda: time.sleep(0.15) or condition(self.status(site)), seconds=int(os.environ.get("TEST_PATIENCE", 120))
        )

    def run(self, site="shop"):
        """Runs the site to its end, and gives its status."""
        before = self.status(site)["start_time"]
        wait_until(lambda: time.sleep(0.1) or self.ask("POST", f"/api/sites/{site}/stop").status == 409)
        self.post(f"/api/sites/{site}/runs", 202)
        self.wait_for(lambda status: status["end_time"] and status["start_time"] != before, site)
        return self.status(site)

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)
        return self.process.returncode
