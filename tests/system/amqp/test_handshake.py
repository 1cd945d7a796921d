"""Opening, tuning, keeping alive and closing a connection."""

import time

import amqp_wire as wire
import pytest
from amqp_codec import PROTOCOL_HEADER, encode
from amqp_support import connection_error


def test_start_and_tune_offer_what_clients_look_for(broker):
    connection = broker.socket()
    start = connection.greet()
    assert (start.major, start.minor) == (0, 9)
    assert {"PLAIN", "AMQPLAIN"} <= set(start.mechanisms.split())
    assert "en_US" in start.locales.split()
    assert start.server_properties["product"] and start.server_properties["version"]
    offered = {name for name, value in start.server_properties["capabilities"].items() if value is True}
    assert offered >= {
        "authentication_failure_close",
        "basic.nack",
        "connection.blocked",
        "consumer_cancel_notify",
        "consumer_priorities",
        "direct_reply_to",
        "exchange_exchange_bindings",
        "per_consumer_qos",
        "publisher_confirms",
    }
    connection.send_login(*broker.login)
    tune = connection.control.expect("connection.tune")
    assert (tune.channel_max, tune.frame_max, tune.heartbeat) == (2047, 131072, 60)


def test_foreign_protocol_is_answered_with_a_header_and_a_close(broker):
    connection = broker.socket()
    connection.write(b"GET / HT")
    assert connection.read_to_end() == PROTOCOL_HEADER


def test_wrong_password_closes_with_403(broker):
    user, _ = broker.permit(broker.add_user())
    with connection_error(403):
        broker.raw(login=(user, "not the password"))


def test_amqplain_login(broker):
    connection = broker.socket()
    connection.greet()
    table = encode("F", {"LOGIN": broker.login[0], "PASSWORD": broker.login[1]})
    connection.control.send("connection.start-ok", mechanism="AMQPLAIN", response=table[4:], locale="en_US")
    assert connection.open(broker.vhost).channel().queue("q") == "q"


def test_unknown_vhost_closes_with_530(broker):
    connection = broker.socket()
    connection.greet()
    connection.send_login(*broker.login)
    with connection_error(530):
        connection.open(broker.vhost + "-absent")


def test_broker_sends_heartbeats_and_drops_a_silent_client(broker):
    connection = broker.raw(heartbeat=1)
    began = time.monotonic()
    with pytest.raises(wire.Disconnected):
        connection.control.next()
    assert time.monotonic() - began > 1.5
    assert connection.heartbeats >= 2


def test_channel_beyond_negotiated_channel_max_closes_with_530(broker):
    connection = broker.raw(channel_max=2)
    connection.channel()
    connection.channel()
    with connection_error(530):
        connection.channel()


def test_delivery_is_cut_to_the_consumers_frame_max(broker, raw):
    body = bytes(range(251)) * 400
    raw.queue("q")
    raw.publish("", "q", body)
    small = broker.raw(frame_max=8192)
    assert small.channel().take("q").body == body
    assert small.largest_frame <= 8192


def test_messages_sent_just_before_a_clean_close_are_kept(broker, raw):
    raw.queue("q")
    channel = broker.raw().channel()
    for index in range(200):
        channel.publish("", "q", b"%d" % index)
    channel.close()
    channel.connection.control.call("connection.close", code=200)
    raw.consume("q", no_ack=True)
    assert wire.bodies(raw.deliveries(200)) == [b"%d" % index for index in range(200)]


def test_secret_can_be_updated_and_flow_switched_on(broker, raw):
    raw.connection.control.call("connection.update-secret", secret=broker.login[1], reason="renewal")
    assert raw.call("channel.flow", active=True).active


@pytest.mark.parametrize("tuning", [{"frame_max": 100}, {"frame_max": 1 << 20}, {"channel_max": 5000}])
def test_tuning_beyond_the_offer_is_refused(broker, tuning):
    with pytest.raises((wire.ConnectionClosed, wire.Disconnected)):
        broker.raw(**tuning)


def test_client_without_the_capability_is_not_told_of_a_cancel(broker, raw):
    old = broker.raw(capabilities={}).channel()
    old.queue("q")
    old.consume("q")
    raw.call("queue.delete", queue="q")
    old.expect_silence()
