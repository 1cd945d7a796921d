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


def queue(name, **arguments):
    return {"vhost": "/", "name": name, "durable": True, "arguments": arguments}


def policy(name, pattern, definition, priority=0):
    return {"vhost": "/", "name": name, "pattern": pattern, "definition": definition, "priority": priority}


def fill(node, name, count):
    channel = node.connect().channel()
    channel.confirm_delivery()
    for _ in range(count):
        channel.basic_publish("", name, b"an order")


def await_depths(node, **depths):
    wait_for(lambda: {name: node.api.queue(name)["messages"] for name in depths} == depths, f"the depths {depths}")


def test_its_policies_act_only_once_it_is_whole(node):
    node.api.post("definitions", {"queues": [queue("orders"), queue("kept")]})
    fill(node, "orders", 50)
    fill(node, "kept", 50)
    short = policy("short", "^(orders|kept)$", {"max-length": 10, "dead-letter-exchange": "graves"})
    idle = [policy(f"idle{number}", "^nothing$", {"max-length": 1}) for number in range(1050)]
    binding = {"vhost": "/", "source": "graves", "destination": "dead", "destination_type": "queue", "routing_key": ""}

    node.api.post(
        "definitions",
        {
            "policies": [short, *idle, policy("roomy", "^kept$", {"max-length": 100}, priority=9)],
            "exchanges": [*FILE["exchanges"][:1100], {"vhost": "/", "name": "graves", "type": "fanout"}],
            "queues": [queue("dead")],
            "bindings": [binding],
        },
    )

    await_depths(node, orders=10, dead=40, kept=50)


def test_a_policy_that_moves_from_a_dead_letter_queue_to_its_source_drops_nothing(node):
    source = queue("a", **{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "z"})
    queues = [source, *(queue(f"q{number}") for number in range(3000)), queue("z")]
    node.api.post("definitions", {"queues": queues, "policies": [policy("short", "^z$", {"max-length": 5})]})
    fill(node, "a", 50)

    node.api.set_policy("short", "^a$", {"max-length": 5})

    await_depths(node, a=5, z=45)


def test_its_queues_are_on_the_node_that_was_asked(cluster):
    asked = next(node for node in cluster if node.name != node.api.get("overview")["leader"])

    asked.api.post("definitions", {"queues": [queue(f"q{number}") for number in range(1100)]})

    assert {each["node"] for each in asked.api.get("queues", columns="node")} == {asked.name}


def test_its_policies_arrive_together(node):
    policies = [policy(f"idle{number}", "^nothing$", {"max-length": 1}) for number in range(2500)]
    seen = set()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        importing = pool.submit(node.api.post, "definitions", {"policies": policies} | FILE)
        while not importing.done():
            seen.add(len(node.api.get("policies", columns="name")))
        importing.result()

    assert seen | {0, len(node.api.get("policies", columns="name"))} == {0, 2500}
