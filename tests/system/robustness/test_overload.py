"""Each case pushes more at a node than a 256 MiB container would hold."""

import threading

import pika
import pytest
from stress import bench, confirming_channel, peak_memory_mib

CAP_MIB = 256
FLAGS = ("--memory-limit", f"{CAP_MIB * 6 // 10}MiB", "--threads", "2")
FLOOD = ("--mode", "fill", "--size", "64KiB", "--count", 5000, "--confirm", 5000)
QUEUE = "bench-0"


@pytest.fixture
def capped(start_cluster):
    return start_cluster(1, *FLAGS)[0]


def test_publishers_with_no_consumer(capped):
    assert bench(capped, *FLOOD)["count"] == 5000
    assert bench(capped, "--mode", "drain", "--size", "64KiB", "--count", 5000)["count"] == 5000
    assert peak_memory_mib(capped) < CAP_MIB


def test_publishers_of_small_messages_with_no_consumer(capped):
    assert bench(capped, "--mode", "fill", "--size", 128, "--count", 2_000_000, "--confirm", 5000)["count"] == 2_000_000
    assert peak_memory_mib(capped) < CAP_MIB


def test_a_consumer_that_never_reads(capped):
    channel = confirming_channel(capped, QUEUE)
    channel.basic_consume(QUEUE, lambda *_: None, auto_ack=True)
    assert bench(capped, *FLOOD)["count"] == 5000
    assert peak_memory_mib(capped) < CAP_MIB


def test_unlimited_prefetch_with_no_acks(capped):
    bench(capped, *FLOOD)
    for delivery, _, _ in confirming_channel(capped, QUEUE).consume(QUEUE):
        if delivery.delivery_tag == 5000:
            break
    assert peak_memory_mib(capped) < CAP_MIB


def test_an_endless_transaction(capped):
    channel = capped.connect().channel()
    channel.queue_declare(QUEUE)
    channel.tx_select()

    def publish_and_commit():
        for _ in range(320):
            channel.basic_publish("", QUEUE, bytes(1 << 20))
        channel.tx_commit()

    with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="transaction"):
        publish_and_commit()
    assert peak_memory_mib(capped) < CAP_MIB


def test_a_slow_mirror(start_cluster):
    cluster = start_cluster(3, *FLAGS)
    master, mirror, _ = cluster
    master.api.set_policy("ha", "", {"ha-mode": "nodes", "ha-params": [master.name, mirror.name]})
    confirming_channel(master, QUEUE)
    cluster.wait_for_mirrors(QUEUE, 1)
    done = threading.Event()

    def stutter():
        while not done.wait(0.1):
            mirror.freeze()
            done.wait(0.2)
            mirror.thaw()

    stuttering = threading.Thread(target=stutter)
    stuttering.start()
    try:
        assert bench(master, *FLOOD)["count"] == 5000
    finally:
        done.set()
        stuttering.join()
    assert max(peak_memory_mib(node) for node in cluster) < CAP_MIB
