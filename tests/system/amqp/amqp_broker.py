"""A broker as one check sees it: a fresh vhost, and the ways to reach it."""

import uuid
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import amqp_wire as wire
import pika
from amqp_support import assert_reply, eventually

from support import Api, path_of


class Broker:
    """With `mirroring`, every queue gets those policy keys, whatever other policy a check gives it."""

    def __init__(self, amqp_url, http_url, mirroring=None):
        amqp = urlsplit(amqp_url)
        self.host, self.port = amqp.hostname, amqp.port or 5672
        self.login = (unquote(amqp.username or "guest"), unquote(amqp.password or "guest"))
        self.api = Api(http_url.rstrip("/"), self.login)
        self.vhost = "check-" + uuid.uuid4().hex[:12]
        self._mirroring = mirroring or {}
        self._sockets, self._clients, self._users = [], [], []

    def __enter__(self):
        self.api.put(path_of("vhosts", self.vhost), {})
        self.permit(self.login)
        if self._mirroring:
            self.set_policy("mirror-everything", ".*", {}, priority=-1000)
        return self

    def __exit__(self, *_):
        for connection in self._sockets:
            connection.drop()
        for client in self._clients:
            with suppress(pika.exceptions.AMQPError):
                client.close()
        for path in [path_of("vhosts", self.vhost)] + [path_of("users", user) for user in self._users]:
            self.api.request("DELETE", path)

    def add_user(self, tags=""):
        """Returns the login of a new user who has no permissions yet."""
        login = (f"{self.vhost}-user{len(self._users)}", uuid.uuid4().hex)
        self._users.append(login[0])
        self.api.put(path_of("users", login[0]), {"password": login[1], "tags": tags})
        return login

    def permit(self, login, configure=".*", write=".*", read=".*"):
        rights = {"configure": configure, "write": write, "read": read}
        self.api.put(path_of("permissions", self.vhost, login[0]), rights)
        return login

    def set_policy(self, name, pattern, definition, priority=0, apply_to="queues", kind="policies"):
        if kind == "policies" and apply_to != "exchanges":
            definition = self._mirroring | definition
        body = {"pattern": pattern, "definition": definition, "priority": priority, "apply-to": apply_to}
        self.api.put(path_of(kind, self.vhost, name), body)

    def delete_policy(self, name):
        self.api.delete(path_of("policies", self.vhost, name))

    def socket(self, port=None):
        """A raw connection on which nothing has been sent."""
        self._sockets.append(wire.Connection(self.host, port or self.port))
        return self._sockets[-1]

    def raw(self, login=None, capabilities=None, port=None, **tuning):
        """An open raw connection."""
        connection = self.socket(port)
        connection.greet()
        connection.send_login(*(login or self.login), capabilities)
        return connection.open(self.vhost, **tuning)

    def client(self, login=None):
        """An open pika connection."""
        parameters = pika.ConnectionParameters(
            self.host,
            self.port,
            self.vhost,
            pika.PlainCredentials(*(login or self.login)),
            heartbeat=0,
            socket_timeout=wire.PATIENCE,
            stack_timeout=wire.PATIENCE + 1,
            blocked_connection_timeout=wire.PATIENCE,
        )
        self._clients.append(pika.BlockingConnection(parameters))
        return self._clients[-1]

    def exists(self, kind, name):
        """Whether a "queue" or an "exchange" exists. For a queue this counts as a use."""
        connection = self.raw()
        try:
            connection.channel().call(f"{kind}.declare", passive=True, **{kind: name})
        except wire.ChannelClosed as error:
            if error.reply_code == 405:
                return True
            assert_reply(error, 404)
            return False
        finally:
            connection.drop()
        return True

    def assert_goes(self, kind, name):
        eventually(lambda: self.exists(kind, name), False)

    def queue_names(self):
        """Unlike a passive declare, this is no use of a queue."""
        return sorted(queue["name"] for queue in self.api.get(path_of("queues", self.vhost)))
