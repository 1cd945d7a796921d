"""Definitions files: how a cluster is backed up and seeded."""

from http_site import has, names


def test_export_of_the_whole_cluster(site, api):
    user, _ = site.user("monitoring")
    site.queue("q", {"x-max-length": 9})
    site.exchange("x", "topic")
    site.bind("x", "q", "a.#")
    site.policy("ha", "^ha", {"ha-mode": "all"})
    export = api.get("definitions")
    mine = {
        kind: [item for item in export[kind] if item["vhost"] == site.vhost]
        for kind in ("queues", "exchanges", "bindings", "policies", "permissions")
    }
    assert export["rabbit_version"] and site.vhost in names(export["vhosts"])
    assert [names(mine[kind]) for kind in ("queues", "exchanges", "policies")] == [["q"], ["x"], ["ha"]]
    has(mine["queues"][0], durable=True, auto_delete=False, arguments={"x-max-length": 9})
    assert [(b["source"], b["destination"], b["routing_key"]) for b in mine["bindings"]] == [("x", "q", "a.#")]
    assert sorted(p["user"] for p in mine["permissions"]) == sorted([user, "guest"])
    [account] = [u for u in export["users"] if u["name"] == user]
    assert account["password_hash"] and account["tags"] == ["monitoring"] and "password" not in account


def test_import_builds_a_working_vhost(site, api):
    vhost, user = site.unique("vhosts"), site.unique("users")
    api.expect(
        204,
        "POST",
        "definitions",
        {
            "users": [{"name": user, "password": "plain", "tags": "management"}],
            "vhosts": [{"name": vhost}],
            "permissions": [{"user": user, "vhost": vhost, "configure": ".*", "write": ".*", "read": ".*"}],
            "policies": [
                {
                    "vhost": vhost,
                    "name": "ha",
                    "pattern": "^q$",
                    "apply-to": "queues",
                    "priority": 0,
                    "definition": {"ha-mode": "all", "ha-sync-mode": "automatic"},
                }
            ],
            "queues": [{"vhost": vhost, "name": "q", "durable": True, "auto_delete": False, "arguments": {}}],
            "exchanges": [
                {
                    "vhost": vhost,
                    "name": "x",
                    "type": "fanout",
                    "durable": True,
                    "auto_delete": False,
                    "internal": False,
                    "arguments": {},
                }
            ],
            "bindings": [
                {
                    "vhost": vhost,
                    "source": "x",
                    "destination": "q",
                    "destination_type": "queue",
                    "routing_key": "",
                    "arguments": {},
                }
            ],
        },
    )
    site.vhost = vhost
    site.grant("guest")
    site.await_mirrors("q", 2)
    site.channel(1, login=(user, "plain")).basic_publish("x", "", b"works")
    assert site.drain("q", site.on(2, (user, "plain"))) == ["works"]


def test_one_vhost_is_copied_into_another(site, api):
    site.queue("q")
    site.exchange("x")
    site.bind("x", "q", "k")
    export = api.get(site.at("definitions"))
    assert "users" not in export and "vhost" not in export["queues"][0]
    site.vhost = site.new_vhost()
    api.expect(204, "POST", site.at("definitions"), export)
    assert site.publish("k", "copied", "x") and site.drain("q") == ["copied"]


def test_line_breaks_are_dropped_from_a_declared_name_but_not_from_an_imported_one(site, api):
    api.expect(201, "PUT", site.at("queues", "jobs\n"), {})
    api.expect(201, "PUT", site.at("exchanges", "e\r\nvents"), {})
    site.bind("events\n", "jobs\r")
    api.post(site.at("definitions"), {"queues": [{"name": "as\nis"}]})
    site.bind("events", "as\nis")
    assert names(api.get(site.at("queues"))) == ["as\nis", "jobs"]
    bound = api.get(site.at("exchanges", "events", "bindings", "source"))
    assert [binding["destination"] for binding in bound] == ["as\nis", "jobs"]


def test_an_export_of_rabbitmq_gives_each_queue_the_policy_that_it_had_there(site, api):
    vhost = site.vhost = site.unique("vhosts")
    policies = {"ha": (1, {"ha-mode": "all", "max-length": 5}), "retries": (0, {"delivery-limit": 20})}
    file = {
        "rabbit_version": "3.10.8",
        "vhosts": [{"name": vhost}],
        "policies": [
            {"vhost": vhost, "name": name, "pattern": r"^[\w-.]+$", "priority": priority, "definition": definition}
            for name, (priority, definition) in policies.items()
        ],
        "queues": [{"vhost": vhost, "name": "a.q", "arguments": {"x-queue-type": "quorum"}}],
    }
    rehearsed = api.post("definitions", file, dry_run="true")
    assert ["apply-to is narrowed" in warning for warning in rehearsed["warnings"]] == [True, True]
    assert api.post("definitions", file) == rehearsed
    site.queue("a.later")
    assert {queue["name"]: queue["policy"] for queue in api.get(site.at("queues"))} == {
        "a.q": "retries",
        "a.later": "ha",
    }
