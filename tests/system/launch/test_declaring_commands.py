"""The sub-commands for queues, exchanges, bindings, permissions and clients."""

import json
import secrets

import pika
import pytest

from support import wait_for


@pytest.fixture
def vhost(shared_cluster):
    name = f"cli-{secrets.token_hex(3)}"
    shared_cluster[0].api.put(f"vhosts/{name}")
    yield name
    shared_cluster[0].api.request("DELETE", f"vhosts/{name}")


@pytest.fixture
def warren(shared_cluster, vhost):
    """Runs a command in the test's vhost, and gives the words of each line that it printed."""

    def warren(*arguments, fails_with=None):
        done = shared_cluster[0].cli(*arguments, "--vhost", vhost)
        if fails_with:
            assert done.returncode != 0 and fails_with in done.stderr, done.stderr
        else:
            assert done.returncode == 0, done.stderr
        return [line.split() for line in done.stdout.splitlines()]

    return warren


def test_a_queue_is_declared_purged_and_deleted(warren, shared_cluster, vhost):
    api = shared_cluster[0].api
    warren("declare-queue", "a/b", "--node", "n2", "--arguments", '{"x-max-length":9007199254740993}')
    queue = api.queue("a/b", vhost)
    assert (queue["durable"], queue["node"], queue["arguments"]) == (True, "n2", {"x-max-length": 2**53 + 1})
    warren("declare-queue", "a/b", fails_with="inequivalent arg 'x-max-length'")
    warren("declare-queue", "c", "--arguments", "x=1", fails_with="--arguments must be a JSON object")

    message = {"routing_key": "a/b", "payload": "", "payload_encoding": "string", "properties": {}}
    api.post(f"exchanges/{vhost}/amq.default/publish", message)
    warren("delete-queue", "a/b", "--if-empty", fails_with="not empty")
    warren("purge", "a/b")
    warren("delete-queue", "a/b", "--if-empty", "--if-unused")
    warren("purge", "a/b", fails_with="there is no")

    warren("declare-queue", "pat ")
    assert warren("list-queues")[1][1:3] == ['"pat', '"']


def test_exchanges_are_declared_bound_listed_and_deleted(warren, vhost):
    warren("declare-exchange", "sorter", "--type", "headers")
    warren("declare-exchange", "inner", "--internal", "--transient")
    warren("declare-queue", "q")
    assert [vhost, "inner", "direct", "no", "no", "yes", "-"] in warren("list-exchanges")

    marked = ["--exact-arguments", '{"mark":{"binary":"ff00"}}']
    warren("bind", "sorter", "q", *marked)
    warren("bind", "sorter", "q", "--arguments", '{"n":1}')
    warren("bind", "sorter", "inner", "a b/#", "--to-exchange")
    assert [vhost, "sorter", "queue", "q", "-", '{"mark":{"binary":"ff00"}}'] in warren("list-bindings")

    warren("unbind", "sorter", "q", fails_with="2 bindings lead from sorter to q")
    warren("unbind", "sorter", "q", "other", fails_with="there is no binding")
    warren("unbind", "sorter", "q", *marked)
    warren("unbind", "sorter", "inner", "a b/#", "--to-exchange")
    assert [row[-1] for row in warren("list-bindings") if row[1] == "sorter"] == ['{"n":1}']
    warren("delete-exchange", "sorter", "--if-unused", fails_with="in use")
    warren("delete-exchange", "sorter")
    assert "sorter" not in [row[1] for row in warren("list-exchanges")]


def test_a_user_is_tagged_found_and_disconnected(warren, shared_cluster, vhost):
    node, user = shared_cluster[0], f"{vhost}-user"
    assert node.cli("set-tags", user, "monitoring").returncode == 1
    assert node.cli("add-user", user, "--vhost", vhost, stdin="secret").returncode == 0
    for tags in ("monitoring,policymaker", ""):
        assert node.cli("set-tags", user, tags).returncode == 0
        assert ",".join(node.api.get(f"users/{user}")["tags"]) == tags
    assert warren("list-permissions", user)[1:] == [[user, vhost, ".*", ".*", ".*"]]

    channel = (
        shared_cluster[1].connect(vhost, (user, "secret"), client_properties={"connection_name": "till"}).channel()
    )
    channel.queue_declare("q")
    channel.basic_publish("", "q", b"")
    channel.basic_consume("q", lambda *_: None, consumer_tag="tag")
    wait_for(lambda: warren("list-consumers", "--queue", "q")[1][1:7] == ["q", "tag", "yes", "0", "1", user])
    assert warren("list-channels", "TILL")[1][-3:] == ["1", "0", "till"]
    assert warren("list-connections", "--of-user", user, "--node", "n2")[1][-2:] == ["1", "till"]
    assert warren("list-connections", "--node", "n3")[1:] == []

    [listed] = json.loads(node.cli("list-connections", "--of-user", user, "--json").stdout)
    assert node.cli("close-connection").returncode == 2
    assert node.cli("close-connection", listed["name"], "--reason", "closing time").returncode == 0
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker, match="closing time"):
        channel.start_consuming()

    second = node.connect(vhost, (user, "secret"))
    assert node.cli("close-connection", "--of-user", user).returncode == 0
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker):
        wait_for(lambda: second.process_data_events(0))
    assert node.cli("delete-vhost", vhost).returncode == 0
    assert node.api.request("GET", f"vhosts/{vhost}").status_code == 404
    node.api.delete(f"users/{user}")
