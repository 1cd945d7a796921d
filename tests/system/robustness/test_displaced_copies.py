"""A copy on a displaced directory counts as absent: it is asked when it returns, and named while it is waited for."""

from stress import publish_all, take_all

from support import run_warren, wait_for

BODIES = [b"<message %03d>" % number for number in range(25)]
TWO_COPIES = {"ha-mode": "nodes", "ha-params": ["n1", "n2"]}


def publish_and_crash(cluster):
    cluster["n1"].api.set_policy("two", "", TWO_COPIES)
    publish_all(cluster["n1"], "orders", BODIES)
    for node in cluster:
        node.freeze()
    cluster.kill()


def overwrite(node, body, replacement):
    journal = node.data_dir / "messages" / "journal-0"
    with journal.open("r+b") as file:
        file.seek(journal.read_bytes().index(body))
        file.write(replacement)


def holders(node):
    return [replica["node"] for replica in node.api.queue("orders")["replicas"]]


def test_a_survivor_that_rejoins_supplies_the_end_that_the_recovered_node_lacks(cluster):
    recovered, survivor, _ = cluster
    publish_and_crash(cluster)
    overwrite(recovered, BODIES[-1], bytes(4096))
    assert run_warren("recover", "--data-dir", recovered.data_dir, "--survivor", "n2", "--yes").returncode == 0
    recovered.start()
    wait_for(lambda: holders(recovered) == ["n1"], "the queue to go on without n2.old")

    assert run_warren("recover", "--data-dir", survivor.data_dir, "--rejoin", "--yes").returncode == 0
    survivor.start()
    cluster.wait_for_mirrors("orders", 1)
    assert take_all(recovered, "orders") == BODIES
