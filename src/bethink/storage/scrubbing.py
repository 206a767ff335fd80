"""Zeroing what SQLite leaves of deleted rows.

`secure_delete` zeroes a row where it stands. But SQLite moves rows between pages as they fill and empty, and an old
copy can stay in the unused middle of a page. Only VACUUM clears that, by rewriting the whole file. Nothing ever reads
those bytes, so they can be zeroed in place while readers go on. The layout is in sqlite.org/fileformat2.html.
"""

import os
import struct
import threading
from io import FileIO
from pathlib import Path

MOST_PAGES = 2**25
"""From here on, a page that begins with another's number could be taken for a page of a tree."""

_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a tree page's first byte
_CELLS_AND_CONTENT = struct.Struct(">3xHH")
_LOCK_PAGE = 2**30  # the offset of a page that holds no data, and that Windows refuses to read
_CHUNK = 2**22

# Closing any descriptor of a file drops every lock that the process holds on it, SQLite's too. So these stay open.
_files: dict[tuple[int, int], FileIO] = {}
_scrubbing = threading.Lock()


def scrub(path: Path, page_size: int) -> None:
    """The caller holds the write lock, and the log is empty."""
    zeros = bytes(page_size)
    with _scrubbing:
        file = _opened(path)
        for start in range(0, os.fstat(file.fileno()).st_size, _CHUNK):
            first = file.seek(start + page_size * (start in (0, _LOCK_PAGE)))  # the first page has only the schema
            chunk = file.read(start + _CHUNK - first)
            for page in range(0, len(chunk), page_size):
                if header := _HEADER_SIZES.get(chunk[page]):
                    cells, content = _CELLS_AND_CONTENT.unpack_from(chunk, page)
                    low, high = page + header + 2 * cells, page + (content or 65_536)
                    if low < high <= page + page_size and not chunk.startswith(zeros[: high - low], low):
                        file.seek(first + low)
                        file.write(zeros[: high - low])
        os.fsync(file.fileno())


def _opened(path: Path) -> FileIO:
    for identity, file in list(_files.items()):
        if not os.fstat(file.fileno()).st_nlink:
            _files.pop(identity).close()
    status = path.stat()
    identity = status.st_dev, status.st_ino
    if identity not in _files:
        _files[identity] = FileIO(path, "r+")
    return _files[identity]
