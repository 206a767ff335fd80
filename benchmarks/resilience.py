"""Two nodes and two workers behind PgBouncer, under load, while each part in turn is killed."""

import argparse
import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks import common
from benchmarks.cluster import Cluster
from bethink import BethinkError, Memory

WRITERS = 6


def write(number, nodes, done):
    """Gives the turns that were acknowledged, and when. As a balancer would, it goes from node to node."""
    acknowledged, subject = {}, f"person {number}"
    for count, memory in enumerate(itertools.cycle(nodes)):
        if done.is_set():
            return acknowledged
        said = f"I own kayak number {number}x{count}."
        try:
            memory.observe([{"role": "user", "content": said}], subject=subject)
            acknowledged[said] = time.monotonic()
            memory.recall("Which kayak?", subject=subject)
        except BethinkError:
            done.wait(0.05)
    return acknowledged


def stale_reads(nodes, rounds):
    stale = 0
    for count, (writer, reader) in zip(range(rounds), itertools.cycle([nodes, nodes[::-1]])):
        writer.observe([{"role": "user", "content": f"My locker code is ZQ-{count:04}."}], subject="checked")
        stale += f"ZQ-{count:04}" not in reader.recall("What is my locker code?", subject="checked").text
        writer.erase(subject="checked")
        stale += bool(reader.recall("What is my locker code?", subject="checked"))
    return stale


def all_turns(memory, subject):
    after = None
    while page := memory.turns.list(subject=subject, after=after, limit=1_000):
        yield from page
        if (after := page.next) is None:
            return


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    report, done, restarts = common.Report(), threading.Event(), {}
    with Cluster(pooled=True) as cluster, ThreadPoolExecutor(WRITERS) as pool:
        urls = [cluster.node("--no-worker") for _ in range(2)]
        for name in ("one worker", "another"):
            cluster.start(name, "worker")
        nodes = [Memory(url, token=cluster.token, timeout=5) for url in urls]
        writers = [pool.submit(write, number, nodes, done) for number in range(WRITERS)]
        try:
            report.add(
                "reads on one node that missed the other's write or erasure, of 200", stale_reads(nodes, 100), at_most=0
            )
            for name in (urls[0], "one worker", urls[1], "another"):
                arguments = cluster.kill(name)
                time.sleep(2)
                cluster.start(name, *arguments)
                time.sleep(8)
            for mode in ("immediate", "fast"):
                cluster.database.stop(mode)
                time.sleep(2)
                cluster.database.start()
                restarts[mode] = time.monotonic()
                time.sleep(10)
        finally:
            done.set()
        acknowledged = {said: at for writer in writers for said, at in writer.result().items()}
        left = nodes[0].settle(300)
        people = [f"person {number}" for number in range(WRITERS)]
        held = Counter(turn.messages[0].content for person in people for turn in all_turns(nodes[1], person))
        report.add("turns acknowledged", len(acknowledged))
        report.add("  lost", len(acknowledged.keys() - held.keys()), at_most=0)
        report.add("  doubled", sum(count > 1 for count in held.values()), at_most=0)
        report.add("  jobs left or parked", left.pending + left.parked, at_most=0)
        for mode, began in restarts.items():
            resumed = min(at for at in acknowledged.values() if at > began) - began
            report.add(f"first write after PostgreSQL was back from a stop ({mode})", resumed, "s", at_most=10)
    report.finish()


if __name__ == "__main__":
    main()
