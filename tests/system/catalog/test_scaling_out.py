"""Consistent hashing and sharding, through the death of a node."""

from support import wait_for


def test_a_key_goes_to_the_same_queue_from_every_node_and_after_a_restart(mirrored):
    mirrored.exchange("x", "x-consistent-hash")
    for queue in "abc":
        mirrored.declare(queue)
        mirrored.channel.queue_bind(queue, "x", "1")

    def routes(node):
        where = mirrored.at("exchanges", "x", "route")
        return [node.api.post(where, {"routing_key": f"key-{key}"})["queues"] for key in range(20)]

    before = routes(mirrored.cluster["n1"])
    assert {queue for [queue] in before} == set("abc")
    mirrored.cluster["n1"].kill()
    assert routes(mirrored.cluster["n2"]) == before
    assert routes(mirrored.cluster["n1"].start()) == before


def test_each_key_stays_in_one_queue_and_in_order_while_the_master_is_killed(mirrored):
    mirrored.exchange("x", "x-consistent-hash", {"hash-header": "customer"})
    for queue in "abc":
        mirrored.declare(queue)
        mirrored.channel.queue_bind(queue, "x", "1")
    for turn in range(6):
        if turn == 3:
            mirrored.cluster["n1"].kill()
        for customer in range(20):
            mirrored.publish("", f"{customer}/{turn}", "x", headers={"customer": customer})

    held = [mirrored.drain(queue) for queue in "abc"]
    assert all(held) and sum(map(len, held)) == 120
    for customer in range(20):
        sent = [f"{customer}/{turn}" for turn in range(6)]
        assert sent in [[body for body in queue if body in sent] for queue in held]


def test_the_shards_of_a_dead_node_stay_reachable_through_the_exchange_name(mirrored):
    mirrored.exchange("images", "x-modulus-hash")
    policy = {"pattern": "^images$", "priority": 1, "definition": {"shards-per-node": 1}}
    mirrored.api.put(mirrored.at("policies", "shards"), policy)
    sent = [f"image-{number}" for number in range(30)]
    for body in sent:
        mirrored.publish(body, body, "images")
    mirrored.cluster["n1"].kill()
    wait_for(lambda: mirrored.api.queue("sharding: images - n1 - 0")["node"] != "n1", "a promotion")

    received = []
    channels = [mirrored.cluster[name].connect().channel() for name in ("n2", "n2", "n3")]
    for channel in channels:
        channel.basic_consume("images", lambda *delivery: received.append(delivery[3].decode()), auto_ack=True)
    assert [shard["consumers"] for shard in mirrored.api.get("queues")] == [1, 1, 1]

    def all_received():
        for channel in channels:
            channel.connection.process_data_events(0)
        assert sorted(received) == sorted(sent)
        return True

    wait_for(all_received, "every shard to be consumed")

    mirrored.cluster["n1"].start()
    joiner = mirrored.cluster.join()
    assert joiner.api.queue("sharding: images - n4 - 0")["node"] == "n4"
