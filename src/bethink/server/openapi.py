"""The OpenAPI document, from the routes' types."""

import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from bethink.server.routes import Route


class ErrorDetail(TypedDict):
    code: str
    message: str


class Error(TypedDict):
    error: ErrorDetail


def describe(routes: Sequence[Route]) -> dict[str, Any]:
    types: list[Any] = [("error", "serialization", Error)]
    types += [(route.name, "serialization", route.result) for route in routes]
    types += [(route.name, "validation", route.request) for route in routes if route.request]
    with warnings.catch_warnings(action="ignore"):  # of defaults that are not JSON
        schemas, shared = TypeAdapter.json_schemas(
            [(name, mode, kind if isinstance(kind, TypeAdapter) else TypeAdapter(kind)) for name, mode, kind in types],
            ref_template="#/components/schemas/{model}",
        )

    def content(name: str, mode: Any) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": schemas[name, mode]}}}

    def operation(route: Route) -> dict[str, Any]:
        responses = {
            str(route.status): {"description": "Done.", **content(route.name, "serialization")},
            "default": {"description": "Refused.", **content("error", "serialization")},
        }
        about = {"operationId": route.name, "summary": route.summary, "description": f"Needs `{route.access}` access."}
        body = {"requestBody": {"required": True, **content(route.name, "validation")}} if route.request else {}
        return about | body | {"responses": responses}

    return {
        "openapi": "3.1.0",
        "info": {"title": "Bethink", "version": version("bethink")},
        "paths": {route.path: {route.method.lower(): operation(route)} for route in routes},
        "components": {"schemas": shared["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}],
    }
