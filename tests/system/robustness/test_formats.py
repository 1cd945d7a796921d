"""Every release must open, whole, the data directory that version 1 wrote."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pika
import pytest

from support import run_warren, wait_for

ARCHIVE = Path(__file__).parents[2] / "fixtures" / "data-v1.tar.gz"
LOGIN = ("till", "till-password")
ORDERS = [b"order %d" % number for number in range(30)]
LARGE = bytes(range(256)) * 300


def properties(**more):
    return pika.BasicProperties(delivery_mode=2, content_type="text/plain", headers={"till": 7}, **more)


def write_fixture(node):
    """How the archive was made. Each restart begins a journal file, and so pushes earlier messages into segments."""
    node.api.put("vhosts/shop")
    node.api.put("users/till", {"password": LOGIN[1], "tags": "management"})
    for user in ("till", "guest"):
        node.api.put(f"permissions/shop/{user}", {"configure": ".*", "write": ".*", "read": ".*"})
    node.api.set_policy("ha", "^orders$", {"ha-mode": "exactly", "ha-params": 2}, vhost="shop")
    channel = node.connect("shop", LOGIN).channel()
    channel.exchange_declare("sales", "topic", durable=True)
    channel.queue_declare("orders", durable=True)
    channel.queue_declare("../ranked", durable=True, arguments={"x-max-priority": 9})
    channel.queue_bind("orders", "sales", "eu.#")
    for first in (0, 10, 20):
        channel = node.restart().connect("shop", LOGIN).channel()
        channel.confirm_delivery()
        for body in ORDERS[first : first + 10]:
            channel.basic_publish("sales", "eu.lamps", body, properties())
        channel.basic_publish("", "../ranked", LARGE + b"%d" % first, properties(priority=first // 10))
    channel = channel.connection.channel()
    channel.tx_select()
    channel.basic_ack(channel.basic_get("orders")[0].delivery_tag)
    channel.tx_commit()
    wait_for(lambda: list((node.data_dir / "messages").glob("segment-*")), "a segment")
    node.kill()


@pytest.fixture
def old_node(start_cluster):
    node = start_cluster(1, start=False)[0]
    with tarfile.open(ARCHIVE) as archive:
        node.data_dir.mkdir()
        for member in archive:
            if member.isfile():
                (node.data_dir / member.name).parent.mkdir(exist_ok=True)
                (node.data_dir / member.name).write_bytes(archive.extractfile(member).read())
    return node


def test_version_1_opens_whole(old_node):
    channel = old_node.start().connect("shop", LOGIN).channel()
    channel.confirm_delivery()
    channel.basic_publish("sales", "eu.desks", b"new", properties())

    def take(queue):
        while (message := channel.basic_get(queue, auto_ack=True))[0]:
            assert (message[1].content_type, message[1].headers) == ("text/plain", {"till": 7})
            yield message[2]

    assert list(take("orders")) == [*ORDERS[1:], b"new"]
    assert list(take("../ranked")) == [LARGE + b"20", LARGE + b"10", LARGE + b"0"]
    assert old_node.api.get("policies/shop/ha")["definition"] == {"ha-mode": "exactly", "ha-params": 2}
    assert "unreadable" not in old_node.log()
    assert "damaged" not in old_node.log()


def raise_catalog_version(directory):
    with closing(sqlite3.connect(directory / "cluster.db")) as database:
        database.execute("PRAGMA user_version = 2")


def raise_message_version(directory):
    for path in (directory / "messages").glob("checkpoint-*"):
        old = path.read_bytes()
        path.write_bytes(old[:8] + b"\2" + old[9:])


@pytest.mark.parametrize("raise_version", [raise_catalog_version, raise_message_version])
def test_a_newer_format_is_refused_untouched(old_node, raise_version):
    def contents():
        return {path: hash(path.read_bytes()) for path in old_node.data_dir.rglob("*") if path.is_file()}

    old_node.start().stop()
    raise_version(old_node.data_dir)
    before = contents()
    result = run_warren(*old_node.arguments())

    assert result.returncode == 1
    assert "format" in result.stderr
    assert contents() == before
