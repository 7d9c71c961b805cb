"""A browser's part, over TLS and HTTP/2."""

import json
import subprocess
from dataclasses import dataclass
from urllib.parse import urlencode

from tests.cast import PASSWORD


@dataclass
class Answer:
    status: int
    version: str
    headers: dict
    body: bytes

    def json(self):
        assert self.status < 300, self.body
        return json.loads(self.body)


class Curl:
    def __init__(self, stack, *options):
        self.stack, self.options, self.cookies = stack, options, {}

    def send(self, path, *options, body=None, url=None, **headers):
        headers = {
            "Cookie": "; ".join(map("=".join, self.cookies.items())),
            "Origin": self.stack.url,
            "X-CSRFToken": self.cookies.get("csrftoken", ""),
            **headers,
        }
        command = [
            *("curl", "--silent", "--http2", "--path-as-is", "--noproxy", "*", "--max-time", "120"),
            *("--cacert", self.stack.certificate, *self.options, *options),
            *("--write-out", '%{stderr}[%{response_code}, "%{http_version}", %{header_json}]'),
            *(f"-H{name.replace('_', '-')}: {value}" for name, value in headers.items()),
            *(("--data-binary", "@-") if body is not None else ()),
            (url or self.stack.url) + path,
        ]
        ended = subprocess.run(command, input=body, capture_output=True)
        answer = Answer(*json.loads(ended.stderr.replace(b"[000,", b"[0,")), ended.stdout)
        for cookie in answer.headers.get("set-cookie", ()):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
        return answer

    def post(self, path, /, **fields):
        return self.send(path, body=json.dumps(fields).encode(), Content_Type="application/json")

    def sign_in(self, username, **headers):
        self.send("/sign-in/")
        form = urlencode({"username": username, "password": PASSWORD}).encode()
        assert self.send("/sign-in/", body=form, **headers).status == 302
        return self

    def past_the_proxy(self, path):
        """What the site itself answers."""
        socket = ("--unix-socket", self.stack.place("web", "/sockets/web"), "--http1.1")
        return self.send(path, *socket, url="http://localhost", X_Forwarded_Proto="https")
