"""Bodies, properties and field tables arrive as they were sent."""

import random

from amqp_codec import Typed
from amqp_support import channel_error, publish, take


def test_every_field_type_keeps_its_type_and_value(raw):
    values = {
        "t": True,
        "b": -5,
        "B": 200,
        "s": -300,
        "u": 60000,
        "I": -70000,
        "i": 3_000_000_000,
        "l": -(2**40),
        "f": 1.5,
        "d": 0.1,
        "D": (2, 12345),
        "S": "gr\u00fc\u00df",
        "x": b"\x00\xff\xce",
        "T": 1_700_000_000,
        "V": None,
        "A": [Typed("I", 1), Typed("S", "two")],
        "F": {"inner": Typed("t", False)},
    }
    headers = {f"type-{kind}": Typed(kind, value) for kind, value in values.items()}
    raw.queue("q")
    raw.publish("", "q", headers=headers)
    assert raw.take("q").typed_headers == headers


def test_every_basic_property_survives(broker, raw):
    properties = {
        "content_type": "application/json",
        "content_encoding": "gzip",
        "headers": {"k": "v"},
        "delivery_mode": 2,
        "priority": 7,
        "correlation_id": "c-1",
        "reply_to": "answers",
        "expiration": "600000",
        "message_id": "m-1",
        "timestamp": 1_700_000_000,
        "type": "order.created",
        "user_id": broker.login[0],
        "app_id": "shop",
        "cluster_id": "east",
    }
    raw.queue("q", durable=True)
    raw.publish("", "q", b"{}", **properties)
    assert raw.take("q").properties == properties


def test_empty_message_gains_no_properties_and_no_body_frame(raw):
    raw.queue("q")
    raw.consume("q", no_ack=True)
    raw.publish("", "q", b"")
    raw.publish("", "q", b"after")
    assert [(m.body, m.properties) for m in raw.deliveries(2)] == [(b"", {}), (b"after", {})]


def test_body_of_many_frames(ch):
    body = random.Random(1).randbytes(3_000_001)
    ch.queue_declare("q", durable=True)
    publish(ch, "", "q", body, delivery_mode=2)
    assert take(ch, "q")[2] == body


def test_user_id_of_someone_else_is_refused(ch):
    with channel_error(406):
        publish(ch, "amq.direct", "k", user_id="someone-else")


def test_expiration_that_is_no_number_is_refused(ch):
    with channel_error(406):
        publish(ch, "amq.direct", "k", expiration="soon")
