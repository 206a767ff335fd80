"""The table of operations. A call is declared once, and from that it is checked, served over HTTP and sent there."""

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic_core import PydanticSerializationError

from bethink import telemetry
from bethink.api.outgoing import Arguments
from bethink.api.view import View
from bethink.arguments import checked
from bethink.errors import InvalidArgumentError, StoreError
from bethink.remote import Remote
from bethink.runtime import Runtime
from bethink.tokens import Access
from bethink.turns.redaction import Redact

P = ParamSpec("P")
R = TypeVar("R")
ViewT = TypeVar("ViewT", bound=View)

Reach = Literal["subject", "everyone", "impersonal", "project"]


@dataclass(frozen=True)
class Operation:
    """One public call.

    Attributes:
        name: Such as "facts.list".
        handler: The method. Its signature gives the types of the request and of the result.
        access: The least that a token must have.
        reach: Whether it touches the subjects that it names, everyone unless it names one, nobody's memory, or the
            project as a whole.
        repeatable: Whether a client may send it again when it cannot tell if it was done.
        large: Whether its request may be a large one.
        slow: Whether it may take seconds.
        outgoing: Changes its arguments before they leave the application.
    """

    name: str
    handler: Callable[..., Any]
    access: Access
    reach: Reach = "subject"
    repeatable: bool = False
    large: bool = False
    slow: bool = False
    outgoing: Callable[[Arguments, Redact], Arguments] | None = None

    @property
    def path(self) -> str:
        return "/v1/" + ("" if self.name.startswith("procedures.") else "memory/") + self.name.replace(".", "/")

    @functools.cached_property
    def group(self) -> type[View]:
        """The class that has the method."""
        owner = self.handler.__qualname__.partition(".")[0]
        return next(group for group in View.__subclasses__() if group.__name__ == owner)

    @functools.cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return dict(list(inspect.signature(self.handler).parameters.items())[1:])

    @functools.cached_property
    def request(self) -> type[BaseModel]:
        hints = get_type_hints(self.handler, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints[name], ... if given.default is given.empty else Field(default=given.default))
            for name, given in self.parameters.items()
        }
        config = ConfigDict(extra="forbid", hide_input_in_errors=True)
        return create_model(self.name.title().replace(".", "").replace("_", "") + "Call", __config__=config, **fields)

    @functools.cached_property
    def result(self) -> TypeAdapter[Any]:
        return TypeAdapter(get_type_hints(self.handler, include_extras=True)["return"])

    def send(self, remote: Remote, project: str, arguments: Arguments) -> Any:
        given = {name: value for name, value in arguments.items() if value is not self.parameters[name].default}
        given |= self.outgoing(given, remote.redact) if self.outgoing else {}
        to_json = self.request.__pydantic_serializer__.to_json  # as bytes: a str may take four for each character
        try:
            body = to_json(self.request.model_construct(**given), exclude_unset=True)
        except PydanticSerializationError:
            raise InvalidArgumentError("arguments: hold something that is not JSON") from None
        answer = remote.post(self.path, project, body, self.repeatable)
        with suppress(ValidationError):
            return self.result.validate_json(answer)
        raise StoreError(f"{remote.location} did not answer as a Bethink server of this release does.")


OPERATIONS: dict[str, Operation] = {}


def call(
    name: str, access: Access, *, sent: bool = True, **traits: Any
) -> Callable[[Callable[Concatenate[ViewT, P], R]], Callable[Concatenate[ViewT, P], R]]:
    """Declares a public call. On a remote memory it is sent to the server, unless `sent` is False."""

    def declare(method: Callable[Concatenate[ViewT, P], R]) -> Callable[Concatenate[ViewT, P], R]:
        traits.setdefault("repeatable", access == "read_only")
        operation = OPERATIONS[name] = Operation(name, method, access, **traits)

        @functools.wraps(method)
        def run(self: ViewT, /, *args: P.args, **kwargs: P.kwargs) -> R:
            if isinstance(backend := self._backend, Runtime) or not sent:
                return method(self, *args, **kwargs)
            result: R = operation.send(backend, self.name, dict(zip(operation.parameters, args, strict=False)) | kwargs)
            return result

        return telemetry.operation(name)(checked(run))

    return declare
