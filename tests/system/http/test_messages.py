"""Publishing and getting by hand, beyond the usual case."""

import base64

import pytest
from http_site import has, message

from support import wait_for


def test_binary_payload_comes_back_as_base64_and_can_be_cut_short(site, api):
    site.queue("q")
    payload = base64.b64encode(b"\xff\x00\xfe\x01").decode()
    api.post(site.at("exchanges", "amq.default", "publish"), message("q", payload, payload_encoding="base64"))
    has(site.take("q", ackmode="ack_requeue_true")[0], payload=payload, payload_encoding="base64", properties={})
    has(site.take("q", truncate=1)[0], payload="/w==", payload_bytes=4, redelivered=True)


def test_large_message_is_published(site):
    site.queue("q")
    assert site.publish("q", "x" * 3_000_000)
    assert site.take("q", truncate=0)[0]["payload_bytes"] == 3_000_000


@pytest.mark.parametrize(
    "change, culprit",
    [
        ({"routing_key": None}, "routing_key"),
        ({"routing_key": "k" * 256}, "255"),
        ({"payload": 7}, "payload"),
        ({"payload_encoding": "hex"}, "payload_encoding"),
        ({"payload": "!", "payload_encoding": "base64"}, "base64"),
        ({"properties": {"expiration": "soon"}}, "expiration"),
        ({"properties": {"user_id": "someone else"}}, "user_id"),
        ({"properties": {"headers": {"long": "x" * 140_000}}}, "max-frame-size"),
        ({"unread": [0] * 200_001}, "200000 values"),
    ],
)
def test_bad_publish_is_refused_by_name(site, api, change, culprit):
    refusal = api.expect(400, "POST", site.at("exchanges", "amq.direct", "publish"), message("k") | change)
    assert culprit in refusal.json()["reason"]


def test_publish_takes_an_unknown_delivery_mode_and_a_reply_name_as_they_are(site):
    site.queue("q")
    properties = {"delivery_mode": 3, "reply_to": "amq.rabbitmq.reply-to"}
    assert site.publish("q", properties=properties)
    assert site.take("q")[0]["properties"] == properties


def test_get_shows_the_delivery_count(site):
    site.queue("q", {"x-delivery-limit": 5})
    site.publish("q")
    channel = site.channel(0)
    channel.basic_reject(channel.basic_get("q")[0].delivery_tag, requeue=True)
    wait_for(lambda: channel.queue_declare("q", passive=True).method.message_count == 1, "the requeue")
    assert site.take("q")[0]["properties"] == {"headers": {"x-delivery-count": 1}}


def test_publish_obeys_the_message_size_limit(start_cluster):
    api = start_cluster(1, "--max-message-size", "4096")[0].api
    where = "exchanges/%2F/amq.direct/publish"
    assert api.post(where, message("k", "x" * 4096)) == {"routed": False}
    assert "max-message-size" in api.request("POST", where, message("k", "x" * 4097)).json()["reason"]


def test_bad_get_takes_nothing(site, api):
    site.queue("q")
    site.publish("q")
    for body in ({"count": 1, "ackmode": "maybe"}, {"ackmode": "ack_requeue_false"}):
        api.expect(400, "POST", site.at("queues", "q", "get"), body)
    has(api.queue("q", site.vhost), messages_ready=1)


def test_full_queue_refuses_and_conditions_protect_a_queue(site, api):
    site.queue("q", {"x-max-length": 1, "x-overflow": "reject-publish"})
    assert site.publish("q")
    api.expect(400, "POST", site.at("exchanges", "amq.default", "publish"), message("q"))
    api.expect(400, "DELETE", site.at("queues", "q"), params={"if-empty": "true"})
    site.channel().basic_consume("q", lambda *_: None)
    api.expect(400, "DELETE", site.at("queues", "q"), params={"if-unused": "true"})


def test_exclusive_queue_is_left_to_its_connection(site, api):
    site.channel().queue_declare("mine", exclusive=True)
    has(api.queue("mine", site.vhost), exclusive=True)
    api.expect(400, "DELETE", site.at("queues", "mine"))
    api.expect(400, "POST", site.at("queues", "mine", "get"), {"count": 1, "ackmode": "ack_requeue_false"})


def test_routing_tester_publishes_nothing(site, api):
    site.queue("eu")
    site.queue("urgent")
    site.bind("amq.topic", "eu", "eu.#")
    site.bind("amq.headers", "urgent", arguments={"level": 9})
    assert api.post(site.at("exchanges", "amq.topic", "route"), {"routing_key": "eu.fr"}) == {"queues": ["eu"]}
    probe = {"routing_key": "", "headers": {"level": 9}}
    assert api.post(site.at("exchanges", "amq.headers", "route"), probe) == {"queues": ["urgent"]}
    assert site.drain("eu") == site.drain("urgent") == []


@pytest.mark.parametrize("key, arguments", [("a b/#~+%", {}), ("", {"x-match": "any", "n": 1}), ("größe", {"n": 2})])
def test_binding_is_deleted_by_its_key_whether_or_not_that_is_escaped_again(site, api, key, arguments):
    site.queue("q")
    between = site.at("bindings", "e", "amq.headers", "q", "q")
    for escaped_again in (True, False):
        location = site.bind("amq.headers", "q", key, arguments).headers["Location"]
        [binding] = api.get(between)
        api.delete(f"{between}/{location.split('/')[1] if escaped_again else binding['properties_key']}")
        assert api.get(between) == []
