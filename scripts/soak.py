"""Churns the connections, queues and nodes of a throw-away cluster, and checks that what each node uses ends flat.

n1 is never restarted, so whatever leaks adds up there. The first third of the run fills the journals and caches, and
the peaks of the last third are compared with those of the second.
"""

import argparse
import itertools
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pika

from support import Cluster, Node, wait_for
from support.gauges import descriptors, disk_mib, heap_mib

PERSISTENT = pika.BasicProperties(delivery_mode=2)
ROUND_SECONDS = 0.4
ROUNDS_PER_PHASE = 12
ORDERS_PER_ROUND = 10
GLANCES_PER_VISIT = 20
"""Enough connections for a leak of half a KiB each to stand out from the noise."""
ORDER_BYTES = 64 * 1024
DISTURBANCES: list[tuple[str, Callable[[Node], None]]] = [
    ("n2", Node.kill),
    ("n3", Node.stop),
    ("n2", Node.stop),
    ("n3", Node.wipe),
]


@dataclass(frozen=True)
class Gauge:
    name: str
    read: Callable[[Node], float]
    noise: float
    """What may come and go in a healthy node: a few buffers, a few open segments, or one segment."""


GAUGES = [Gauge("memory MiB", heap_mib, 4), Gauge("descriptors", descriptors, 4), Gauge("disk MiB", disk_mib, 5)]
Sample = dict[tuple[str, Gauge], float]


class Traffic:
    """One lasting client of n1, whose orders must all arrive in order, and many passing clients of every node."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.orders = self.visits = 0
        cluster["n1"].api.set_policy("mirrored", "^(orders|passing)", {"ha-mode": "all"})
        self.channel = cluster["n1"].connect().channel()
        self.channel.confirm_delivery()
        self.channel.queue_declare("orders", durable=True)
        self.channel.queue_declare("quiet", durable=True)
        self.deliveries = self.channel.consume("orders", inactivity_timeout=60)

    def run_phase(self) -> None:
        for _ in range(ROUNDS_PER_PHASE):
            due = time.monotonic() + ROUND_SECONDS
            self._pass_orders()
            for node in self.cluster:
                if node.running:
                    self._visit(node)
            time.sleep(max(0, due - time.monotonic()))

    def _pass_orders(self) -> None:
        numbers = range(self.orders, self.orders + ORDERS_PER_ROUND)
        for number in numbers:
            self.channel.basic_publish("", "orders", (b"%d" % number).ljust(ORDER_BYTES), PERSISTENT)
        for number in numbers:
            delivery, _, body = next(self.deliveries)
            assert delivery, f"order {number} did not arrive"
            assert int(body.strip()) == number, f"order {body.strip()!r} came instead of {number}"
            self.channel.basic_ack(delivery.delivery_tag)
        self.orders = numbers.stop

    def _visit(self, node: Node) -> None:
        self.visits += 1
        queue = f"passing-{self.visits}"
        with node.connect() as connection:
            channel = connection.channel()
            channel.confirm_delivery()
            for name, exclusive in ((queue, False), (f"private-{self.visits}", True)):
                channel.queue_declare(name, durable=not exclusive, exclusive=exclusive)
                channel.queue_bind(name, "amq.topic", f"{queue}.#")
            channel.basic_consume(queue, lambda *_: None)
            channel.basic_publish("amq.topic", f"{queue}.left", b"never acknowledged", PERSISTENT)
            node.api.queue(queue)
            channel.queue_delete(queue)
        for _ in range(GLANCES_PER_VISIT if node.name == "n1" else 0):
            with node.connect() as connection:
                connection.channel().basic_consume("quiet", lambda *_: None)
        with socket.create_connection(("127.0.0.1", node.amqp_port)) as half_open:
            half_open.sendall(b"AMQP\0\0\x09\x01")


def measure(cluster: Cluster) -> Sample:
    return {(node.name, gauge): gauge.read(node) for node in cluster for gauge in GAUGES}


def soak(cluster: Cluster, seconds: float) -> list[Sample]:
    traffic = Traffic(cluster)
    samples: list[Sample] = []
    disturbances = itertools.cycle(DISTURBANCES)
    began = time.monotonic()
    while time.monotonic() - began < seconds or len(samples) < 3:
        name, take_down = next(disturbances)
        cluster.wait_for_mirrors("orders", 2)
        cluster["n1"].api.post("queues/%2F/orders/master", {"node": name})
        traffic.run_phase()
        take_down(cluster[name])
        traffic.run_phase()
        cluster.start()
        traffic.run_phase()
        samples.append(wait_for(lambda: measure(cluster), "a moment when no file vanishes"))
        figures = ", ".join(f"{gauge.name} {samples[-1]['n1', gauge]:.1f}" for gauge in GAUGES)
        print(f"{time.monotonic() - began:4.0f} s  {take_down.__name__} {name}  n1: {figures}", flush=True)
    print(f"{traffic.orders} orders in order, {traffic.visits} passing queues, {len(samples)} nodes taken down")
    return samples


def is_flat(samples: list[Sample]) -> bool:
    third = len(samples) // 3
    flat = True
    print(f"\n{'Peaks':18}{'second third':>14}{'last third':>14}")
    for name, gauge in samples[0]:
        before = max(sample[name, gauge] for sample in samples[-2 * third : -third])
        after = max(sample[name, gauge] for sample in samples[-third:])
        grew = after > before + gauge.noise
        flat = flat and not grew
        print(f"{name} {gauge.name:15}{before:14.1f}{after:14.1f}{'  GREW' if grew else ''}")
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="under five may be too short to fill the journals")
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory(prefix="warren-soak-") as folder, Cluster(Path(folder), 3) as cluster:
        try:
            samples = soak(cluster.start(), minutes * 60)
        except Exception:
            for node in cluster:
                print(f"The log of {node.name} ends:\n{node.log_tail()}", file=sys.stderr)
            raise
    return 0 if is_flat(samples) else 1


if __name__ == "__main__":
    sys.exit(main())
