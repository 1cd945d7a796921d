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
        node, _, victim = cluster
        traffic = pool.submit(publisher.send_until, hose, stopped)
        try:
            with pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1", node.amqp_port, heartbeat=0)) as link:
                channel = link.channel()

                def wait_until_arrived(count: int) -> None:
                    def arrived() -> int:
                        answers = (channel.queue_declare(name, passive=True).method for name in queues)
                        return sum(answer.message_count or 0 for answer in answers)

                    wait_for(lambda: arrived() >= count, f"{count} messages", PATIENCE)

                began = time.monotonic()
                node.api.post("migration/start", {"url": old.url, "user": "guest", "password": "guest"})
                for queue in queues:
                    cluster.wait_for_mirrors(queue, 2)
                wait_until_arrived(backlog // 3)
                victim.kill()
                wait_until_arrived(backlog)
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
        yield f"{backlog:,} messages of {len(queues)} queues reached three nodes in {took:.1f} s, though one was killed"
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
