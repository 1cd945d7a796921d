"""A migration from a real RabbitMQ under traffic, which fails if a message is lost or out of order."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from urllib.parse import urlsplit

import pika
from probes import Hose, encode_publish, running, seconds_for

from support import Api, Node, wait_for

BODY_BYTES = 256
PATIENCE = 1800


class Publisher:
    """Numbers each queue's messages from 0. `sent` counts those that are confirmed."""

    def __init__(self, queues: list[str]) -> None:
        self.sent = dict.fromkeys(queues, 0)
        self._heads = {queue: encode_publish("", queue, bytes(BODY_BYTES))[: -BODY_BYTES - 1] for queue in queues}

    def send_to_each(self, hose: Hose, count: int) -> None:
        for queue, first in self.sent.items():
            bodies = (b"%0*d" % (BODY_BYTES, number) for number in range(first, first + count))
            hose.publish(b"".join(self._heads[queue] + body + b"\xce" for body in bodies), count)
            self.sent[queue] += count

    def send_until(self, hose: Hose, stopped: Event) -> None:
        """At most 1,000 messages a second."""
        while not stopped.wait(len(self.sent) * 10 / 1000):
            self.send_to_each(hose, 10)


def count_ready(amqp_port: int, queues: list[str]) -> int:
    with pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1", amqp_port)) as connection:
        channel = connection.channel()
        return sum(channel.queue_declare(queue, passive=True).method.message_count or 0 for queue in queues)


def wait_until_arrived(node: Node, queues: list[str], count: int) -> None:
    wait_for(lambda: count_ready(node.amqp_port, queues) >= count, f"{count} messages", PATIENCE)


def count_repeats(node: Node, queue: str, sent: int) -> int:
    """Consumes the queue, in which each number must first appear right after the one before it."""
    expected = 0
    with node.connect() as connection:
        channel = connection.channel()
        held: int = channel.queue_declare(queue, passive=True).method.message_count
        deliveries = channel.consume(queue, auto_ack=True)
        for _ in range(held):
            number = int(next(deliveries)[2])
            assert number <= expected, f"{queue}: {number} came before {expected}"
            expected += number == expected
    assert expected == sent, f"{queue}: {expected} of {sent} arrived"
    return held - sent


def migrate(old: Api, old_port: int, queues: list[str], each: int) -> Iterator[str]:
    publisher, hose, stopped = Publisher(queues), Hose(old_port), Event()
    for done in range(0, each, 1000):
        publisher.send_to_each(hose, min(1000, each - done))
    backlog = each * len(queues)

    with running(3) as cluster, ThreadPoolExecutor() as pool:
        node = cluster[0]
        traffic = pool.submit(publisher.send_until, hose, stopped)
        try:
            began = time.monotonic()
            node.api.post("migration/start", {"url": old.url, "user": "guest", "password": "guest"})
            victim = cluster.master_of(queues[0])
            node = cluster.others(victim)[0]
            # To count all queues takes so long that the kill could come after the last message.
            wait_until_arrived(node, queues[:1], each // 10)
            victim.kill()
            left_at_kill = count_ready(old_port, queues)
            wait_until_arrived(node, queues, backlog)
            took = time.monotonic() - began
            assert not node.api.request("POST", "migration/finish", {}).ok, "it finished under a publisher"
            stopped.set()
            traffic.result()
            hose.close()
            ended = seconds_for(lambda: wait_for(lambda: node.api.post("migration/finish", {}), "finish", PATIENCE))
        finally:
            stopped.set()
            node.api.request("DELETE", "migration")

        repeats = sum(count_repeats(node, queue, sent) for queue, sent in publisher.sent.items())
        yield f"{backlog:,} messages of {len(queues)} queues reached three nodes in {took:.1f} s"
        yield f"the node with the masters was killed on the way; {left_at_kill:,} were waiting in RabbitMQ just after"
        live = sum(publisher.sent.values()) - backlog
        yield f"{live:,} more were published meanwhile, and it finished {ended:.0f} s after the last"
        yield f"none lost, none out of order, {repeats:,} repeated"


def migration() -> Iterator[str]:
    """RABBITMQ_AMQP_URL and RABBITMQ_HTTP_URL name a RabbitMQ on this machine that admits guest and that nobody else
    uses. MIGRATION_QUEUES and MIGRATION_MESSAGES set the size. Every fifth queue is a quorum queue."""
    amqp, http = (urlsplit(os.environ.get(f"RABBITMQ_{name}_URL", "")) for name in ("AMQP", "HTTP"))
    if not amqp.port or not http.port:
        yield "skipped: RABBITMQ_AMQP_URL and RABBITMQ_HTTP_URL name no RabbitMQ"
        return
    old = Api(f"http://127.0.0.1:{http.port}")
    assert not old.get("queues"), "this RabbitMQ has queues, whose messages a migration would take"

    queues = [f"migration-{number}" for number in range(int(os.environ.get("MIGRATION_QUEUES", "50")))]
    each = int(os.environ.get("MIGRATION_MESSAGES", "1000000")) // len(queues)
    try:
        for number, queue in enumerate(queues):
            kind = "quorum" if number % 5 == 4 else "classic"
            old.put(f"queues/%2F/{queue}", {"durable": True, "arguments": {"x-queue-type": kind}})
        yield f"from RabbitMQ {old.get('overview')['rabbitmq_version']}"
        yield from migrate(old, amqp.port, queues, each)
    finally:
        for queue in queues:
            old.request("DELETE", f"queues/%2F/{queue}")
