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
    warren("purge", "a/b", fails_with=f"there is no queue 'a/b' in vhost '{vhost}'")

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


def test_what_is_not_found_is_named_in_plain_words(shared_cluster, vhost):
    here = ("--vhost", vhost)
    for command, absent in {
        ("browse", "a b", *here): f"queue 'a b' in vhost '{vhost}'",
        ("list-consumers", "--queue", "nope", *here): f"queue 'nope' in vhost '{vhost}'",
        ("list-consumers", "--queue", "nope"): "queue 'nope' in any vhost that you can see",
        ("delete-exchange", "{0}", "--if-unused", *here): f"exchange '{{0}}' in vhost '{vhost}'",
        ("delete-policy", "nope", *here): f"policy 'nope' in vhost '{vhost}'",
        ("set-policy", "p", ".*", '{"max-length":1}', "--vhost", "no/pe"): "vhost 'no/pe'",
        ("declare-queue", "q", "--vhost", "nope"): "vhost 'nope'",
        ("list-queues", "--vhost", "nope"): "vhost 'nope'",
        ("list-connections", "--vhost", "nope"): "vhost 'nope'",
        ("delete-user", "nope"): "user 'nope'",
        ("cancel-job", "987654"): "job '987654'",
        ("close-connection", "nope"): "connection 'nope'",
    }.items():
        done = shared_cluster[0].cli(*command)
        assert (done.returncode, done.stderr) == (1, f"warren: there is no {absent}\n")


def test_an_empty_list_says_if_its_filter_names_nothing(warren, shared_cluster, vhost):
    warren("declare-queue", "idle")
    for command, warning in {
        ("list-consumers", "--queue", "idle"): "",
        ("list-channels", "--node", "n2", "--vhost", vhost): "",
        ("list-channels", "--node", "n9"): "Warning: there is no node 'n9' in the cluster.\n",
        ("list-connections", "--of-user", "nope"): "Warning: there is no user 'nope'.\n",
        ("events", "--vhost", "nope"): "Warning: there is no vhost 'nope'.\n",
        ("events", "--queue", "nope", "--vhost", vhost): f"Warning: there is no queue 'nope' in vhost '{vhost}'.\n",
    }.items():
        done = shared_cluster[0].cli(*command)
        assert (done.returncode, done.stderr) == (0, warning)


def test_a_misspelt_tag_or_argument_is_taken_and_pointed_out(shared_cluster, vhost):
    node, user = shared_cluster[0], f"{vhost}-user"
    added = node.cli("add-user", user, "--tags", "managment", stdin="secret")
    assert "the tag 'managment', which gives no rights. Did you mean management?" in added.stderr
    tagged = node.cli("set-tags", user, "managment,Monitoring")
    assert "the tag 'Monitoring', which gives no rights. Did you mean monitoring?" in tagged.stderr
    assert node.api.get(f"users/{user}")["tags"] == ["managment", "Monitoring"]
    node.api.delete(f"users/{user}")

    arguments = {"x-max-lenght": 5, "owner": "shop", "x-max-retries": 3}
    declared = node.cli("declare-queue", "q", "--arguments", json.dumps(arguments), "--vhost", vhost)
    warnings = [line for line in declared.stderr.splitlines() if line.startswith("Warning")]
    assert warnings == ["Warning: Queue 'q' will ignore the argument 'x-max-lenght'. Did you mean x-max-length?"]
    assert node.api.queue("q", vhost)["arguments"] == arguments


def test_a_dry_run_of_a_new_password_or_a_declaration_changes_nothing(warren, shared_cluster, vhost):
    node, user = shared_cluster[0], f"{vhost}-user"
    assert node.cli("add-user", user, "--dry-run").returncode == 0
    assert node.cli("add-user", user, "--vhost", vhost, stdin="secret").returncode == 0
    with node.connect(vhost, (user, "secret")) as connection:
        connection.channel().queue_declare("mine", exclusive=True)
        shown = node.cli("change-password", user, "--close-connections", "--dry-run", stdin="other").stdout
        assert f"Queue 'mine' in vhost '{vhost}' will be deleted" in shown
        connection.channel()
    node.connect(vhost, (user, "secret")).close()
    node.api.delete(f"users/{user}")

    warren("declare-queue", "q", "--dry-run")
    assert node.api.request("GET", f"queues/{vhost}/q").status_code == 404
