"""Consumers, prefetch and direct reply-to."""

from amqp_support import channel_error, connection_error, eventually
from amqp_wire import bodies

REPLY_TO = "amq.rabbitmq.reply-to"


def test_get_reports_tag_route_and_what_is_left(raw):
    raw.queue("q")
    raw.fill("q", 2)
    seen = [
        (m.body, m.tag, m.message_count, m.redelivered, m.exchange, m.routing_key) for m in (raw.get("q"), raw.get("q"))
    ]
    assert seen == [(b"0", 1, 1, False, "", "q"), (b"1", 2, 0, False, "", "q")]
    assert raw.get("q") is None


def test_consumers_take_turns(raw):
    raw.queue("q")
    tags = [raw.consume("q", no_ack=True) for _ in range(3)]
    assert len(set(tags)) == 3 and all(tag.startswith("amq.ctag-") for tag in tags)
    raw.fill("q", 9)
    owner = {int(m.body): m.consumer_tag for m in raw.deliveries(9)}
    assert {owner[index] for index in range(3)} == set(tags)
    assert all(owner[index] == owner[index % 3] for index in range(9))


def test_cancel_stops_deliveries_and_accepts_an_unknown_tag(raw):
    raw.queue("q")
    raw.consume("q", "c")
    assert raw.call("basic.cancel", consumer_tag="c").consumer_tag == "c"
    assert raw.call("basic.cancel", consumer_tag="unknown").consumer_tag == "unknown"
    raw.fill("q", 1)
    raw.expect_silence()
    assert raw.depth("q") == 1


def test_consumer_is_told_when_its_queue_is_deleted(broker, raw):
    raw.queue("q")
    raw.consume("q", "c")
    broker.raw().channel().call("queue.delete", queue="q")
    cancel = raw.expect("basic.cancel")
    assert (cancel.consumer_tag, cancel.nowait) == ("c", True)
    raw.queue("q")
    assert raw.consume("q", "c") == "c"


def test_reused_consumer_tag_closes_the_connection(raw):
    raw.queue("q")
    raw.consume("q", "c")
    with connection_error(530):
        raw.consume("q", "c")


def test_exclusive_consumer_keeps_others_out(raw):
    raw.queue("q")
    raw.consume("q", "c", exclusive=True)
    with channel_error(403):
        raw.connection.channel().consume("q")
    raw.call("basic.cancel", consumer_tag="c")
    raw.consume("q")
    with channel_error(403):
        raw.connection.channel().consume("q", exclusive=True)


def test_prefetch_is_per_consumer(raw):
    raw.queue("q")
    raw.fill("q", 10)
    raw.call("basic.qos", prefetch_count=2)
    raw.consume("q", "a")
    raw.consume("q", "b")
    first = raw.deliveries(4)
    assert sorted(m.consumer_tag for m in first) == ["a", "a", "b", "b"]
    raw.expect_silence()
    raw.send("basic.ack", tag=first[3].tag)
    assert raw.expect("basic.deliver").consumer_tag == first[3].consumer_tag


def test_global_prefetch_is_shared_by_the_channel(raw):
    for queue in "ab":
        raw.queue(queue)
        raw.fill(queue, 2)
    raw.call("basic.qos", prefetch_count=3, shared=True)
    raw.consume("a")
    raw.consume("b")
    raw.deliveries(3)
    raw.expect_silence()
    raw.send("basic.ack", tag=1)
    assert raw.expect("basic.deliver").tag == 4


def test_single_active_consumer_hands_over_on_cancel(raw):
    raw.queue("q", {"x-single-active-consumer": True})
    raw.consume("q", "first", no_ack=True)
    raw.consume("q", "second", no_ack=True)
    raw.fill("q", 4)
    assert {m.consumer_tag for m in raw.deliveries(4)} == {"first"}
    raw.call("basic.cancel", consumer_tag="first")
    raw.fill("q", 2)
    assert {m.consumer_tag for m in raw.deliveries(2)} == {"second"}


def test_higher_priority_consumer_is_served_until_it_is_full(raw):
    raw.queue("q")
    raw.call("basic.qos", prefetch_count=3)
    raw.consume("q", "low")
    raw.consume("q", "high", arguments={"x-priority": 10})
    raw.fill("q", 5)
    received = raw.deliveries(5)
    assert bodies(m for m in received if m.consumer_tag == "high") == [b"0", b"1", b"2"]


def test_direct_reply_to_round_trip(broker, raw):
    server = broker.raw().channel()
    server.queue("rpc")
    tag = raw.consume(REPLY_TO, no_ack=True)
    raw.publish("", "rpc", b"ping", reply_to=REPLY_TO, correlation_id="7")
    request = server.take("rpc").properties
    assert request["reply_to"].startswith(REPLY_TO + ".")
    server.publish("", request["reply_to"], b"pong", correlation_id=request["correlation_id"])
    reply = raw.expect("basic.deliver")
    assert (reply.body, reply.consumer_tag, reply.properties) == (b"pong", tag, {"correlation_id": "7"})


def test_direct_reply_to_needs_a_no_ack_consumer_first(raw):
    with channel_error(406):
        raw.connection.channel().consume(REPLY_TO)
    raw.publish("", "rpc", reply_to=REPLY_TO)
    with channel_error(406):
        raw.sync()


def test_global_prefetch_changes_for_running_consumers(raw):
    raw.queue("q")
    raw.fill("q", 10)
    raw.call("basic.qos", prefetch_count=1, shared=True)
    raw.consume("q")
    raw.deliveries(1)
    raw.call("basic.qos", prefetch_count=4, shared=True)
    raw.deliveries(3)
    raw.call("basic.qos", prefetch_count=2, shared=True)
    raw.send("basic.ack", tag=2, multiple=True)
    raw.expect_silence()
    raw.call("basic.qos", prefetch_count=0, shared=True)
    assert bodies(raw.deliveries(6)) == [b"%d" % index for index in range(4, 10)]


def test_global_prefetch_is_not_wasted_on_an_empty_queue_nor_kept_by_a_full_one(raw):
    raw.call("basic.qos", prefetch_count=1, shared=True)
    for queue in ("empty", "a", "b"):
        raw.queue(queue)
        raw.consume(queue, queue)
    raw.fill("a", 20)
    raw.fill("b", 20)
    order = []
    for _ in range(40):
        message = raw.expect("basic.deliver")
        order.append(message.consumer_tag)
        raw.send("basic.ack", tag=message.tag)
    assert set(order[:10]) == {"a", "b"}


def test_both_prefetches_hold_at_once(raw):
    raw.queue("q")
    raw.fill("q", 10)
    raw.call("basic.qos", prefetch_count=2)
    raw.call("basic.qos", prefetch_count=3, shared=True)
    raw.consume("q", "a")
    raw.deliveries(2)
    raw.consume("q", "b")
    assert raw.expect("basic.deliver").consumer_tag == "b"
    raw.expect_silence()


def test_new_prefetch_is_for_new_consumers_only(raw):
    raw.queue("q")
    raw.fill("q", 5)
    raw.call("basic.qos", prefetch_count=1)
    raw.consume("q")
    raw.deliveries(1)
    raw.call("basic.qos", prefetch_count=3)
    raw.expect_silence()


def test_cancelled_consumers_deliveries_can_still_be_settled(raw):
    raw.queue("q")
    raw.fill("q", 2)
    raw.consume("q", "c")
    raw.deliveries(2)
    raw.call("basic.cancel", consumer_tag="c")
    raw.send("basic.ack", tag=1)
    raw.send("basic.reject", tag=2, requeue=True)
    assert (raw.take("q").body, raw.get("q")) == (b"1", None)


def test_next_active_consumer_gets_the_requeued_messages_first(broker, raw):
    first = broker.raw().channel()
    first.queue("q", {"x-single-active-consumer": True})
    first.call("basic.qos", prefetch_count=2)
    first.consume("q")
    raw.consume("q", no_ack=True)
    raw.fill("q", 4)
    first.deliveries(2)
    first.close()
    assert bodies(raw.deliveries(4)) == [b"0", b"1", b"2", b"3"]


def test_reply_address_can_be_declared_while_its_client_is_there(broker, raw):
    server = broker.raw().channel()
    server.queue("rpc")
    tag = raw.consume(REPLY_TO, no_ack=True)
    raw.publish("", "rpc", reply_to=REPLY_TO)
    address = server.take("rpc").properties["reply_to"]
    assert server.call("queue.declare", queue=address, passive=True).consumer_count == 1
    raw.call("basic.cancel", consumer_tag=tag)
    with channel_error(404):
        server.call("queue.declare", queue=address, passive=True)


def test_more_than_any_window_holds_arrives_whole_and_in_order(broker, raw):
    raw.queue("q")
    raw.consume("q", no_ack=True)
    sent = [b"%06d" % index * 20_000 for index in range(100)]
    publisher = broker.raw().channel()
    for body in sent:
        publisher.publish("", "q", body)
    assert bodies(raw.deliveries(100)) == sent
    eventually(lambda: raw.depth("q"), 0)
