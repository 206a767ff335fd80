"""`import_files`, from the paths to the tally."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Literal, cast

from pydantic import SkipValidation

from bethink.arguments import Owner, checked
from bethink.errors import ConflictError, InvalidArgumentError, RedactionError
from bethink.importers import chatgpt, exchanges, mem0, transcripts
from bethink.importers.fields import Fields
from bethink.importers.files import Paths
from bethink.importers.records import Records
from bethink.importers.said import Said, Setting
from bethink.importers.storing import Entry, Writer, batches
from bethink.importers.tally import Counts, Progress, Tally
from bethink.memory import Project
from bethink.privacy import archive
from bethink.subjects import Subject

Format = Literal["transcript", "chatgpt", "mem0", "bethink"]

_READERS: dict[Format, Callable[[Fields, Setting], list[Said | None]]] = {
    "transcript": transcripts.read,
    "chatgpt": chatgpt.read,
    "mem0": mem0.read,
}


@checked
def import_files(
    memory: SkipValidation[Project],
    paths: Paths,
    *,
    subject: Owner | None = None,
    format: Format | None = None,
    zone: tzinfo = UTC,
    progress: Progress | None = None,
) -> Tally:
    """Stores the chats and memories in JSON files, and counts their messages. It is safe to repeat, which resumes it.

    Args:
        memory: A memory, or one of its projects.
        paths: One file or several: OpenAI-style transcripts, ChatGPT's `conversations.json`, what mem0's `get_all`
            gave, or Bethink's own exports.
        subject: Whose memory it all becomes, unless the files name several people. By default, they must say.
        format: By default it is recognised from the content.
        zone: That of times which have none.
        progress: Is given the tally so far.

    Raises:
        InvalidArgumentError: It names the file, the place and the cause. Every file is checked before any is stored.
        ConflictError: The project has part of an export of Bethink's already.
    """
    files = [Records(path) for path in cast(list[Path], paths)]
    exports = [file for file in files if format == "bethink" or (format is None and file.is_export)]
    counts, sizes = Counts(), {file: _check_export(file) for file in exports}
    total, named = sum(sizes.values()), set[Subject]()
    for file in files:
        for said in () if file in sizes else _messages(file, format, subject, named):
            total += 1
            counts["skipped"] += said is None

    def tally() -> Tally:
        so_far = Tally(total, counts["new"], counts["held"], counts["erased"], counts["skipped"])
        if progress:
            progress(so_far)
        return so_far

    result = tally()
    for file in files:
        if file in sizes:
            export = file.export()
            with _naming(file):
                counts["new" if memory.import_(export, subject=subject)["turns"] else "held"] += sizes[file]
            result = tally()
            continue
        writer = Writer(memory)
        for batch in batches(exchanges.entries(filter(None, _messages(file, format, subject, named)), zone)):
            counts.update(_store(writer, batch))
            result = tally()
    return result


def _messages(
    file: Records, format: Format | None, subject: Subject | None, named: set[Subject]
) -> Iterator[Said | None]:
    """Gives None for each message that is skipped. `named` gathers those whose place `subject` takes."""
    known, around = None, Setting(None, None, None, {})
    for fields, wrapper in file:
        try:
            if wrapper is not known:
                known, around = wrapper, transcripts.setting_of(wrapper)
            for said in _READERS[format or _recognised(fields)](fields, around):
                if said and subject:
                    named.update(filter(None, [said.setting.subject]))
                    if len(named) > 1:
                        raise InvalidArgumentError(
                            "this is a second person's, and one subject would mix their memories. "
                            "Leave the subject out, or give each person a file."
                        )
                    said = Said(said.message, said.setting._replace(subject=subject), said.id)
                elif said and not said.setting.subject:
                    raise InvalidArgumentError("there is no user_id, so say whose memory this is: pass a subject.")
                yield said
        except InvalidArgumentError as error:
            raise file.located(error) from None


def _recognised(fields: Fields) -> Format:
    if "mapping" in fields:
        return "chatgpt"
    if "memory" in fields and "content" not in fields:
        return "mem0"
    if "role" in fields or "content" in fields or transcripts.is_aside(fields):
        return "transcript"
    raise InvalidArgumentError(
        "not a message (role, content), a conversation (a list of messages), "
        "one of ChatGPT's (mapping) or a memory of mem0's (memory)."
    )


def _store(writer: Writer, batch: list[Entry]) -> Counts:
    counts = Counts()
    for entry, outcome, turn in writer.store(batch):
        if outcome == "held" and turn is None and entry.otherwise:  # the question is held, with another reply or none
            counts.update(_store(writer, [entry.otherwise]), held=1)
        else:
            counts[outcome] += entry.counts
    return counts


def _check_export(file: Records) -> int:
    """Gives how many messages it has."""
    export = file.export()
    with _naming(file):
        return sum(len(turn["messages"]) for turn in archive.read(export)["turns"])


@contextmanager
def _naming(file: Records) -> Iterator[None]:
    try:
        yield
    except (InvalidArgumentError, ConflictError, RedactionError) as error:
        raise type(error)(f"{file.path}: {error}") from None
