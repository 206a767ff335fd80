"""The arguments of `Memory`, from `BETHINK_*` variables. docs/configuration.md lists them."""

import os
from collections.abc import Mapping
from typing import Any

from bethink.arguments import check
from bethink.errors import InvalidArgumentError
from bethink.models.openai import OpenAIEmbedder, OpenAIModel
from bethink.remote import is_url

_REMOTE = {"token": str, "timeout": float, "allow_http": bool}
_EMBEDDED = {"review": bool, "cache_bytes": int, "worker": bool}
_MODELS = {"embedder": OpenAIEmbedder, "model": OpenAIModel, "judge": OpenAIModel}


def from_env(given: Mapping[str, Any], flags: Mapping[str, object] = {}) -> dict[str, Any]:
    """Those that the kind of store has no use for are passed over, so that one file can serve clients and servers.

    `flags` stand in for variables, and `given` arguments go before both.
    """

    def variable(name: str) -> str | None:
        return str(flags.get(name) or os.environ.get(f"BETHINK_{name.upper()}", "")).strip() or None

    store = given.get("store") or variable("store")
    if not store:
        raise InvalidArgumentError("BETHINK_STORE: not set. Give a file's path, a postgresql:// URL or a server's URL.")
    remote = is_url(str(store))
    found = {
        name: check(f"BETHINK_{name.upper()}", kind, value)
        for name, kind in (_REMOTE if remote else _EMBEDDED).items()
        if (value := variable(name))
    }
    for name, endpoint in () if remote else _MODELS.items():
        if (model := variable(name)) and model != "default" and name not in given:
            found[name] = endpoint(model, base_url=variable(f"{name}_url"), api_key=variable(f"{name}_key"))
    return found | dict(given) | {"store": store}
