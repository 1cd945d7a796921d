"""Applications match on these texts, so they are RabbitMQ's to the letter."""

import amqp_wire as wire
import pytest


def declare(channel, **fields):
    channel.call("queue.declare", **{"queue": "q", **fields})


CASES = [
    (lambda c: c.get("absent"), "NOT_FOUND - no queue 'absent' in vhost 'V'"),
    (lambda c: c.call("queue.bind", queue="q", exchange="x"), "NOT_FOUND - no exchange 'x' in vhost 'V'"),
    (lambda c: c.call("exchange.bind", source="s", destination="d"), "NOT_FOUND - no exchange 's' in vhost 'V'"),
    (
        lambda c: c.publish("", "", delivery_mode=3),
        "PRECONDITION_FAILED - invalid message: {delivery_mode_unknown,3}",
    ),
    (lambda c: c.consume("q", b"\xff"), "FRAME_ERROR - Malformed UTF-8 in shortstr"),
    (
        lambda c: c.call("queue.bind", queue="q", exchange="amq.direct", routing_key=b"\xff"),
        "FRAME_ERROR - Malformed UTF-8 in shortstr",
    ),
    (lambda c: c.get(""), "NOT_FOUND - no previously declared queue"),
    (lambda c: c.send("basic.ack", tag=5), "PRECONDITION_FAILED - unknown delivery tag 5"),
    (lambda c: c.call("tx.commit"), "PRECONDITION_FAILED - channel is not transactional"),
    (lambda c: c.publish("", "", expiration="x"), "PRECONDITION_FAILED - invalid expiration 'x': no_integer"),
    (
        lambda c: c.publish("", "", user_id="x"),
        "PRECONDITION_FAILED - user_id property set to 'x' but authenticated user was 'guest'",
    ),
    (
        lambda c: c.publish("", "", headers={"CC": "x"}),
        'PRECONDITION_FAILED - invalid message: {unacceptable_type_in_header,"CC",longstr}',
    ),
    (
        lambda c: declare(c, durable=True),
        "PRECONDITION_FAILED - inequivalent arg 'durable' for queue 'q' in vhost 'V': "
        "received 'true' but current is 'false'",
    ),
    (
        lambda c: declare(c, arguments={"x-message-ttl": 5}),
        "PRECONDITION_FAILED - inequivalent arg 'x-message-ttl' for queue 'q' in vhost 'V': "
        "received the value '5' of type 'long' but current is none",
    ),
    (
        lambda c: c.call("exchange.declare", exchange="amq.direct", type="topic", durable=True),
        "PRECONDITION_FAILED - inequivalent arg 'type' for exchange 'amq.direct' in vhost 'V': "
        "received 'topic' but current is 'direct'",
    ),
    (lambda c: declare(c, queue="amq.q"), "ACCESS_REFUSED - queue name 'amq.q' contains reserved prefix 'amq.*'"),
    (lambda c: c.call("exchange.delete"), "ACCESS_REFUSED - operation not permitted on the default exchange"),
    (
        lambda c: c.call("queue.delete", queue="q", if_empty=True),
        "PRECONDITION_FAILED - queue 'q' in vhost 'V' not empty",
    ),
    (
        lambda c: (c.consume("q"), c.call("queue.delete", queue="q", if_unused=True)),
        "PRECONDITION_FAILED - queue 'q' in vhost 'V' in use",
    ),
    (
        lambda c: (c.consume("q"), c.consume("q", exclusive=True)),
        "ACCESS_REFUSED - queue 'q' in vhost 'V' in exclusive use",
    ),
    (
        lambda c: c.call("basic.recover"),
        "NOT_IMPLEMENTED - requeue=false",
    ),
    (lambda c: c.call("channel.flow"), "NOT_IMPLEMENTED - active=false"),
    (lambda c: c.call("basic.qos", prefetch_size=1), "NOT_IMPLEMENTED - prefetch_size!=0 (1)"),
    (lambda c: c.call("exchange.declare", exchange="x", type="odd"), "COMMAND_INVALID - unknown exchange type 'odd'"),
]


def test_refusals_are_worded_as_rabbitmq_words_them(broker, raw):
    raw.queue("q")
    raw.fill("q", 1)
    texts = []
    for action, _ in CASES:
        channel = broker.raw().channel()
        with pytest.raises(wire.Closed) as caught:
            action(channel)
            channel.sync()
        texts.append(caught.value.reply_text.replace(broker.vhost, "V"))
    assert texts == [text for _, text in CASES]
