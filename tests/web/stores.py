"""Small stores with a past, and a server for them in this process."""

import asyncio
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, replace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from loadkin.meters.runs import now_micros
from loadkin.settings.service import WebSettings
from loadkin.web.server import application, listening

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
AWKWARD = [
    SCRIPT,
    FORMULA,
    "a/b c",
    "50% & more?#",
    "x%2Fy",
    "'\"><img src=x onerror=alert(1)>",
    "Zähler ⚡",
    "0071",
]


def add(store, panel):
    store.readings.append([panel.runs(now_micros())])


def renamed(panel, names):
    return replace(panel, meters=[*names, *panel.meters[len(names) :]])


@dataclass
class Answer:
    status: int
    text: str
    headers: dict

    @property
    def json(self):
        return json.loads(self.text, parse_constant=lambda name: 1 / 0)


@dataclass
class Site:
    url: str

    def get(self, path, **headers):
        try:
            answer = urlopen(Request(self.url + path, headers=headers), timeout=60)
        except HTTPError as refusal:
            answer = refusal
        with answer:
            return Answer(answer.status, answer.read().decode(), dict(answer.headers))

    def page(self, path):
        """Once nothing on it is still being worked out."""
        for _ in range(100):
            if "<main data-pending" not in (answer := self.get(path)).text:
                return answer
        raise TimeoutError(path)


@contextmanager
def serving(store):
    loop, settings = asyncio.new_event_loop(), WebSettings(port=0)
    thread = threading.Thread(target=loop.run_forever)
    server = listening(application(store, settings), settings)
    thread.start()
    try:
        url = asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
        try:
            yield Site(url)
        finally:
            asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
