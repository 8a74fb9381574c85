"""Sections as one HTML document that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from loadkin.meters.clock import Clock
from loadkin.web.display.blocks import Section
from loadkin.web.display.links import Link, Query

_ASSETS = Path(__file__).with_name("assets")


def document(
    title: str,
    sections: Sequence[Section],
    clock: Clock,
    pages: Sequence[Link] = (),
    choices: Query | None = None,
    *,
    simulated: bool = False,
) -> str:
    """With `pages` to link to, it is a page of the dashboard and refreshes itself. Otherwise, a report.

    Links to other pages keep the reader's `choices`.
    """
    return template().render(
        title=title, sections=sections, clock=clock, pages=pages, choices=choices or {}, simulated=simulated
    )


@cache
def template() -> Template:
    """It is compiled at the first call."""
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["a"] = lambda block, kind: type(block).__name__ == kind
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script, style = ((_ASSETS / name).read_text("utf-8") for name in ("page.js", "page.css"))
    # Only this very script may run, whatever text finds its way into a page.
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'"
    )
    return environment.get_template("page.html", globals={"script": script, "style": style, "policy": policy})
