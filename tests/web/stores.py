"""Small stores with a past, and a server for them in this process."""

import asyncio
import json
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from html import unescape
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import polars as pl

from loadkin.meters.panel import Panel
from loadkin.meters.runs import now_micros
from loadkin.settings.service import WebSettings
from loadkin.web.server import application, listening
from tests.loads import LONDON, MONDAY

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


def homes(count, days, clock=LONDON, first_day=MONDAY):
    """Homes that keep to the local clock. By `row % 3`, they peak in the evening, at night or at noon."""
    random, first = np.random.default_rng(0), clock.midnight(first_day)
    hours = clock.time_of_day(first, clock.midnight(first_day + days)) * clock.minutes / 60
    kinds = np.stack([0.5 + 2 * np.exp(-(((hours - peak) / 2.5) ** 2)) for peak in (19, 3, 12)])
    load = kinds[np.arange(count) % 3] * random.uniform(0.2, 0.3, (count, 1))
    kwh = (load * random.gamma(30, 1 / 30, load.shape)).round(3).astype(np.float32)
    return Panel([f"M{row:04}" for row in range(count)], first, kwh)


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

    @property
    def words(self):
        return words(self.text)

    @property
    def table(self):
        assert self.status == 200, self.text
        return pl.read_csv(self.text.encode())

    def link(self, text, within=""):
        """The path of the first link with that text, after the first mention of `within`."""
        rest = self.text[self.text.index(within) :]
        return unescape(re.search(rf'href="\.(/[^"#]*)[^>]*>[^<]*{re.escape(text)}', rest)[1])


def content(html):
    return html.partition("<main")[2].partition("</main>")[0]


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", "<" + content(html))).split())


def drawn_whole(html):
    """No number that could not be worked out has reached the page."""
    return not re.search(r"\b(nan|inf|None)\b", content(html))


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
        for _ in range(600):
            if "<main data-pending" not in (answer := self.get(path)).text:
                return answer
            time.sleep(0.1)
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
