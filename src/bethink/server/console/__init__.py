"""The console: pages for people, rendered on the server, with no script and nothing from elsewhere."""

from bethink.server.console import people, playground, procedures, queue
from bethink.server.console.site import Site

__all__ = ["Site", "people", "playground", "procedures", "queue"]
