"""The frames of one channel take effect in their order, even when they arrive together."""

from amqp_codec import method_frame
from amqp_wire import bodies


def names_of_next(channel, count):
    return [channel.next().name for _ in range(count)]


def test_an_ack_is_not_merged_past_a_later_return(raw):
    raw.call("confirm.select")
    raw.connection.write(*raw.message_frames("", "nowhere"), *raw.message_frames("", "nowhere", mandatory=True))
    first, _, second = raw.expect("basic.ack"), raw.expect("basic.return"), raw.expect("basic.ack")
    assert (first.tag, second.tag) == (1, 2)


def test_an_ack_that_is_due_precedes_the_answer_to_a_later_request(raw):
    raw.call("confirm.select")
    raw.connection.write(*raw.message_frames("", "nowhere"), method_frame(raw.number, "basic.qos"))
    assert names_of_next(raw, 2) == ["basic.ack", "basic.qos-ok"]


def test_acknowledgements_just_before_a_cancel_still_earn_deliveries(raw):
    raw.fill(raw.queue("q"), 9)
    raw.call("basic.qos", prefetch_count=3)
    raw.consume("q", "c")
    raw.deliveries(3)
    raw.connection.write(
        method_frame(raw.number, "basic.ack", tag=3, multiple=True),
        method_frame(raw.number, "basic.cancel", consumer_tag="c"),
    )
    assert bodies(raw.deliveries(3)) == [b"3", b"4", b"5"]
    raw.expect("basic.cancel-ok")


def test_a_requeue_does_not_take_the_room_of_an_earlier_publish(raw):
    raw.fill(raw.queue("q", {"x-max-length": 1, "x-overflow": "reject-publish"}), 1)
    held = raw.get("q", no_ack=False)
    raw.call("confirm.select")
    raw.connection.write(
        *raw.message_frames("", "q", b"new"), method_frame(raw.number, "basic.reject", tag=held.tag, requeue=True)
    )
    assert raw.confirms(1)[0] == {1: True}
