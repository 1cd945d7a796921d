"""Measures what one queue's client notices when very many other queues, or messages, need the same loop at once."""

from collections.abc import Iterator
from functools import partial

from catalogs import declare_live, disturbance, import_definitions, wait_until_counted
from pika import spec
from probes import Hose, encode_publish, running, seconds_for

from support import Cluster, Node, wait_for

ONE_LOOP = ("--threads", "1")  # So that 'live' shares its loop with everything.


def bind_to_fanout(node: Node, names: list[str]) -> None:
    binding = {"vhost": "/", "source": "amq.fanout", "destination_type": "queue"}
    for start in range(0, len(names), 10_000):
        some = names[start : start + 10_000]
        queues = [{"vhost": "/", "name": name, "durable": True} for name in some]
        import_definitions(node, {"queues": queues, "bindings": [binding | {"destination": name} for name in some]})
    wait_until_counted(node)


def fill_rate(node: Node) -> float:
    hose, thousand = Hose(node), encode_publish("", "quick", bytes(256)) * 1000
    hose.call_each([spec.Queue.Declare(queue="quick", durable=True)])
    took = sum(seconds_for(partial(hose.publish, thousand, 1000)) for _ in range(1000))
    hose.call_each([spec.Queue.Delete(queue="quick")])
    return 1_000_000 / took


def wait_for_consumers(node: Node, count: int) -> None:
    wait_for(lambda: node.api.get("overview")["object_totals"]["consumers"] == count, f"{count} consumers", 120)


def crowd_on(cluster: Cluster, count: int, mirrored: bool) -> Iterator[str]:
    first, client, master = cluster
    declare_live(cluster)
    if not mirrored:
        first.api.put("policies/%2F/alone", {"pattern": "^q", "definition": {"max-length": 9}, "priority": 9})
    yield f"alone, a queue takes {fill_rate(master):,.0f} messages a second"
    names = [f"q{number}" for number in range(count)]
    bind_to_fanout(master, names)

    to_all = partial(Hose(client).publish, encode_publish("amq.fanout", "", bytes(256)), 1)
    yield f"the first publish to all {disturbance(cluster, to_all)}"
    yield f"the second {disturbance(cluster, to_all)}"

    yield f"beside them, another queue takes {fill_rate(master):,.0f} messages a second"

    consumer = Hose(client)

    def consume_all() -> None:
        consumer.discard_deliveries()
        consumer.send_each(spec.Basic.Consume(queue=name, nowait=True) for name in names)
        wait_for_consumers(first, count)

    yield f"one channel consuming them all {disturbance(cluster, consume_all)}"

    for what, method in (
        ("one acknowledgement of all that", spec.Basic.Ack(0, multiple=True)),
        ("a prefetch for them to share", spec.Basic.Qos(prefetch_count=1000, global_qos=True)),
    ):
        yield f"{what} {disturbance(cluster, partial(consumer.send_each, [method]))}"

    def fail_over() -> None:
        master.kill()
        to_all()

    if mirrored:
        yield f"a kill of their node, and a publish to all, {disturbance(cluster, fail_over)}"

    def leave() -> None:
        consumer.close()
        wait_for_consumers(first, 0)

    yield f"that channel's end {disturbance(cluster, leave)}"


def crowd() -> Iterator[str]:
    for mirrored in (False, True):
        for count in (10_000, 100_000):
            with running(3, *ONE_LOOP) as cluster:
                kind = "mirrored" if mirrored else "unmirrored"
                yield from (f"{count:,} {kind}: {line}" for line in crowd_on(cluster, count, mirrored))


def fill_queue(node: Node, name: str, count: int) -> None:
    node.api.put(f"queues/%2F/{name}", {"durable": True})
    publisher = Hose(node)
    while publisher.published < count:
        publisher.publish(encode_publish("", name, bytes(16)) * 1000, 1000)


def hoards_on(cluster: Cluster, count: int) -> Iterator[str]:
    master, client, _ = cluster
    declare_live(cluster)
    fill_queue(master, "q", count)

    def hoard(node: Node) -> Hose:
        holder = Hose(node)
        holder.discard_deliveries()
        holder.send_each(spec.Basic.Consume(queue="q", nowait=True) for _ in range(10))
        wait_for(partial(has_unacknowledged, master, count), "every delivery")
        return holder

    yield f"their channel's end {disturbance(cluster, hoard(client).close)}"
    hoard(client)
    yield f"a kill of their channel's node {disturbance(cluster, client.kill)}"
    acknowledge = partial(hoard(master).send_each, [spec.Basic.Ack(0, multiple=True)])
    yield f"one acknowledgement of all {disturbance(cluster, acknowledge)}"


def mass_requeue() -> Iterator[str]:
    for count in (100_000, 1_000_000):
        with running(3, *ONE_LOOP) as cluster:
            yield from (f"{count:,} unacknowledged: {line}" for line in hoards_on(cluster, count))


def audience() -> Iterator[str]:
    for count in (10_000, 100_000):
        with running(3, *ONE_LOOP) as cluster:
            yield from (f"{count:,} consumers: {line}" for line in audience_on(cluster, count))


def audience_on(cluster: Cluster, count: int) -> Iterator[str]:
    first = cluster[0]
    declare_live(cluster)
    fill_queue(first, "q", 1000)
    first.api.put("queues/%2F/log", {"durable": True, "arguments": {"x-queue-type": "stream"}})

    def attend(queue: str, prefetch: spec.Basic.Qos) -> Hose:
        listener = Hose(first)
        listener.call_each([prefetch])
        listener.discard_deliveries()
        listener.send_each(spec.Basic.Consume(queue=queue, nowait=True) for _ in range(count))
        wait_for(lambda: first.api.get(f"queues/%2F/{queue}").get("consumers") == count, "every consumer")
        return listener

    shared = spec.Basic.Qos(prefetch_count=10, global_qos=True)
    yield f"starting on one queue with a shared prefetch {disturbance(cluster, partial(attend, 'q', shared))}"

    readers = attend("log", spec.Basic.Qos(prefetch_count=10))
    publish = partial(Hose(first).publish, encode_publish("", "log", bytes(16)), 1)
    yield f"a publish to the stream that they read {disturbance(cluster, publish)}"
    yield f"their channel's end {disturbance(cluster, readers.close)}"


def cached_purge() -> Iterator[str]:
    for count in (300_000, 3_000_000):
        with running(3, *ONE_LOOP, "--cache-size", "1GiB") as cluster:
            declare_live(cluster)
            for verb, method in (("purge", spec.Queue.Purge), ("deletion", spec.Queue.Delete)):
                fill_queue(cluster[0], "q", count)
                removal = partial(Hose(cluster[0]).call_each, [method(queue="q")])
                yield f"{count:,} in the cache: their queue's {verb} {disturbance(cluster, removal)}"


def has_unacknowledged(node: Node, count: int) -> bool:
    return bool(node.api.queue("q").get("messages_unacknowledged") == count)
