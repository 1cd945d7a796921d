"""Measures what a large catalog costs, each at two sizes ten times apart."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import requests
from pika import spec
from probes import Hose, encode_publish, running, seconds_for

from support import Cluster, Node, wait_for
from support.gauges import heap_mib, peak_memory_mib

GUEST = ("guest", "guest")
ENTRIES_MISSED = 2500  # More than the log keeps, so that a node that missed them needs a snapshot.


def import_definitions(node: Node, definitions: dict[str, object]) -> None:
    requests.post(f"{node.http_url}/api/definitions", json=definitions, auth=GUEST, timeout=300).raise_for_status()


def import_queues(node: Node, names: list[str]) -> None:
    import_definitions(node, {"queues": [{"vhost": "/", "name": name, "durable": True} for name in names]})


def fill(node: Node, count: int) -> None:
    for start in range(0, count, 50_000):
        import_queues(node, [f"q{number}" for number in range(start, min(count, start + 50_000))])


def wait_until_counted(node: Node) -> None:
    """Until the master of every queue has reported."""
    wait_for(lambda: not node.api.get("overview")["queue_totals"].get("queues_uncounted"), "every master's report")


def declare_live(cluster: Cluster) -> None:
    cluster[0].api.put("queues/%2F/live", {"durable": True})
    cluster.wait_for_mirrors("live", 2)


def disturbance(cluster: Cluster, action: Callable[[], object]) -> str:
    """What a client of the first node notices, which waits for each confirm from the mirrored queue 'live'."""
    publish = partial(Hose(cluster[0]).publish, encode_publish("", "live", bytes(256)), 1)
    publish()
    elections = cluster[0].log().count("leads the cluster")
    over = threading.Event()

    def longest_wait() -> float:
        longest = 0.0
        while not over.wait(0.002):
            longest = max(longest, seconds_for(publish))
        return longest

    with ThreadPoolExecutor() as pool:
        watched = pool.submit(longest_wait)
        try:
            took = seconds_for(action)
            time.sleep(5)
        finally:
            over.set()
    elections = cluster[0].log().count("leads the cluster") - elections
    return f"takes {took:.2f} s, the longest wait for a confirm is {watched.result():.3f} s, {elections} elections"


def changes_to(count: int, mirrored: str) -> Iterator[str]:
    with running(3) as cluster:
        first = cluster[0]
        first.api.set_policy("everywhere", mirrored, {"ha-mode": "all"})
        declare_live(cluster)
        fill(first, count)
        wait_until_counted(first)

        single = statistics.median(seconds_for(partial(import_queues, first, [f"one{n}"])) for n in range(9))
        yield f"{count:,}: importing one more takes {single * 1000:.0f} ms"
        settings = {"max-length": 1000} | ({} if mirrored else {"ha-mode": "all"})
        policy = partial(first.api.put, "policies/%2F/limit", {"pattern": "^q", "definition": settings, "priority": 1})
        yield f"{count:,}: a policy for all of them {disturbance(cluster, policy)}"

        leader = first.api.get("overview")["leader"]
        absent = next(node for node in cluster.others(first) if node.name != leader)
        absent.stop()
        for number in range(ENTRIES_MISSED):
            first.api.put(f"exchanges/%2F/missed{number}", {"type": "direct"})
        yield f"{count:,}: a node's return {disturbance(cluster, absent.start)}"


def large_catalog() -> Iterator[str]:
    for count in (20_000, 200_000):
        yield from changes_to(count, mirrored="^live$")


def large_mirrored_catalog() -> Iterator[str]:
    for count in (10_000, 100_000):
        yield from changes_to(count, mirrored="")


def many_bindings() -> Iterator[str]:
    binding = {"vhost": "/", "source": "hub", "destination": "sink", "destination_type": "queue"}
    for count in (10_000, 100_000):
        with running(3) as cluster:
            first = cluster[0]
            declare_live(cluster)
            for doomed in ("exchanges/%2F/hub", "queues/%2F/sink"):
                first.api.put("exchanges/%2F/hub", {"type": "topic", "durable": True})
                first.api.put("queues/%2F/sink", {"durable": True})
                for start in range(0, count, 10_000):
                    keys = range(start, start + 10_000)
                    import_definitions(first, {"bindings": [binding | {"routing_key": f"k.{key}"} for key in keys]})
                yield f"{count:,}: deleting {doomed} {disturbance(cluster, partial(first.api.delete, doomed))}"


def many_policies() -> Iterator[str]:
    for count in (1_000, 10_000):
        with running(3) as cluster:
            first = cluster[0]
            declare_live(cluster)
            names = [f"q{number}" for number in range(count)]
            policy = {"vhost": "/", "priority": 1, "definition": {"max-length": 9}}
            definitions: dict[str, object] = {
                "policies": [policy | {"name": name, "pattern": f"^{name}$"} for name in names],
                "queues": [{"vhost": "/", "name": name, "durable": True} for name in names],
            }
            importing = partial(import_definitions, first, definitions)
            yield f"{count:,} queues with a policy each: their import {disturbance(cluster, importing)}"
            one_more = partial(first.api.set_policy, "more", "^more$", {"max-length": 1})
            yield f"{count:,} queues with a policy each: one more policy {disturbance(cluster, one_more)}"


def many_users() -> Iterator[str]:
    for count in (10_000, 100_000):
        with running(3) as cluster:
            first = cluster[0]
            declare_live(cluster)
            names = [f"u{number}" for number in range(count)]
            rights = {"configure": ".*", "write": ".*", "read": ".*"}
            definitions: dict[str, object] = {
                "users": [{"name": name, "password_hash": "", "tags": []} for name in names],
                "permissions": [rights | {"user": name, "vhost": "/"} for name in names],
            }
            yield f"{count:,}: their import {disturbance(cluster, partial(import_definitions, first, definitions))}"
            grant = seconds_for(partial(first.api.put, "permissions/%2F/u0", rights | {"read": ""}))
            single = seconds_for(partial(import_queues, first, ["one"]))
            yield f"{count:,}: a permission takes {grant * 1000:.0f} ms, and importing one queue {single * 1000:.0f} ms"
            first.api.put("vhosts/shared", {})
            import_definitions(first, {"permissions": [rights | {"user": name, "vhost": "shared"} for name in names]})
            deletion = partial(first.api.delete, "vhosts/shared")
            yield f"{count:,}: deleting a vhost that they may all use {disturbance(cluster, deletion)}"


def import_transient_queues(node: Node, count: int, auto_delete: bool = False) -> list[str]:
    """They are held by this node alone."""
    node.api.put("policies/%2F/alone", {"pattern": "^q", "definition": {"max-length": 9}, "priority": 9})
    names = [f"q{number}" for number in range(count)]
    queue = {"vhost": "/", "durable": False, "auto_delete": auto_delete}
    for start in range(0, count, 10_000):
        import_definitions(node, {"queues": [queue | {"name": name} for name in names[start : start + 10_000]]})
    assert node.api.get("queues/%2F/q0")["node"] == node.name
    return names


def transient_catalog() -> Iterator[str]:
    for count in (10_000, 100_000):
        with running(3) as cluster:
            last = cluster[2]
            declare_live(cluster)
            import_transient_queues(last, count)
            last.stop()
            yield f"{count:,}: the return of their node, which deletes them, {disturbance(cluster, last.start)}"


def leave_together(cluster: Cluster, consumers: list[Hose]) -> None:
    for consumer in consumers:
        consumer.close()
    wait_for(lambda: cluster[0].api.get("overview")["object_totals"]["queues"] == 1, "the deletions", 120)


def mass_departure() -> Iterator[str]:
    for count in (3_000, 30_000):
        with running(3) as cluster:
            last = cluster[2]
            declare_live(cluster)
            names = import_transient_queues(last, count, auto_delete=True)
            consumers = [Hose(last) for _ in range(100)]
            for number, consumer in enumerate(consumers):
                consumer.call_each(spec.Basic.Consume(queue=name) for name in names[number::100])
            yield f"{count:,}: deleting them {disturbance(cluster, partial(leave_together, cluster, consumers))}"


def idle_queues() -> Iterator[str]:
    for count in (10_000, 100_000):
        with running(1) as (node,):
            fill(node, count)
            node.stop()
            node.start()
            wait_until_counted(node)
            heap, peak = heap_mib(node), peak_memory_mib(node)
            paths = ("api/queues", "metrics", "api/definitions")
            took = [seconds_for(partial(requests.get, f"{node.http_url}/{path}", auth=GUEST)) for path in paths]
            yield (
                f"{count:,}: a heap of {heap:.0f} MiB and a peak of {peak:.0f} MiB. Listing takes {took[0]:.1f} s, "
                f"their metrics {took[1]:.1f} s and their export {took[2]:.1f} s, "
                f"after which the peak is {peak_memory_mib(node):.0f} MiB"
            )
