"""Where a message would go, and what became of one that was published."""

from contextlib import closing

import pika
from http_site import Site, message


def trace(site, exchange, key, headers=None):
    body = {"routing_key": key, "headers": headers or {}}
    answer = site.api.post(site.at("exchanges", exchange, "route"), body, details="true")
    assert site.api.post(site.at("exchanges", exchange, "route"), body) == {"queues": answer["queues"]}
    matched = sorted((each["source"], each["routing_key"], each["destination"]) for each in answer["bindings"])
    return answer["queues"], answer["delayed_by"], matched


def outcomes(site, exchange, node=0, **properties):
    body = message("k", properties=properties)
    answer = site.on(node).post(site.at("exchanges", exchange, "publish"), body, details="true")
    return {each["name"]: each["outcome"] for each in answer["destinations"]}


def test_only_the_bindings_that_matched_are_named(site, api):
    site.queue("all")
    site.exchange("x", "topic")
    site.exchange("orders", "fanout")
    site.bind("x", "all", "a")
    site.bind("x", "all", "a.#")
    site.bind("orders", "all")
    api.post(site.at("bindings", "e", "x", "e", "orders"), {"routing_key": "order.#"})
    api.post(site.at("bindings", "e", "orders", "e", "x"))

    through_orders = [("orders", "", "all"), ("orders", "", "x"), ("x", "order.#", "orders")]
    assert trace(site, "x", "order.x") == (["all"], [], through_orders)
    assert trace(site, "x", "a.b") == (["all"], [], [("x", "a.#", "all")])
    assert trace(site, "x", "b") == ([], [], [])


def test_the_key_decides_behind_a_delay(site, api):
    api.put(site.at("exchanges", "later"), {"type": "x-delayed-message", "arguments": {"x-delayed-type": "direct"}})
    site.queue("due")
    site.bind("later", "due", "k")

    assert trace(site, "later", "k", {"x-delay": 5000}) == (["due"], ["later"], [("later", "k", "due")])
    assert trace(site, "later", "other", {"x-delay": 5000}) == ([], ["later"], [])
    assert trace(site, "later", "k") == (["due"], [], [("later", "k", "due")])
    assert outcomes(site, "later", headers={"x-delay": 60000}) == {"later": "taken"}


def test_a_publish_says_what_each_queue_did_with_it(site, api):
    site.exchange("fan", "fanout")
    assert outcomes(site, "fan") == {}
    site.queue("full", {"x-max-length": 1, "x-overflow": "reject-publish"}, node=0)
    site.queue("once", {"x-message-deduplication": True}, node=1)
    site.queue("roomy", node=2)
    for queue in ("full", "once", "roomy"):
        site.bind("fan", queue)
    same = {"headers": {"x-deduplication-header": "one"}}

    assert outcomes(site, "fan", **same) == {"full": "taken", "once": "taken", "roomy": "taken"}
    for node in (0, 1):
        assert outcomes(site, "fan", node, **same) == {"full": "refused", "once": "duplicate", "roomy": "taken"}
    refusal = api.expect(400, "POST", site.at("exchanges", "fan", "publish"), message("k")).json()["reason"]
    assert refusal.endswith("Refused by queue 'full'. Taken by queue 'once', queue 'roomy'.")
    assert api.post(site.at("exchanges", "amq.default", "publish"), message("once", properties=same)) == {
        "routed": True
    }
    assert [len(site.drain(queue)) for queue in ("full", "once", "roomy")] == [1, 2, 4]


def test_duplicates_among_other_publishes_are_committed_like_them(site):
    site.queue("once", {"x-message-deduplication": True}, node=1)
    channel = site.connect(0).channel()
    channel.tx_select()
    for number in (1, 1, 2, 3, 2, 2, 4, 1):
        channel.basic_publish("", "once", str(number), pika.BasicProperties(headers={"x-deduplication-header": number}))
    channel.tx_commit()
    assert site.drain("once") == ["1", "2", "3", "4"]


def test_level_1_says_what_it_cannot_tell(start_cluster):
    with closing(Site(start_cluster(2, env={"WARREN_HOLD_LEVEL": "true"}))) as site:
        site.queue("once", {"x-message-deduplication": True}, node=1)
        site.bind("amq.fanout", "once")
        site.channel(1).basic_consume("once", lambda *_: None)
        for _ in range(2):
            assert outcomes(site, "amq.fanout", headers={"x-deduplication-header": 1}) == {"once": "taken_or_duplicate"}
        assert [consumer["messages_unacknowledged"] for consumer in site.api.get(site.at("consumers"))] == [None]
