"""Time and length limits, and dead-lettering."""

import time

import pika
import pytest
from amqp_codec import Typed
from amqp_support import dead_letter_pair, depth, drain, eventually, publish, take


def death(properties):
    (entry,) = properties.headers["x-death"]
    return entry


def test_queue_ttl_expires_a_message_nobody_asks_for(ch):
    dead_letter_pair(ch, {"x-message-ttl": 300})
    began = time.monotonic()
    publish(ch, "", "q", b"m")
    _, properties, body = take(ch, "dead")
    assert time.monotonic() - began >= 0.28
    assert (body, death(properties)["reason"], depth(ch, "q")) == (b"m", "expired", 0)


def test_message_ttl_moves_into_x_death(ch):
    dead_letter_pair(ch, {"x-message-ttl": 600_000})
    publish(ch, "", "q", b"short", expiration="50")
    publish(ch, "", "q", b"long")
    _, properties, body = take(ch, "dead")
    assert (body, properties.expiration, death(properties)["original-expiration"]) == (b"short", None, "50")
    assert drain(ch, "q") == [b"long"]


def test_unused_queue_expires(broker, ch):
    ch.queue_declare("short", arguments={"x-expires": 100})
    ch.queue_declare("long", arguments={"x-expires": 600_000})
    eventually(broker.queue_names, ["long"])


def test_max_length_drops_the_oldest(ch):
    dead_letter_pair(ch, {"x-max-length": 2})
    for body in (b"0", b"1", b"2"):
        publish(ch, "", "q", body)
    _, properties, body = take(ch, "dead")
    assert (body, death(properties)["reason"], drain(ch, "q")) == (b"0", "maxlen", [b"1", b"2"])


def test_max_length_bytes_counts_bodies_only(ch):
    ch.queue_declare("q", arguments={"x-max-length-bytes": 10})
    for body in (b"aaaaa", b"bbbbb", b"ccccc"):
        publish(ch, "", "q", body, headers={"padding": "p" * 100})
    assert drain(ch, "q") == [b"bbbbb", b"ccccc"]


@pytest.mark.parametrize("overflow, dead", [("reject-publish", b"marker"), ("reject-publish-dlx", b"new")])
def test_full_queue_nacks_the_newest(ch, overflow, dead):
    dead_letter_pair(ch, {"x-max-length": 1, "x-overflow": overflow})
    publish(ch, "", "q", b"old")
    with pytest.raises(pika.exceptions.NackError):
        publish(ch, "", "q", b"new")
    assert drain(ch, "q") == [b"old"]
    publish(ch, "", "q", b"marker", expiration="0")
    assert take(ch, "dead")[2] == dead


def test_x_death_of_a_rejected_message(raw):
    raw.queue("dead")
    raw.queue("q", {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
    raw.call("queue.bind", queue="q", exchange="amq.direct", routing_key="k")
    raw.publish("amq.direct", "k", b"m", headers={"mine": "kept"})
    raw.send("basic.reject", tag=raw.take("q", no_ack=False).tag)
    message = raw.take("dead")
    assert (message.body, message.exchange, message.routing_key, message.redelivered) == (b"m", "", "dead", False)
    headers = message.headers
    assert headers["mine"] == "kept"
    assert [headers[f"x-first-death-{part}"] for part in ("reason", "queue", "exchange")] == [
        "rejected",
        "q",
        "amq.direct",
    ]
    ((_, entry),) = message.typed_headers["x-death"].value
    when = entry.pop("time")
    assert when.type == "T" and abs(when.value - time.time()) < 60
    assert entry == {
        "count": Typed("l", 1),
        "reason": Typed("S", "rejected"),
        "queue": Typed("S", "q"),
        "exchange": Typed("S", "amq.direct"),
        "routing-keys": Typed("A", [Typed("S", "k")]),
    }


def test_retry_loop_counts_its_rounds(ch):
    ch.queue_declare("work", arguments={"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "wait"})
    ch.queue_declare(
        "wait", arguments={"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work", "x-message-ttl": 10}
    )
    publish(ch, "", "work")
    for _ in range(3):
        ch.basic_nack(take(ch, "work", auto_ack=False)[0].delivery_tag, requeue=False)
    deaths = take(ch, "work")[1].headers["x-death"]
    assert [(d["queue"], d["reason"], d["count"]) for d in deaths] == [("wait", "expired", 3), ("work", "rejected", 3)]


def test_cycle_without_a_rejection_drops_the_message(ch):
    dead_letter_pair(ch, {"x-message-ttl": 10})
    ch.queue_bind("q", "dlx")
    publish(ch, "", "q", b"m")
    assert take(ch, "dead")[2] == b"m"
    publish(ch, "", "q", b"next")
    assert take(ch, "dead")[2] == b"next"
    assert (depth(ch, "q"), depth(ch, "dead")) == (0, 0)


def test_delivery_limit_dead_letters_a_message_that_keeps_coming_back(raw):
    raw.queue("dead")
    arguments = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead", "x-delivery-limit": 2}
    raw.queue("q", {"x-queue-type": "quorum", **arguments}, durable=True)
    raw.fill("q", 1)
    raw.consume("q")
    counts = []
    for _ in range(3):
        message = raw.expect("basic.deliver")
        counts.append(message.headers.get("x-delivery-count", 0))
        raw.send("basic.nack", tag=message.tag, requeue=True)
    assert counts == [0, 1, 2]
    assert raw.take("dead").headers["x-death"][0]["reason"] == "delivery_limit"


def test_death_count_keeps_rising_when_a_client_republishes(ch):
    dead_letter_pair(ch)
    headers = None
    for _ in range(3):
        publish(ch, "", "q", headers=headers)
        ch.basic_reject(take(ch, "q", auto_ack=False)[0].delivery_tag, requeue=False)
        properties = take(ch, "dead")[1]
        headers = properties.headers
    assert death(properties)["count"] == 3


def test_zero_ttl_delivers_to_a_waiting_consumer_and_to_no_later_one(raw):
    raw.queue("q", {"x-message-ttl": 0})
    raw.fill("q", 1)
    eventually(lambda: raw.depth("q"), 0)
    raw.consume("q", no_ack=True)
    raw.publish("", "q", b"in time")
    assert raw.expect("basic.deliver").body == b"in time"


def test_held_messages_do_not_count_toward_max_length(raw):
    raw.queue("q", {"x-max-length": 1, "x-overflow": "reject-publish", "x-queue-mode": "lazy"})
    for _ in range(3):
        raw.fill("q", 1)
        assert raw.get("q", no_ack=False)
