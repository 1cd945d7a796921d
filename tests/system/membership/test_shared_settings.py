"""Settings that every node must share change one node at a time, as docs/security.md describes."""

from traffic import publish, take_all

from support import wait_for
from support.certificates import Authority


def change_one_at_a_time(cluster, rounds, apply):
    """After each restart the cluster must be whole, and confirm a message that has a copy on every node."""
    cluster[0].api.set_policy("ha", "", {"ha-mode": "all", "ha-min-in-sync": 3})
    cluster[0].api.put("queues/%2F/orders", {"durable": True})
    sent = []
    for setting in rounds:
        for node in cluster:
            apply(node, setting)
            node.restart()
            wait_for(lambda node=node: node.api.get("health/checks/nodes"), "every member to serve")
            cluster.wait_for_mirrors("orders", 2)
            sent.append(f"{node.name} has {setting}")
            publish(node, "orders", sent[-1:])
    assert [body for body, _ in take_all(cluster[0], "orders")] == sent


def test_the_cluster_secret_changes_without_a_refusal_and_the_old_one_then_fails(start_cluster):
    cluster = start_cluster(3, "--password-iterations", "1000", env={"WARREN_CLUSTER_SECRET": "old"})

    def apply(node, secrets):
        node.env["WARREN_CLUSTER_SECRET"], node.env["WARREN_SECOND_SECRET"] = secrets

    change_one_at_a_time(cluster, [("old", "new"), ("new", "old"), ("new", "")], apply)
    assert not any("different cluster secret" in node.log() for node in cluster)

    apply(cluster["n3"], ("old", ""))
    cluster["n3"].restart(wait=False)
    wait_for(lambda: "Warning: node n3 has a different cluster secret" in cluster["n1"].cli("status").stdout)
    assert not cluster["n3"].ready


def test_tls_between_nodes_goes_on_and_off_again_without_a_refusal(start_cluster, tmp_path):
    authority = Authority(tmp_path)
    identity = [*authority.flags(authority.issue("node")), "--tls-client-certs", "required"]
    cluster = start_cluster(3, "--password-iterations", "1000")
    plain_flags = {node.name: node.flags for node in cluster}

    def apply(node, mode):
        node.flags = [*plain_flags[node.name], "--cluster-tls", mode, *(identity if mode != "false" else [])]

    change_one_at_a_time(cluster, ["allow", "prefer", "true", "prefer", "allow", "false"], apply)
    assert not any("Check cluster-tls" in node.log() for node in cluster)
