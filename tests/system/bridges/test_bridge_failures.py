"""Shovels and federation between two clusters of three, while nodes are killed at both ends."""

import threading

import pika
from bridge_support import PERSISTENT, uri_of

from support import PATIENCE, wait_for


class Feeder(threading.Thread):
    """Publishes numbers with confirms, through whichever node is up, until it is told to stop."""

    def __init__(self, cluster):
        super().__init__(daemon=True)
        self.cluster = cluster
        self.confirmed = 0
        self.stopping = False

    def run(self):
        while not self.stopping:
            try:
                with self.cluster.any_running().connect() as connection:
                    channel = connection.channel()
                    channel.confirm_delivery()
                    while not self.stopping:
                        channel.basic_publish("amq.topic", "order", str(self.confirmed), PERSISTENT)
                        self.confirmed += 1
            except pika.exceptions.AMQPError:
                continue


def ready(cluster, queue):
    try:
        with cluster.any_running().connect() as connection:
            return connection.channel().queue_declare(queue, passive=True).method.message_count
    except pika.exceptions.AMQPError:
        return 0


def first_arrivals(cluster, queue, last):
    seen = {}
    with cluster.any_running().connect() as connection:
        for method, _, body in connection.channel().consume(queue, auto_ack=True, inactivity_timeout=PATIENCE):
            assert method, f"{queue} has not got {last}"
            seen.setdefault(int(body))
            if int(body) == last:
                break
    return list(seen)


def test_nothing_is_lost_or_reordered_whichever_node_is_killed(start_cluster):
    east, west = start_cluster(3), start_cluster(3)
    for cluster in (east, west):
        cluster[0].api.set_policy("safe", "", {"ha-mode": "all"})
    for cluster, queue in [(east, "to-push"), (east, "to-pull"), (west, "federated")]:
        cluster[0].api.put(f"queues/%2F/{queue}", {"durable": True})
        cluster[0].api.post(f"bindings/%2F/e/amq.topic/q/{queue}", {"routing_key": "order"})

    east_uris, west_uris = [uri_of(node) for node in east], [uri_of(node) for node in west]
    push = {"src-uri": "amqp://", "src-queue": "to-push", "dest-uri": west_uris, "dest-queue": "pushed"}
    pull = {"src-uri": east_uris, "src-queue": "to-pull", "dest-uri": "amqp://", "dest-queue": "pulled"}
    east[0].api.put("parameters/shovel/%2F/push", {"value": push})
    west[0].api.put("parameters/shovel/%2F/pull", {"value": pull})
    west[0].api.put("parameters/federation-upstream/%2F/east", {"value": {"uri": east_uris}})
    west[0].api.put(
        "policies/%2F/federate",
        {"pattern": "^amq.topic$", "priority": 1, "definition": {"federation-upstream": "east"}},
    )
    wait_for(lambda: west[0].api.get("federation-links")[0]["status"] == "running")
    arriving = ("pushed", "pulled", "federated")

    def flows():
        for queue in arriving:
            goal = ready(west, queue) + 30
            wait_for(lambda queue=queue, goal=goal: ready(west, queue) > goal, f"{queue} to fill")

    def runner(cluster, listing):
        return cluster[cluster.any_running().api.get(listing)[0]["node"]]

    feeder = Feeder(east)
    feeder.start()
    try:
        for victim in [
            lambda: runner(east, "shovels"),
            lambda: runner(west, "shovels"),
            lambda: runner(west, "federation-links"),
            lambda: east.master_of("to-pull"),
        ]:
            flows()
            for cluster in (east, west):
                for queue in cluster[0].api.get("queues"):
                    cluster.wait_for_mirrors(queue["name"], 2)
            node = victim()
            node.kill()
            flows()
            node.start()
    finally:
        feeder.stopping = True
        feeder.join(PATIENCE)

    for queue in arriving:
        assert first_arrivals(west, queue, feeder.confirmed - 1) == list(range(feeder.confirmed)), queue
