"""`loadkin serve` in a process of its own, as a client sees it."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

from tests.service.broker import wait_for
from tests.support import ROOT


@dataclass
class Answer:
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Service:
    """`module` may be one that plants a fault before it runs the command."""

    def __init__(self, store, *options, env=None, module="loadkin", command="serve"):
        location = getattr(store, "location", store)
        port = [] if "--port" in options else ["--port", 0]
        words = [sys.executable, "-m", module, command, "--store", location, *port, *options]
        # The log goes through a pipe, so that it still works when the process can write no file.
        self.process = subprocess.Popen(
            list(map(str, words)), cwd=ROOT, env=os.environ | (env or {}), stderr=subprocess.PIPE, text=True
        )
        self.lines = []
        self._reader = threading.Thread(target=self.lines.extend, args=[self.process.stderr], daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return "".join(self.lines)

    @property
    def url(self):
        return self.logged(r"Serving on (https?://[\w.:]+)")[1]

    def logged(self, pattern):
        def found():
            ended = not self._reader.is_alive()
            match = re.search(pattern, self.log)
            assert match or not ended, self.log
            return match

        return wait_for(found, lambda: f"{pattern!r} in:\n{self.log}")

    def ask(self, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", int(self.url.rpartition(":")[2]), timeout=120)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def connect(self):
        return socket.create_connection(("127.0.0.1", int(self.url.rpartition(":")[2])), timeout=60)

    def post(self, messages, path="/v1/readings", **headers):
        return self.ask(path, b"\n".join(map(encoded, messages)), headers)

    def metric(self, name, **labels):
        """The sum of the samples with those labels, or None."""
        families = text_string_to_metric_families(self.ask("/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        values = [sample.value for sample in samples if labels.items() <= sample.labels.items()]
        return sum(values) if values else None

    def stop(self):
        self.process.terminate()
        code = self.process.wait(60)
        self._reader.join()
        return code

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stderr.close()


def encoded(message):
    return json.dumps(message).encode() if isinstance(message, dict) else message
