"""An import that is too large for one step is still all or nothing."""

import concurrent.futures
import contextlib
import re
import sqlite3

import requests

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


def test_long_lists_and_metrics_arrive_whole_in_chunks(node):
    names = sorted(f"q{number}" for number in range(2500))
    node.api.post("definitions", {"queues": [{"vhost": "/", "name": name, "durable": True} for name in names]})
    wait_for(lambda: not node.api.get("overview")["queue_totals"].get("queues_uncounted"), "every master's report")

    for path, key in [("queues", "name"), ("bindings", "destination")]:
        answer = node.api.request("GET", path)
        assert answer.headers["Transfer-Encoding"] == "chunked"
        assert sorted(item[key] for item in answer.json()) == names

    metrics = requests.get(f"{node.http_url}/metrics", auth=("guest", "guest")).text
    assert sorted(re.findall(r'^\w+_messages_ready\{.*queue="(\w+)"', metrics, re.MULTILINE)) == names
    families = re.findall(r"^# TYPE (\w+)", metrics, re.MULTILINE)
    assert len(families) == len(set(families))
