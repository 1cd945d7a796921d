"""Sends the same random operations to Warren and to RabbitMQ 3.10, and compares all that a client can see."""

import os

import pytest
from amqp_broker import Broker
from random_session import Session, observe_until_alike, operations

STEPS = 250
MIRRORED = {"ha-mode": "nodes", "ha-params": ["n2", "n3"], "ha-sync-mode": "automatic"}

pytestmark = pytest.mark.skipif("RABBITMQ_AMQP_URL" not in os.environ, reason="RABBITMQ_AMQP_URL is not set")


@pytest.mark.parametrize("seed", range(1, int(os.environ.get("SEEDS", "20")) + 1))
def test_warren_answers_as_rabbitmq_does(shared_cluster, seed):
    first = shared_cluster[0]
    with (
        Broker(first.amqp_url, first.http_url, MIRRORED if seed % 2 else None) as warren,
        Broker(os.environ["RABBITMQ_AMQP_URL"], os.environ["RABBITMQ_HTTP_URL"]) as rabbitmq,
    ):
        sessions = Session(warren), Session(rabbitmq)
        for step, operation in enumerate(operations(seed, STEPS)):
            ours, theirs = (session.apply(*operation) for session in sessions)
            print(step, operation, theirs)
            assert ours == theirs
            ours, theirs = observe_until_alike(sessions)
            assert ours == theirs
