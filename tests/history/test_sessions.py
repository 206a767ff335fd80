import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bethink import EVERYONE, ConflictError, InvalidArgumentError, LimitError, limits


def test_a_save_needs_the_version_that_was_loaded(memory):
    first = memory.sessions.save("s", b"one", subject="ann")
    second = memory.sessions.save("s", b"\0two", subject="ann", expected_version=first.version)
    for stale in (None, first.version):
        with pytest.raises(ConflictError):
            memory.sessions.save("s", b"three", subject="ann", expected_version=stale)
    with pytest.raises(ConflictError):
        memory.sessions.delete("s", subject="ann", expected_version=first.version)
    loaded = memory.sessions.load("s", subject="ann")
    assert (loaded.data, loaded.version, loaded.size, loaded.created_at) == (
        b"\0two",
        second.version,
        4,
        first.created_at,
    )


def test_an_id_is_free_again_but_its_old_versions_are_not(memory):
    first = memory.sessions.save("s", b"", subject="ann")
    assert [memory.sessions.delete("s", subject="ann") for _ in range(2)] == [True, False]
    with pytest.raises(ConflictError):
        memory.sessions.save("s", b"late", subject="ann", expected_version=first.version)
    assert memory.sessions.save("s", b"", subject="ann").version != first.version


def test_another_persons_session_looks_like_none(memory):
    version = memory.sessions.save("taken", b"secret", subject="ann").version

    def attempts(id, project=memory):
        with pytest.raises(ConflictError) as refused:
            project.sessions.save(id, b"", subject="bob", expected_version=version)
        loaded, deleted = project.sessions.load(id, subject="bob"), project.sessions.delete(id, subject="bob")
        return str(refused.value), loaded, deleted, project.sessions.save(id, b"mine", subject="bob").size

    assert attempts("taken") == attempts("free") == attempts("taken", memory.project("other"))
    assert memory.sessions.load("taken", subject="ann").data == b"secret"


def test_any_string_is_an_id(memory):
    ids = ["", " ", "a", "A", "123", "../x", "a\0b", "😀", "\ud800", "\ud801", "x" * 10_000]
    for number, id in enumerate(ids):
        memory.sessions.save(id, bytes([number]), subject="ann")
    assert [memory.sessions.load(id, subject="ann").data[0] for id in ids] == list(range(len(ids)))


@pytest.mark.parametrize("exists", [False, True])
def test_fifty_saves_of_one_version_have_one_winner(memory, exists):
    version, start = memory.sessions.save("s", b"", subject="ann").version if exists else None, threading.Barrier(50)

    def save(number):
        start.wait()
        try:
            return memory.sessions.save("s", bytes([number]), subject="ann", expected_version=version) and number + 1
        except ConflictError:
            return None

    with ThreadPoolExecutor(50) as pool:
        (winner,) = filter(None, pool.map(save, range(50)))
    assert memory.sessions.load("s", subject="ann").data == bytes([winner - 1])


def test_files_are_listed_by_kind_and_name(memory):
    for subject in ("ann", "bob"):
        memory.sessions.save("s", b"", subject=subject)
        for name in ("a%/1", "a%/2", "A%/3", "ab/4"):
            memory.sessions.save(name, b"x", subject=subject, kind="file", name=name)
    assert sorted(file.id for file in memory.sessions.list(subject="ann", prefix="a%")) == ["a%/1", "a%/2"]
    pages = [memory.sessions.list(subject=EVERYONE, kind="file", limit=3)]
    while pages[-1].next:
        pages.append(memory.sessions.list(subject=EVERYONE, kind="file", limit=3, after=pages[-1].next))
    assert len({(file.subject, file.id) for page in pages for file in page}) == sum(map(len, pages)) == 8


def test_bad_data_is_refused(local, monkeypatch):
    monkeypatch.setattr(limits, "SESSION_BYTES", 3)
    with pytest.raises(LimitError, match="data: 4 bytes"):
        local.sessions.save("s", b"four", subject="ann")
    with pytest.raises(InvalidArgumentError, match="data: must be bytes"):
        local.sessions.save("s", "one", subject="ann")
