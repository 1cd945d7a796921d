"""Packs small data directories that build/warren wrote, as a fixture that every later release must open.

    PYTHONPATH=tests/system .venv/bin/python scripts/make_data_fixture.py [--cluster] ARCHIVE

The archive holds a lone node's `data/` and, to compare with, the `definitions.json` that it exported. With --cluster it
holds `n1/` to `n3/` instead.
"""

import argparse
import json
import tarfile
import tempfile
from pathlib import Path

import pika

from support import Cluster, Node, wait_for

LOGIN = ("till", "till-password")
LARGE = bytes(range(256)) * 300


def properties(priority: int | None = None) -> pika.BasicProperties:
    return pika.BasicProperties(delivery_mode=2, content_type="text/plain", headers={"till": 7}, priority=priority)


def define(node: Node) -> None:
    api = node.api
    api.put("vhosts/shop", {"description": "Lamps and desks"})
    api.put("users/till", {"password": LOGIN[1], "tags": "management"})
    for user in ("till", "guest"):
        api.put(f"permissions/shop/{user}", {"configure": ".*", "write": ".*", "read": ".*"})
    api.put("topic-permissions/shop/till", {"exchange": "sales", "write": "^eu", "read": ".*"})
    api.put("vhost-limits/shop/max-queues", {"value": 100})
    api.put("global-parameters/region", {"value": "north"})
    api.set_policy("ha", "^orders$", {"ha-mode": "exactly", "ha-params": 2}, vhost="shop")
    api.put("operator-policies/shop/cap", {"pattern": "", "definition": {"max-length": 1000}})
    with node.connect("shop", LOGIN) as connection:
        channel = connection.channel()
        channel.exchange_declare("sales", "topic", durable=True)
        channel.exchange_bind("sales", "amq.headers", arguments={"x-match": "all", "till": 7})
        channel.queue_declare("orders", durable=True)
        channel.queue_declare("../ranked", durable=True, arguments={"x-max-priority": 9})
        channel.queue_bind("orders", "sales", "eu.#")


def fill(node: Node) -> None:
    """Each restart begins a journal file, and so pushes earlier messages into segments."""
    for batch in range(3):
        channel = node.restart().connect("shop", LOGIN).channel()
        channel.confirm_delivery()
        for number in range(batch * 10, batch * 10 + 10):
            channel.basic_publish("sales", "eu.lamps", b"order %d" % number, properties())
        channel.basic_publish("", "../ranked", LARGE + b"%d" % batch, properties(priority=batch))
    channel = channel.connection.channel()
    channel.tx_select()
    channel.basic_ack(channel.basic_get("orders")[0].delivery_tag)
    channel.tx_commit()
    wait_for(lambda: list((node.data_dir / "messages").glob("segment-*")), "a segment")


def leave_markers(node: Node) -> None:
    """Remembered ids and delivery counts are stored as messages of the queue's own."""
    channel = node.connect("shop", LOGIN).channel()
    channel.confirm_delivery()
    channel.queue_declare("once", durable=True, arguments={"x-message-deduplication": True})
    channel.queue_declare("counted", durable=True, arguments={"x-delivery-limit": 5})
    for queue in ("once", "counted"):
        channel.basic_publish("", queue, b"first", pika.BasicProperties(delivery_mode=2, message_id="a"))
    channel = channel.connection.channel()
    channel.tx_select()
    channel.basic_ack(channel.basic_get("once")[0].delivery_tag)
    channel.basic_reject(channel.basic_get("counted")[0].delivery_tag)
    channel.tx_commit()
    channel.basic_publish("", "counted", b"second", pika.BasicProperties(delivery_mode=2))
    channel.tx_commit()


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def pack_node(folder: Path, archive: tarfile.TarFile) -> None:
    with Cluster(folder, 1) as cluster:
        node = cluster.start()[0]
        define(node)
        fill(node)
        leave_markers(node)
        definitions = folder / "definitions.json"
        definitions.write_text(json.dumps(node.api.get("definitions"), indent=1))
        node.kill()  # So that opening it takes a recovery too.
    archive.add(node.data_dir, "data", filter=anonymous)
    archive.add(definitions, definitions.name, filter=anonymous)


def pack_cluster(folder: Path, archive: tarfile.TarFile) -> None:
    """After a promotion, and with a mirror that has missed messages."""
    with Cluster(folder, 3) as cluster:
        first, second, _ = cluster.start()
        first.api.set_policy("ha", "", {"ha-mode": "all"})
        first.api.put("queues/%2F/orders", {"durable": True})
        channel = second.connect().channel()
        channel.confirm_delivery()
        channel.exchange_declare("later", "x-delayed-message", durable=True, arguments={"x-delayed-type": "fanout"})
        channel.basic_publish(
            "later", "", b"in ten years", pika.BasicProperties(delivery_mode=2, headers={"x-delay": 2**38})
        )
        cluster.wait_for_mirrors("orders", 2)
        for number in range(20):
            if number == 10:
                first.kill()
            channel.basic_publish("", "orders", b"order %d" % number, properties())
    for node in cluster:
        archive.add(node.data_dir, node.name, filter=anonymous)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cluster", action="store_true")
    parser.add_argument("archive", type=Path)
    arguments = parser.parse_args()
    if arguments.archive.exists():
        parser.error(f"{arguments.archive} exists, and a released format's fixture never changes")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(arguments.archive, "x:gz") as archive:
        (pack_cluster if arguments.cluster else pack_node)(Path(folder), archive)


if __name__ == "__main__":
    main()
