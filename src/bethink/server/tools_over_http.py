"""`POST /mcp`: stateless, with plain JSON answers."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from bethink import limits
from bethink.arguments import Name, PersonId, check
from bethink.errors import InvalidArgumentError
from bethink.server import tools
from bethink.server.gateway import Gateway
from bethink.server.routes import Route

_HOST = "bethink.host"


class ToolsOverHttp:
    def __init__(self, gateway: Gateway, routes: Sequence[Route]) -> None:
        self._gateway = gateway
        server = tools.create_server(routes, lambda context: context.request.scope[_HOST])  # type: ignore[union-attr]
        self._manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def answer(self, request: Request) -> Response:
        """The host fixes the subject and scope in the URL, or by a bound token. Neither is in the model's reach."""
        gateway, query = self._gateway, request.query_params
        digest, project = await gateway.identify(request)
        with gateway.admission.admitted(project, digest):
            caller = await gateway.in_lane(project, "read", lambda: gateway.caller(digest))
            if not query.keys() <= {"subject", "scope"}:  # a misspelt subject must not leave it open
                raise InvalidArgumentError("The URL takes only subject and scope.")
            caller = tools.bound(caller, check("subject", PersonId, query["subject"]) if "subject" in query else None)
            scope = check("scope", Name, query.get("scope", tools.SCOPE))
            host = tools.Host(caller, scope, lambda route, work: gateway.in_lane(project, route.lane, work))
            async with gateway.body(request, project, limits.BODY, of_contract=True) as body:
                return await self._exchange(request, host, body)

    async def _exchange(self, request: Request, host: tools.Host, body: bytes) -> Response:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        sent: list[Any] = []

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def send(message: Message) -> None:
            sent.append(message)

        await self._manager.handle_request({**request.scope, _HOST: host}, receive, send)
        if not sent:  # the client has gone
            return Response(status_code=408)
        response = Response(b"".join(message.get("body", b"") for message in sent[1:]), sent[0]["status"])
        response.raw_headers = list(sent[0]["headers"])
        return response
