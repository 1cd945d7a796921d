"""Behaviour that the specification leaves open, and on which clients rely because RabbitMQ has it."""

import amqp_wire as wire
import pytest
from amqp_codec import Typed, method_frame
from amqp_support import eventually
from amqp_wire import bodies


def test_a_consumer_gets_what_its_channel_published_before_cancelling_it(raw):
    raw.queue("q", durable=True)
    raw.consume("q", "high", no_ack=True, arguments={"x-priority": 1})
    raw.consume("q", "low", no_ack=True)
    publish = raw.message_frames("", "q", delivery_mode=2)
    raw.connection.write(*publish * 5, method_frame(raw.number, "basic.cancel", consumer_tag="high"))
    assert [message.consumer_tag for message in raw.deliveries(5)] == ["high"] * 5
    raw.expect("basic.cancel-ok")


def test_a_consumer_does_not_get_what_was_dropped_before_its_channel_started_it(raw):
    raw.queue("q", {"x-max-length": 1}, durable=True)
    publishes = [frame for body in (b"old", b"new") for frame in raw.message_frames("", "q", body, delivery_mode=2)]
    raw.connection.write(*publishes, method_frame(raw.number, "basic.consume", queue="q", no_ack=True))
    raw.expect("basic.consume-ok")
    assert bodies(raw.deliveries(1)) == [b"new"]


def test_a_full_shared_prefetch_holds_up_consumers_that_do_not_acknowledge(raw):
    raw.call("basic.qos", prefetch_count=1, shared=True)
    raw.fill(raw.queue("acked"), 1)
    raw.fill(raw.queue("unacked"), 2)
    raw.consume("acked")
    (held,) = raw.deliveries(1)
    raw.consume("unacked", no_ack=True)
    raw.expect_silence()
    raw.send("basic.ack", tag=held.tag)
    assert bodies(raw.deliveries(2)) == [b"0", b"1"]


def test_a_prefetch_for_each_consumer_lifts_an_earlier_shared_one(raw):
    raw.fill(raw.queue("q"), 3)
    raw.call("basic.qos", prefetch_count=1, shared=True)
    raw.call("basic.qos", prefetch_count=2)
    raw.consume("q")
    assert bodies(raw.deliveries(2)) == [b"0", b"1"]
    raw.expect_silence()


def test_a_transaction_finds_its_queues_by_name_when_it_commits(raw):
    raw.call("tx.select")
    for queue in ("renewed", "gone"):
        raw.publish("", raw.queue(queue), mandatory=True)
        raw.call("queue.delete", queue=queue)
    raw.queue("renewed")
    raw.call("tx.commit")
    assert raw.expect("basic.return").routing_key == "gone"
    eventually(lambda: raw.depth("renewed"), 1)


@pytest.mark.parametrize("limit", [{"x-max-length": 0}, {"x-max-length-bytes": 3}], ids=["length", "bytes"])
def test_what_an_empty_queue_cannot_hold_is_refused_even_with_a_consumer_waiting(raw, limit):
    raw.consume(raw.queue("q", limit | {"x-overflow": "reject-publish"}))
    raw.call("confirm.select")
    raw.publish("", "q", b"four")
    assert raw.confirms(1) == ({1: False}, [])


def test_what_is_requeued_into_a_full_queue_is_dropped_even_with_a_consumer_waiting(raw):
    raw.call("basic.qos", prefetch_count=1)
    raw.consume(raw.queue("q", {"x-max-length": 1}))
    raw.publish("", "q", b"old")
    (old,) = raw.deliveries(1)
    raw.fill("q", 1)
    raw.send("basic.reject", tag=old.tag, requeue=True)
    assert bodies(raw.deliveries(1)) == [b"0"]


def test_a_get_does_not_count_what_has_expired_behind_its_message(raw):
    raw.fill(raw.queue("q"), 1)
    raw.publish("", "q", expiration="0")
    eventually(lambda: raw.depth("q"), 2)
    assert raw.get("q").message_count == 0


def test_a_transaction_reaches_a_queue_that_was_first_declared_before_its_commit(raw):
    raw.call("tx.select")
    raw.publish("", "late", headers={"CC": [raw.queue("early")]})
    raw.queue("late")
    raw.call("tx.commit")
    eventually(lambda: (raw.depth("early"), raw.depth("late")), (1, 1))


def test_what_overflows_and_expires_at_once_dies_of_overflowing(raw):
    raw.queue("q", {"x-max-length": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": raw.queue("dead")})
    raw.publish("", "q", expiration="0")
    eventually(lambda: raw.depth("dead"), 1)
    assert raw.get("dead").properties["headers"]["x-first-death-reason"] == "maxlen"


def test_a_message_with_many_copy_keys_arrives_once(raw):
    raw.call("queue.bind", queue=raw.queue("q"), exchange="amq.topic", routing_key="*.copy")
    raw.call("confirm.select")
    raw.publish("amq.topic", "", headers={"CC": [f"{index % 2000}.copy" for index in range(4000)]})
    raw.confirms(1)
    assert raw.depth("q") == 1


def test_the_default_exchange_is_no_alternate(raw):
    raw.call("exchange.declare", exchange="x", type="direct", arguments={"alternate-exchange": ""})
    raw.publish("x", raw.queue("q"), mandatory=True)
    assert raw.expect("basic.return").code == 312


def test_headers_match_numbers_by_value(raw):
    raw.call("queue.bind", queue=raw.queue("q"), exchange="amq.headers", arguments={"size": Typed("I", 1)})
    for body, size in ((b"other", Typed("d", 1.5)), (b"long", Typed("l", 1)), (b"double", Typed("d", 1.0))):
        raw.publish("amq.headers", "", body, headers={"size": size})
    assert bodies(raw.take("q") for _ in range(2)) == [b"long", b"double"]


def test_deaths_that_an_old_broker_listed_one_by_one_are_counted(raw):
    raw.queue("dead")
    raw.queue("q", {"x-message-ttl": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
    raw.publish("", "q", headers={"x-death": [{"queue": queue, "reason": "expired"} for queue in "abaa"]})
    deaths = raw.take("dead").headers["x-death"]
    assert sorted((death["queue"], death["count"]) for death in deaths) == [("a", 3), ("b", 1), ("q", 1)]


def test_a_get_from_a_quorum_queue_counts_deliveries_from_zero(raw):
    raw.fill(raw.queue("q", {"x-queue-type": "quorum"}, durable=True), 1)
    for count in range(2):
        message = raw.take("q", no_ack=False)
        assert message.headers == {"x-delivery-count": count}
        raw.send("basic.reject", tag=message.tag, requeue=True)


def test_frames_are_small_until_a_larger_size_is_agreed(broker):
    connection = broker.socket()
    connection.greet()
    connection.send_login(*broker.login, {"padding": "x" * 4096})
    with pytest.raises((wire.ConnectionClosed, wire.Disconnected)):
        connection.control.next()
