"""A small AMQP 0-9-1 client that hides nothing: frame order, field types and close frames stay visible."""

import socket
import struct
import time
from collections import defaultdict, deque

from amqp_codec import BODY, HEADER, HEARTBEAT, METHOD, PROTOCOL_HEADER, Method, frame, header_frame, method_frame

PATIENCE = 30.0  # seconds to wait for something that must happen
SILENCE = 0.1  # seconds to wait for something that must not
_WITH_CONTENT = {"basic.deliver", "basic.get-ok", "basic.return"}
_UNSOLICITED = {"basic.deliver", "basic.return", "basic.ack", "basic.nack", "basic.cancel"}


class Closed(Exception):
    def __init__(self, method):
        super().__init__(f"{method.code} {method.text}")
        self.reply_code, self.reply_text = method.code, method.text
        self.failed_method = (method.class_id, method.method_id)


class ChannelClosed(Closed):
    """The broker sent channel.close."""


class ConnectionClosed(Closed):
    """The broker sent connection.close."""


class Disconnected(Exception):
    """The socket ended."""


class Connection:
    CAPABILITIES = {"authentication_failure_close": True, "consumer_cancel_notify": True, "basic.nack": True}

    def __init__(self, host, port):
        self.socket = socket.create_connection((host, port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.frame_max = 131072
        self.largest_frame = self.heartbeats = self._last_channel = 0
        self._buffer = bytearray()
        self._inbox = defaultdict(deque)
        self._partial = {}
        self.control = Channel(self, 0)

    def write(self, *chunks):
        self.socket.settimeout(PATIENCE)
        self.socket.sendall(b"".join(chunks))

    def greet(self):
        self.write(PROTOCOL_HEADER)
        return self.control.expect("connection.start")

    def send_login(self, user, password, capabilities=None):
        properties = {"capabilities": self.CAPABILITIES if capabilities is None else capabilities}
        self.control.send(
            "connection.start-ok",
            properties=properties,
            mechanism="PLAIN",
            response=f"\0{user}\0{password}",
            locale="en_US",
        )

    def open(self, vhost, **tuning):
        """Answers connection.tune (by default with the broker's limits and no heartbeats) and opens the vhost."""
        tune = self.control.expect("connection.tune")
        tuning = {"channel_max": tune.channel_max, "frame_max": tune.frame_max, "heartbeat": 0, **tuning}
        self.frame_max = tuning["frame_max"] or self.frame_max
        self.control.send("connection.tune-ok", **tuning)
        self.control.call("connection.open", vhost=vhost)
        return self

    def channel(self, number=None):
        self._last_channel = number or self._last_channel + 1
        channel = Channel(self, self._last_channel)
        channel.call("channel.open")
        return channel

    def drop(self):
        self.socket.close()

    def read_to_end(self):
        """Returns the unparsed octets that arrive before the broker ends the socket."""
        deadline = time.monotonic() + PATIENCE
        try:
            while True:
                self._fill(len(self._buffer) + 1, deadline)
        except Disconnected:
            return bytes(self._buffer)

    def _fill(self, size, deadline):
        while len(self._buffer) < size:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError("the broker stayed silent")
            self.socket.settimeout(left)
            try:
                chunk = self.socket.recv(1 << 18)
            except ConnectionResetError:
                chunk = b""
            if not chunk:
                raise Disconnected()
            self._buffer += chunk

    def _read_frame(self, deadline):
        self._fill(7, deadline)
        kind, number, size = struct.unpack_from(">BHI", self._buffer)
        self._fill(size + 8, deadline)
        assert self._buffer[size + 7] == 0xCE, "the broker sent a bad frame end"
        payload = bytes(self._buffer[7 : size + 7])
        del self._buffer[: size + 8]
        self.largest_frame = max(self.largest_frame, size + 8)
        if kind == HEARTBEAT:
            assert (number, size) == (0, 0)
            self.heartbeats += 1
        elif kind == METHOD:
            assert number not in self._partial, "the broker sent a method inside a message"
            method = Method(payload)
            if method.name == "connection.close":
                assert number == 0
                raise ConnectionClosed(method)
            if method.name in _WITH_CONTENT:
                self._partial[number] = method
            else:
                self._inbox[number].append(method)
        else:
            message = self._partial[number]
            if kind == HEADER:
                message.header, message.body = payload, bytearray()
            else:
                assert kind == BODY
                message.body += payload
            if len(message.body) >= struct.unpack_from(">Q", message.header, 4)[0]:
                message.body = bytes(message.body)
                self._inbox[number].append(self._partial.pop(number))

    def _next(self, number, timeout):
        deadline = time.monotonic() + timeout
        while not self._inbox[number]:
            self._read_frame(deadline)
        return self._inbox[number].popleft()


class Channel:
    def __init__(self, connection, number):
        self.connection, self.number = connection, number
        self.answer_close = True
        self._set_aside = deque()

    def send(self, name, **values):
        self.connection.write(method_frame(self.number, name, **values))

    def _receive(self, timeout):
        method = self.connection._next(self.number, timeout)
        if method.name == "channel.close":
            if self.answer_close:
                self.send("channel.close-ok")
            raise ChannelClosed(method)
        return method

    def next(self, timeout=PATIENCE):
        """The next method on this channel, in the order sent."""
        return self._set_aside.popleft() if self._set_aside else self._receive(timeout)

    def take_set_aside(self):
        """What arrived unasked during earlier calls."""
        methods, self._set_aside = self._set_aside, deque()
        return methods

    def expect(self, name):
        method = self.next()
        assert method.name == name, f"expected {name}, got {method}"
        return method

    def call(self, name, **values):
        """Sends a request and returns its reply. Deliveries, returns and confirms are kept for next()."""
        self.send(name, **values)
        while (method := self._receive(PATIENCE)).name in _UNSOLICITED:
            self._set_aside.append(method)
        allowed = (name + "-ok", "basic.get-empty") if name == "basic.get" else (name + "-ok",)
        assert method.name in allowed, f"{name} was answered with {method}"
        return method

    def sync(self):
        """A round trip that changes nothing. It raises if the channel or the connection was closed."""
        self.call("exchange.declare", exchange="amq.direct", passive=True)

    def expect_silence(self):
        self.sync()
        try:
            method = self.next(SILENCE)
        except TimeoutError:
            return
        raise AssertionError(f"expected nothing, got {method}")

    def close(self):
        self.call("channel.close", code=200)

    def message_frames(self, exchange, routing_key, body=b"", mandatory=False, **properties):
        step = self.connection.frame_max - 8
        return [
            method_frame(self.number, "basic.publish", exchange=exchange, routing_key=routing_key, mandatory=mandatory),
            header_frame(self.number, len(body), **properties),
            *(frame(BODY, self.number, body[at : at + step]) for at in range(0, len(body), step)),
        ]

    def publish(self, exchange, routing_key, body=b"", **options):
        self.connection.write(*self.message_frames(exchange, routing_key, body, **options))

    def confirms(self, count):
        """Reads until `count` publishes are settled. Returns {sequence number: acked?} and the other methods."""
        settled, others = {}, []
        while len(settled) < count:
            method = self.next()
            if method.name not in ("basic.ack", "basic.nack"):
                others.append(method)
                continue
            assert method.tag not in settled, f"publish {method.tag} was settled twice"
            for tag in range(1 if method.multiple else method.tag, method.tag + 1):
                settled.setdefault(tag, method.name == "basic.ack")
        return settled, others

    def queue(self, name, arguments=None, **flags):
        return self.call("queue.declare", queue=name, arguments=arguments, **flags).queue

    def fill(self, queue, count):
        """Publishes b"0", b"1"... to a queue, and returns once the broker has confirmed them all."""
        side = self.connection.channel()
        side.call("confirm.select")
        for index in range(count):
            side.publish("", queue, b"%d" % index)
        assert all(side.confirms(count)[0].values())
        side.close()

    def depth(self, queue):
        return self.call("queue.declare", queue=queue, passive=True).message_count

    def consume(self, queue, tag="", **options):
        return self.call("basic.consume", queue=queue, consumer_tag=tag, **options).consumer_tag

    def deliveries(self, count):
        return [self.expect("basic.deliver") for _ in range(count)]

    def get(self, queue, no_ack=True):
        reply = self.call("basic.get", queue=queue, no_ack=no_ack)
        return reply if reply.name == "basic.get-ok" else None

    def take(self, queue, no_ack=True):
        """Like get, but waits for a message."""
        deadline = time.monotonic() + PATIENCE
        while not (message := self.get(queue, no_ack)):
            assert time.monotonic() < deadline, f"nothing arrived in queue {queue!r}"
            time.sleep(0.02)
        return message


def bodies(messages):
    return [message.body for message in messages]
