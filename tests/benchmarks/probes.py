"""What the benchmarks load a node with, and read off it."""

import json
import socket
import struct
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pika
from pika import frame, spec

from support import Node, warren_binary


def cpu_seconds(node: Node, thread: str = "") -> float:
    """Of the threads whose names begin so."""
    tasks = [
        task for task in Path(f"/proc/{node.pid}/task").iterdir() if (task / "comm").read_text().startswith(thread)
    ]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def bench(node: Node, options: str) -> Any:
    command = [str(warren_binary()), "bench", "--json", "--amqp-url", node.amqp_url.rstrip("/"), *options.split()]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def encode_publish(exchange: str, key: str, body: bytes, headers: dict[str, Any] | None = None) -> bytes:
    properties = pika.BasicProperties(delivery_mode=2, headers=headers)
    parts = (
        frame.Method(1, spec.Basic.Publish(exchange=exchange, routing_key=key)),
        frame.Header(1, len(body), properties),
        *(frame.Body(1, body[start : start + 131_064]) for start in range(0, len(body), 131_064)),
    )
    return b"".join(part.marshal() for part in parts)


class Hose:
    """A channel in confirm mode that sends ready-made frames, since pika would be slower than the broker."""

    def __init__(self, node: Node) -> None:
        self._socket = socket.create_connection(("127.0.0.1", node.amqp_port))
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

    def close(self) -> None:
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
