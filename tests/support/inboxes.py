"""A webhook and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import socketserver
import threading

from support.web import Answer


class Webhook:
    def __init__(self, web, path="/hook", scheme="json"):
        self.address = f"{scheme}://127.0.0.1:{web.port}{path}"
        self.is_up, self._taken = True, []
        web[path] = self._answer

    def _answer(self, request):
        if not self.is_up:
            return Answer(status=503)
        self._taken.append(json.loads(request.body))
        return "thanks"

    def take(self):
        """Title and text of each message since the last call."""
        taken, self._taken = self._taken, []
        return [f"{message['title']}\n{message['message']}" for message in taken]


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line[:4].upper() == b"QUIT":
                self.wfile.write(b"221 bye\r\n")
                return
            if line[:4].upper() == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(each.removeprefix(b".") for each in iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(data, policy=email.policy.default))
            self.wfile.write(b"250 ok\r\n")


class MailServer(socketserver.TCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Smtp)
        self.mails = []
        self.address = f"mailto://127.0.0.1:{self.server_address[1]}?smtp=127.0.0.1&from=bot@shop.test&to=me@shop.test"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()
