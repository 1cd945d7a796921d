"""The steps that the tests of a migration share, whichever broker is the old one."""

import pika

from support import wait_for

EVERY_PROPERTY = pika.BasicProperties(
    content_type="text/plain",
    content_encoding="utf-8",
    headers={"a": [1, {"b": True}]},
    delivery_mode=2,
    priority=1,
    correlation_id="c",
    reply_to="r",
    expiration="3600000",
    message_id="m",
    timestamp=5,
    type="t",
    user_id="guest",
    app_id="shop",
)


def source(old, **fields):
    """The body of a check or a first start."""
    return {"url": old.api.url, "user": "guest", "password": "guest"} | fields


def refusal(api, step, body=None):
    response = api.request("POST", f"migration/{step}", body or {})
    assert response.status_code == 400, response.text
    return response.json()["reason"]


def status_when(api, condition, what="the migration"):
    def probe():
        status = api.get("migration")
        assert status["state"] != "unknown" and condition(status), status
        return status

    return wait_for(probe, what)


def wait_for_states(api, **states):
    """Waits until each queue that is named has that state, and gives all queues by name."""

    def by_name(status):
        return {queue["name"]: queue for queue in status["queues"]}

    def reached(status):
        return {name: by_name(status).get(name, {}).get("state") for name in states} == states

    return by_name(status_when(api, reached, f"the states {states}"))


def finish(api, **body):
    """A finish is refused until the old broker's statistics have come to rest."""
    return wait_for(lambda: api.post("migration/finish", body), "the migration to finish")


def users_of_migration(old):
    return [user["name"] for user in old.api.get("users") if user["name"].startswith("warren-migration")]
