"""Each case pushes more at a node than its 256 MiB would hold."""

import threading
import warnings
from contextlib import ExitStack

import pika
import pytest
from memory_cap import memory_cap
from stress import bench, confirming_channel, shown

from support import wait_for
from support.gauges import peak_memory_mib

CAP_MIB = 256
ALARM_BYTES = (CAP_MIB << 20) // 10 * 6
FLOOD = ("--mode", "fill", "--size", "64KiB", "--count", 5000, "--confirm", 5000)
QUEUE = "bench-0"


@pytest.fixture
def start_capped(start_cluster):
    with ExitStack() as caps:

        def start(size):
            cluster = start_cluster(size, "--threads", "2", start=False)
            for node in cluster:
                node.wrapper = caps.enter_context(memory_cap(CAP_MIB << 20)) or ()
                if not node.wrapper:
                    warnings.warn("no control group can be made here: only the peak is checked", stacklevel=1)
                    node.flags += ["--memory-limit", ALARM_BYTES]
            caps.callback(cluster.kill)
            assert wait_for(lambda: shown(cluster.start()[0]).get("mem_limit")) == ALARM_BYTES
            return cluster

        yield start


@pytest.fixture
def capped(start_capped):
    return start_capped(1)[0]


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


def test_a_consumer_that_requeues_everything_into_a_long_retry_delay(capped):
    most_delayed = 100_000
    capped.api.set_policy("slow", "", {"delayed-retry-min": 3_600_000})
    bench(capped, "--mode", "fill", "--size", 16, "--count", most_delayed + 5000, "--confirm", 5000)
    channel = capped.connect().channel()
    channel.basic_qos(prefetch_count=1000)
    for delivery, _, _ in channel.consume(QUEUE):
        if delivery.delivery_tag % 1000 == 0:
            channel.basic_nack(delivery.delivery_tag, multiple=True)
        if delivery.delivery_tag == most_delayed:
            break

    assert channel.basic_get(QUEUE) == (None, None, None)
    assert channel.get_waiting_message_count() == 0
    assert peak_memory_mib(capped) < CAP_MIB


def test_a_slow_mirror(start_capped):
    cluster = start_capped(3)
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
