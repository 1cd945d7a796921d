"""Memory alarms. The disk's are in test_full_disk.py."""

from stress import Publisher, publish_all, shown, take_all

from support import wait_for


def test_one_nodes_alarm_blocks_publishers_everywhere_until_that_node_dies(cluster):
    first, _, short = cluster
    publish_all(first, "orders", [b"before"])
    short.flags += ["--memory-limit", "64KiB"]
    short.restart()
    wait_for(lambda: shown(short).get("mem_alarm"), "the alarm")

    publisher = Publisher(first, "nowhere")
    publisher.wait_until_blocked("low on memory", nudge=lambda: publisher.publish(b"unroutable"))
    publisher.queue = "orders"
    publisher.publish(b"during")
    assert take_all(first, "orders") == [b"before"]
    wait_for(lambda: any("memory alarm raised" in event["text"] for event in first.api.get("events")), "the event")

    short.kill()
    publisher.wait_until_blocked(None)
    assert wait_for(lambda: take_all(first, "orders")) == [b"during"]


def test_a_node_shows_what_it_uses(node):
    usage = wait_for(lambda: shown(node).get("mem_used") and shown(node))
    assert 0 < usage["mem_used"] < usage["mem_limit"]
    assert 0 < usage["fd_used"] < usage["fd_total"]
    assert 0 < usage["disk_free_limit"] < usage["disk_free"]
