"""A route, with the types of its parameters and of its answer."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any

import polars as pl
import polars.selectors as cs
from aiohttp import web
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter

from loadkin.web.asking import VIEWS, Asked, Parameters, asked
from loadkin.web.views.listing import Portion

Time = Annotated[datetime, AfterValidator(lambda time: time.replace(microsecond=0))]
Limit = Annotated[int, Field(ge=1, le=10_000, description="The most rows on a page.")]
PAGE_ROWS = 1000


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Paged(Answer):
    total: int
    """Rows on all pages."""
    next: str | None
    """The path of the next page, or null on the last."""


def paging(request: web.Request, portion: Portion) -> dict[str, Any]:
    """The fields of `Paged`."""
    last = portion.next_after is None
    following = None if last else str(request.rel_url.update_query(after=str(portion.next_after)))
    return {"total": portion.total, "next": following}


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    summary: str
    answer: Any
    """The type of its answer."""
    parameters: type[Asked] = Asked
    body: type[BaseModel] | None = None
    """The type of each line of the request."""
    statuses: Mapping[int, str] = field(default_factory=dict)
    """The statuses that it can answer with, besides those that every route has."""


Fields = Callable[[], dict[str, Any]]
"""Gives the fields of an answer, off the event loop."""
Handler = Callable[[web.Request, Parameters], Awaitable[Fields]]


class Routes:
    def __init__(self) -> None:
        self.table = web.RouteTableDef()
        self.operations: list[Operation] = []

    def get(
        self, path: str, parameters: type[Parameters], answer: Any, *, absent: str = ""
    ) -> Callable[[Handler[Parameters]], Handler[Parameters]]:
        """The handler's docstring is the route's summary. `absent` says when it answers 404."""
        adapter = TypeAdapter(answer)

        def add(handler: Handler[Parameters]) -> Handler[Parameters]:
            # An ID may hold slashes.
            @self.table.get(path.replace("{id}", r"{id:[\s\S]+}"))
            async def handle(request: web.Request) -> web.Response:
                fields = await handler(request, asked(request, parameters))
                body = await request.app[VIEWS].run(lambda: _as_json(adapter, fields()))
                return web.Response(body=body, content_type="application/json", charset="utf-8")

            statuses = {404: absent} if absent else {}
            self.operations.append(
                Operation("get", path, handler.__doc__ or "", answer, parameters, None, statuses)
            )
            return handler

        return add


def _as_json(adapter: TypeAdapter[Any], fields: dict[str, Any]) -> bytes:
    """A frame under `rows` may have millions of them, so Polars writes it. Tests hold it against the type."""
    if not isinstance(rows := fields.get("rows"), pl.DataFrame):
        return adapter.dump_json(adapter.validate_python(fields))
    head = adapter.dump_json(adapter.validate_python(fields | {"rows": []}), exclude={"rows"})
    written = rows.with_columns(cs.datetime().dt.strftime("%Y-%m-%dT%H:%M:%SZ")).write_json()
    return b'%s,"rows":%s}' % (head.removesuffix(b"}"), written.encode())
