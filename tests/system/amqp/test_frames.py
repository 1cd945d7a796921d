"""Framing, channel multiplexing, and what a malformed exchange of frames costs."""

import time

import pytest
from amqp_codec import BODY, frame, header_frame, method_frame
from amqp_support import channel_error, connection_error

PUBLISH = method_frame(1, "basic.publish", routing_key="q")
FATAL = {
    "unknown_frame_type": (501, frame(9, 1, b"abcd")),
    "wrong_frame_end": (501, method_frame(1, "tx.select")[:-1] + b"\x00"),
    "frame_above_frame_max": (501, PUBLISH + header_frame(1, 9000) + frame(BODY, 1, bytes(9000))),
    "method_on_unopened_channel": (504, method_frame(7, "queue.declare", queue="q")),
    "channel_opened_twice": (504, method_frame(1, "channel.open")),
    "body_without_header": (505, PUBLISH + frame(BODY, 1, b"abc")),
    "method_inside_a_message": (505, PUBLISH + header_frame(1, 3) + method_frame(1, "tx.select")),
    "immediate_flag": (540, method_frame(1, "basic.publish", routing_key="q", immediate=True) + header_frame(1, 0)),
}


@pytest.mark.parametrize("case", FATAL)
def test_closes_the_connection(broker, case):
    code, octets = FATAL[case]
    channel = broker.raw(frame_max=8192).channel()
    channel.connection.write(octets)
    with connection_error(code):
        channel.next()


def test_messages_of_two_channels_may_interleave_frame_by_frame(broker):
    connection = broker.raw(frame_max=8192)
    one, two = connection.channel(), connection.channel()
    one.queue("a")
    one.queue("b")
    first = one.message_frames("", "a", b"a" * 20000, message_id="first")
    second = two.message_frames("", "b", b"b" * 20000, message_id="second")
    connection.write(*(part for pair in zip(first, second, strict=True) for part in pair))
    a, b = one.take("a"), two.take("b")
    assert (a.body, a.properties) == (b"a" * 20000, {"message_id": "first"})
    assert (b.body, b.properties) == (b"b" * 20000, {"message_id": "second"})


def test_frames_may_arrive_one_octet_at_a_time(raw):
    raw.queue("q")
    for octet in b"".join(raw.message_frames("", "q", b"slowly", app_id="drip")):
        raw.connection.write(bytes([octet]))
        time.sleep(0.001)
    message = raw.take("q")
    assert (message.body, message.properties) == (b"slowly", {"app_id": "drip"})


def test_channel_error_names_the_method_and_spares_the_connection(raw):
    sibling = raw.connection.channel()
    with channel_error(404) as caught:
        raw.get("absent")
    assert caught.value.failed_method == (60, 70)
    assert sibling.queue("q") == "q"
    assert raw.connection.channel(raw.number).depth("q") == 0
