import json

import pytest
from stress import bench, publish_all, take_all

from support import run_warren, wait_for

BRIEFLY = ("--seconds", 1, "--warm-up", 0.2)


@pytest.fixture(scope="module")
def broker(start_shared_cluster):
    return start_shared_cluster(1)[0]


def test_a_flow_shows_progress_and_leaves_no_queue(broker):
    flags = ("--queues", 3, "--persistent", "--confirm", 1, "--ack", 1, "--size", "200KiB", "--queue-prefix", "flow-")
    result = run_warren("bench", "--amqp-url", broker.amqp_url, *BRIEFLY, *flags)

    assert result.returncode == 0, result.stderr
    assert "messages/s" in result.stderr
    assert "per second" in result.stdout
    wait_for(lambda: not [queue for queue in broker.api.get("queues") if queue["name"].startswith("flow-")])


def test_a_drain_finds_what_a_fill_left(broker):
    assert bench(broker, "--mode", "fill", "--count", 250, "--queues", 2)["count"] == 500
    assert bench(broker, "--mode", "drain", "--count", 250, "--queues", 2)["count"] == 500


def test_declares_are_counted(broker):
    assert bench(broker, "--mode", "declare", "--count", 5)["count"] == 5


def test_varied_messages_each_have_their_own_key_id_and_headers(broker):
    bench(broker, "--mode", "fill", "--count", 20, "--varied", "--persistent", "--queue-prefix", "varied-")

    messages = broker.api.get("queues/%2F/varied-0/messages", limit=20)["items"]
    assert {(each["exchange"], each["properties"]["delivery_mode"]) for each in messages} == {("amq.topic", 2)}
    assert len({each["routing_key"] for each in messages}) == 20
    assert len({each["properties"]["message_id"] for each in messages}) == 20
    assert len({each["properties"]["headers"]["traceparent"] for each in messages}) == 20
    assert bench(broker, "--mode", "drain", "--count", 20, "--queue-prefix", "varied-")["count"] == 20


def test_a_varied_flow_keeps_each_queues_messages_apart(broker):
    flags = ("--varied", "--queues", 11, "--confirm", 1, "--ack", 1, "--prefetch", 1)
    assert bench(broker, *BRIEFLY, *flags)["count"] > 0


def test_each_call_has_a_connection_and_a_queue_of_its_own(broker):
    broker.api.put("vhosts/calls")
    flags = ("--mode", "rpc", "--count", 10, "--clients", 3, "--size", "200KiB", "--json")
    result = run_warren("bench", "--amqp-url", f"{broker.amqp_url}calls", *flags)

    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    assert (figures["count"], figures["p99_us"] > 0) == (10, True)
    wait_for(lambda: broker.log().count("logged in to vhost 'calls'") == 11, "ten callers and the responder")
    wait_for(lambda: broker.api.get("queues/calls") == [], "the queues to go")


@pytest.mark.parametrize(("mode", "complaint"), [("fill", "already holds messages"), ("drain", "delivered 8 bytes")])
def test_other_peoples_messages_are_left_alone(broker, mode, complaint):
    publish_all(broker, f"{mode}-0", [b"an order"])
    result = run_warren(
        "bench", "--amqp-url", broker.amqp_url, "--mode", mode, "--count", 1, "--queue-prefix", f"{mode}-"
    )

    assert result.returncode == 1
    assert complaint in result.stderr
    assert wait_for(lambda: take_all(broker, f"{mode}-0")) == [b"an order"]


def test_failures_name_their_cause(broker):
    def complaint(url, *flags):
        result = run_warren("bench", "--amqp-url", url, *flags)
        return result.returncode, result.stderr

    code, text = complaint(broker.amqp_url.replace("guest@", "wrong@"))
    assert (code, "403" in text) == (1, True)
    code, text = complaint(f"127.0.0.1:{broker.cluster_port}")
    assert (code, "cannot be reached" in text) == (3, True)
    assert complaint(broker.amqp_url, "--size", 3) == (2, "warren: --size is from 16 B to 512 MiB\n")
    assert complaint(broker.amqp_url, "--clients", 2)[0] == 2
    assert complaint(broker.amqp_url, "--mode", "rpc", "--count", 1, "--varied")[0] == 2
