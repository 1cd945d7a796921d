"""Deduplication, delayed exchanges and retries, each through the death of its master."""

import time

from support import wait_for


def test_a_repeat_is_dropped_after_the_first_was_consumed_and_the_master_died(mirrored):
    mirrored.declare("q", {"x-message-deduplication": True})
    mirrored.publish("q", "first", message_id="a")
    assert mirrored.drain("q") == ["first"]
    mirrored.cluster["n1"].kill()

    mirrored.publish("q", "repeat", message_id="a")
    mirrored.publish("q", "repeat", message_id="b", headers={"x-deduplication-header": "a"})
    mirrored.publish("q", "new", message_id="b")
    for _ in range(2):
        mirrored.publish("q", "no id")
    assert mirrored.drain("q") == ["new", "no id", "no id"]

    mirrored.cluster.kill()
    mirrored.cluster.start()
    mirrored.reconnect()
    mirrored.publish("q", "repeat", message_id="b")
    mirrored.publish("q", "last", message_id="c")
    assert mirrored.drain("q") == ["last"]


def test_a_policy_bounds_the_window_of_ids(site):
    site.declare("q")
    site.api.set_policy("once", "^q$", {"message-deduplication": True, "cache-size": 2}, site.vhost)
    for message_id in "abbca":
        site.publish("q", message_id, message_id=message_id)
    assert site.drain("q") == list("abca")
    assert site.api.queue("q", site.vhost)["message_stats"]["drop_duplicate"] == 1


def test_delayed_messages_outlive_their_master_and_come_in_order_of_time(mirrored):
    mirrored.exchange("later", "x-delayed-message", {"x-delayed-type": "direct"})
    mirrored.declare("q")
    mirrored.channel.queue_bind("q", "later", "k")
    mirrored.publish("k", "at once", "later")
    assert mirrored.drain("q") == ["at once"]

    began = time.time()
    for body, delay in (("first", 4000), ("next year", 365 * 86_400_000), ("second", 4500)):
        mirrored.publish("k", body, "later", headers={"x-delay": delay})
    assert mirrored.api.get(mirrored.at("exchanges", "later"))["node"] == "n1"
    mirrored.cluster["n1"].kill()

    assert [mirrored.take("q")[2] for _ in range(2)] == [b"first", b"second"]
    assert time.time() - began >= 4.5
    wait_for(lambda: mirrored.api.get(mirrored.at("exchanges", "later"))["messages_delayed"] == 1)


def test_a_retried_message_waits_without_holding_up_others_and_is_given_up_at_the_limit(mirrored):
    mirrored.declare("failed")
    dead_letters = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "failed"}
    mirrored.declare("slow", {"x-delayed-retry-min": 600_000})
    mirrored.declare(
        "q", {"x-delayed-retry-min": 100, "x-delayed-retry-max": 200, "x-delivery-limit": 3} | dead_letters
    )
    mirrored.fill("slow", 2)
    mirrored.channel.basic_nack(mirrored.take("slow", auto_ack=False)[0].delivery_tag)
    assert mirrored.take("slow")[2] == b"1"

    mirrored.publish("q", "poison")
    mirrored.channel.basic_nack(mirrored.take("q", auto_ack=False)[0].delivery_tag)
    mirrored.cluster["n1"].kill()

    def fail_again():
        if method := mirrored.channel.basic_get("q")[0]:
            mirrored.channel.basic_nack(method.delivery_tag)
        return mirrored.depth("failed")

    wait_for(fail_again, "the message to be given up")
    _, properties, body = mirrored.take("failed")
    assert (body, properties.headers["x-death"][0]["reason"]) == (b"poison", "delivery_limit")
