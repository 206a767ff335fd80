import stat
import tempfile
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bethink import ClosedError, InvalidArgumentError, Memory, NotAStoreError, StoreTooNewError, StoreUnavailableError
from bethink.storage.database import Database
from bethink.storage.migrations import VERSION_TABLE
from bethink.storage.schema import metadata
from tests import postgres
from tests.support import CORK, WHERE, connect, output, python, tell, user


def test_the_migrations_make_the_schema_that_the_code_uses(store):
    database = Database(store)
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
    database.close()


def test_a_new_file_is_private_and_its_folder_is_made(tmp_path):
    with Memory(tmp_path / "new ?#% folder" / "memory.db") as memory:
        tell(memory, CORK)
        files = list((tmp_path / "new ?#% folder").iterdir())
        assert sorted(file.name for file in files) == ["memory.db", "memory.db-shm", "memory.db-wal"]
        assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


@pytest.mark.parametrize("content", [b"x", b"name,age\nAnn,3\n", bytes(range(256)) * 64])
def test_a_file_that_is_not_a_database_is_left_alone(path, content):
    path.write_bytes(content)
    with pytest.raises(NotAStoreError, match="not a Bethink store"):
        Memory(path)
    assert path.read_bytes() == content


def test_another_programs_database_is_left_alone(path):
    with connect(path) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    before = path.read_bytes()
    with pytest.raises(NotAStoreError, match="another program's"):
        Memory(path)
    assert path.read_bytes() == before


def test_a_damaged_store_is_named_as_such(path):
    with Memory(path) as memory:
        tell(memory, CORK)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(NotAStoreError, match="damaged"):
        Memory(path)


def test_a_store_from_a_later_release_is_refused(store):
    Memory(store).close()
    with connect(store) as connection:
        connection.execute(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
        with pytest.raises(StoreTooNewError):
            Memory(store)
        assert connection.execute(f"SELECT * FROM {VERSION_TABLE}").fetchall() == [("9999",)]


def test_postgresql_may_hold_an_applications_own_tables(postgres_server):
    url = postgres_server.new_database()
    with connect(url) as connection:
        connection.execute("CREATE TABLE jobs (id int); CREATE TABLE alembic_version (version_num text)")
    with Memory(url.replace("postgresql:", "postgres:")) as memory:
        assert tell(memory, CORK)


@pytest.mark.parametrize(
    "location", ["", None, 3, ":memory:", "mysql://host/db", "sqlite:///x.db", "postgresql://h:x/d"]
)
def test_a_wrong_location_is_refused(location):
    with pytest.raises(InvalidArgumentError, match="store"):
        Memory(location)


def test_a_folder_is_not_a_store(tmp_path):
    with pytest.raises(NotAStoreError, match="not a file"):
        Memory(tmp_path)


def test_an_unreachable_database_is_named_without_its_password():
    with pytest.raises(StoreUnavailableError, match=r"127\.0\.0\.1.*unavailable") as raised:
        Memory(f"postgresql://ann:hunter2@127.0.0.1:{postgres.free_port()}/memory")
    assert "hunter2" not in str(raised.value)


def test_memory_works_again_when_the_database_returns(postgres_server):
    with Memory(postgres_server.new_database()) as memory:
        tell(memory, CORK)
        postgres_server.stop()
        try:
            with pytest.raises(StoreUnavailableError):
                memory.observe([user("Lost?")], subject="ann")
        finally:
            postgres_server.start()
        assert tell(memory, "Back again.")[0].offset == 1
        assert CORK in memory.recall(WHERE, subject="ann").text


def test_a_full_disk_refuses_the_turn_and_keeps_the_rest(path):
    script = """
        import resource, signal, sys, bethink
        memory = bethink.Memory(sys.argv[1])
        memory.settle()
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, resource.RLIM_INFINITY))
        stored = 0
        try:
            while memory.observe([{"role": "user", "content": "word " * 500}], subject="ann"):
                stored += 1
        except bethink.StoreUnavailableError as error:
            assert "disk is full" in str(error), error
        try:
            sys.exit(f"settled on a full disk: {memory.settle()}")
        except bethink.StoreUnavailableError as error:
            assert "stays queued" in str(error), error
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        memory.observe([{"role": "user", "content": "There is room again."}], subject="ann")
        print(stored + 1)
    """
    stored = int(output(python(script, path)))
    with Memory(path) as memory:
        assert len(memory.turns.list(subject="ann")) == stored > 1
        assert memory.settle(timeout=60).parked == 0


@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
def test_a_read_only_store_says_so(folder_mode):
    script = """
        import os, sys, bethink
        bethink.Memory(sys.argv[1] + ".warm", embedder=lambda texts: [[1]] * len(texts)).close()  # imports all
        os.chmod(os.path.dirname(sys.argv[1]), int(sys.argv[2]))
        if os.geteuid() == 0:  # who may write anything
            os.setuid(65534)
        try:
            with bethink.Memory(sys.argv[1], embedder=lambda texts: [[1]] * len(texts)) as memory:
                memory.observe([{"role": "user", "content": "More"}], subject="ann")
        except bethink.StoreUnavailableError as error:
            print(error)
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.db")
        with Memory(path) as memory:
            tell(memory, CORK)
        path.chmod(0o444)
        before = path.read_bytes()
        assert "read-only" in output(python(script, path, folder_mode))
        assert path.read_bytes() == before


def test_a_closed_memory_says_so(memory):
    view = memory.project("acme")
    memory.close()
    memory.close()
    for call in (view.freshness, view.settle, lambda: view.recall(WHERE, subject="ann"), lambda: tell(view, CORK)):
        with pytest.raises(ClosedError):
            call()


def test_opening_many_times_leaks_nothing(store):
    script = """
        import gc, sys, threading, time, psutil, bethink
        def cycle(times):
            for number in range(times):
                with bethink.Memory(sys.argv[1]) as memory:
                    memory.observe([{"role": "user", "content": "Hello"}], subject=str(number))
            bethink.Memory(sys.argv[1]).settle()  # dropped without closing
            gc.collect()
            time.sleep(0.5)
            return threading.active_count(), psutil.Process().num_fds(), psutil.Process().memory_info().rss
        before, after = cycle(30), cycle(int(sys.argv[2]))
        assert after[:2] == before[:2] and after[0] == 1, (before, after)
        assert after[2] - before[2] < 15e6, (before, after)
    """
    output(python(script, store, 100 if "://" in store else 500))


def test_a_forked_child_works_and_outlives_its_parents_close(store):
    script = f"""
        import os, sys, bethink
        memory = bethink.Memory(sys.argv[1])
        memory.observe([{user("I keep bees.")}] * 100, subject="busy")
        closed, tell_closed = os.pipe()
        children = []
        for person in ("a", "b", "c"):
            if child := os.fork():
                children.append(child)
                continue
            memory.observe([{user("Before the close.")}], subject=person)
            os.read(closed, 1)
            memory.observe([{user(CORK)}], subject=person)
            memory.settle(timeout=60)
            os._exit("Cork" not in memory.recall({WHERE!r}, subject=person).text)
        memory.settle()
        memory.close()
        os.write(tell_closed, b"abc")
        assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
    """
    output(python(script, store))
    with Memory(store) as memory:
        assert [(person.subject, person.turns) for person in memory.subjects.list()] == [
            ("a", 2),
            ("b", 2),
            ("busy", 1),
            ("c", 2),
        ]
