"""Bits flip and files are cut while a node is down."""

import os

import pytest
from stress import publish_all, take_all

from support import run_warren, wait_for

BODIES = [b"<message %03d>" % number for number in range(100)]


def place_of(node, body):
    for path in sorted((node.data_dir / "messages").iterdir()):
        if (offset := path.read_bytes().find(body)) >= 0:
            return path, offset
    raise AssertionError(f"{node.name} does not store {body}")


def flip_bit(path, offset):
    with path.open("r+b") as file:
        byte = os.pread(file.fileno(), 1, offset)[0]
        os.pwrite(file.fileno(), bytes([byte ^ 1]), offset)


@pytest.mark.parametrize("damage", [flip_bit, os.truncate])
def test_a_damaged_replica_is_refilled_from_the_others(cluster, damage):
    first, second, victim = cluster
    first.api.set_policy("ha", "", {"ha-mode": "all"})
    publish_all(first, "orders", BODIES)
    cluster.wait_for_mirrors("orders", 2)
    cluster.kill()
    damage(*place_of(victim, BODIES[50]))
    cluster.start()

    wait_for(lambda: place_of(victim, BODIES[50]), "the message to come back")
    assert first.cli("move-master", "orders", victim.name).returncode == 0
    assert cluster.master_of("orders") is victim
    assert take_all(second, "orders") == BODIES


@pytest.mark.parametrize(
    ("damage", "kept"), [(flip_bit, BODIES[:50] + BODIES[51:]), (os.truncate, BODIES[:50])], ids=["flip", "truncate"]
)
def test_the_only_copy_keeps_what_is_readable_and_reports_the_loss(node, damage, kept):
    publish_all(node, "orders", BODIES)
    node.stop()
    damage(*place_of(node, BODIES[50]))
    node.start()

    assert take_all(node, "orders") == kept
    assert f"lost {len(BODIES) - len(kept)} unreadable" in node.log()
    wait_for(lambda: [e for e in node.api.get("events", queue="orders") if e["action"] == "promoted_with_loss"])


def spoil_catalog(node, damage):
    catalog = node.data_dir / "cluster.db"
    damage(catalog, catalog.read_bytes().rindex(b"orders"))


@pytest.mark.parametrize("damage", [flip_bit, os.truncate])
def test_a_damaged_catalog_is_refused_and_the_emptied_node_is_refilled(cluster, damage):
    first, _, victim = cluster
    first.api.set_policy("ha", "", {"ha-mode": "all"})
    publish_all(first, "orders", BODIES)
    cluster.wait_for_mirrors("orders", 2)
    victim.stop()
    spoil_catalog(victim, damage)

    refused = run_warren(*victim.arguments(), env=victim.env)
    assert refused.returncode == 1
    assert "cluster.db is damaged" in refused.stderr

    victim.wipe()
    victim.start()
    wait_for(lambda: place_of(victim, BODIES[50]), "the messages to come back")
    assert take_all(victim, "orders") == BODIES


@pytest.mark.parametrize("lose", [os.remove, lambda path: os.truncate(path, 0)], ids=["missing", "empty"])
def test_messages_are_not_deleted_for_want_of_their_catalog(node, lose):
    publish_all(node, "orders", BODIES)
    node.stop()
    catalog = node.data_dir / "cluster.db"
    backup = catalog.read_bytes()
    lose(catalog)

    refused = run_warren(*node.arguments())
    assert refused.returncode == 1
    assert "cluster.db is missing or empty" in refused.stderr

    catalog.write_bytes(backup)
    assert take_all(node.start(), "orders") == BODIES
