"""A throwaway PostgreSQL. Run as a module, it makes sure that there is a server program to start."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg

OWN = Path.home() / ".cache" / "bethink" / "postgresql"
AS_ROOT = os.geteuid() == 0


def programs():
    """The folder that holds `initdb`, or None."""
    patterns = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
    folders = [*(folder for pattern in patterns for folder in sorted(Path("/").glob(pattern))[::-1]), OWN / "bin"]
    found = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found and Path(found).resolve().parent


def install():
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda and not AS_ROOT:  # root runs the server as nobody, who cannot read root's home
        create = [conda, "create", "--yes", "--prefix", OWN, "--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, "postgresql"], check=True)
    elif shutil.which("apt-get"):
        apt = [*([] if AS_ROOT else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "postgresql"], check=True)
    else:
        sys.exit("The tests need PostgreSQL. Install it, or micromamba, and put it on the PATH.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="bethink-postgres-")), free_port()
        if AS_ROOT:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
        self._run("initdb", "--username=bethink", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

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
        command = [programs() / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd="/", user="nobody" if AS_ROOT else None)


if __name__ == "__main__" and not programs():
    install()
