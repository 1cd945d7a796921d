"""A better copy is never cut down to match a worse one, and what is discarded all the same can be read back."""

import json
import shutil

from stress import publish_all, take_all

from support import run_warren, wait_for

BODIES = [b"<message %03d>" % number for number in range(25)]
TWO_COPIES = {"ha-mode": "nodes", "ha-params": ["n1", "n2"]}


def actions(node):
    return [event["action"] for event in node.api.get("events")]


def salvage(node, *arguments):
    return node.cli("salvage", "--data-dir", node.data_dir, *arguments)


def start_together(*nodes):
    for node in nodes:
        node.start(wait=False)
    for node in nodes:
        node.wait_until_ready()


def wait_for_messages(node, count):
    wait_for(lambda: node.api.queue("orders").get("messages") == count, f"orders to have {count} messages")


def test_a_master_that_has_lost_its_journal_does_not_erase_the_absent_mirror(cluster):
    master, mirror, witness = cluster
    master.api.set_policy("two", "", TWO_COPIES)
    publish_all(master, "orders", BODIES)
    cluster.kill()
    for path in (master.data_dir / "messages").glob("journal-*"):
        path.unlink()

    start_together(master, witness)
    wait_for(lambda: "replica_lost" in actions(witness), "the master to find its loss")
    mirror.start()

    wait_for_messages(witness, len(BODIES))
    assert take_all(witness, "orders") == BODIES
    assert "promoted_with_loss" not in actions(witness)


def test_a_master_that_is_reverted_to_a_snapshot_fetches_what_it_lacks(cluster, tmp_path):
    master = cluster["n1"]
    master.api.set_policy("all", "", {"ha-mode": "all"})
    publish_all(master, "orders", BODIES[:5])
    master.freeze()
    shutil.copytree(master.data_dir, tmp_path / "snapshot")
    master.thaw()
    publish_all(master, "orders", BODIES[5:])
    cluster.kill()
    shutil.rmtree(master.data_dir)
    (tmp_path / "snapshot").rename(master.data_dir)

    cluster.start()
    wait_for_messages(cluster["n2"], len(BODIES))
    assert take_all(cluster["n2"], "orders") == BODIES


def test_what_a_forced_promotion_passed_over_can_be_salvaged(cluster):
    master, mirror, witness = cluster
    master.api.set_policy("two", "", TWO_COPIES)
    publish_all(master, "orders", BODIES[:5])
    mirror.kill()
    publish_all(master, "orders", BODIES[5:])
    master.kill()
    mirror.start()
    wait_for(lambda: witness.cli("force-promotion", "orders", "--accept-loss").returncode == 0, "the promotion")
    assert salvage(mirror).stdout.startswith("Nothing is set aside.")

    master.start()
    wait_for(lambda: "set_aside" in actions(witness), "the event")
    [listed] = json.loads(salvage(master, "--json").stdout)
    assert (listed["number"], listed["messages"]) == (1, 20)
    assert "queue 'orders'" in listed["about"]
    assert [json.loads(line)["payload"].encode() for line in salvage(master, 1).stdout.splitlines()] == BODIES[5:]
    assert "no set-aside file with the number 2" in salvage(master, 2).stderr
    assert "stopped after 0 messages" in salvage(master, 1, "--to-queue", "nowhere").stderr

    assert salvage(master, 1, "--to-queue", "orders").returncode == 0
    assert take_all(witness, "orders") == BODIES


def test_a_catalog_that_is_older_than_the_messages_destroys_none(node):
    publish_all(node, "orders", BODIES[:5])
    node.stop()
    catalog = node.data_dir / "cluster.db"
    backup = catalog.read_bytes()
    for first in (5, 15):
        publish_all(node.start(), "orders", BODIES[first : first + 10])
        publish_all(node, "declared since", BODIES[first : first + 10])
        node.stop()
    catalog.write_bytes(backup)

    assert "is newer than cluster.db" in run_warren(*node.arguments()).stderr
    assert run_warren("recover", "--data-dir", node.data_dir, "--accept-loss").returncode == 0
    node.start()
    assert take_all(node, "orders") == BODIES
    wait_for(lambda: "set_aside" in actions(node), "the event")
    assert [json.loads(line)["payload"].encode() for line in salvage(node, 1).stdout.splitlines()] == BODIES[5:]


def test_a_file_system_that_cannot_sync_directories_or_allocate_still_gets_its_reserve(start_cluster, tmp_path):
    node = start_cluster(1, start=False)[0]
    node.wrapper = [
        *("strace", "--seccomp-bpf", "-f", "-o", str(tmp_path / "trace"), "-e", "trace=fsync,fallocate"),
        *("-e", "inject=fsync:error=EINVAL", "-e", "inject=fallocate:error=EOPNOTSUPP"),
    ]
    publish_all(node.start(), "orders", BODIES)

    assert take_all(node, "orders") == BODIES
    assert (node.data_dir / "messages" / "journal-3").stat().st_blocks * 512 >= 512 << 10
    assert (node.data_dir / "cluster.db-wal").stat().st_blocks * 512 >= 8 << 20
