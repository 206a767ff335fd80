"""Prometheus metrics. No label has a project or a person."""

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.requests import Request
from starlette.responses import Response

from bethink.errors import ForbiddenError
from bethink.server.gateway import Gateway
from bethink.turns import queue

_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30)


class Metrics:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._registry = registry = CollectorRegistry()
        self._requests = Counter("bethink_requests", "Requests answered.", ["operation", "status"], registry=registry)
        self._seconds = Histogram(
            "bethink_request_seconds", "Time to answer.", ["operation"], buckets=_BUCKETS, registry=registry
        )
        self._jobs = Gauge("bethink_jobs", "Background jobs in the whole store.", ["state"], registry=registry)
        in_flight = Gauge("bethink_requests_in_flight", "Requests that run or wait on this node.", registry=registry)
        in_flight.set_function(lambda: self._in_flight)
        self._in_flight = 0
        ProcessCollector(registry=registry)

    def observe(self, operation: str, status: int, seconds: float) -> None:
        self._requests.labels(operation, status).inc()
        self._seconds.labels(operation).observe(seconds)

    async def answer(self, request: Request) -> Response:
        digest, project = await self._gateway.identify(request)
        self._in_flight = self._gateway.admission.in_flight
        with self._gateway.admission.admitted(project, digest):
            text = await self._gateway.in_lane(project, "metrics", lambda: self._collect(digest))
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    def _collect(self, digest: str) -> bytes:
        if not self._gateway.caller(digest).token.reads_metrics:
            raise ForbiddenError("This token may not read the metrics.")
        with self._gateway.runtime.database.read() as connection:
            backlog = queue.backlog(connection)
        self._jobs.labels("pending").set(sum(jobs.pending for jobs in backlog))
        self._jobs.labels("failing").set(sum(jobs.pending for jobs in backlog if jobs.error))
        self._jobs.labels("parked").set(sum(jobs.parked for jobs in backlog))
        return generate_latest(self._registry)
