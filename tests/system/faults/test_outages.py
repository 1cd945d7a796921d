"""A node's own trouble is not held against the queues and messages of its clients."""

from support import wait_for

LIMITED = {"x-delivery-limit": 0}


def hold_the_only_message(cluster):
    """Declares an auto-delete queue on the first node, whose consumer on the second holds its message."""
    channel = cluster[0].connect().channel()
    channel.confirm_delivery()
    channel.queue_declare("jobs", durable=True, auto_delete=True, arguments=LIMITED)
    channel.basic_publish("", "jobs", b"hard")
    worker = cluster[1].connect().channel()
    delivery, _, _ = next(worker.consume("jobs"))
    return channel, worker, delivery


def is_ready_again(channel):
    return channel.queue_declare("jobs", passive=True).method.message_count == 1


def test_queue_and_message_outlast_a_freeze_of_their_consumers_node(cluster):
    channel, worker, delivery = hold_the_only_message(cluster)
    cluster[1].freeze()
    wait_for(lambda: is_ready_again(channel), "the master to take the message back")
    cluster[1].thaw()

    wait_for(lambda: channel.queue_declare("jobs", passive=True).method.consumer_count == 1, "the consumer to return")
    worker.basic_ack(delivery.delivery_tag)
    worker.cancel()
    wait_for(lambda: cluster[0].api.request("GET", "queues/%2F/jobs").status_code == 404, "the deletion")


def test_queue_and_message_outlast_an_orderly_stop_of_their_consumers_node(cluster):
    channel, _worker, _ = hold_the_only_message(cluster)
    cluster[1].stop()

    wait_for(lambda: is_ready_again(channel), "the master to take the message back")
    delivery, properties, body = channel.basic_get("jobs")
    assert (body, delivery.redelivered) == (b"hard", True)
    assert not (properties.headers or {}).get("x-delivery-count")
