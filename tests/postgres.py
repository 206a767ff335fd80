"""A throwaway PostgreSQL, and a pooler to stand in front of it."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.programs import AS_ROOT, find


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, durable=False):
        self._durable = durable
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="bethink-postgres-")), free_port()
        if AS_ROOT:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
        self._run("initdb", "--username=bethink", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync={self._durable}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        name = f"test_{uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://bethink@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        command = [find("initdb").parent / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd="/", user="nobody" if AS_ROOT else None)


class Pooler:
    """PgBouncer in transaction mode, with fewer connections to the server than its clients have to it."""

    def __init__(self, server):
        self.server, self.port = server, free_port()
        (server.folder / "users").write_text('"bethink" ""')
        settings = (
            f"listen_addr=127.0.0.1 listen_port={self.port} unix_socket_dir= auth_type=trust pool_mode=transaction"
        )
        settings += f" auth_file={server.folder}/users default_pool_size=8 server_login_retry=1 max_client_conn=500"
        lines = ["[databases]", f"* = host=127.0.0.1 port={server.port}", "[pgbouncer]", *settings.split()]
        (file := server.folder / f"{self.port}.ini").write_text("\n".join(lines))
        self._process = subprocess.Popen([find("pgbouncer"), "--quiet", file], user="nobody" if AS_ROOT else None)
        while True:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                break
            assert self._process.poll() is None
            time.sleep(0.02)

    def pooled(self, url):
        return url.replace(f":{self.server.port}/", f":{self.port}/")

    def close(self):
        self._process.kill()
        self._process.wait()
