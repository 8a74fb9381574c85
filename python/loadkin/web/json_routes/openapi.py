"""The OpenAPI description, written out from the routes' types."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from aiohttp import web
from pydantic import TypeAdapter

from loadkin.web.asking import VIEWS
from loadkin.web.json_routes.declaring import Answer, Operation

Json = dict[str, Any]

_ABOUT = "Times are interval starts in UTC. Energy is in kWh. What is unknown is null, never zero."
_ALWAYS = {200: "Done.", 401: "The token is missing or wrong.", 503: "The store cannot be used."}
_HEALTH = {
    "summary": "Whether intake is running",
    "security": [],
    "responses": {"200": {"description": "It is."}, "503": {"description": "It is not, and why."}},
}


class Refusal(Answer):
    error: str


def description_route(operations: Sequence[Operation]) -> web.RouteDef:
    @cache
    def described(served: frozenset[tuple[str, str]]) -> str:
        """A dashboard alone takes no readings, so only the routes that a server has are described."""
        paths: Json = {}
        for each in operations:
            if (each.method, each.path) in served:
                paths.setdefault(each.path, {})[each.method] = _operation(each)
        if ("get", "/healthz") in served:
            paths["/healthz"] = {"get": _HEALTH}
        description = {
            "openapi": "3.1.0",
            "info": {"title": "loadkin", "version": "1", "description": _ABOUT},
            "servers": [{"url": "."}],
            "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
            "security": [{"token": []}, {}],
            "paths": paths,
        }
        return json.dumps(description)

    async def handle(request: web.Request) -> web.Response:
        served = frozenset(
            (route.method.lower(), resource.canonical)
            for resource in request.app.router.resources()
            for route in resource
        )
        return web.json_response(text=await request.app[VIEWS].run(described, served))

    return web.get("/openapi.json", handle)


def _operation(operation: Operation) -> Json:
    parameters = [
        _parameter(name, schema, in_path=f"{{{name}}}" in operation.path)
        for name, schema in _schema(operation.parameters, "validation")["properties"].items()
    ]
    statuses = {**_ALWAYS, **({400: "A parameter is wrong."} if parameters else {}), **operation.statuses}
    responses = {
        str(status): {
            "description": meaning,
            "content": {
                "application/json": {"schema": _schema(operation.answer if status < 300 else Refusal)}
            },
        }
        for status, meaning in sorted(statuses.items())
    }
    described = {"summary": operation.summary, "parameters": parameters, "responses": responses}
    if operation.body is None:
        return described
    content = {"application/x-ndjson": {"schema": _schema(operation.body, "validation")}}
    return described | {"requestBody": {"description": "One such object a line.", "content": content}}


def _parameter(name: str, schema: Json, *, in_path: bool) -> Json:
    return {"name": name, "in": "path" if in_path else "query", "required": in_path, "schema": schema}


def _schema(kind: Any, mode: Literal["validation", "serialization"] = "serialization") -> Json:
    """With each nested type written in place, so that any one schema can be used by itself."""
    schema = TypeAdapter(kind).json_schema(mode=mode)
    nested = schema.pop("$defs", {})

    def in_place(part: Any) -> Any:
        if isinstance(part, list):
            return [in_place(each) for each in part]
        if not isinstance(part, dict):
            return part
        named = nested[part["$ref"].rpartition("/")[2]] if "$ref" in part else {}
        return {key: in_place(value) for key, value in (named | part).items() if key != "$ref"}

    return dict(in_place(schema))
