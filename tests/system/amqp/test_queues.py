"""Declaring, owning and deleting queues."""

from amqp_codec import method_frame
from amqp_support import channel_error, depth, publish


def test_server_named_queues(ch):
    first, second = (ch.queue_declare("", exclusive=True).method.queue for _ in range(2))
    assert first.startswith("amq.gen-") and second.startswith("amq.gen-") and first != second
    publish(ch, "", first)
    assert (depth(ch, first), depth(ch, second)) == (1, 0)


def test_redeclare_must_match(client):
    original = {"durable": True, "arguments": {"x-max-length": 5}}
    client.channel().queue_declare("q", **original)
    client.channel().queue_declare("q", **original)
    for change in (
        {"durable": False},
        {"auto_delete": True},
        {"arguments": {}},
        {"arguments": {"x-max-length": 6}},
        {"arguments": {"x-max-length": 5, "x-message-ttl": 1000}},
    ):
        with channel_error(406):
            client.channel().queue_declare("q", **{**original, **change})


def test_invalid_arguments_are_refused_and_create_nothing(broker, client):
    for arguments in (
        {"x-message-ttl": -1},
        {"x-message-ttl": "1000"},
        {"x-expires": 0},
        {"x-max-length": -1},
        {"x-overflow": "explode"},
        {"x-dead-letter-routing-key": "needs-an-exchange"},
    ):
        with channel_error(406):
            client.channel().queue_declare("q", arguments=arguments)
    assert not broker.exists("queue", "q")


def test_passive_declare_counts_ready_messages_and_consumers(raw):
    raw.queue("q", durable=True)
    raw.fill("q", 5)
    raw.call("basic.qos", prefetch_count=2)
    raw.consume("q")
    raw.deliveries(2)
    reply = raw.call("queue.declare", queue="q", passive=True)
    assert (reply.queue, reply.message_count, reply.consumer_count) == ("q", 3, 1)


def test_missing_things_give_404_except_to_delete(client, ch):
    ch.queue_declare("q")
    assert ch.queue_delete("absent").method.message_count == 0
    for action in (
        lambda c: c.queue_declare("absent", passive=True),
        lambda c: c.queue_purge("absent"),
        lambda c: c.queue_bind("absent", "amq.direct"),
        lambda c: c.queue_bind("q", "absent"),
        lambda c: c.basic_consume("absent", print),
    ):
        with channel_error(404):
            action(client.channel())


def test_exclusive_queue_is_locked_and_goes_with_its_connection(broker, client):
    owner = broker.client()
    owner.channel().queue_declare("q", exclusive=True)
    with channel_error(405):
        client.channel().queue_declare("q", exclusive=True)
    with channel_error(405):
        client.channel().basic_consume("q", print)
    owner.close()
    broker.assert_goes("queue", "q")


def test_auto_delete_queue_goes_with_its_last_consumer(broker, raw):
    raw.queue("q", auto_delete=True)
    raw.consume("q", "one")
    raw.consume("q", "two")
    raw.call("basic.cancel", consumer_tag="one")
    assert broker.exists("queue", "q")
    raw.call("basic.cancel", consumer_tag="two")
    broker.assert_goes("queue", "q")


def test_purge_and_conditional_delete(raw):
    raw.queue("q")
    raw.consume("q", "c")
    with channel_error(406):
        raw.connection.channel().call("queue.delete", queue="q", if_unused=True)
    raw.call("basic.cancel", consumer_tag="c")
    raw.fill("q", 3)
    with channel_error(406):
        raw.connection.channel().call("queue.delete", queue="q", if_empty=True)
    assert raw.call("queue.purge", queue="q").message_count == 3
    raw.fill("q", 2)
    assert raw.call("queue.delete", queue="q", if_unused=True).message_count == 2


def test_priority_queue_orders_by_priority_then_by_age(raw):
    raw.queue("q", {"x-max-priority": 5})
    raw.call("confirm.select")
    for index, priority in enumerate([1, 5, 0, 3, 5, 1]):
        raw.publish("", "q", b"%d" % index, priority=priority)
    raw.confirms(6)
    assert [raw.get("q").body for _ in range(6)] == [b"1", b"4", b"3", b"0", b"5", b"2"]


def test_no_wait_methods_take_effect_in_order(raw):
    raw.connection.write(
        method_frame(1, "exchange.declare", exchange="x", type="direct", nowait=True),
        method_frame(1, "queue.declare", queue="q", nowait=True),
        method_frame(1, "queue.bind", queue="q", exchange="x", routing_key="k", nowait=True),
        *raw.message_frames("x", "k", b"purged"),
        method_frame(1, "queue.purge", queue="q", nowait=True),
        *raw.message_frames("x", "k", b"kept"),
        method_frame(1, "basic.consume", queue="q", consumer_tag="c", nowait=True),
    )
    assert raw.expect("basic.deliver").body == b"kept"


def test_empty_names_stand_for_the_latest_queue(raw):
    name = raw.queue("")
    raw.call("queue.bind", exchange="amq.direct")
    raw.publish("amq.direct", name, b"m")
    assert raw.take("").body == b"m"


def test_line_breaks_are_dropped_from_names(raw):
    assert raw.queue("or\r\nders\n") == "orders"


def test_exclusive_queue_goes_when_its_connection_is_lost(broker, raw):
    raw.queue("q", exclusive=True)
    raw.connection.drop()
    broker.assert_goes("queue", "q")


def test_exclusive_name_is_free_as_soon_as_its_owner_has_closed(broker):
    for _ in range(5):
        connection = broker.raw()
        assert connection.channel().queue("q", exclusive=True) == "q"
        connection.control.call("connection.close", code=200)


def test_auto_delete_queue_can_be_declared_again_at_once(raw):
    for _ in range(10):
        raw.queue("q", auto_delete=True)
        raw.consume("q", "c", no_ack=True)
        raw.publish("", "q", b"m")
        assert raw.expect("basic.deliver").body == b"m"
        raw.call("basic.cancel", consumer_tag="c")
