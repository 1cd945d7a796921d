"""The sub-commands and the metrics of shovels and federation."""

import json

import pytest
from bridge_support import is_running, numbers

from support import wait_for


@pytest.fixture
def warren(here):
    """Runs a command in the test's vhost, and gives the words of each line that it printed."""

    def warren(*arguments, stdin="", fails_with=None):
        done = here.node.cli(*arguments, "--vhost", here.vhost, stdin=stdin)
        assert (done.returncode != 0 and fails_with in done.stderr) if fails_with else done.returncode == 0, done.stderr
        assert "hunter2" not in done.stdout + done.stderr
        return [line.split() for line in done.stdout.splitlines()]

    return warren


def test_a_shovel_is_set_stopped_started_and_deleted(warren, here):
    value = json.dumps({"src-uri": here.local_uri, "src-queue": "a", "dest-uri": here.local_uri, "dest-queue": "b"})
    warren("set-shovel", "s", "src-queue=a", fails_with="must be a JSON object")
    warren("set-shovel", "s", '{"src-queue": "a"}', fails_with="'src-uri' must be given")
    warren("set-shovel", "s", value, "--dry-run")
    warren("start-shovel", "s", fails_with=f"there is no shovel 's' in vhost '{here.vhost}'")

    warren("set-shovel", "s", "-", "--stopped", stdin=value)
    assert warren("list-bridges")[1][:5] == [here.vhost, "shovel", "s", "-", "stopped"]
    here.declare("a")
    here.publish("a", numbers(3))
    warren("start-shovel", "s")
    node = here.shovel_when(lambda shovel: shovel.get("forwarded") == 3)["node"]
    assert warren("list-bridges")[1][4:] == ["running", node, "3", "0", "0", "-"]

    warren("stop-shovel", "s")
    wait_for(lambda: here.counts("a") == (0, 0), "the shovel's consumer to go")
    warren("delete-shovel", "s")
    assert warren("list-bridges")[1:] == []
    assert "there is no vhost 'nowhere'" in here.node.cli("stop-shovel", "s", "--vhost", "nowhere").stderr


def test_an_upstream_is_listed_with_why_its_link_fails_and_without_its_password(warren, here):
    warren("set-upstream", "east", json.dumps({"uri": f"amqp://guest:hunter2@/{here.vhost}"}))
    warren("set-policy", "f", "^amq.topic$", '{"federation-upstream": "east"}')
    wait_for(lambda: warren("list-bridges")[1][1:5] == ["exchange", "amq.topic", "east", "failed"], "the link to fail")
    assert " ".join(warren("list-bridges")[1][9:]) == here.api.get(here.path("federation-links"))[0]["error"]

    warren("stop-upstream", "east")
    assert warren("list-upstreams")[1:] == [[here.vhost, "east", "yes"]]
    warren("start-upstream", "east")
    assert warren("list-upstreams")[1:] == [[here.vhost, "east", "no"]]
    warren("list-upstreams", "--json")
    warren("delete-upstream", "east")
    warren("delete-upstream", "east", fails_with="there is no upstream 'east'")


def test_only_its_own_node_has_metrics_of_a_bridge(here, shared_cluster):
    def samples(query=""):
        pages = [node.api.request("GET", f"../metrics{query}").text for node in shared_cluster]
        return [line for page in pages for line in page.splitlines() if line.startswith("warren_")]

    here.shovel(here.local_uri, here.local_uri, name='s"', src_queue="a", dest_exchange="amq.fanout")
    here.shovel_when(is_running)
    here.publish("a", numbers(2))
    here.shovel_when(lambda shovel: (shovel["unroutable"], shovel["pending"]) == (2, 0))

    labels = f'{{kind="shovel",vhost="{here.vhost}",name="s\\""}}'
    figures = {"running": 1, "failed": 0, "blocked": 0, "messages_pending": 0}
    figures |= {"messages_forwarded_total": 2, "messages_unroutable_total": 2}
    assert [line for line in samples() if labels in line] == [
        f"warren_bridge_{name}{labels} {value}" for name, value in figures.items()
    ]
    assert "warren_bridge_messages_unroutable_total 2" in samples("?aggregate=true")

    here.api.post(here.path("parameters/shovel", 's"', "stop"))
    wait_for(lambda: samples().count("warren_cluster_bridges_stopped 1") == 3, "every node to count it as stopped")
