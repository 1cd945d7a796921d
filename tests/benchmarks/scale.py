"""Measures how Warren's cost grows with its work. Give the names of some measurements, or none for all."""

import resource
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from backlogs import holes, large_fan_out, large_messages, out_of_order, shared_bodies
from catalogs import (
    idle_queues,
    large_catalog,
    large_mirrored_catalog,
    many_bindings,
    many_policies,
    many_users,
    mass_departure,
    transient_catalog,
)
from crowds import audience, cached_purge, crowd, mass_requeue
from migrations import migration
from pika import spec
from probes import Hose, bench, cpu_seconds, encode_publish, running, seconds_for, seconds_until
from shovels import shovel
from streams import stream, stream_replay

from support import Node, wait_for
from support.gauges import MIB, disk_mib, heap_mib, peak_memory_mib

SAFELY = "--size 256 --persistent --confirm 1000"


def seconds_to_start(node: Node) -> float:
    return seconds_for(lambda: node.start(wait=False)) + seconds_until(lambda: node.ready)


def idle() -> Iterator[str]:
    with running(1) as (node,):
        node.wipe()
        yield f"ready after {seconds_to_start(node):.2f} s, with a heap of {heap_mib(node):.1f} MiB"


def backlog() -> Iterator[str]:
    for count in (500_000, 5_000_000):
        with running(1) as (node,):
            filled = bench(node, f"--mode fill --count {count} {SAFELY}")["per_second"]
            heap, disk = heap_mib(node), disk_mib(node)
            node.kill()
            restart = seconds_to_start(node)
            drained = bench(node, f"--mode drain --count {count} --size 256 --ack 100")["per_second"]
            yield (
                f"{count:,}: fills at {filled:,}/s to a heap of {heap:.0f} MiB and {disk:.0f} MiB of disk, "
                f"restarts in {restart:.2f} s, drains at {drained:,}/s"
            )


def disk_return() -> Iterator[str]:
    with running(1) as (node,), node.connect() as connection:
        bench(node, f"--mode fill --count 2000000 {SAFELY}")
        full = disk_mib(node)
        channel = connection.channel()
        channel.basic_get("bench-0")
        channel.queue_purge("bench-0")
        time.sleep(10)
        yield f"{full:.0f} MiB when full, and {disk_mib(node):.0f} MiB 10 s after all but the oldest message went"


def queues() -> Iterator[str]:
    count = 10_000
    with running(3) as cluster:
        first, second, _ = cluster
        before = [heap_mib(node) for node in cluster]
        hose = Hose(first)
        declares = [spec.Queue.Declare(queue=f"q{number}", durable=True) for number in range(count)]
        costs = [seconds_for(lambda each=each: hose.call_each([each])) * 1000 for each in declares]  # type: ignore[misc]
        early, late = statistics.median(costs[50:150]), statistics.median(costs[-100:])
        yield f"the 100th declare takes {early:.2f} ms, and the 10,000th {late:.2f} ms"

        time.sleep(15)
        busy = [cpu_seconds(node) for node in cluster]
        time.sleep(10)
        load = max(cpu_seconds(node) - was for node, was in zip(cluster, busy, strict=True)) * 10
        each = [(heap_mib(node) - was) * 1024 / count for node, was in zip(cluster, before, strict=True)]
        yield f"idle: {load:.2f}% of a core, {each[0]:.1f} KiB for a master and {max(each[1:]):.1f} KiB for a mirror"

        pages = [seconds_for(lambda: second.api.get("queues", page=50, page_size=100)) for _ in range(5)]
        yield f"a page of 100 takes {max(pages) * 1000:.0f} ms at worst"

        survivor = Hose(second)
        to_each = b"".join(encode_publish("", f"q{number}", b"x") for number in range(count))
        failover = seconds_for(first.kill) + seconds_for(lambda: survivor.publish(to_each, count))
        yield f"{failover:.2f} s from killing the master of all to a confirm from each"


def connections() -> Iterator[str]:
    count = 10_000
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with running(1) as (node,):
        before = heap_mib(node)
        hoses = [Hose(node) for _ in range(count)]
        time.sleep(3)
        yield f"{(heap_mib(node) - before) * 1024 / count:.1f} KiB for each of {count:,}, with one channel"
        for hose in hoses:
            hose.close()


def topics() -> Iterator[str]:
    for count in (100, 100_000):
        with running(1) as (node,):
            binding = {"vhost": "/", "source": "amq.topic", "destination": "q", "destination_type": "queue"}
            definitions = {
                "queues": [{"vhost": "/", "name": "q", "durable": False, "arguments": {"x-max-length": 1}}],
                "bindings": [binding | {"routing_key": f"shop.{number}.*"} for number in range(count)],
            }
            node.api.post("definitions", definitions)
            keys = (f"shop.{number * 7919 % count}.order{number}" for number in range(100_000))
            frames, hose = b"".join(encode_publish("amq.topic", key, b"x") for key in keys), Hose(node)
            start = time.monotonic()
            while hose.published < 1_000_000:
                hose.publish(frames, 100_000)
            rate = hose.published / (time.monotonic() - start)
            yield f"{count:,} bindings: {rate:,.0f} messages/s, each with a key of its own"


def routing_cost(kind: str, bindings: list[dict[str, Any]], frames: list[bytes]) -> str:
    """The CPU that each of those publishes takes, from the socket to the queue, through an exchange named x."""
    with running(1) as (node,):
        names = {binding["destination"] for binding in bindings}
        definitions = {
            "exchanges": [{"name": "x", "type": kind}],
            "queues": [{"name": name, "durable": False, "arguments": {"x-max-length": 1}} for name in names],
            "bindings": [binding | {"source": "x"} for binding in bindings],
        }
        node.api.post("definitions/%2F", definitions)
        hose, before = Hose(node), cpu_seconds(node)
        hose.publish(b"".join(frames), len(frames))
        return f"{(cpu_seconds(node) - before) / len(frames) * 1e6:.1f} µs of CPU for a publish"


def headers() -> Iterator[str]:
    for count in (1_000, 10_000):
        wanted = [{"kind": "order", "region": number % 10, "shop": f"s{number // 10}"} for number in range(count)]
        bindings: list[dict[str, Any]] = [{"destination": "q", "arguments": arguments} for arguments in wanted]
        frames = [encode_publish("x", "", b"x", wanted[number * 7919 % count]) for number in range(100_000)]
        yield f"{count:,} bindings: {routing_cost('headers', bindings, frames)}"


def hashing() -> Iterator[str]:
    for count in (100, 1_000):
        bindings = [{"destination": f"q{number}", "routing_key": "1"} for number in range(count)]
        frames = [encode_publish("x", f"customer-{number}", b"x") for number in range(100_000)]
        yield f"{count:,} queues: {routing_cost('x-consistent-hash', bindings, frames)}"


def fan_out() -> Iterator[str]:
    with running(1) as (node,):
        hose = Hose(node)
        hose.call_each(spec.Queue.Declare(queue=f"q{number}") for number in range(100))
        hose.call_each(spec.Queue.Bind(queue=f"q{number}", exchange="amq.fanout") for number in range(100))
        before = peak_memory_mib(node)
        hose.publish(encode_publish("amq.fanout", "", bytes(8 * MIB)), 1)
        yield f"8 MiB sent to 100 queues raises the peak memory by {peak_memory_mib(node) - before:.0f} MiB"


def loops() -> Iterator[str]:
    for count in (1, 2):
        # With the usual cache, the lead that eight publishers may take would go to the disk.
        with running(1, "--threads", str(count), "--cache-size", "256MiB") as (node,):
            figures = bench(node, "--queues 8 --size 256 --warm-up 0")
            each = cpu_seconds(node) * 1e6 / figures["count"]
            yield f"{count}: {each:.2f} us of CPU a message, at {figures['per_second']:,}/s over 8 queues"


def watching() -> Iterator[str]:
    with running(3) as cluster:
        load = threading.Thread(target=bench, args=(cluster[0], f"--seconds 10 --ack 100 {SAFELY}"))
        load.start()
        while load.is_alive():
            for path in ("overview", "queues", "nodes"):
                cluster[0].api.get(path)
            time.sleep(1)
        share = sum(cpu_seconds(node, "management") for node in cluster) / sum(cpu_seconds(node) for node in cluster)
        yield f"statistics and three requests a second take {share:.2%} of a busy cluster's CPU"


def catch_up() -> Iterator[str]:
    with running(3) as cluster:
        master, _, away = cluster
        hose, thousand = Hose(master), encode_publish("", "q", bytes(256)) * 1000
        hose.call_each([spec.Queue.Declare(queue="q", durable=True)])

        def rate_until(done: Callable[[], object]) -> float:
            start, before = time.monotonic(), hose.published
            while not done():
                for _ in range(20):
                    hose.publish(thousand, 1000)
            return (hose.published - before) / (time.monotonic() - start)

        def last_sync() -> str:
            event = master.api.get("events", kind="in_sync", limit=1)[0]
            return str(event["text"]) if event["action"] == "mirror_synced" else ""

        usual = rate_until(lambda: hose.published >= 1_000_000)
        away.stop()
        hose.publish(thousand, 1000)
        away.start()
        yield f"away for 1,000 of 1,001,000 messages: {wait_for(last_sync)}"

        away.stop()
        without = rate_until(lambda: hose.published >= 2_001_000)
        away.start()
        start = time.monotonic()
        during = rate_until(last_sync)
        peak = max(peak_memory_mib(node) for node in cluster)
        yield (
            f"away for 1,000,000: in sync after {time.monotonic() - start:.1f} s, at {during:,.0f} confirms/s, "
            f"against {usual:,.0f}/s with three replicas and {without:,.0f}/s with two; peak memory {peak:.0f} MiB"
        )


def move() -> Iterator[str]:
    with running(3) as cluster:
        api = cluster[0].api
        cluster[1].api.put("queues/%2F/target", {"durable": True})
        bench(cluster[0], f"--mode fill --count 1000000 {SAFELY}")
        api.post("queues/%2F/bench-0/move", {"to": {"queue": "target"}})
        took = seconds_until(lambda: api.get("jobs")[0]["state"] != "running")
        yield f"{api.get('jobs')[0]['moved']:,} mirrored messages in {took:.1f} s"


def delayed() -> Iterator[str]:
    with running(1) as (node,):
        hose, thousand = Hose(node), encode_publish("later", "", bytes(256), {"x-delay": 3_600_000}) * 1000
        arguments = {"x-delayed-type": "fanout"}
        hose.call_each([spec.Exchange.Declare(exchange="later", type="x-delayed-message", arguments=arguments)])
        while hose.published < 1_000_000:
            hose.publish(thousand, 1000)
        yield f"1,000,000 pending messages leave a heap of {heap_mib(node):.0f} MiB"


def failover() -> Iterator[str]:
    for fault in (Node.kill, Node.stop, Node.freeze):
        with running(3) as cluster, ThreadPoolExecutor() as pool:
            master, survivor, _ = cluster
            master.api.put("queues/%2F/q", {"durable": True})
            cluster.wait_for_mirrors("q", 2)
            publish = partial(Hose(survivor).publish, encode_publish("", "q", bytes(256)), 1)
            publish()
            done, end, waits = pool.submit(fault, master), time.monotonic() + 3, []
            while time.monotonic() < end:
                waits.append(seconds_for(publish))
            done.result()
            yield f"{fault.__name__} the master's node: the longest wait for a confirm is {max(waits):.3f} s"


def large_import() -> Iterator[str]:
    with running(3) as cluster:
        api = cluster[0].api
        queues = [{"vhost": "/", "name": f"q{number}", "durable": True} for number in range(50_000)]
        took = seconds_for(lambda: api.post("definitions", {"queues": queues}))
        yield f"50,000 mirrored queues in {took:.1f} s, with {len(api.get('events', kind='promotion'))} promotions"


MEASUREMENTS = {
    each.__name__: each
    for each in (
        idle,
        backlog,
        holes,
        out_of_order,
        large_messages,
        large_fan_out,
        disk_return,
        queues,
        idle_queues,
        large_catalog,
        large_mirrored_catalog,
        many_bindings,
        many_policies,
        many_users,
        transient_catalog,
        mass_departure,
        crowd,
        audience,
        mass_requeue,
        cached_purge,
        connections,
        topics,
        headers,
        hashing,
        fan_out,
        shared_bodies,
        loops,
        watching,
        catch_up,
        move,
        shovel,
        migration,
        stream,
        stream_replay,
        delayed,
        failover,
        large_import,
    )
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(MEASUREMENTS):
        sys.exit(f"{__doc__}\nThe names: {', '.join(MEASUREMENTS)}")
    for name in sys.argv[1:] or MEASUREMENTS:
        for line in MEASUREMENTS[name]():
            print(f"{name:12} {line}", flush=True)
