"""Bits flip and files are cut while a node is down."""

import os

import pytest
from stress import publish_all, take_all

from support import wait_for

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
