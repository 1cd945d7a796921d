"""Numbered messages that flow while nodes come and go. The clients move to another node when theirs ends."""

import itertools
import threading
import time
from collections.abc import Callable
from typing import Any

import pika

from support import PATIENCE, Cluster, wait_for

LIVE = "live"
"""This queue is consumed all the time."""
BACKLOG = "backlog"
"""This one gets the same messages and keeps them to the end, when their order must be exact."""
EXCHANGE = "amq.fanout"
PERSISTENT = pika.BasicProperties(delivery_mode=2)


class Traffic:
    def __init__(self, cluster: Cluster) -> None:
        self.confirmed = 0
        self._cluster = cluster
        self._attempted = -1
        self._sent_again: set[int] = set()
        self._delivered: set[int] = set()
        self._unflagged: list[int] = []
        self._publishing = self._consuming = True

        api = cluster[0].api
        api.set_policy("everywhere", "", {"ha-mode": "all"})
        for queue in (LIVE, BACKLOG):
            api.put(f"queues/%2F/{queue}", {"durable": True})
            api.post(f"bindings/%2F/e/{EXCHANGE}/q/{queue}", {})
            cluster.wait_for_mirrors(queue, len(cluster) - 1)
        self._publisher = self._start_client(self._publish, first_node=0)
        self._consumer = self._start_client(self._consume, first_node=1)

    def wait_for_flow(self) -> None:
        target = self.confirmed + 10
        wait_for(lambda: target in self._delivered, "messages to be confirmed and delivered")

    def finish(self) -> None:
        """Ends the traffic, and checks for loss, disorder and unflagged repeats."""
        self._publishing = False
        self._publisher.join(PATIENCE)
        assert not self._publisher.is_alive(), "a publish was never answered"
        wait_for(self._all_delivered, "every confirmed message")
        self._consuming = False
        self._consumer.join(PATIENCE)

        unflagged = [number for number in self._unflagged if number not in self._sent_again]
        for earlier, later in itertools.pairwise(unflagged):
            assert earlier < later, f"{later} was delivered after {earlier}, without the flag redelivered"

        kept = self._take_backlog()
        for position, number in enumerate(dict.fromkeys(kept)):
            assert number == position, f"the backlog has {number} where {position} belongs"
        assert len(set(kept)) >= self.confirmed, f"the backlog ends at {len(set(kept))} of {self.confirmed}"
        sent_once = [number for number in kept if number not in self._sent_again]
        assert len(sent_once) == len(set(sent_once)), "the backlog has a message twice that was published once"

    def _all_delivered(self) -> bool:
        missing = [number for number in range(self.confirmed) if number not in self._delivered]
        assert not missing, f"{len(missing)} are missing, from {missing[0]}"
        return True

    def _take_backlog(self) -> list[int]:
        with self._cluster.any_running().connect() as connection:
            channel = connection.channel()
            count = channel.queue_declare(BACKLOG, passive=True).method.message_count
            deliveries = channel.consume(BACKLOG, auto_ack=True, inactivity_timeout=PATIENCE)
            return [int(body) for _, _, body in itertools.islice(deliveries, count)]

    def _start_client(self, work: Callable[[Any], None], first_node: int) -> threading.Thread:
        """Runs `work` on a channel, again on the next node whenever its connection fails, until it returns."""

        def run() -> None:
            for attempt in itertools.count(first_node):
                try:
                    with self._cluster[attempt % 3].connect() as connection:
                        work(connection.channel())
                    return
                except (pika.exceptions.AMQPError, OSError):
                    time.sleep(0.1)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _publish(self, channel: Any) -> None:
        channel.confirm_delivery()
        while self._publishing:
            if self._attempted == self.confirmed:
                self._sent_again.add(self.confirmed)
            self._attempted = self.confirmed
            channel.basic_publish(EXCHANGE, "", str(self.confirmed), PERSISTENT, mandatory=True)
            self.confirmed += 1
            time.sleep(0.01)

    def _consume(self, channel: Any) -> None:
        channel.basic_qos(prefetch_count=10)
        for delivery, _, body in channel.consume(LIVE, inactivity_timeout=0.1):
            if not self._consuming:
                return
            if delivery:
                self._delivered.add(int(body))
                if not delivery.redelivered:
                    self._unflagged.append(int(body))
                channel.basic_ack(delivery.delivery_tag)
        raise pika.exceptions.ConsumerCancelled
