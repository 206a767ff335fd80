"""A real server on loopback: in a thread of the test's own process, or as the `bethink` command."""

import os
import re
import socket
import subprocess
import sys
import threading
import time

import httpx2
import uvicorn

from bethink import tokens
from bethink.api.view import runtime_of
from bethink.server.app import create_app


class Served:
    def __init__(self, memory):
        self.memory = memory
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._server = uvicorn.Server(uvicorn.Config(create_app(memory), log_config=None, access_log=False, ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=[[self._listener]], daemon=True)
        self.http = httpx2.Client(base_url=self.url, timeout=30, verify=False)  # there are no certificates to load

    def __enter__(self):
        self._thread.start()
        while not self._server.started:
            assert self._thread.is_alive()
            time.sleep(0.005)
        return self

    def __exit__(self, *error):
        self.http.close()
        self._server.should_exit = True
        self._thread.join()

    def token(self, project="default", access="read_write", **options):
        with runtime_of(self.memory).database.write(project) as connection:
            return tokens.issue(connection, project, access=access, **options)[1]

    def tokens(self, *projects):
        return {project: self.token(project) for project in projects}

    def ask(self, token, path, body=None, method=None, **options):
        """Gives the status, and the answer or its error's code."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        method = method or ("GET" if path.endswith("v1/freshness") else "POST")
        response = self.http.request(method, path, json=body, headers=headers, **options)
        answer = response.json()
        return response.status_code, answer["error"]["code"] if response.status_code >= 400 else answer


def begin_post(port, path, token, length):
    """A connection on which all of a request but its body has been sent."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=10)
    lines = [f"POST {path} HTTP/1.1", "Host: x", f"Authorization: bearer {token}", f"Content-Length: {length}", "", ""]
    connection.sendall("\r\n".join(lines).encode())
    return connection


def bethink(*arguments, env=None, **options):
    """Starts the command, with none of the caller's own settings."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BETHINK_")} | (env or {})
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen(
        [sys.executable, "-m", "bethink", *map(str, arguments)], env=environment, text=True, **streams
    )


def address_of(node):
    """Waits until `bethink serve` answers."""
    url = next(found[0] for line in node.stderr if (found := re.search(r"http://\S+", line)))
    assert httpx2.get(f"{url}/health", timeout=60).status_code == 200
    return url
