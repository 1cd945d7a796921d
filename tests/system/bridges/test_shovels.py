"""Shovels between two clusters that stay up."""

import json

import pika
import pytest
from bridge_support import Place, is_running, numbers, uri_of

from support import Api, path_of, wait_for
from support.certificates import Authority
from support.node import reserve_port

FULL = pika.BasicProperties(
    content_type="text/plain",
    headers={"n": 1, "nested": {"list": [b"\xff", "ü"]}},
    delivery_mode=2,
    priority=3,
    correlation_id="c",
    expiration="600000",
    message_id="m",
    timestamp=1_800_000_000,
    user_id="guest",
)


@pytest.mark.parametrize("direction", ["out", "in", "neither end", "both ends"])
def test_messages_arrive_whole_and_in_order(here, there, direction):
    source, source_uri, destination, destination_uri = {
        "out": (here, here.local_uri, there, there.uri),
        "in": (there, there.uri, here, here.local_uri),
        "neither end": (there, there.uri, there, there.uri),
        "both ends": (here, here.local_uri, here, here.local_uri),
    }[direction]
    bodies = [*numbers(40), "", "x" * 300_000]
    source.declare("a")
    source.publish("a", bodies, properties=FULL)

    here.shovel(source_uri, destination_uri, src_queue="a", dest_queue="b", src_prefetch_count=7)

    arrived = destination.take("b", len(bodies))
    assert [body.decode() for _, _, body in arrived] == bodies
    assert all(properties == FULL for _, properties, _ in arrived)
    shovel = here.shovel_when(lambda shovel: shovel.get("forwarded") == len(bodies))
    assert (shovel["state"], shovel["pending"], shovel["remaining"]) == ("running", 0, "unlimited")
    assert (shovel["src_queue"], shovel["dest_queue"], shovel["type"]) == ("a", "b", "dynamic")


def test_an_exchange_is_copied_with_headers_and_overrides_and_the_unroutable_are_counted(here, there):
    there.bind("amq.topic", "b", "order.paid")
    here.shovel(
        here.local_uri,
        there.uri,
        src_exchange="amq.topic",
        src_exchange_key="order.*",
        add_forward_headers=True,
        dest_add_timestamp_header=True,
        dest_publish_properties={"app_id": "copy"},
    )
    here.shovel_when(is_running)

    for key in ("order.lost", "other.paid", "order.paid"):
        here.publish(key, [key], exchange="amq.topic")

    [(method, properties, body)] = there.take("b", 1)
    assert (method.exchange, body, properties.app_id, properties.delivery_mode) == (
        "amq.topic",
        b"order.paid",
        "copy",
        2,
    )
    [hop] = properties.headers["x-shovelled"]
    assert (hop["shovel-name"], hop["src-exchange-key"]) == ("s", "order.*")
    assert hop["dest-uri"] == f"amqp://127.0.0.1:{there.node.amqp_port}/{there.vhost}"
    assert properties.headers["x-shovelled-timestamp"] > 1_700_000_000
    here.shovel_when(lambda shovel: (shovel.get("forwarded"), shovel.get("unroutable")) == (2, 1))


@pytest.mark.parametrize(("after", "moved"), [(5, 5), ("queue-length", 12), (0, 0)])
def test_a_counted_shovel_moves_exactly_so_many_and_deletes_itself(here, there, after, moved):
    there.declare("a")
    here.declare("b")
    there.publish("a", numbers(12))

    here.shovel(there.uri, here.local_uri, src_queue="a", dest_queue="b", src_delete_after=after, prefetch_count=3)

    wait_for(lambda: here.api.get(here.path("parameters/shovel")) == [], "the shovel to go")
    assert (here.counts("b"), there.counts("a")) == ((moved, 0), (12 - moved, 0))
    assert here.bodies("b", moved) + there.bodies("a", 12 - moved) == numbers(12)


def test_a_full_destination_stops_the_flow_and_costs_no_redelivery(here, there):
    here.declare("a", queue_type="quorum", delivery_limit=0)
    there.declare("b", max_length=4, overflow="reject-publish")
    here.publish("a", numbers(10))

    here.shovel(here.local_uri, there.uri, src_queue="a", dest_queue="b")

    shovel = here.shovel_when(lambda shovel: shovel.get("blocked_status") == "blocked" and shovel["forwarded"] == 4)
    assert "refuse" in shovel["blocked_reason"]
    wait_for(lambda: here.api.request("GET", "health/checks/bridges").status_code == 503)
    assert [there.bodies("b", 1)[0] for _ in range(10)] == numbers(10)
    here.shovel_when(lambda shovel: shovel["forwarded"] == 10 and shovel["blocked_status"] == "running")


def test_what_is_missing_at_the_destination_is_shown_and_loses_nothing(here, there):
    here.declare("a")
    here.publish("a", ["first"])
    here.shovel(here.local_uri, there.uri, src_queue="a", dest_exchange="later", reconnect_delay=1)

    shovel = here.shovel_when(lambda shovel: shovel["state"] == "terminated")
    assert "destination" in shovel["reason"]
    assert "no exchange 'later'" in shovel["reason"]
    assert here.counts("a") == (1, 0)

    here.shovel(here.local_uri, there.uri, src_queue="a", dest_queue="b")
    assert there.bodies("b", 1) == ["first"]
    there.api.delete(there.path("queues", "b"))
    here.publish("a", ["second"])
    assert there.bodies("b", 1) == ["second"]


@pytest.mark.parametrize("is_local", [True, False])
def test_a_message_that_closes_the_destination_does_not_multiply_those_ahead_of_it(here, there, is_local):
    there.api.put("users/mover", {"password": "secret", "tags": ""})
    there.api.put(there.path("permissions", "mover"), {"configure": ".*", "write": ".*", "read": ".*"})
    here.declare("a")
    here.publish("a", numbers(50))
    here.publish("a", ["guest's"], properties=pika.BasicProperties(user_id="guest"))

    destination = f"amqp://mover@/{there.vhost}" if is_local else uri_of(there.node, there.vhost, "mover:secret")
    there.shovel(here.uri, destination, src_queue="a", dest_queue="b")

    there.shovel_when(lambda shovel: shovel.get("forwarded") == 50 and "user_id" in shovel.get("reason", ""))
    assert 50 <= there.counts("b")[0] <= 100


def test_a_message_that_is_too_large_halts_the_flow_and_costs_no_redelivery(here, start_cluster):
    small = Place(start_cluster(1, "--max-message-size", "64KiB")[0])
    here.declare("a", queue_type="quorum", delivery_limit=1)
    bodies = ["first", "x" * 300_000, "last"]
    here.publish("a", bodies)

    small.shovel(here.uri, small.local_uri, src_queue="a", dest_queue="b")

    shovel = small.shovel_when(lambda shovel: shovel.get("forwarded") == 1 and shovel["blocked_status"] == "blocked")
    assert "300000 bytes" in shovel["blocked_reason"]
    small.api.post(small.path("parameters/shovel", "s", "stop"))
    assert small.bodies("b", 1) + here.bodies("a", 2) == bodies


def test_one_that_gives_up_returns_what_it_holds(here, there):
    here.declare("a")
    there.declare("b", max_length=0, overflow="reject-publish")
    here.publish("a", numbers(3))
    here.shovel(here.local_uri, there.uri, src_queue="a", dest_queue="b", reconnect_delay=0)
    here.shovel_when(lambda shovel: shovel.get("blocked_status") == "blocked")

    there.api.delete(there.path("queues", "b"))

    here.shovel_when(lambda shovel: shovel["state"] == "terminated")
    wait_for(lambda: here.counts("a") == (3, 0))


def test_an_alarm_at_the_destination_leaves_the_messages_at_the_source(here, start_cluster):
    node = start_cluster(1, "--memory-limit", "64KiB")[0]
    full = Place(node)
    wait_for(lambda: node.api.get("nodes/n1").get("mem_alarm"), "the alarm")
    here.declare("a")
    here.publish("a", numbers(3))

    full.shovel(here.uri, full.local_uri, src_queue="a", dest_queue="b")

    assert "low on memory" in full.shovel_when(lambda shovel: shovel.get("blocked_reason"))["blocked_reason"]
    assert here.counts("a") == (3, 0)
    node.flags = []
    node.restart()
    assert full.bodies("b", 3) == numbers(3)


def test_it_can_be_stopped_started_and_restarted_and_an_export_keeps_it_stopped(here, there):
    here.shovel(here.local_uri, there.uri, src_queue="a", dest_queue="b")
    wait_for(lambda: here.counts("a") == (0, 1))
    here.api.post(here.path("parameters/shovel", "s", "stop"))
    wait_for(lambda: here.counts("a") == (0, 0))
    here.publish("a", ["waits"])

    exported = here.api.get(here.path("definitions"))
    here.api.delete(here.path("shovels/vhost", "s"))
    here.api.post(here.path("definitions"), exported)
    assert here.api.get(here.path("shovels"))[0]["state"] == "stopped"
    assert here.counts("a") == (1, 0)

    here.api.post(here.path("parameters/shovel", "s", "start"))
    assert there.bodies("b", 1) == ["waits"]
    here.shovel_when(lambda shovel: shovel.get("forwarded") == 1)
    here.api.delete(here.path("shovels/vhost", "s", "restart"))
    here.shovel_when(lambda shovel: is_running(shovel) and shovel["forwarded"] == 0)


def test_it_can_wait_for_the_sources_own_consumers_to_leave_and_keep_each_route(here, there):
    there.bind("amq.topic", "a", "#")
    with there.channel() as channel:
        channel.basic_qos(prefetch_count=1)
        channel.basic_consume("a", lambda *_: None)
        there.publish("order.paid", numbers(3), exchange="amq.topic", properties=FULL)
        here.shovel(
            there.uri, here.local_uri, src_queue="a", dest_queue="a", src_yield_to_consumers=True, dest_keep_route=True
        )
        assert here.shovel_when(is_running)["forwarded"] == 0
        assert there.counts("a") == (2, 1)

    arrived = here.take("a", 3)
    assert [body.decode() for _, _, body in arrived] == numbers(3)
    assert {(method.exchange, method.routing_key, got.user_id) for method, got, _ in arrived} == {
        ("amq.topic", "order.paid", "guest")
    }


def test_a_password_is_seen_only_by_those_who_may_set_it(here, there, shared_cluster):
    watcher = f"watcher-{here.vhost}"
    here.api.put(path_of("users", watcher), {"password": "w", "tags": "monitoring"})
    here.shovel(here.local_uri, uri_of(there.node, there.vhost, "nobody:hunter2"), src_queue="a", dest_queue="b")
    assert "ACCESS_REFUSED" in here.shovel_when(lambda shovel: shovel["state"] == "terminated")["reason"]

    watching = Api(here.node.http_url, (watcher, "w"))
    seen = [watching.request("GET", path).text for path in ("shovels", "parameters", "events", "connections")]
    seen += [watching.request("GET", "../metrics").text, *(node.log() for node in shared_cluster), there.node.log()]
    assert here.vhost in seen[0]
    assert not [text for text in seen if "hunter2" in text]
    assert "hunter2" in json.dumps(here.api.get(here.path("parameters/shovel", "s")))
    here.api.delete(path_of("users", watcher))


def test_a_local_uri_gives_no_more_than_its_author_and_its_user_have(here):
    author = f"author-{here.vhost}"
    here.api.put(path_of("users", author), {"password": "a", "tags": "policymaker"})
    here.api.put(here.path("permissions", author), {"configure": ".*", "write": ".*", "read": "^b$"})
    own = Api(here.node.http_url, (author, "a"))
    for component, value in {
        "shovel": {"src-uri": [here.local_uri, "amqp://"], "src-queue": "a", "dest-uri": here.local_uri},
        "federation-upstream": {"uri": "amqp:///%2F"},
    }.items():
        refusal = own.request("PUT", here.path(f"parameters/{component}", "s"), {"value": value})
        assert refusal.status_code == 400
        assert f'user "{author}" may not connect to vhost "/"' in refusal.json()["reason"]

    here.shovel(f"amqp://{author}@/{here.vhost}", here.local_uri, src_queue="a", dest_queue="c")
    here.shovel_when(lambda shovel: "access to queue 'a'" in shovel.get("reason", ""))
    here.shovel(f"amqp://{author}:wrong@/{here.vhost}", here.local_uri, src_queue="b", dest_queue="c")
    here.shovel_when(lambda shovel: shovel["state"] == "terminated" and "queue" not in shovel["reason"])
    here.shovel(f"amqp://{author}:a@/{here.vhost}", here.local_uri, src_queue="b", dest_queue="c")
    here.shovel_when(is_running)
    here.api.delete(path_of("users", author))
    here.shovel_when(lambda shovel: shovel["state"] == "terminated")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dest-qeue": "b"}, "Did you mean 'dest-queue'?"),
        ({"src-uri": None}, "'src-uri' must be given"),
        ({"dest-uri": "http://east"}, "amqp:// or amqps://"),
        ({"src-exchange": "x"}, "either 'src-queue' or 'src-exchange'"),
        ({"src-prefetch-count": "many"}, "whole number"),
        ({"src-delete-after": -1}, "a count of 0 or more"),
        ({"src-delete-after": 3, "ack-mode": "no-ack"}, "no-ack"),
        ({"dest-publish-properties": {"headers": {"a": 1}}}, "cannot set 'headers'"),
        ({"dest-protocol": "amqp10"}, "AMQP 0-9-1 only"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(shared_cluster, change, cause):
    value = {"src-uri": "amqp://", "src-queue": "a", "dest-uri": "amqp://"} | change
    response = shared_cluster[0].api.request("PUT", "parameters/shovel/%2F/mistake", {"value": value})
    assert response.status_code == 400
    assert cause in response.json()["reason"]


def test_a_message_for_one_queue_is_not_copied_to_those_that_its_cc_names(here, there):
    here.declare("a")
    for queue in ("a", "audit"):
        there.declare(queue)
    here.publish("a", ["once"], properties=pika.BasicProperties(headers={"CC": ["audit"]}))
    here.shovel(here.local_uri, there.uri, src_queue="a", dest_queue="a")

    ((_, properties, _),) = there.take("a", 1)
    assert properties.headers == {"x-original-cc": ["audit"]}
    assert there.counts("audit") == (0, 0)


def test_tls_checks_the_other_brokers_certificate(here, start_cluster, tmp_path):
    authority = Authority(tmp_path)
    with reserve_port() as reservation:
        port = reservation.getsockname()[1]
        flags = [*authority.flags(authority.issue("far", host="DNS:far.test")), "--amqps", f"127.0.0.1:{port}"]
        secure = start_cluster(1, *flags)[0]
    here.declare("a")
    here.publish("a", ["sealed"])

    for query in ("", f"cacertfile={authority.file}"):
        here.shovel(here.local_uri, f"amqps://127.0.0.1:{port}?{query}", src_queue="a", dest_queue="b")
        cause = "mismatch" if query else "certificate was refused"
        here.shovel_when(lambda shovel, cause=cause: cause in shovel.get("reason", ""))
    trusting = f"amqps://127.0.0.1:{port}?cacertfile={authority.file}&server_name_indication=far.test"
    here.shovel(here.local_uri, trusting, src_queue="a", dest_queue="b")
    here.shovel_when(lambda shovel: shovel.get("forwarded") == 1)
    assert secure.api.queue("b")["messages"] == 1
