"""Founding, joining, leaving and recovering, on real processes."""

import contextlib
import sqlite3

import pika

from support import run_warren, wait_for


def members(node):
    return [each["name"] for each in node.api.get("nodes")]


def vhosts(node):
    return {each["name"] for each in node.api.get("vhosts")}


def trouble(node):
    return node.api.request("GET", "health/ready", auth=None).text


def query(node, sql):
    with contextlib.closing(sqlite3.connect(node.data_dir / "cluster.db")) as database:
        return database.execute(sql).fetchall()


def publish(node, queue, body):
    with node.connect() as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        channel.queue_declare(queue, durable=True)
        channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2))


def take(node, queue):
    with node.connect() as connection:
        channel = connection.channel()
        return wait_for(lambda: channel.basic_get(queue, auto_ack=True)[2], f"a message in {queue}")


def test_founding_waits_for_every_founder_and_names_a_wrong_secret_once(start_cluster):
    cluster = start_cluster(3, start=False)
    n1, n2, n3 = cluster
    n2.start(wait=False)
    n1.start(wait=False)
    wait_for(lambda: "waiting for n3" in trouble(n1), "n1 to name the missing founder")

    right = n3.env["WARREN_CLUSTER_SECRET"]
    n3.env["WARREN_CLUSTER_SECRET"] = "not the secret of the others"
    n3.start(wait=False)
    wait_for(lambda: "n3 has a different cluster secret" in trouble(n1), "n1 to refuse n3")
    wait_for(lambda: "n1 has a different cluster secret" in n3.log(), "n3 to be refused")
    n3.kill()
    n3.env["WARREN_CLUSTER_SECRET"] = right
    cluster.start()

    assert members(n3) == ["n1", "n2", "n3"]
    assert n1.log().count("error: node n3 has a different cluster secret") == 1


def test_a_wiped_node_rejoins_under_a_new_id_and_its_vote_counts(cluster):
    n1, n2, n3 = cluster
    n1.api.put("vhosts/before")
    [(old_id,)] = query(n1, "SELECT value FROM raft_state WHERE key = 'node'")

    n1.wipe()
    n1.start()
    n2.kill()
    n1.api.put("vhosts/after")

    assert vhosts(n1) == vhosts(n3) == {"/", "before", "after"}
    assert query(n3, "SELECT id, name FROM raft_former_members") == [(old_id, "n1")]


def test_a_node_joins_and_a_removed_one_is_told(cluster):
    n1, n2, _ = cluster
    n1.api.put("vhosts/before")

    n4 = cluster.join()
    assert "before" in vhosts(n4)
    removal = n4.cli("remove-member", "n2")

    assert removal.returncode == 0, removal.stderr
    wait_for(lambda: members(n1) == ["n1", "n3", "n4"], "n2 to be gone")
    wait_for(lambda: "removed from the cluster" in trouble(n2), "n2 to be told")


def test_a_data_directory_is_refused_to_another_name_and_an_older_release(node):
    node.stop()

    renamed = run_warren(*["n9" if word == "n1" else word for word in node.arguments()])
    query(node, "PRAGMA user_version = 3")
    newer = run_warren(*node.arguments())

    assert renamed.returncode == newer.returncode == 1
    assert "the data directory belongs to node n1, not n9" in renamed.stderr
    assert "has format 3, and this Warren reads only format 2" in newer.stderr


def test_recovery_says_what_is_lost_and_keeps_the_rest(cluster):
    n1, n2, n3 = cluster
    n1.api.set_policy("ha", "^orders$", {"ha-mode": "all"})
    publish(n1, "orders", b"two lamps")
    publish(n1, "unmirrored", b"a rug")
    cluster.wait_for_mirrors("orders", 2)
    assert "locked" in run_warren("recover", "--data-dir", n2.data_dir, "--yes").stderr
    n1.wipe()
    n3.wipe()
    n2.kill()

    asked = run_warren("recover", "--data-dir", n2.data_dir)
    assert asked.returncode == 1
    assert "whose messages are all lost:\n  unmirrored in vhost /\n" in asked.stdout
    assert "orders" not in asked.stdout
    assert "This removes n1, n3" in asked.stderr

    assert run_warren("recover", "--data-dir", n2.data_dir, "--yes").returncode == 0
    n2.start()
    assert members(n2) == ["n2"]
    publish(n2, "orders", b"a chair")
    cluster.start()
    cluster.wait_for_mirrors("orders", 2)
    assert [take(n3, "orders"), take(n3, "orders")] == [b"two lamps", b"a chair"]


def test_recovery_refuses_a_folder_that_is_no_data_directory(tmp_path):
    refused = run_warren("recover", "--data-dir", tmp_path / "typo", "--yes")

    assert refused.returncode == 1
    assert "is not a node's data directory" in refused.stderr
    assert not (tmp_path / "typo").exists()
