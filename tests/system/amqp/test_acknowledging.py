"""Ack, nack, reject, recover, and what returns to the queue."""

import pytest
from amqp_support import channel_error, connection_error, eventually


@pytest.fixture
def holding(raw):
    """A channel that holds messages 0 to 2 unacknowledged, with tags 1 to 3. Message 3 is still ready."""
    raw.queue("q")
    raw.fill("q", 4)
    assert [raw.get("q", no_ack=False).tag for _ in range(3)] == [1, 2, 3]
    return raw


def contents(channel, count):
    eventually(lambda: channel.depth("q"), count)
    return [(m.body, m.redelivered) for m in iter(lambda: channel.get("q"), None)]


def test_multiple_ack_settles_up_to_the_tag_and_close_requeues_the_rest(holding):
    holding.send("basic.ack", tag=2, multiple=True)
    holding.close()
    assert contents(holding.connection.channel(), 2) == [(b"2", True), (b"3", False)]


def test_second_ack_of_a_tag_closes_the_channel(holding):
    holding.send("basic.ack", tag=2)
    holding.send("basic.ack", tag=2)
    with channel_error(406) as caught:
        holding.sync()
    assert caught.value.failed_method == (60, 80)
    assert contents(holding.connection.channel(), 3) == [(b"0", True), (b"2", True), (b"3", False)]


def test_multiple_nack_requeues_at_the_front_in_order(holding):
    holding.send("basic.nack", tag=2, multiple=True, requeue=True)
    assert contents(holding, 3) == [(b"0", True), (b"1", True), (b"3", False)]


def test_reject_drops_or_requeues_one_message(holding):
    holding.send("basic.reject", tag=1, requeue=False)
    holding.send("basic.reject", tag=3, requeue=True)
    assert contents(holding, 2) == [(b"2", True), (b"3", False)]


def test_lost_connection_requeues(broker, holding):
    holding.connection.drop()
    assert contents(broker.raw().channel(), 4) == [(b"0", True), (b"1", True), (b"2", True), (b"3", False)]


def test_recover_redelivers_under_new_tags(raw):
    raw.queue("q")
    raw.fill("q", 2)
    raw.consume("q")
    raw.deliveries(2)
    raw.call("basic.recover", requeue=True)
    assert [(m.body, m.tag, m.redelivered) for m in raw.deliveries(2)] == [(b"0", 3, True), (b"1", 4, True)]
    with connection_error(540):
        raw.call("basic.recover", requeue=False)
