"""Assertions shared by the checks, and shorthands for pika channels."""

import time
from contextlib import contextmanager

import amqp_wire as wire
import pika
import pytest

REPLY_NAMES = {
    320: "CONNECTION_FORCED",
    403: "ACCESS_REFUSED",
    404: "NOT_FOUND",
    405: "RESOURCE_LOCKED",
    406: "PRECONDITION_FAILED",
    501: "FRAME_ERROR",
    503: "COMMAND_INVALID",
    504: "CHANNEL_ERROR",
    505: "UNEXPECTED_FRAME",
    530: "NOT_ALLOWED",
    540: "NOT_IMPLEMENTED",
}


def assert_reply(error, code):
    assert (error.reply_code, error.reply_text.split(" ")[0]) == (code, REPLY_NAMES[code]), error.reply_text


@contextmanager
def channel_error(code):
    """The block must end with the broker closing the channel, not the connection, with this code."""
    with pytest.raises((wire.ChannelClosed, pika.exceptions.ChannelClosedByBroker)) as caught:
        yield caught
    assert_reply(caught.value, code)


@contextmanager
def connection_error(code):
    """The block must end with the broker closing the connection with this code."""
    with pytest.raises((wire.ConnectionClosed, pika.exceptions.ConnectionClosedByBroker)) as caught:
        yield caught
    assert_reply(caught.value, code)


def eventually(probe, expected):
    deadline = time.monotonic() + wire.PATIENCE
    while (seen := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert seen == expected


def publish(channel, exchange, routing_key, body=b"", mandatory=False, **properties):
    channel.basic_publish(exchange, routing_key, body, pika.BasicProperties(**properties), mandatory)


def bound_queue(channel, queue, exchange, routing_key="", arguments=None):
    channel.queue_declare(queue)
    channel.queue_bind(queue, exchange, routing_key, arguments)


def dead_letter_pair(channel, arguments=None):
    """Declares queue "q", whose dead letters go through fanout exchange "dlx" to queue "dead"."""
    channel.exchange_declare("dlx", "fanout")
    bound_queue(channel, "dead", "dlx")
    channel.queue_declare("q", arguments={"x-dead-letter-exchange": "dlx", **(arguments or {})})


def depth(channel, queue):
    return channel.queue_declare(queue, passive=True).method.message_count


def drain(channel, queue):
    """Removes the ready messages and returns their bodies."""
    found = []
    while (reply := channel.basic_get(queue, auto_ack=True))[0]:
        found.append(reply[2])
    return found


def take(channel, queue, auto_ack=True):
    """Waits for one message and returns (method, properties, body)."""
    deadline = time.monotonic() + wire.PATIENCE
    while not (reply := channel.basic_get(queue, auto_ack))[0]:
        assert time.monotonic() < deadline, f"nothing arrived in queue {queue!r}"
        time.sleep(0.02)
    return reply
