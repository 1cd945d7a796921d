"""Declaring and deleting exchanges."""

from amqp_support import bound_queue, channel_error, connection_error, drain, publish


def test_a_new_vhost_has_the_standard_exchanges(ch):
    standard = {"direct": "direct", "fanout": "fanout", "topic": "topic", "headers": "headers", "match": "headers"}
    for name, kind in standard.items():
        ch.exchange_declare(f"amq.{name}", passive=True)
        ch.exchange_declare(f"amq.{name}", kind, durable=True)
    with channel_error(404):
        ch.exchange_declare("amq.absent", passive=True)


def test_amq_prefix_is_reserved(client):
    with channel_error(403):
        client.channel().exchange_declare("amq.mine", "direct")
    with channel_error(403):
        client.channel().queue_declare("amq.mine")
    with channel_error(403):
        client.channel().exchange_delete("amq.direct")


def test_default_exchange_routes_by_queue_name_and_takes_no_bindings(ch):
    ch.queue_declare("q")
    publish(ch, "", "q", b"m")
    assert drain(ch, "q") == [b"m"]
    with channel_error(403):
        ch.queue_bind("q", "", "other")


def test_redeclare_must_match(client):
    client.channel().exchange_declare("x", "direct")
    client.channel().exchange_declare("x", "direct")
    for change in ({"exchange_type": "topic"}, {"durable": True}, {"auto_delete": True}, {"internal": True}):
        with channel_error(406):
            client.channel().exchange_declare("x", **{"exchange_type": "direct", **change})


def test_unknown_type_is_refused(ch):
    with connection_error(503):
        ch.exchange_declare("x", "no-such-type")


def test_publish_to_a_missing_exchange_closes_the_channel(ch):
    with channel_error(404):
        publish(ch, "absent", "k")


def test_internal_exchange_is_fed_only_by_other_exchanges(ch):
    ch.exchange_declare("inner", "fanout", internal=True)
    ch.exchange_bind("inner", "amq.fanout")
    bound_queue(ch, "q", "inner")
    publish(ch, "amq.fanout", "", b"m")
    assert drain(ch, "q") == [b"m"]
    with channel_error(403):
        publish(ch, "inner", "")


def test_auto_delete_exchange_goes_with_its_last_binding(broker, ch):
    ch.exchange_declare("x", "direct", auto_delete=True)
    bound_queue(ch, "q", "x", "a")
    ch.queue_bind("q", "x", "b")
    ch.queue_unbind("q", "x", "a")
    assert broker.exists("exchange", "x")
    ch.queue_unbind("q", "x", "b")
    broker.assert_goes("exchange", "x")


def test_delete_if_unused_and_repeated_delete(broker, client, ch):
    ch.exchange_declare("x", "direct")
    bound_queue(ch, "q", "x", "k")
    with channel_error(406):
        client.channel().exchange_delete("x", if_unused=True)
    ch.exchange_delete("x")
    ch.exchange_delete("x")
    assert not broker.exists("exchange", "x")
