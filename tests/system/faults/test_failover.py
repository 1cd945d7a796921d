"""Real processes are killed, frozen and restarted under traffic."""

import pytest
from traffic import EVERYWHERE, Traffic, declare, publish, take_all

from support import wait_for


def test_clients_ride_through_the_death_of_one_master_after_another(cluster):
    declare(cluster["n1"], "orders", EVERYWHERE)
    with Traffic(cluster["n3"], "orders") as traffic:
        for victim in cluster.others(cluster["n3"]):
            victim.api.post("queues/%2F/orders/master", {"node": victim.name})
            wait_for(lambda victim=victim: cluster.master_of("orders") is victim, "the move")
            victim.kill()
            traffic.flows()
            victim.start()
            cluster.wait_for_mirrors("orders", 2)

    promotions = [event for event in cluster["n1"].api.get("events", queue="orders") if event["action"] == "promoted"]
    assert len(promotions) >= 2


def test_a_frozen_master_is_replaced_and_comes_back_as_a_mirror(cluster):
    declare(cluster["n1"], "orders", EVERYWHERE)
    with Traffic(cluster["n2"], "orders") as traffic:
        cluster["n1"].freeze()
        traffic.flows()
        cluster["n1"].thaw()
        wait_for(lambda: "n1" in cluster["n2"].api.queue("orders")["synchronised_slave_nodes"], "n1 to be a mirror")


def test_two_copies_survive_the_loss_of_either(cluster):
    declare(cluster["n1"], "orders", {"ha-mode": "nodes", "ha-params": ["rabbit@n1", "rabbit@n2"]})
    with Traffic(cluster["n3"], "orders") as traffic:
        for victim in (cluster["n2"], cluster["n1"]):
            victim.kill()
            traffic.flows()
            victim.start()
            cluster.wait_for_mirrors("orders", 1)


def test_a_rolling_restart_redelivers_nothing(cluster):
    declare(cluster["n1"], "orders", EVERYWHERE)
    backlog = [f"order {number}" for number in range(50)]
    publish(cluster["n1"], "orders", backlog)
    declare(cluster["n1"], "orders.live")

    for node in cluster:
        with Traffic(cluster.others(node)[0], "orders.live") as traffic:
            node.stop()
            traffic.flows()
            node.start()
            for queue in ("orders", "orders.live"):
                cluster.wait_for_mirrors(queue, 2)
        assert not any(redelivered for _, redelivered in traffic.deliveries)

    assert take_all(cluster["n2"], "orders") == [(body, False) for body in backlog]


@pytest.mark.parametrize("absent", ["n1", "n3"])
def test_two_nodes_serve_every_confirmed_message_after_all_were_killed(cluster, absent):
    declare(cluster["n1"], "orders", EVERYWHERE)
    backlog = [f"order {number}" for number in range(50)]
    publish(cluster["n2"], "orders", backlog)
    cluster.kill()

    returning = [node.start(wait=False) for node in cluster.others(cluster[absent])]
    for node in returning:
        node.wait_until_ready()
    publish(returning[0], "orders", ["one more"])

    assert [body for body, _ in take_all(returning[1], "orders")] == [*backlog, "one more"]


def test_a_wiped_node_is_refilled_and_can_take_over(cluster):
    declare(cluster["n1"], "orders", EVERYWHERE)
    publish(cluster["n1"], "orders", ["two lamps"])
    cluster["n3"].wipe()
    cluster["n3"].start()

    cluster["n3"].api.post("queues/%2F/orders/master", {"node": "n3"})
    wait_for(lambda: cluster.master_of("orders") is cluster["n3"], "the move")
    cluster["n1"].kill()

    assert take_all(cluster["n3"], "orders") == [("two lamps", False)]
