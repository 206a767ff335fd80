"""The HTTP application."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from bethink.errors import BethinkError, MissingExtraError, StoreError

try:
    from fastapi import FastAPI, Request, Response
    from fastapi.responses import JSONResponse, RedirectResponse
    from starlette.exceptions import HTTPException

    from bethink.server.console import Site
    from bethink.server.gateway import Gateway
    from bethink.server.metrics import Metrics
    from bethink.server.tools_over_http import ToolsOverHttp
except ImportError:
    raise MissingExtraError.of("The server", "server") from None

from bethink import tokens
from bethink.api.view import runtime_of
from bethink.facts.extractors import by_patterns
from bethink.memory import Memory, Project
from bethink.runtime import Runtime
from bethink.server import calls, contract, openapi
from bethink.server.routes import Refusal, Route

log = logging.getLogger("bethink.server")

# FastAPI's own would record URLs, which may have a subject, and the text of exceptions.
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False)

Endpoint = Callable[[Request], Awaitable[Response]]


def create_app(memory: Memory) -> FastAPI:
    """An ASGI application that serves all the projects of an open store. Closing the memory is the caller's job."""
    runtime, routes = runtime_of(memory), [*contract.routes(), *calls.routes()]
    gateway = Gateway(runtime)
    metrics, tools = Metrics(gateway), ToolsOverHttp(gateway, routes)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with suppress(BethinkError):  # recall then works by words, and the worker tries again
            await asyncio.to_thread(runtime.embedding.load)
        by_patterns([])  # which compiles the patterns, and would otherwise hold up the first requests
        async with tools.running():
            yield
        gateway.close()

    app = FastAPI(lifespan=lifespan, telemetry=_NO_TELEMETRY, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.openapi = lambda: openapi.describe(routes)  # type: ignore[method-assign]

    def add(name: str, method: str, path: str, endpoint: Endpoint, codes: Mapping[type[Exception], str]) -> None:
        async def observed(request: Request) -> Response:
            started = time.perf_counter()
            try:
                response = await endpoint(request)
            except Exception as error:  # noqa: BLE001  # every failure gets the envelope, and no traceback is logged
                response = _refusing(Refusal.of(error, codes))
            seconds = time.perf_counter() - started
            metrics.observe(name, response.status_code, seconds)
            log.info("%s %d %.1f ms", name, response.status_code, 1000 * seconds)
            return response

        app.add_route(path, observed, [method])

    def serving(route: Route) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            return Response(await gateway.answer(route, request), route.status, media_type="application/json")

        return endpoint

    for route in routes:
        add(route.name, route.method, route.path, serving(route), route.codes)
    add("mcp", "POST", "/mcp", tools.answer, {})
    add("metrics", "GET", "/metrics", metrics.answer, {})
    for method, path, endpoint in Site(gateway).endpoints():
        add("console", method, path, endpoint, {})
    app.add_route("/", _to_console)
    app.add_route("/health", _health)
    app.add_route("/ready", _Readiness(runtime).answer)
    app.add_exception_handler(HTTPException, _no_such_route)
    return app


def create_console(memory: Project) -> tuple[FastAPI, str]:
    """The console alone, for one project. Also gives a token that may do anything there, and that is not stored."""
    secret = tokens.new_secret()
    gateway = Gateway(runtime_of(memory), {tokens.digest_of(secret): tokens.of_own("ui", memory.name, "read_write")})
    app = FastAPI(openapi_url=None, telemetry=_NO_TELEMETRY)
    for method, path, endpoint in [*Site(gateway).endpoints(), ("GET", "/", _to_console)]:
        app.add_route(path, endpoint, [method])
    return app, secret


async def _to_console(request: Request) -> Response:
    return RedirectResponse("/console")


def _refusing(refusal: Refusal) -> Response:
    headers = {"Retry-After": "1"} if refusal.status in (429, 503) else {}
    headers |= {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
    return JSONResponse({"error": {"code": refusal.code, "message": refusal.message}}, refusal.status, headers)


async def _no_such_route(request: Request, error: Exception) -> Response:
    if getattr(error, "status_code", None) == 405:
        response = _refusing(Refusal(405, "method_not_allowed", "This path takes another method."))
        response.headers.update(getattr(error, "headers", None) or {})
        return response
    return _refusing(Refusal(404, "not_found", "There is no such route. /openapi.json lists them."))


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


class _Readiness:
    """Whether the store answers within a second. It is asked at most once a second, however many probes come."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._check: asyncio.Future[bool] | None = None
        self._began = 0.0

    async def answer(self, request: Request) -> Response:
        if self._check is None or (self._check.done() and time.monotonic() > self._began + 1):
            self._check, self._began = asyncio.ensure_future(asyncio.to_thread(self._answers)), time.monotonic()
        await asyncio.wait([self._check], timeout=max(0, self._began + 1 - time.monotonic()))
        ready = self._check.done() and self._check.result()
        return JSONResponse({"status": "ready" if ready else "unavailable"}, 200 if ready else 503)

    def _answers(self) -> bool:
        with suppress(StoreError), self._runtime.database.read() as connection:
            return bool(connection.exec_driver_sql("SELECT 1").scalar())
        return False
