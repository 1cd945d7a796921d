"""AMQP 0-9-1 frames, written apart from the broker's own codec."""

import struct
from collections import namedtuple

PROTOCOL_HEADER = b"AMQP\x00\x00\x09\x01"
METHOD, HEADER, BODY, HEARTBEAT = 1, 2, 3, 8

# Kinds: B H I Q unsigned integers, s short string, S long string, F table, ? bit.
_CLOSE = "code:H text:s class_id:H method_id:H"
_TUNE = "channel_max:H frame_max:I heartbeat:H"
_EXCHANGE_BIND = "_:H destination:s source:s routing_key:s nowait:? arguments:F"
_SPEC = {
    "connection.start": (10, 10, "major:B minor:B server_properties:F mechanisms:S locales:S"),
    "connection.start-ok": (10, 11, "properties:F mechanism:s response:S locale:s"),
    "connection.tune": (10, 30, _TUNE),
    "connection.tune-ok": (10, 31, _TUNE),
    "connection.open": (10, 40, "vhost:s _:s _:?"),
    "connection.open-ok": (10, 41, "_:s"),
    "connection.close": (10, 50, _CLOSE),
    "connection.close-ok": (10, 51, ""),
    "connection.blocked": (10, 60, "reason:s"),
    "connection.unblocked": (10, 61, ""),
    "connection.update-secret": (10, 70, "secret:S reason:s"),
    "connection.update-secret-ok": (10, 71, ""),
    "channel.open": (20, 10, "_:s"),
    "channel.open-ok": (20, 11, "_:S"),
    "channel.flow": (20, 20, "active:?"),
    "channel.flow-ok": (20, 21, "active:?"),
    "channel.close": (20, 40, _CLOSE),
    "channel.close-ok": (20, 41, ""),
    "exchange.declare": (
        40,
        10,
        "_:H exchange:s type:s passive:? durable:? auto_delete:? internal:? nowait:? arguments:F",
    ),
    "exchange.declare-ok": (40, 11, ""),
    "exchange.delete": (40, 20, "_:H exchange:s if_unused:? nowait:?"),
    "exchange.delete-ok": (40, 21, ""),
    "exchange.bind": (40, 30, _EXCHANGE_BIND),
    "exchange.bind-ok": (40, 31, ""),
    "exchange.unbind": (40, 40, _EXCHANGE_BIND),
    "exchange.unbind-ok": (40, 51, ""),
    "queue.declare": (50, 10, "_:H queue:s passive:? durable:? exclusive:? auto_delete:? nowait:? arguments:F"),
    "queue.declare-ok": (50, 11, "queue:s message_count:I consumer_count:I"),
    "queue.bind": (50, 20, "_:H queue:s exchange:s routing_key:s nowait:? arguments:F"),
    "queue.bind-ok": (50, 21, ""),
    "queue.purge": (50, 30, "_:H queue:s nowait:?"),
    "queue.purge-ok": (50, 31, "message_count:I"),
    "queue.delete": (50, 40, "_:H queue:s if_unused:? if_empty:? nowait:?"),
    "queue.delete-ok": (50, 41, "message_count:I"),
    "queue.unbind": (50, 50, "_:H queue:s exchange:s routing_key:s arguments:F"),
    "queue.unbind-ok": (50, 51, ""),
    "basic.qos": (60, 10, "prefetch_size:I prefetch_count:H shared:?"),
    "basic.qos-ok": (60, 11, ""),
    "basic.consume": (60, 20, "_:H queue:s consumer_tag:s no_local:? no_ack:? exclusive:? nowait:? arguments:F"),
    "basic.consume-ok": (60, 21, "consumer_tag:s"),
    "basic.cancel": (60, 30, "consumer_tag:s nowait:?"),
    "basic.cancel-ok": (60, 31, "consumer_tag:s"),
    "basic.publish": (60, 40, "_:H exchange:s routing_key:s mandatory:? immediate:?"),
    "basic.return": (60, 50, "code:H text:s exchange:s routing_key:s"),
    "basic.deliver": (60, 60, "consumer_tag:s tag:Q redelivered:? exchange:s routing_key:s"),
    "basic.get": (60, 70, "_:H queue:s no_ack:?"),
    "basic.get-ok": (60, 71, "tag:Q redelivered:? exchange:s routing_key:s message_count:I"),
    "basic.get-empty": (60, 72, "_:s"),
    "basic.ack": (60, 80, "tag:Q multiple:?"),
    "basic.reject": (60, 90, "tag:Q requeue:?"),
    "basic.recover-async": (60, 100, "requeue:?"),
    "basic.recover": (60, 110, "requeue:?"),
    "basic.recover-ok": (60, 111, ""),
    "basic.nack": (60, 120, "tag:Q multiple:? requeue:?"),
    "confirm.select": (85, 10, "nowait:?"),
    "confirm.select-ok": (85, 11, ""),
    "tx.select": (90, 10, ""),
    "tx.select-ok": (90, 11, ""),
    "tx.commit": (90, 20, ""),
    "tx.commit-ok": (90, 21, ""),
    "tx.rollback": (90, 30, ""),
    "tx.rollback-ok": (90, 31, ""),
}


def _fields(text):
    return [tuple(item.split(":")) for item in text.split()]


_BY_NAME = {name: (c, m, _fields(text)) for name, (c, m, text) in _SPEC.items()}
_BY_ID = {(c, m): name for name, (c, m, _) in _SPEC.items()}
_PROPERTIES = _fields(
    "content_type:s content_encoding:s headers:F delivery_mode:B priority:B correlation_id:s reply_to:s "
    "expiration:s message_id:s timestamp:Q type:s user_id:s app_id:s cluster_id:s"
)
_NUMBERS = {
    "t": "?",
    "b": "b",
    "B": "B",
    "s": "h",
    "u": "H",
    "I": "i",
    "i": "I",
    "l": "q",
    "f": "f",
    "d": "d",
    "T": "Q",
}

Typed = namedtuple("Typed", "type value")
Typed.__doc__ = "A field-table value with an explicit type octet. A decimal's value is (scale, digits)."


def _octets(value):
    return value if isinstance(value, bytes) else value.encode("utf-8", "surrogateescape")


def _text(octets):
    return octets.decode("utf-8", "surrogateescape")


def _sized(octets):
    return struct.pack(">I", len(octets)) + octets


def _encode_value(value):
    if not isinstance(value, Typed):
        kinds = {bool: "t", int: "l", float: "d", str: "S", bytes: "x", list: "A", dict: "F", type(None): "V"}
        value = Typed(kinds[type(value)], value)
    kind, value = value
    if kind in _NUMBERS:
        payload = struct.pack(">" + _NUMBERS[kind], value)
    elif kind == "D":
        payload = struct.pack(">BI", *value)
    elif kind == "A":
        payload = _sized(b"".join(map(_encode_value, value)))
    elif kind == "V":
        payload = b""
    else:
        payload = encode("F" if kind == "F" else "S", value)
    return kind.encode() + payload


def encode(kind, value):
    if kind == "F":
        return _sized(b"".join(encode("s", k) + _encode_value(v) for k, v in (value or {}).items()))
    if kind == "S":
        return _sized(_octets(value or ""))
    if kind == "s":
        octets = _octets(value or "")
        return bytes([len(octets)]) + octets
    return struct.pack(">" + kind, value or 0)


class _Reader:
    def __init__(self, octets, typed=False):
        self.octets, self.at, self.typed = octets, 0, typed

    def more(self):
        return self.at < len(self.octets)

    def take(self, size):
        assert self.at + size <= len(self.octets), "the broker sent a truncated field"
        self.at += size
        return self.octets[self.at - size : self.at]

    def read(self, kind):
        if kind in "sS":
            return _text(self.take(self.read("B" if kind == "s" else "I")))
        if kind == "F":
            inner, table = self._nested(), {}
            while inner.more():
                key = inner.read("s")
                assert key not in table, f"the broker sent table key {key!r} twice"
                table[key] = inner._value()
            return table
        return struct.unpack(">" + kind, self.take(struct.calcsize(">" + kind)))[0]

    def _nested(self):
        return _Reader(self.take(self.read("I")), self.typed)

    def _value(self):
        kind = self.take(1).decode()
        if kind in _NUMBERS:
            value = self.read(_NUMBERS[kind])
        elif kind == "D":
            value = (self.read("B"), self.read("I"))
        elif kind == "x":
            value = self.take(self.read("I"))
        elif kind == "A":
            inner, value = self._nested(), []
            while inner.more():
                value.append(inner._value())
        elif kind == "V":
            value = None
        else:
            assert kind in "SF", f"the broker sent unknown field type {kind!r}"
            value = self.read(kind)
        return Typed(kind, value) if self.typed else value


def frame(kind, channel, payload, end=b"\xce"):
    return struct.pack(">BHI", kind, channel, len(payload)) + payload + end


def method_frame(channel, name, **values):
    class_id, method_id, fields = _BY_NAME[name]
    assert set(values) <= {field for field, _ in fields}, f"{name} has no field among {sorted(values)}"
    out, bit = bytearray(struct.pack(">HH", class_id, method_id)), 0
    for field, kind in fields:
        if kind != "?":
            out += encode(kind, values.get(field))
            bit = 0
            continue
        if bit == 0:
            out.append(0)
        out[-1] |= bool(values.get(field)) << bit
        bit += 1
    return frame(METHOD, channel, bytes(out))


def header_frame(channel, size, class_id=60, **properties):
    assert set(properties) <= {field for field, _ in _PROPERTIES}
    flags, out = 0, b""
    for index, (field, kind) in enumerate(_PROPERTIES):
        if field in properties:
            flags |= 0x8000 >> index
            out += encode(kind, properties[field])
    return frame(HEADER, channel, struct.pack(">HHQH", class_id, 0, size, flags) + out)


def _decode_properties(payload, typed=False):
    reader = _Reader(payload[12:], typed)
    flags = reader.read("H")
    found = {field: reader.read(kind) for i, (field, kind) in enumerate(_PROPERTIES) if flags & (0x8000 >> i)}
    assert not reader.more(), "the broker sent octets after the last property"
    return found


class Method:
    """A received method with its fields as attributes; one with content also has body and properties."""

    def __init__(self, payload):
        reader = _Reader(payload)
        self.name = _BY_ID[reader.read("H"), reader.read("H")]
        bits = bit = 0
        for field, kind in _BY_NAME[self.name][2]:
            if kind != "?":
                setattr(self, field, reader.read(kind))
                bit = 0
                continue
            if bit == 0:
                bits = reader.read("B")
            setattr(self, field, bool(bits >> bit & 1))
            bit += 1
        assert not reader.more(), f"the broker sent octets after the last field of {self.name}"

    @property
    def properties(self):
        return _decode_properties(self.header)

    @property
    def headers(self):
        return self.properties.get("headers", {})

    @property
    def typed_headers(self):
        return _decode_properties(self.header, typed=True).get("headers", {})

    def __repr__(self):
        return f"<{str(vars(self))[:300]}>"
