"""Bringing in documents, chats and other systems' memories. docs/importing.md describes the formats."""

from bethink.importers.chats import Format, import_files
from bethink.importers.documents import ingest
from bethink.importers.tally import Progress, Tally

__all__ = ["Format", "Progress", "Tally", "import_files", "ingest"]
