"""Paths as people type them."""

import os
from pathlib import Path

from bethink.errors import InvalidArgumentError


def expanded(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise InvalidArgumentError(f"{path}: there is no such user. Your own home folder is ~/.") from None
