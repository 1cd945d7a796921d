"""Confirms, returns and transactions."""

from amqp_support import channel_error, eventually
from amqp_wire import bodies


def test_each_publish_is_confirmed_exactly_once(raw):
    raw.queue("q", durable=True)
    raw.call("confirm.select")
    for index in range(300):
        raw.publish("", "q" if index % 3 else "nowhere", delivery_mode=1 + index % 2)
    assert raw.confirms(300) == (dict.fromkeys(range(1, 301), True), [])
    assert raw.depth("q") == 200


def test_unroutable_mandatory_message_is_returned_before_its_ack(raw):
    raw.call("confirm.select")
    raw.publish("amq.direct", "nowhere", b"m", mandatory=True, message_id="1")
    returned = raw.expect("basic.return")
    assert (returned.code, returned.text, returned.exchange, returned.routing_key) == (
        312,
        "NO_ROUTE",
        "amq.direct",
        "nowhere",
    )
    assert (returned.body, returned.properties) == (b"m", {"message_id": "1"})
    assert raw.expect("basic.ack").tag == 1


def test_publishes_take_effect_at_commit_and_not_after_rollback(raw):
    raw.queue("q")
    raw.call("tx.select")
    raw.publish("", "q", b"dropped")
    raw.call("tx.rollback")
    raw.publish("", "q", b"kept")
    assert raw.get("q") is None
    raw.call("tx.commit")
    assert raw.get("q").body == b"kept"
    assert raw.get("q") is None


def test_only_committed_acks_count(raw):
    raw.queue("q")
    raw.fill("q", 2)
    raw.call("tx.select")
    raw.send("basic.ack", tag=raw.get("q", no_ack=False).tag)
    raw.call("tx.commit")
    raw.send("basic.ack", tag=raw.get("q", no_ack=False).tag)
    raw.close()
    other = raw.connection.channel()
    eventually(lambda: other.depth("q"), 1)
    assert other.get("q").body == b"1"


def test_transactions_and_confirms_exclude_each_other(raw):
    for steps in (["tx.commit"], ["tx.rollback"], ["tx.select", "confirm.select"], ["confirm.select", "tx.select"]):
        channel = raw.connection.channel()
        for step in steps[:-1]:
            channel.call(step)
        with channel_error(406):
            channel.call(steps[-1])


def test_publish_to_a_full_and_a_free_queue_is_nacked_and_still_reaches_the_free_one(raw):
    raw.queue("full", {"x-max-length": 0, "x-overflow": "reject-publish"})
    raw.queue("free")
    for queue in ("full", "free"):
        raw.call("queue.bind", queue=queue, exchange="amq.fanout")
    raw.call("confirm.select")
    raw.publish("", "free", b"0")
    raw.publish("amq.fanout", "", b"1")
    raw.publish("", "free", b"2")
    assert raw.confirms(3)[0] == {1: True, 2: False, 3: True}
    assert bodies(raw.take("free") for _ in range(3)) == [b"0", b"1", b"2"]


def test_confirms_count_from_confirm_select(raw):
    raw.queue("q")
    raw.publish("", "q")
    raw.call("confirm.select")
    raw.publish("", "q")
    raw.call("confirm.select")
    raw.publish("", "q")
    assert raw.confirms(2) == ({1: True, 2: True}, [])


def test_rolled_back_ack_can_be_made_again(raw):
    raw.queue("q")
    raw.fill("q", 1)
    raw.call("tx.select")
    tag = raw.get("q", no_ack=False).tag
    raw.send("basic.ack", tag=tag)
    raw.call("tx.rollback")
    raw.send("basic.reject", tag=tag, requeue=True)
    assert raw.get("q") is None
    raw.call("tx.commit")
    assert raw.take("q").redelivered


def test_transaction_returns_at_commit(raw):
    raw.call("tx.select")
    raw.publish("", "nowhere", b"m", mandatory=True)
    raw.expect_silence()
    raw.send("tx.commit")
    assert [raw.next().name for _ in range(2)] == ["basic.return", "tx.commit-ok"]
