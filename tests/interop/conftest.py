"""A vhost of a test's own on each RabbitMQ that the environment names."""

import os
from urllib.parse import urlsplit

import pika
import pytest
from bridge_support import Place

from support import Api


class RabbitMq:
    """As much of a node as a Place needs."""

    def __init__(self, amqp_url, http_url):
        self.amqp_port = urlsplit(amqp_url).port
        self.api = Api(http_url.rstrip("/").replace("guest:guest@", ""), ("guest", "guest"))

    def connect(self, vhost):
        return pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1", self.amqp_port, vhost))


@pytest.fixture(params=["RABBITMQ", "RABBITMQ4"])
def rabbitmq(request):
    if f"{request.param}_AMQP_URL" not in os.environ:
        pytest.skip(f"{request.param}_AMQP_URL is not set")
    place = Place(RabbitMq(os.environ[f"{request.param}_AMQP_URL"], os.environ[f"{request.param}_HTTP_URL"]))
    yield place
    place.remove()
