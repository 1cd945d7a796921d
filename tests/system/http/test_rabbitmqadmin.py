"""The work that scripts do with rabbitmqadmin."""

import json

from http_site import closed_by_broker, has, names, path


def test_rabbitmqadmin_declares_publishes_and_gets(site):
    site.rabbitmqadmin("declare", "queue", "name=q", "durable=true")
    site.rabbitmqadmin("declare", "binding", "source=amq.direct", "destination=q", "routing_key=k")
    assert "Message published" in site.rabbitmqadmin(
        "publish", "exchange=amq.direct", "routing_key=k", "payload=from the shell", node=1
    )
    got = json.loads(site.rabbitmqadmin("-f", "raw_json", "get", "queue=q", "ackmode=ack_requeue_false", node=2))
    assert [m["payload"] for m in got] == ["from the shell"]


def test_rabbitmqadmin_sets_a_policy_and_lists(site, api):
    site.queue("q")
    site.rabbitmqadmin("declare", "policy", "name=ha", "pattern=^q$", 'definition={"ha-mode":"all"}')
    has(api.get(path("policies", site.vhost, "ha")), definition={"ha-mode": "all"})
    assert site.rabbitmqadmin("-f", "tsv", "list", "queues", "name", "durable").split() == [
        "name",
        "durable",
        "q",
        "True",
    ]


def test_rabbitmqadmin_provisions_a_user_and_closes_their_connection(site, api):
    name = site.unique("users")
    site.rabbitmqadmin("declare", "user", f"name={name}", "password=secret", "tags=management")
    rights = ("configure=^$", "write=.*", "read=.*")
    site.rabbitmqadmin("declare", "permission", f"vhost={site.vhost}", f"user={name}", *rights)
    site.rabbitmqadmin("declare", "vhost_limit", f"vhost={site.vhost}", "name=max-queues", "value=5")
    assert api.get(site.at("vhost-limits"))[0]["value"] == {"max-queues": 5}

    connection = site.connect(2, (name, "secret"))
    [listed] = api.get(path("connections", "username", name))
    assert listed["name"] in site.rabbitmqadmin("list", "connections")
    site.rabbitmqadmin("close", "connection", f"name={listed['name']}")
    assert closed_by_broker(connection).reply_code == 320


def test_rabbitmqadmin_copies_a_vhost_then_purges_and_deletes(site, api, tmp_path):
    site.rabbitmqadmin("declare", "exchange", "name=x", "type=fanout")
    site.queue("q")
    site.bind("x", "q")
    site.rabbitmqadmin("export", str(tmp_path / "vhost.json"))
    site.vhost = site.new_vhost()
    site.rabbitmqadmin("import", str(tmp_path / "vhost.json"), node=1)
    assert site.publish("", exchange="x")

    site.rabbitmqadmin("purge", "queue", "name=q")
    has(api.queue("q", site.vhost), messages=0)
    site.rabbitmqadmin("delete", "binding", "source=x", "destination_type=queue", "destination=q", "properties_key=~")
    assert not site.publish("", exchange="x")
    site.rabbitmqadmin("delete", "queue", "name=q")
    assert names(api.get(site.at("queues"))) == []


def test_rabbitmqadmin_shows_the_cluster(site, nodes):
    assert names(json.loads(site.rabbitmqadmin("-f", "raw_json", "list", "nodes"))) == nodes
    assert "queue_totals.messages" in site.rabbitmqadmin("show", "overview")
    for kind, expected in {
        "vhosts": site.vhost,
        "users": "guest",
        "permissions": ".*",
        "exchanges": "amq.topic",
    }.items():
        assert expected in site.rabbitmqadmin("list", kind)
