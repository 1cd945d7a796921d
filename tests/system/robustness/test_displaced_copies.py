"""A copy on a displaced directory counts as absent: it is asked when it returns, and named while it is waited for."""

from stress import publish_all, take_all

from support import wait_for
from support.recovering import recover, recover_with_survivor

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
    code = recover_with_survivor(recovered, survivor)
    recovered.start()
    wait_for(lambda: holders(recovered) == ["n1"], "the queue to go on without n2.old")

    assert recover(survivor, "--rejoin", code, "--yes").returncode == 0
    survivor.start()
    cluster.wait_for_mirrors("orders", 1)
    assert take_all(recovered, "orders") == BODIES


def test_a_damaged_master_that_waits_for_another_copy_is_not_shown_as_running(cluster):
    master, _, witness = cluster
    publish_and_crash(cluster)
    overwrite(master, BODIES[3], b"#")
    overwrite(cluster["n2"], BODIES[7], b"#")
    master.start(wait=False)
    witness.start()
    wait_for(lambda: "replica_lost" in [event["action"] for event in witness.api.get("events")], "the loss")

    shown = witness.api.queue("orders")
    assert (shown["state"], shown["safety"]["status"]) == ("down", "no_master")
    cluster["n2"].start()
    wait_for(lambda: witness.api.queue("orders")["state"] == "running", "the repair")
    assert take_all(witness, "orders") == BODIES


def test_a_queue_that_waits_for_a_displaced_directory_names_it(cluster):
    home, witness, _ = cluster
    publish_all(home, "orders", BODIES)
    home.kill()
    home.wipe()
    home.start()

    wait_for(lambda: witness.api.queue("orders")["node"] == "n1.old", "the queue to name n1.old")
    assert holders(witness) == ["n1.old"]
