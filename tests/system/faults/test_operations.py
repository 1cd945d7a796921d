"""Operators' requests, through the API and the command line."""

import pika
import pytest
from traffic import EVERYWHERE, Traffic, declare, publish, take_all

from support import wait_for


def succeeds(node, *arguments):
    result = node.cli(*arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def refusal(node, method, path, body=None):
    response = node.api.request(method, path, body)
    return response.status_code, response.json()["reason"]


@pytest.mark.parametrize("policy", [EVERYWHERE, None], ids=["mirrored", "unmirrored"])
def test_a_planned_move_loses_and_redelivers_nothing(cluster, policy):
    declare(cluster["n1"], "orders", policy)
    with Traffic(cluster["n2"], "orders") as traffic:
        for target in ("n2", "n3", "n1"):
            succeeds(cluster["n3"], "move-master", "orders", target)
            assert cluster["n3"].api.get("queues/%2F/orders/master")["node"] == target
            traffic.flows()

    assert traffic.deliveries == [(number, False) for number in range(len(traffic.deliveries))]


def test_draining_makes_a_node_safe_to_stop_and_rebalancing_brings_masters_back(cluster):
    n1, n2, _ = cluster
    for number in range(6):
        declare(n1, f"orders{number}", EVERYWHERE)
    declare(n1, "alone")
    publish(n1, "alone", ["two lamps"])
    impact = n2.api.get("nodes/n1/stop-impact")
    assert (impact["safe"], impact["majority_holds"], impact["masters"]) == (False, True, 7)
    assert impact["queues"] == [{"vhost": "/", "name": "alone", "effect": "unavailable"}]
    assert n2.cli("stop-impact", "n1").returncode == 1

    succeeds(n2, "drain", "n1")
    assert n2.api.get("nodes/n1/drain")["done"]
    wait_for(lambda: n2.cli("stop-impact", "n1").returncode == 0, "n1 to be safe to stop")
    n1.stop()
    assert take_all(n2, "alone") == [("two lamps", False)]
    assert not n2.api.get("nodes/n3/stop-impact")["majority_holds"]

    n1.start()
    for number in range(6):
        cluster.wait_for_mirrors(f"orders{number}", 2)
    succeeds(n2, "resume", "n1")
    succeeds(n2, "rebalance")
    assert sorted(n2.api.get("rebalance/queues")["masters"].values()) == [2, 2, 3]
    assert ("drain_requested", "guest") in [(event["action"], event["author"]) for event in n1.api.get("events")]


def test_a_forced_promotion_first_says_what_may_be_lost(cluster):
    n1, n2, n3 = cluster
    declare(n1, "orders", {"ha-mode": "nodes", "ha-params": ["n1", "n2"], "ha-sync-mode": "manual"})
    publish(n1, "orders", ["early"])
    n2.kill()
    publish(n1, "orders", ["late"])
    n2.start()
    n1.kill()

    preview = wait_for(lambda: n3.api.get("queues/%2F/orders/promotion"), "the queue to have no master")
    assert preview["node"] == "n2"
    assert "wait for n1" in preview["warning"]
    status, reason = refusal(n3, "POST", "queues/%2F/orders/promotion", {})
    assert (status, reason.startswith(preview["warning"])) == (400, True)

    succeeds(n3, "force-promotion", "orders", "--accept-loss")
    assert take_all(n3, "orders") == [("early", True)]
    [event] = n3.api.get("events", kind="promotion", limit=1)
    assert (event["action"], event["severity"], event["author"]) == ("promoted_with_loss", "error", "guest")


def test_manual_mirrors_are_filled_on_request(cluster):
    declare(cluster["n1"], "orders")
    publish(cluster["n1"], "orders", ["two lamps"])
    cluster["n1"].api.set_policy("orders", "^orders", EVERYWHERE | {"ha-sync-mode": "manual"})
    wait_for(lambda: len(cluster["n1"].api.queue("orders")["slave_nodes"]) == 2, "the mirrors")
    assert cluster["n1"].api.queue("orders")["synchronised_slave_nodes"] == []

    succeeds(cluster["n2"], "sync", "orders")
    cluster.wait_for_mirrors("orders", 2)


def test_a_dead_node_refuses_its_only_queue_and_is_removed_only_knowingly(cluster):
    n1, n2, _ = cluster
    declare(n1, "alone")
    n1.kill()
    with pytest.raises(pika.exceptions.NackError):
        publish(n2, "alone", ["two lamps"])

    status, reason = refusal(n2, "DELETE", "nodes/n1")
    assert (status, "last complete copy of queue 'alone'" in reason) == (400, True)
    succeeds(n2, "remove-member", "n1", "--accept-loss")

    assert [node["name"] for node in n2.api.get("nodes")] == ["n2", "n3"]
    publish(n2, "alone", ["a chair"])


def test_wrong_requests_name_their_fault(node):
    declare(node, "orders")
    no_such_node = "no node 'n9': the members are n1"
    assert refusal(node, "GET", "nodes/n9/stop-impact") == (404, no_such_node)
    assert refusal(node, "POST", "queues/%2F/orders/master", {"node": "n9"}) == (400, no_such_node)
    assert refusal(node, "POST", "queues/%2F/absent/actions", {"action": "sync"})[0] == 404
    for method, path, body, words in [
        ("POST", "queues/%2F/orders/master", {}, "node"),
        ("POST", "queues/%2F/orders/actions", {"action": "synk"}, "use sync or cancel_sync"),
        ("POST", "queues/%2F/orders/promotion", {"accept_loss": True}, "has a working master"),
        ("DELETE", "nodes/n1?accept_loss=true", None, "cannot remove itself"),
        ("GET", "events?kind=gossip", None, "unknown kind"),
        ("GET", "events?limit=0", None, "limit"),
    ]:
        status, reason = refusal(node, method, path, body)
        assert (status, words in reason) == (400, True), reason


def test_the_history_outlasts_a_restart_and_shows_a_user_only_their_vhosts(node):
    node.api.put("vhosts/shop")
    node.api.put("users/clerk", {"password": "secret", "tags": "management"})
    node.api.put("permissions/shop/clerk", {"configure": ".*", "write": ".*", "read": ".*"})
    node.api.set_policy("private", ".*", EVERYWHERE)
    node.api.set_policy("shared", ".*", EVERYWHERE, vhost="shop")
    node.restart()

    policies = node.api.get("events", kind="policy")
    assert [(event["name"], event["author"]) for event in policies] == [("shared", "guest"), ("private", "guest")]
    assert node.api.get("events", kind="policy", after=policies[1]["id"]) == policies[:1]
    without_its_client = policies[0] | {"address": None, "protocol": None, "client": None}
    assert node.api.request("GET", "events", auth=("clerk", "secret")).json() == [without_its_client]
    assert node.api.request("POST", "nodes/n1/drain", auth=("clerk", "secret")).status_code == 401
