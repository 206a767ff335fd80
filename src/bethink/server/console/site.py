"""Signing in, telling our own forms from another site's, and rendering."""

import hmac
from collections.abc import Awaitable, Callable, Iterator, Mapping
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from bethink import limits, tokens
from bethink.errors import ForbiddenError
from bethink.server.callers import Caller
from bethink.server.console.visits import PAGES, ROOT, Handler, Shown, Visit, go, link, naming
from bethink.server.gateway import Gateway
from bethink.server.routes import Refusal

Endpoint = Callable[[Request], Awaitable[Response]]

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SIGN_IN_BODY = 1_024  # bytes, which anyone may send


class Site:
    """The token itself is the cookie, so any node serves any visit, and revoking the token ends it."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._style = files(__package__).joinpath("console.css").read_bytes()
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )
        self._templates.globals.update(link=link, naming=naming)

    def endpoints(self) -> Iterator[tuple[str, str, Endpoint]]:
        yield "GET", f"{ROOT}/console.css", self._stylesheet
        yield "GET", f"{ROOT}/sign-in", self._guarded(self._sign_in)
        yield "POST", f"{ROOT}/sign-in", self._guarded(self._sign_in)
        yield "POST", f"{ROOT}/sign-out", self._guarded(self._sign_out)
        for (method, path), (handler, lane) in PAGES.items():
            yield method, path, self._guarded(self._visiting(handler, lane))

    def _guarded(self, endpoint: Endpoint) -> Endpoint:
        async def guarded(request: Request) -> Response:
            try:
                if request.method == "POST" and _is_cross_site(request):
                    raise ForbiddenError("This form was sent from another site.")
                response = await endpoint(request)
            except Exception as error:  # noqa: BLE001  # every failure gets a page
                refusal = Refusal.of(error, {})
                tried = request.url.path.endswith("sign-in")
                shown = Shown("sign_in" if refusal.status == 401 else "refused", {"refusal": refusal, "tried": tried})
                response = self._render(shown, None, "", refusal.status)
            response.headers.update(_HEADERS)
            return response

        return guarded

    def _visiting(self, handler: Handler, lane: str) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            gateway, secret = self._gateway, request.cookies.get(_cookie(request), "")
            digest, project = await gateway.recognise(secret)
            proof = hmac.new(secret.encode(errors="replace"), b"form", "sha256").hexdigest()

            def visit(fields: Mapping[str, str]) -> Response:
                caller = gateway.caller(digest)
                if request.method == "POST" and not hmac.compare_digest(
                    fields.get("proof", "").encode(), proof.encode()
                ):
                    raise ForbiddenError(
                        "This form is not one of ours, or is from before you signed in. Load its page again."
                    )
                answer = handler(Visit(caller, fields))
                return self._render(answer, caller, proof) if isinstance(answer, Shown) else answer

            with gateway.admission.admitted(project, digest):
                async with gateway.body(request, project, limits.BODY, of_contract=False) as body:
                    fields = {**request.query_params, **_fields(body)}
                    return await gateway.in_lane(project, lane, lambda: visit(fields))

        return endpoint

    async def _sign_in(self, request: Request) -> Response:
        """A link may carry only the token that `bethink ui` made for itself, which ends with that process."""
        if request.method == "POST":
            async with self._gateway.body(request, "", _SIGN_IN_BODY, of_contract=False) as body:
                secret = _fields(body).get("token", "").strip()
        elif tokens.digest_of(secret := request.query_params.get("token", "")) not in self._gateway.own_tokens:
            return go("")
        await self._gateway.recognise(secret)
        response = go("")
        secure = "https" in (request.url.scheme, urlsplit(request.headers.get("Origin", "")).scheme)
        response.set_cookie(_cookie(request), secret, path=ROOT, httponly=True, samesite="strict", secure=secure)
        return response

    async def _sign_out(self, request: Request) -> Response:
        response = go("")
        response.delete_cookie(_cookie(request), ROOT)
        return response

    async def _stylesheet(self, request: Request) -> Response:
        return Response(self._style, media_type="text/css", headers={"Cache-Control": "max-age=600"})

    def _render(self, shown: Shown, caller: Caller | None, proof: str, status: int = 200) -> Response:
        values: dict[str, Any] = {"token": caller and caller.token, "proof": proof, **shown.values}
        text = self._templates.get_template(f"{shown.template}.html").render(values)
        return HTMLResponse(text, status, background=BackgroundTask(shown.afterwards) if shown.afterwards else None)


def _is_cross_site(request: Request) -> bool:
    """Another port of the same host counts as another site, though its requests carry our cookie."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("Host")


def _cookie(request: Request) -> str:
    return "bethink" + "".join(filter(str.isdecimal, request.headers.get("Host", "").rpartition(":")[2]))[:5]


def _fields(body: bytes) -> dict[str, str]:
    return dict(parse_qsl(body.decode(errors="replace")))
