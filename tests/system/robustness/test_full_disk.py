"""A node on a small tmpfs, in a mount namespace of the test's own."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from stress import PERSISTENT, Publisher, confirming_channel, publish_all, shown, take_all

from support import wait_for

BODIES = [b"%04d" % number * 8192 for number in range(200)]


class SmallDisk:
    def __init__(self, node, holder):
        self.node = node
        self._filler = Path(f"/proc/{holder.pid}/root{node.data_dir.parent}/filler")

    def fill(self):
        with self._filler.open("ab", buffering=0) as filler, pytest.raises(OSError, match="No space"):
            while True:
                filler.write(bytes(65536))

    def relieve(self):
        self._filler.unlink()


@contextmanager
def on_small_disk(node, mount_point):
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("mounting a small disk needs unshare and nsenter")
    mount_point.mkdir()
    script = 'mount -t tmpfs -o size=32m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, mount_point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"mounted\n":
            pytest.skip("this system allows no mount in a user namespace")
        node.data_dir = mount_point / "data"
        node.wrapper = ["nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        yield SmallDisk(node, holder)


@pytest.fixture
def disk(start_cluster, tmp_path):
    with on_small_disk(start_cluster(1, start=False)[0], tmp_path / "disk") as small:
        yield small


def test_the_disk_alarm_blocks_publishers_and_clears_by_itself(disk):
    node = disk.node.start()
    publish_all(node, "orders", BODIES)
    publisher = Publisher(node, "orders")
    disk.fill()
    wait_for(lambda: shown(node).get("disk_free_alarm"), "the alarm")

    publisher.publish(b"last")
    publisher.wait_until_blocked("low on disk")
    assert take_all(node, "orders") == BODIES

    disk.relieve()
    publisher.wait_until_blocked(None)
    assert wait_for(lambda: take_all(node, "orders")) == [b"last"]


def test_a_disk_that_fills_without_warning_loses_nothing_and_needs_no_repair(disk):
    node = disk.node
    node.flags += ["--disk-free-limit", "0"]
    publish_all(node.start(), "orders", BODIES[:10])
    publisher = Publisher(node, "orders")
    disk.fill()
    for body in BODIES[10:60]:
        publisher.publish(body)
    wait_for(lambda: "No space left" in node.log(), "the node to notice")
    assert node.api.get("overview")

    disk.relieve()
    wait_for(lambda: node.ready and node.api.queue("orders").get("messages") == 60, "the rest to be stored")
    publish_all(node, "orders", [b"after"])
    node.kill()
    assert take_all(node.start(), "orders") == [*BODIES[:60], b"after"]


def test_a_catalog_that_outgrows_a_full_disk_waits_for_room(disk):
    node = disk.node.start()
    publish_all(node, "orders", BODIES[:10])
    disk.fill()
    answered = []

    def define():
        for number in range(12):
            if node.api.request("PUT", f"global-parameters/p{number}", {"value": "x" * 500_000}).ok:
                answered.append(f"p{number}")

    with ThreadPoolExecutor() as pool:
        defining = pool.submit(define)
        try:
            wait_for(lambda: "waits until there is room" in node.log(), "the reserve to run out")
            assert take_all(node, "orders") == BODIES[:10]
        finally:
            disk.relieve()
        defining.result()

    publish_all(node.wait_until_ready(), "orders", [b"after"])
    node.kill()
    assert answered
    assert set(answered) <= {parameter["name"] for parameter in node.start().api.get("global-parameters")}


def test_a_node_that_died_on_a_full_disk_starts_there_and_can_be_drained(disk):
    node = disk.node.start()
    publish_all(node, "orders", BODIES[:10])
    disk.fill()
    node.kill()
    assert take_all(node.start(), "orders") == BODIES[:10]


def test_a_lone_node_on_a_full_disk_still_serves_its_consumers(disk):
    node = disk.node
    node.flags += ["--disk-free-limit", "0"]
    publish_all(node.start(), "orders", BODIES[:10])
    publish_all(node, "more", [])
    publisher = Publisher(node, "more")
    disk.fill()
    for body in BODIES[:50]:
        publisher.publish(body)
    wait_for(lambda: "No space left" in node.log(), "the node to notice")

    assert node.ready
    assert take_all(node, "orders") == BODIES[:10]


def test_a_cluster_goes_on_without_a_master_whose_disk_fills_and_takes_it_back(start_cluster, tmp_path):
    cluster = start_cluster(3, "--disk-free-limit", "0", start=False)
    full, other, _ = cluster
    with on_small_disk(full, tmp_path / "disk") as disk:
        cluster.start()[0].api.set_policy("ha", "", {"ha-mode": "all"})
        publish_all(full, "orders", BODIES[:10])
        cluster.wait_for_mirrors("orders", 2)
        channel = confirming_channel(other, "orders")
        disk.fill()
        for body in BODIES[10:]:
            channel.basic_publish("", "orders", body, PERSISTENT)
        assert other.api.queue("orders")["node"] != full.name

        disk.relieve()
        cluster.wait_for_mirrors("orders", 2)
        assert other.cli("move-master", "orders", full.name).returncode == 0
        assert take_all(full.wait_until_ready(), "orders") == BODIES
