"""The audit trail, and the other events that no command of a client makes."""

import sqlite3
from contextlib import closing

from http_site import eventually, has

from support import path_of, wait_for


def events(site, **query):
    """Oldest first."""
    return site.on(2).get("events", vhost=site.vhost, **query)[::-1]


def test_deletions_say_who_from_where_and_how_many_messages(site, api):
    site.queue("orders")
    site.exchange("shop")
    site.fill("orders", 5)
    api.delete(site.at("queues", "orders", "contents"))
    site.fill("orders", 3)
    login = site.user("management")
    channel = site.channel(1, login=login, name="billing")
    channel.basic_get("orders")
    channel.queue_delete("orders")
    channel.exchange_delete("shop")

    purged, deleted, exchange = events(site, kind="deletion")
    has(purged, action="queue_purged", name="orders", author="guest", protocol="HTTP", messages=5)
    has(deleted, action="queue_deleted", author=login[0], protocol="AMQP", client="billing", messages=3)
    has(exchange, action="exchange_deleted", name="shop", author=login[0])
    line = f"{deleted['text']}; asked by {login[0]} from {deleted['address']} over AMQP (client 'billing')"
    wait_for(lambda: all(line in node.log() for node in site.cluster), "the line in every log")

    seen_by_user = site.on(0, login).get("events", vhost=site.vhost)
    assert [event["address"] for event in seen_by_user] == [exchange["address"], deleted["address"], None]

    site.queue("left")
    site.fill("left", 7)
    api.delete(path_of("vhosts", site.vhost))
    has(events(site)[-1], action="vhost_deleted", author="guest", messages=7)


def test_changes_of_access_are_told_to_administrators_only(site, api):
    name, password = site.user("monitoring")
    site.grant(name, read="^orders")
    site.grant(name, read="^orders")
    assert site.on(0, (name, password)).get("events", kind="access") == []
    api.post("definitions", {"users": [{"name": name, "tags": "administrator"}]})
    api.delete(path_of("users", name))

    told = [event for event in api.get("events", kind="access")[::-1] if event["name"] == name]
    actions = ["user_created", "permission_set", "permission_set", "tags_changed", "user_deleted"]
    assert [event["action"] for event in told] == actions
    assert told[3]["text"].endswith("by guest: administrator (before: monitoring) (in an import)")
    assert all(event["address"].startswith("127.0.0.1:") for event in told)


def test_expiry_is_an_event_and_temporary_queues_are_none(site):
    channel = site.channel()
    for _ in range(3):
        channel.queue_delete(channel.queue_declare("", exclusive=True).method.queue)
        channel.queue_declare("replies", auto_delete=True)
        channel.queue_purge("replies")
        channel.basic_cancel(channel.basic_consume("replies", print))
    site.queue("idle")
    site.fill("idle", 4)
    site.policy("short", "^idle", {"expires": 100})

    [expired] = wait_for(lambda: events(site, kind="deletion"), "the expiry")
    has(expired, action="queue_expired", name="idle", author=None, messages=4)


def test_logins_and_refusals_are_logged_with_the_clients_name(site):
    name, password = site.user("management")
    site.connect(login=(name, password), name=f"till\n{name}")
    body = {"username": name, "password": "wrong"}
    site.on(0, None).expect(401, "POST", "login", body, headers={"User-Agent": f"script of {name}"})

    lines = [line for line in site.cluster[0].log().splitlines() if "(client '" in line and name in line]
    assert any("logged in" in line and f"over AMQP (client 'till\\n{name}')" in line for line in lines)
    assert any(f"over HTTP (client 'script of {name}') failed: wrong password" in line for line in lines)


def test_a_failover_is_in_the_history_of_every_queue_and_of_its_node(cluster):
    dying, watching, idle = cluster
    names = [f"q{number}" for number in range(40)]
    watching.api.set_policy("two", "", {"ha-mode": "nodes", "ha-params": ["n1", "n2"]})
    for name in names:
        dying.api.put(path_of("queues", "/", name), {"durable": True, "node": "n1"})
    for name in names:
        cluster.wait_for_mirrors(name, 1)

    def actions_of(node):
        return [event["action"] for event in watching.api.get("events", node=node.name, kind="membership")]

    idle.kill()
    wait_for(lambda: actions_of(idle)[0] == "down", "the death of a node without queues")
    idle.start()
    dying.kill()

    def check(name):
        [event] = watching.api.get("events", queue=name, kind="promotion") or [{}]
        has(event, action="promoted", name=name, node="n2")
        assert f"queue '{name}'" in event["text"]

    for name in names:
        eventually(lambda name=name: check(name))
    assert len(watching.api.get("events", kind="promotion")) < len(names)


def test_an_alarm_names_its_node_and_a_restart_that_ends_it_says_so(start_cluster):
    node = start_cluster(1, "--disk-free-limit", "1000000GiB")[0]
    [raised] = wait_for(lambda: node.api.get("events", kind="alarm"), "the alarm")
    has(raised, action="raised", node="n1")
    assert raised["text"].startswith("disk alarm raised") and raised["text"].endswith("(on n1)")

    node.flags = []
    node.restart()
    eventually(lambda: has(node.api.get("events", kind="alarm")[0], action="cleared", node="n1"))


def test_a_catalog_that_differs_is_replaced_with_an_event(cluster):
    odd = cluster[2]
    odd.stop()
    with closing(sqlite3.connect(odd.data_dir / "cluster.db")) as database, database:
        database.execute("DELETE FROM exchanges WHERE name = 'amq.match'")
    odd.start()
    wait_for(lambda: "catalog_replaced" in [event["action"] for event in cluster[0].api.get("events", node="n3")])
    has(odd.api.get("exchanges/%2F/amq.match"), type="headers")
