"""Exchanges, queues, bindings, and moving messages by hand."""

import pytest
from http_site import eventually, has, pump


def test_new_vhost_has_the_standard_exchanges(site, api):
    kinds = {x["name"]: x["type"] for x in api.get(site.at("exchanges"))}
    has(
        kinds,
        **{
            "": "direct",
            "amq.direct": "direct",
            "amq.fanout": "fanout",
            "amq.topic": "topic",
            "amq.headers": "headers",
            "amq.match": "headers",
        },
    )
    has(api.get(site.at("exchanges", "amq.default")), name="", durable=True)
    api.expect(401, "DELETE", site.at("exchanges", "amq.direct"))
    api.expect(404, "DELETE", site.at("exchanges", "amq.none"))


def test_exchange_lifecycle(site, api):
    where = site.at("exchanges", "x")
    body = {
        "type": "topic",
        "durable": True,
        "auto_delete": False,
        "internal": True,
        "arguments": {"alternate-exchange": "spare"},
    }
    api.expect(400, "PUT", where, {"type": "no-such-type"})
    api.expect(201, "PUT", where, body)
    api.expect(204, "PUT", where, body)
    assert "inequivalent arg 'type'" in api.expect(400, "PUT", where, {**body, "type": "direct"}).json()["reason"]
    has(api.get(where), name="x", vhost=site.vhost, **body)
    api.delete(where)
    api.expect(404, "GET", where)


def test_queue_lifecycle(site, api, nodes):
    where = site.at("queues", "q")
    body = {"durable": True, "auto_delete": False, "arguments": {"x-message-ttl": 60000}}
    api.expect(201, "PUT", where, body)
    api.expect(204, "PUT", where, body)
    refusal = api.expect(400, "PUT", where, {**body, "durable": False}).json()
    assert refusal["error"] == "bad_request" and "inequivalent arg 'durable'" in refusal["reason"]
    has(api.get(where), name="q", vhost=site.vhost, exclusive=False, type="classic", node=nodes[0], **body)
    api.delete(where)
    api.expect(404, "GET", where)


def test_binding_is_addressed_by_its_properties_key(site, api):
    site.exchange("x")
    site.queue("q")
    assert site.bind("x", "q", "orders").headers["Location"].endswith("q/orders")
    site.bind("x", "q", "")
    listed = api.get(site.at("queues", "q", "bindings"))
    assert sorted((b["source"], b["routing_key"], b["properties_key"]) for b in listed) == [
        ("", "q", "q"),
        ("x", "", "~"),
        ("x", "orders", "orders"),
    ]
    where = site.at("bindings", "e", "x", "q", "q", "orders")
    has(api.get(where), source="x", destination="q", destination_type="queue", vhost=site.vhost, arguments={})
    api.delete(where)
    assert not site.publish("orders", exchange="x")
    api.expect(404, "POST", site.at("bindings", "e", "x", "q", "absent"), {"routing_key": "k"})


def test_exchange_to_exchange_binding(site, api):
    site.exchange("front", "topic")
    site.exchange("back", "fanout")
    site.queue("q")
    site.bind("back", "q")
    api.expect(201, "POST", site.at("bindings", "e", "front", "e", "back"), {"routing_key": "eu.*"})
    [link] = api.get(site.at("exchanges", "front", "bindings", "source"))
    has(link, destination="back", destination_type="exchange", routing_key="eu.*")
    assert api.get(site.at("exchanges", "back", "bindings", "destination")) == [link]
    assert site.publish("eu.paris", "yes", "front") and not site.publish("us.reno", "no", "front")
    assert site.drain("q") == ["yes"]


def test_get_describes_the_message(site):
    site.queue("q")
    site.bind("amq.direct", "q", "k")
    properties = {"delivery_mode": 2, "content_type": "text/plain", "headers": {"attempt": 3}}
    assert site.publish("k", "héllo", "amq.direct", properties) is True
    site.publish("k", "second", "amq.direct")
    [first] = site.take("q", 1)
    has(
        first,
        payload="héllo",
        payload_encoding="string",
        payload_bytes=6,
        exchange="amq.direct",
        routing_key="k",
        redelivered=False,
        message_count=1,
        properties=properties,
    )


@pytest.mark.parametrize(
    "ackmode, left",
    [
        ("ack_requeue_true", ["0", "1", "2"]),
        ("reject_requeue_true", ["0", "1", "2"]),
        ("ack_requeue_false", ["2"]),
        ("reject_requeue_false", ["2"]),
    ],
)
def test_get_ackmode(site, ackmode, left):
    site.queue("q")
    site.fill("q", 3)
    assert [m["payload"] for m in site.take("q", 2, ackmode)] == ["0", "1"]

    def check():
        assert [m["payload"] for m in site.take("q", 9, "ack_requeue_true")] == left

    eventually(check)


def test_purge(site, api):
    site.queue("q")
    site.fill("q", 5)
    api.delete(site.at("queues", "q", "contents"))
    site.publish("q", "after")
    assert site.drain("q") == ["after"]


def test_queue_reports_its_depth_and_consumers(site):
    site.queue("q")
    site.fill("q", 5)
    channel, held = site.channel(1), []
    channel.basic_qos(prefetch_count=2)
    channel.basic_consume("q", lambda *delivery: held.append(delivery))
    pump(channel.connection, lambda: len(held) == 2)
    queue = site.await_queue(
        "q",
        node=2,
        messages=5,
        messages_ready=3,
        messages_unacknowledged=2,
        message_bytes=5,
        messages_persistent=5,
        consumers=1,
        state="running",
    )
    assert isinstance(queue["messages_details"]["rate"], (int, float)) and queue["memory"] > 0
