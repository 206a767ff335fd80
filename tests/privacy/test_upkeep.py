"""Retention, the ledger and backups."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from bethink import ConflictError, InvalidArgumentError, Memory, StoreError
from tests.privacy.people import REQUEST, ZED, populate
from tests.support import (
    CORK,
    GARDENING,
    connect,
    day,
    run_of,
    stored_bytes,
    tell,
    user,
)


def test_retention_erases_what_has_been_held_too_long(memory, store):
    populate(memory)
    tell(memory.project("other"), CORK)
    with connect(store) as connection:
        for table, column in (("turns", "recorded"), ("sessions", "updated"), ("runs", "occurred")):
            connection.execute(f"UPDATE bethink_{table} SET {column}_at = {column}_at - 864000000000")
        connection.execute("UPDATE bethink_subjects SET held_since = held_since - 864000000000")
    tell(memory, "I keep bees.", subject=ZED, occurred_at=day(2001, 1, 1))
    assert memory.retention.set(timedelta(11)) == []
    (receipt,) = memory.retention.set(timedelta(9))
    assert (receipt.clean, receipt.deleted["turns"], receipt.deleted["sessions"]) == (True, 24, 2)
    assert b"quil" not in stored_bytes(store)
    assert len(memory.turns.list(subject=ZED)) == len(memory.project("other").turns.list(subject="ann")) == 1
    assert (memory.retention.get(), memory.project("other").retention.get()) == (timedelta(9), None)
    memory.retention.set(None)
    assert memory.retention.get() is None


def test_any_process_enforces_retention_by_itself(store):
    with Memory(store) as memory:
        memory.retention.set(timedelta(seconds=1))
    with Memory(store) as memory:
        memory.observe([user(CORK)], subject="ann")
        while memory.subjects.list():
            time.sleep(0.05)
        assert [entry.operation for entry in memory.ledger.list()] == ["retention.set", "expire"]


def test_the_ledger_has_each_edit_export_and_erasure_and_no_content(memory):
    fact = memory.facts.add("lives_in", "Quilmes", subject=ZED)
    fact = memory.facts.correct(fact.id, "Quilon", subject=ZED, expected_version=fact.version)
    with pytest.raises(ConflictError):
        memory.facts.retract(fact.id, subject=ZED, expected_version="stale")
    memory.facts.retract(fact.id, subject=ZED, expected_version=fact.version)
    memory.export(subject=ZED)
    receipt = memory.erase(subject=ZED)
    first = memory.ledger.list(limit=2)
    entries = [entry for entry in (*first, *memory.ledger.list(after=first.next)) if entry.operation != "tokens.create"]
    assert [entry.operation for entry in entries] == ["facts.add", "facts.correct", "facts.retract", "export", "erase"]
    assert (entries[-1].number, entries[-1].counts["turns"]) == (receipt.number, 2)
    assert not any(word in repr(entries).lower() for word in ("quil", ZED))
    assert "erase" not in repr(memory.project("other").ledger.list())


def test_what_the_ledger_cannot_record_does_not_happen(local, path):
    tell(local, CORK)
    with connect(path) as other:
        other.execute("CREATE TRIGGER broken BEFORE INSERT ON bethink_ledger BEGIN SELECT RAISE(FAIL, 'no'); END")
    for action in (local.erase, local.export, lambda subject: local.facts.add("owns", "a kayak", subject=subject)):
        with pytest.raises(StoreError):
            action(subject="ann")
    assert len(local.turns.list(subject="ann")) == 1


def test_a_backup_is_whole_and_private_while_writers_go_on(local, tmp_path):
    tell(local, CORK)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.map(lambda text: local.observe([user(text)], subject="bob"), GARDENING)
        local.backup(copy := tmp_path / "backups" / "monday.db")
        list(writing)
    assert [(file.name, file.stat().st_mode & 0o777) for file in copy.parent.iterdir()] == [("monday.db", 0o600)]
    with Memory(copy) as restored:
        assert restored.facts.list(subject="ann") == local.facts.list(subject="ann")
        assert not restored.settle().parked
    for taken in (copy, local.location):
        with pytest.raises(InvalidArgumentError, match="exists"):
            local.backup(taken)


def test_a_backup_of_postgresql_names_the_tool(postgres_server, tmp_path):
    with Memory(postgres_server.new_database()) as memory, pytest.raises(InvalidArgumentError, match="pg_dump"):
        memory.backup(tmp_path / "copy.db")


def test_retention_reaches_a_run_that_is_still_queued(path):
    with Memory(path, worker=False) as memory:
        memory.procedures.capture(run_of(REQUEST, "water"), scope="garden", subject="ann")
        assert memory.retention.set(timedelta(microseconds=1))[0].deleted["jobs"] == 1
        assert b"quil" not in stored_bytes(path)
