import resource
import socket
from contextlib import ExitStack

import pika
import pytest
from stress import PERSISTENT, confirming_channel, publish_all, take_all

from support import wait_for


def test_without_descriptors_new_clients_are_refused_and_the_others_go_on(start_cluster):
    node = start_cluster(1, "--handshake-timeout", "1h", start=False)[0]
    node.wrapper = ["prlimit", "--nofile=300"]
    channel = confirming_channel(node.start(), "orders")
    bodies = [b"%04d" % number * 262144 for number in range(40)]  # Enough for the store to need new files.

    with ExitStack() as crowd:
        for _ in range(400):
            last = crowd.enter_context(socket.create_connection(("127.0.0.1", node.amqp_port), timeout=60))
        assert last.recv(1) == b""
        for body in bodies:
            channel.basic_publish("", "orders", body, PERSISTENT)
        assert channel.basic_get("orders", auto_ack=True)[2] == bodies[0]
        assert node.api.get("overview")

    wait_for(lambda: node.api.get("nodes")[0].get("fd_used", 300) < 100, "the descriptors to come back")
    assert take_all(node, "orders") == bodies[1:]


def test_with_no_descriptor_at_all_a_node_refuses_work_and_then_goes_on(node):
    channel = confirming_channel(node, "orders")
    confirmed = []

    def publish_until_refused():
        for number in range(100):
            body = b"%04d" % number * 262144
            channel.basic_publish("", "orders", body, PERSISTENT)
            confirmed.append(body)

    usual = resource.prlimit(node.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(node.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    with socket.create_connection(("127.0.0.1", node.amqp_port)):
        wait_for(lambda: "refusing connections" in node.log(), "the listener to notice")
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker, match="message store"):
        publish_until_refused()
    assert "Too many open files" in node.log()

    resource.prlimit(node.pid, resource.RLIMIT_NOFILE, usual)
    publish_all(node.wait_until_ready(), "orders", [b"after"])
    kept = take_all(node.restart(), "orders")
    assert kept[: len(confirmed)] == confirmed
    assert kept[-1] == b"after"
