"""An import that is too large for one step is still all or nothing."""

import concurrent.futures
import contextlib
import sqlite3

from support import wait_for

EXCHANGES = 12_000
FILE = {"exchanges": [{"vhost": "/", "name": f"shop.{n}", "type": "direct", "durable": True} for n in range(EXCHANGES)]}


def imported(node):
    with contextlib.closing(sqlite3.connect(node.data_dir / "cluster.db")) as database:
        return database.execute("SELECT count(*) FROM exchanges WHERE name LIKE 'shop.%'").fetchone()[0]


def test_the_cluster_completes_an_import_whose_node_dies_part_of_the_way(cluster):
    n1, n2, _ = cluster
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(n1.api.request, "POST", "definitions", FILE)
        wait_for(lambda: imported(n2) > 0, "the first part")
        n1.kill()

    wait_for(lambda: imported(n2) == EXCHANGES, "the other parts")


def test_it_is_answered_only_once_it_is_whole(node):
    node.api.post("definitions", FILE)

    assert node.api.get(f"exchanges/%2F/shop.{EXCHANGES - 1}")["durable"]
