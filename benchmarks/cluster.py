"""Nodes and workers as processes on this machine, in front of a throwaway PostgreSQL that syncs to disk."""

import json
import subprocess
import time
from contextlib import ExitStack, suppress

import httpx2

from tests import postgres
from tests.serving import bethink


class Cluster(ExitStack):
    def __init__(self, store=None, pooled=False):
        super().__init__()
        self.store, self.processes = store, {}
        if store is None:
            self.database = postgres.Server(durable=True)
            self.callback(self.database.remove)
            self.store = self.database.new_database()
        if pooled:
            self.callback((pooler := postgres.Pooler(self.database)).close)
            self.store = pooler.pooled(self.store)
        self.callback(lambda: [self.kill(name) for name in list(self.processes)])
        making = bethink("tokens", "create", "--store", self.store, "--access", "read_write", "--json")
        self.token = json.loads(making.communicate()[0])["token"]

    def node(self, *options, port=None):
        """Gives its URL, which is also its name, once it answers."""
        port = port or postgres.free_port()
        url = f"http://127.0.0.1:{port}"
        self.start(url, "serve", "--port", port, *options)
        while True:
            assert self.processes[url][0].poll() is None
            with suppress(httpx2.TransportError):
                return httpx2.get(f"{url}/health").raise_for_status() and url
            time.sleep(0.1)

    def start(self, name, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.processes[name] = bethink(*arguments, "--store", self.store, **quiet), arguments

    def kill(self, name):
        """Gives the arguments that would start it again."""
        process, arguments = self.processes.pop(name)
        process.kill()
        process.wait()
        return arguments
