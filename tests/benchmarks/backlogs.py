"""Backlogs of awkward shapes, each beside the plain shape that it should cost little more than."""

import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pika import spec
from probes import Hose, cpu_seconds, encode_publish, io_bytes, running, seconds_for, seconds_until

from support import Cluster, Node
from support.gauges import MIB, disk_mib, peak_memory_mib

MB = 1_000_000


def fill(node: Node, priorities: list[int], count: int, size: int) -> None:
    """Publishes to the queue `q`, with the priorities in turn. Their number divides 1,000."""
    hose = Hose(node)
    hose.call_each([spec.Queue.Declare(queue="q", durable=True, arguments={"x-max-priority": 250})])
    turn = b"".join(encode_publish("", "q", bytes(size), priority=priority) for priority in priorities)
    for _ in range(count // 1000):
        hose.publish(turn * (1000 // len(priorities)), 1000)
    hose.close()


def cost_of(nodes: list[Node], action: Callable[[], object]) -> str:
    def gauges() -> list[float]:
        return [sum(io_bytes(node, "wchar") for node in nodes) / MB, sum(cpu_seconds(node) for node in nodes)]

    before = gauges()
    action()
    written, cpu = (now - was for now, was in zip(gauges(), before, strict=True))
    return f"{written:,.1f} MB written, {cpu:.2f} s of CPU"


def restart_mirror(cluster: Cluster, wipe: bool) -> str:
    def in_sync() -> bool:
        return len(cluster[0].api.queue("q").get("synchronised_slave_nodes", [])) == 2

    mirror = cluster[2]
    mirror.kill()
    seconds_until(lambda: not in_sync())
    if wipe:
        mirror.wipe()
    mirror.start()
    seconds_until(in_sync)
    return f"{io_bytes(mirror, 'wchar') / MB:,.1f} MB written, peak memory {peak_memory_mib(mirror):.0f} MiB"


def holes_of(count: int, dense: bool) -> Iterator[str]:
    """Consumes the higher of two priorities, which either came first or took turns with the lower."""
    with running(3) as cluster:
        master, heir, _ = cluster
        for priorities in ([1], [0]) if dense else ([1, 0], [1, 0]):
            fill(master, priorities, count, 16)
        yield f"consuming: {cost_of(list(cluster), lambda: Hose(master).consume('q', count))}"
        yield f"a mirror restarts: {restart_mirror(cluster, wipe=False)}"
        yield f"a new mirror: {restart_mirror(cluster, wipe=True)}"

        hose, survivors = Hose(heir), cluster.others(master)
        master.kill()
        yield f"failover: {cost_of(survivors, lambda: hose.publish(encode_publish('', 'q', bytes(16)), 1))}"
        purge = cost_of(survivors, lambda: hose.call_each([spec.Queue.Purge(queue="q")]))
        yield f"purge: {purge}, peak memory {max(peak_memory_mib(node) for node in survivors):.0f} MiB"


def holes() -> Iterator[str]:
    for count in (500_000, 5_000_000):
        for dense in (True, False):
            yield from (f"{count:,} {'dense' if dense else 'holes'}, {line}" for line in holes_of(count, dense))


def read_while_draining(count: int, priorities: int, requeue_one_in: int = 0) -> float:
    with running(1, "--cache-size", "4MiB") as (node,):
        fill(node, list(range(priorities)), count, 256)
        before = io_bytes(node, "rchar")
        Hose(node).consume("q", count, requeue_one_in)
        return (io_bytes(node, "rchar") - before) / count


def read_while_falling_due(count: int, jitter_ms: int) -> float:
    with running(1, "--cache-size", "4MiB") as (node,):
        hose, chance = Hose(node), random.Random(1)
        exchange = spec.Exchange.Declare(
            exchange="later", type="x-delayed-message", arguments={"x-delayed-type": "fanout"}
        )
        target = spec.Queue.Declare(queue="q", arguments={"x-max-length": 1})
        hose.call_each([exchange, target, spec.Queue.Bind(queue="q", exchange="later")])
        delays = [5000 + chance.randint(0, jitter_ms) for _ in range(1000)]
        thousand = b"".join(encode_publish("later", "", bytes(256), {"x-delay": delay}) for delay in delays)
        while hose.published < count:
            hose.publish(thousand, 1000)
        before = io_bytes(node, "rchar")
        seconds_until(lambda: node.api.queue("q").get("message_stats", {}).get("publish", 0) >= count)
        return (io_bytes(node, "rchar") - before) / count


def out_of_order() -> Iterator[str]:
    for count in (30_000, 300_000):
        yield (
            f"{count:,}, bytes read for each: {read_while_draining(count, 1):,.0f} in order, "
            f"{read_while_draining(count, 10):,.0f} with 10 priorities, "
            f"{read_while_draining(count, 250):,.0f} with 250, "
            f"{read_while_draining(count, 1, 10):,.0f} with one in ten requeued"
        )
        yield (
            f"{count:,}, bytes read for each: {read_while_falling_due(count, 0):,.0f} with equal delays, "
            f"{read_while_falling_due(count, 5000):,.0f} with delays of 5 to 10 s"
        )


def settled_writes(node: Node) -> int:
    """What it has written, once its compactor has been quiet for two seconds."""
    before, written = -MB, io_bytes(node, "wchar")
    while written - before > MB / 10:
        time.sleep(2)
        before, written = written, io_bytes(node, "wchar")
    return written


def fan_out_of(nodes: int, queues: int, size: int, count: int) -> str:
    """Publishes one at a time. With three nodes the figures are a mirror's, which gets each copy by itself."""
    with running(nodes) as cluster:
        hose, node, chance = Hose(cluster[0]), cluster[nodes - 1], random.Random(1)
        hose.call_each(spec.Queue.Declare(queue=f"q{number}", durable=True) for number in range(queues))
        hose.call_each(spec.Queue.Bind(queue=f"q{number}", exchange="amq.fanout") for number in range(queues))
        written_before, kept_before = settled_writes(node), disk_mib(node)
        for _ in range(count):
            hose.publish(encode_publish("amq.fanout", "", chance.randbytes(size)), 1)
        written, kept = settled_writes(node) - written_before, (disk_mib(node) - kept_before) * MIB
        return (
            f"{count:,} of {size:,} B to {queues:,} queues, {'on a mirror' if nodes > 1 else 'on one node'}: "
            f"{written / count / size:,.1f} bytes written and {kept / count / size:,.1f} kept for each byte published"
        )


def shared_bodies() -> Iterator[str]:
    for queues in (100, 1_000):
        yield fan_out_of(1, queues, 256, 2_000)
    for nodes in (1, 3):
        for queues in (10, 100):
            yield fan_out_of(nodes, queues, MB, 200 if nodes == 1 else 2_000 // queues)


def large_messages() -> Iterator[str]:
    for size, queues in ((10 * MB, 1), (100 * MB, 1), (100 * MB, 4)):
        with running(3) as cluster, ThreadPoolExecutor() as pool:
            small, names = Hose(cluster[0]), [f"large{number}" for number in range(queues)]
            small.call_each(spec.Queue.Declare(queue=name, durable=True) for name in ["small", *names])
            publish_small = partial(small.publish, encode_publish("", "small", bytes(256)), 1)
            publish_small()
            sends = [partial(Hose(cluster[0]).publish, encode_publish("", name, bytes(size)), 1) for name in names]
            senders, waits = [pool.submit(repeat, 5, send) for send in sends], []
            while not all(sender.done() for sender in senders):
                waits.append(seconds_for(publish_small))
                time.sleep(0.005)
            for sender in senders:
                sender.result()
            drops = [event for event in cluster[0].api.get("events", kind="in_sync") if "dropped" in event["action"]]
            peaks = [peak_memory_mib(node) for node in cluster]
            yield (
                f"beside {queues} x 5 of {size // MB} MB: the longest wait for a confirm is {max(waits):.2f} s, "
                f"{len(drops)} mirrors are dropped, and peak memory is {peaks[0]:.0f} MiB on the master "
                f"and {max(peaks[1:]):.0f} MiB on a mirror"
            )


def large_fan_out() -> Iterator[str]:
    for queues in (3, 30):
        with running(3) as cluster:
            hose, names = Hose(cluster[0]), [f"large{number}" for number in range(queues)]
            hose.call_each(spec.Queue.Declare(queue=name, durable=True) for name in names)
            hose.call_each(spec.Queue.Bind(queue=name, exchange="amq.fanout") for name in names)
            bodies = (encode_publish("amq.fanout", "", bytes([number]) * 100 * MB) for number in range(3))
            took = sum(seconds_for(partial(hose.publish, body, 1)) for body in bodies)
            peaks = [peak_memory_mib(node) for node in cluster]
            yield (
                f"3 of 100 MB to {queues} mirrored queues take {took:.1f} s, and peak memory is {peaks[0]:.0f} MiB "
                f"on the master and {max(peaks[1:]):.0f} MiB on a mirror"
            )


def repeat(times: int, action: Callable[[], object]) -> None:
    for _ in range(times):
        action()
