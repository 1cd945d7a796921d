"""`warren salvage` reads the replicas in a stopped node's directory, whatever state its cluster.db is in."""

import json

from stress import publish_all, take_all

from support import run_warren

BODIES = [b"<message %03d>" % number for number in range(10)]


def salvage(node, *arguments):
    return run_warren("salvage", "--data-dir", node.data_dir, *arguments)


def listed(node):
    return json.loads(salvage(node, "--replicas", "--json").stdout)


def bodies(result):
    return [json.loads(line)["payload"].encode() for line in result.stdout.splitlines()]


def contents(directory):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in directory.rglob("*") if path.is_file()}


def test_replicas_are_listed_and_read_without_changing_the_directory(node):
    publish_all(node, "orders", BODIES)
    publish_all(node, "empty", [])
    assert "locked by another Warren process" in salvage(node, "--replicas").stderr
    node.kill()
    before = contents(node.data_dir)

    assert "--replicas" in salvage(node).stdout
    [replica] = listed(node)
    assert (replica["vhost"], replica["name"], replica["messages"]) == ("/", "orders", len(BODIES))
    assert bodies(salvage(node, "--replica", replica["id"])) == BODIES
    assert "no replica here has the id 99" in salvage(node, "--replica", 99).stderr
    assert "--to-queue needs" in salvage(node, "--replicas", "--to-queue", "orders").stderr
    assert contents(node.data_dir) == before


def test_a_directory_without_its_catalog_is_published_to_another_node(node, tmp_path):
    publish_all(node, "orders", BODIES)
    node.stop()
    (node.data_dir / "cluster.db").unlink()
    [replica] = listed(node)
    assert replica["name"] is None
    assert "orders" not in salvage(node, "--replicas").stdout

    refused = node.data_dir.rename(tmp_path / "refused")
    publish_all(node.start(), "rescued", [])
    result = node.cli("salvage", "--data-dir", refused, "--replica", replica["id"], "--to-queue", "rescued")
    assert result.returncode == 0, result.stderr
    assert take_all(node, "rescued") == BODIES


def test_a_damaged_replica_gives_what_is_readable_and_says_so(node):
    publish_all(node, "orders", BODIES)
    node.stop()
    journal = node.data_dir / "messages" / "journal-0"
    journal.write_bytes(journal.read_bytes().replace(BODIES[3], b"#" * len(BODIES[3])))

    result = salvage(node, "--replica", listed(node)[0]["id"])
    assert bodies(result) == BODIES[:3] + BODIES[4:]
    assert result.returncode == 1
    assert "damaged" in result.stderr
