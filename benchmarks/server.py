"""One node on PostgreSQL: the time of a recall, and what 32 clients get from it."""

import asyncio
import itertools
import json
import random
import time
from statistics import median, quantiles
from uuid import uuid4

import httpx2

from benchmarks import common
from benchmarks.cluster import Cluster
from benchmarks.speed import embedding, milliseconds
from bethink import Memory

CLIENTS = 32


async def client(port, token, requests, until, times, errors):
    """Speaks bare HTTP, since a client library would take the cores that the server needs."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for path, request in requests:
        if (started := time.perf_counter()) > until:
            break
        body = json.dumps(request).encode()
        head = f"POST /v1/{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}"
        writer.write(head.encode() + b"\r\n\r\n" + body)
        answer = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(answer.partition(b"content-length:")[2].split()[0]))
        times.append((time.perf_counter() - started) * 1000)
        errors += [answer[9:12]] * (answer[9:12] not in (b"200", b"201"))
    writer.close()


def requests_of(number, questions, exchanges):
    chance, whose = random.Random(number), {"data_subject_id": f"person {number}"}
    for count in itertools.count(number):
        if count % 5:
            yield "recalls", whose | {"question": chance.choice(questions)}
        else:
            messages = [{name: message[name] for name in ("role", "content")} for message in chance.choice(exchanges)]
            yield "observations", whose | {"messages": messages, "idempotency_key": str(uuid4())}


async def load(url, memory, token, questions, exchanges, seconds):
    times, errors, backlog, until = [], [], [], time.perf_counter() + seconds
    port = int(url.rpartition(":")[2])
    clients = [
        client(port, token, requests_of(at, questions, exchanges), until, times, errors) for at in range(CLIENTS)
    ]
    running = asyncio.gather(*clients)
    while not (await asyncio.wait([running], timeout=1))[0]:
        backlog.append((await asyncio.to_thread(memory.freshness)).pending)
    await running
    return times, errors, backlog


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    chats, report = common.rows(arguments.data, "recall/locomo"), common.Report()
    turns = common.exchanges(chats)
    questions = [question["question"] for question in chats[0]["questions"]]
    with Cluster() as cluster:
        with Memory(cluster.store, embedder=common.KeptVectors(":memory:")) as filling:
            for number in range(CLIENTS):
                filling.observe_many(turns[:300], subject=f"person {number}")
            filling.settle()
        url = cluster.node()
        memory, http = (
            Memory(url, token=cluster.token),
            httpx2.Client(headers={"Authorization": f"Bearer {cluster.token}"}),
        )
        ways = {
            "/v1/recalls": lambda question: http.post(
                f"{url}/v1/recalls", json={"question": question, "data_subject_id": "person 0"}
            ).raise_for_status(),
            "Memory(url).recall": lambda question: memory.recall(question, subject="person 0"),
        }
        for name, recall in ways.items():
            recall(questions[0])
            beyond = [milliseconds(recall, question) - embedding(question) for question in questions * 2]
            report.add(f"{name}, 600 messages, beyond embedding: p50", median(beyond), "ms", at_most=7)
        exchanges = [turn["messages"] for turn in turns]
        times, errors, backlog = asyncio.run(load(url, memory, cluster.token, questions, exchanges, arguments.seconds))
        report.add(
            f"{CLIENTS} clients, four recalls to each observe", len(times) / arguments.seconds, "/s", at_least=150
        )
        report.add("  p50", median(times), "ms")
        report.add("  p99", quantiles(times, n=100)[-1], "ms", at_most=500)
        report.add("  errors", len(errors), at_most=0)
        third = len(backlog) // 3
        report.add("  jobs waiting in the first third: p50", median(backlog[:third]))
        report.add("  in the last third", median(backlog[-third:]), at_most=median(backlog[:third]) + 2 * CLIENTS)
    report.finish()


if __name__ == "__main__":
    main()
