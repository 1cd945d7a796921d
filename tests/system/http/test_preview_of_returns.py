"""A preview counts the messages that are on their way: dead letters that wait and deliveries that return."""

import pytest
from http_site import has, pump

from support import path_of, wait_for


def consequences(api, method, path, body=None):
    answer = api.post("preview", {"method": method, "path": f"/api/{path}", "body": body})
    return {each["kind"]: each for each in answer["consequences"]}


def declare(site, name, **arguments):
    arguments = {f"x-{key.replace('_', '-')}": value for key, value in arguments.items()}
    site.api.put(site.at("queues", name), {"durable": True, "arguments": arguments})


def get(site, queue, count, ackmode):
    return site.api.post(site.at("queues", queue, "get"), {"count": count, "ackmode": ackmode})


def test_dead_letters_that_wait_are_counted_and_are_dropped_with_their_target(site):
    declare(site, "dead", max_length=0, overflow="reject-publish")
    declare(site, "orders", dead_letter_exchange="", dead_letter_routing_key="dead")
    site.fill("orders", 5)
    get(site, "orders", 5, "reject_requeue_false")

    def account():
        return site.api.get(site.at("queues", "orders"))["account"]

    wait_for(lambda: account()["here"]["leaving"] == 5, "the dead letters to wait")

    assert consequences(site.api, "DELETE", site.at("queues", "orders"))["queues_deleted"]["messages"] == 5
    site.api.request("DELETE", site.at("queues", "dead"))
    wait_for(lambda: account()["here"]["leaving"] == 0, "the dead letters to leave")
    assert account()["dropped"]["rejected"] == 5


def test_a_requeue_may_use_up_a_delivery_limit(site):
    declare(site, "orders", delivery_limit=0)
    site.fill("orders", 3)

    look = {"count": 2, "ackmode": "ack_requeue_true"}
    dropped = consequences(site.api, "POST", site.at("queues", "orders", "get"), look)["messages_dropped"]
    assert (dropped["messages"], dropped["precision"]) == (2, "at_most")


def test_deliveries_that_return_may_overflow(site):
    declare(site, "orders", max_length=10)
    site.fill("orders", 10)
    user, _ = login = site.user()
    site.connect(login=login).channel().basic_consume("orders", lambda *_: None)
    site.await_queue("orders", messages_unacknowledged=10)

    tighter = {"pattern": "^orders$", "definition": {"max-length": 2}}
    assert (
        consequences(site.api, "PUT", site.at("operator-policies", "p"), tighter)["messages_dropped"]["messages"] == 8
    )

    for _ in range(3):
        site.api.post(
            site.at("exchanges", "amq.default", "publish"),
            {"routing_key": "orders", "properties": {}, "payload": "more", "payload_encoding": "string"},
        )
    site.await_queue("orders", messages_unacknowledged=13)
    closing = path_of("connections", "username", user)
    wait_for(lambda: "messages_dropped" in consequences(site.api, "DELETE", closing), "the consumer to be listed")
    assert consequences(site.api, "DELETE", closing)["messages_dropped"]["messages"] == 3


@pytest.mark.parametrize("way", ["get", "cancelled consumer"])
def test_closing_a_connection_returns_what_no_consumer_holds(site, way):
    declare(site, "orders", delivery_limit=0)
    site.fill("orders", 5)
    site.connect().channel().basic_get("orders")
    user, _ = login = site.user()
    channel = site.connect(1, login).channel()
    if way == "get":
        channel.basic_get("orders")
        channel.basic_get("orders")
    else:
        held = []
        channel.basic_qos(prefetch_count=2)
        tag = channel.basic_consume("orders", lambda *delivery: held.append(delivery))
        pump(channel.connection, lambda: len(held) == 2)
        channel.basic_cancel(tag)
    site.await_queue("orders", messages_unacknowledged=3)

    closing = path_of("connections", "username", user)
    assert consequences(site.api, "DELETE", closing)["messages_dropped"]["messages"] == 2
    site.api.delete(closing)
    site.await_queue("orders", messages=3)


def test_a_limit_in_bytes_gets_a_bound_that_uneven_sizes_cannot_break(site):
    declare(site, "orders")
    site.fill("orders", 9)
    site.publish("orders", "x" * 991)

    roomy = {"pattern": "", "definition": {"max-length-bytes": 1000}}
    assert "messages_dropped" not in consequences(site.api, "PUT", site.at("policies", "p"), roomy)
    tight = {"pattern": "", "definition": {"max-length-bytes": 990}}
    [item] = consequences(site.api, "PUT", site.at("policies", "p"), tight)["messages_dropped"]["items"]
    has(item, messages=10, precision="at_most", detail="10 bytes over the limit")
    site.api.put(site.at("policies", "p"), tight)
    site.await_queue("orders", messages=0)
