"""What the benchmarks load a node with, and read off it."""

import json
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pika
from pika import frame, spec

from support import Cluster, Node, warren_binary


@contextmanager
def running(size: int, *flags: str) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder), size, *flags) as cluster:
        cluster.start()
        if size > 1:
            cluster[0].api.set_policy("everywhere", "", {"ha-mode": "all"})
        yield cluster


def seconds_for(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def seconds_until(condition: Callable[[], object]) -> float:
    start = time.monotonic()
    while not condition():
        assert time.monotonic() - start < 300, "gave up waiting"
        time.sleep(0.01)
    return time.monotonic() - start


def io_bytes(node: Node, field: str) -> int:
    """`rchar` or `wchar`: what it has read or written in files, whether or not the page cache had it."""
    return int(dict(line.split(": ") for line in Path(f"/proc/{node.pid}/io").read_text().splitlines())[field])


def cpu_seconds(node: Node, thread: str = "") -> float:
    """Of the threads whose names begin so."""
    tasks = [
        task for task in Path(f"/proc/{node.pid}/task").iterdir() if (task / "comm").read_text().startswith(thread)
    ]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def bench(node: Node, options: str) -> Any:
    return bench_at(node.amqp_url.rstrip("/"), options)


def bench_at(amqp_url: str, options: str) -> Any:
    command = [str(warren_binary()), "bench", "--json", "--amqp-url", amqp_url, *options.split()]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def encode_publish(
    exchange: str, key: str, body: bytes, headers: dict[str, Any] | None = None, priority: int | None = None
) -> bytes:
    properties = pika.BasicProperties(delivery_mode=2, headers=headers, priority=priority)
    parts = (
        frame.Method(1, spec.Basic.Publish(exchange=exchange, routing_key=key)),
        frame.Header(1, len(body), properties),
        *(frame.Body(1, body[start : start + 131_064]) for start in range(0, len(body), 131_064)),
    )
    return b"".join(part.marshal() for part in parts)


class Hose:
    """A channel in confirm mode that sends ready-made frames, since pika would be slower than the broker."""

    def __init__(self, broker: Node | int) -> None:
        """A number is the AMQP port of another broker on this machine."""
        self._socket = socket.create_connection(("127.0.0.1", broker if isinstance(broker, int) else broker.amqp_port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self._socket.makefile("rb")
        self.published = 0
        self._socket.sendall(b"AMQP\0\0\x09\x01")
        self._read()
        self._call(0, spec.Connection.StartOk({}, "PLAIN", "\0guest\0guest"))
        self._socket.sendall(frame.Method(0, spec.Connection.TuneOk(2047, 131_072, 0)).marshal())
        self._call(0, spec.Connection.Open())
        self._call(1, spec.Channel.Open())
        self._call(1, spec.Confirm.Select())

    def publish(self, frames: bytes, count: int) -> None:
        """Waits for the last confirm."""
        self._socket.sendall(frames)
        self.published += count
        while struct.unpack_from(">Q", self._read(), 4)[0] < self.published:
            pass

    def call_each(self, methods: Iterable[Any]) -> None:
        for method in methods:
            self._call(1, method)

    def send_each(self, methods: Iterable[Any]) -> None:
        """For those that have no answer."""
        self._socket.sendall(b"".join(frame.Method(1, method).marshal() for method in methods))

    def discard_deliveries(self) -> None:
        """From now until it is closed, nothing that arrives is looked at."""

        def discard() -> None:
            with suppress(OSError):
                while self._socket.recv(1 << 20):
                    pass

        threading.Thread(target=discard, daemon=True).start()

    def consume(self, queue: str, count: int, requeue_one_in: int = 0, arguments: dict[str, Any] | None = None) -> None:
        """Settles `count` deliveries, a multiple of 100, and closes. They must be of one size, and fit a frame."""
        self._call(1, spec.Basic.Qos(prefetch_count=1000))
        self._call(1, spec.Basic.Consume(queue=queue, arguments=arguments))
        size = sum(7 + len(self._read()) for _ in range(3))
        for done in range(0, count, 100):
            self._input.read(size * (100 if done else 99))
            tags = range(done + 1, done + 100, requeue_one_in) if requeue_one_in else ()
            settles = [*(spec.Basic.Reject(tag) for tag in tags), spec.Basic.Ack(done + 100, multiple=True)]
            self._socket.sendall(b"".join(frame.Method(1, settle).marshal() for settle in settles))
        self._socket.sendall(frame.Method(1, spec.Channel.Close(200, "", 0, 0)).marshal())
        while not self._read().startswith(b"\0\x14\0\x29"):
            pass
        self.close()

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._input.close()
        self._socket.close()

    def _call(self, channel: int, method: Any) -> None:
        self._socket.sendall(frame.Method(channel, method).marshal())
        self._read()

    def _read(self) -> bytes:
        (size,) = struct.unpack(">3xI", self._input.read(7))
        payload = self._input.read(size + 1)
        assert payload[:4] not in (b"\0\x0a\0\x32", b"\0\x14\0\x28", b"\0\x3c\0\x78"), f"refused: {payload!r}"
        return payload
