"""Vhosts, users, permissions, tags and limits."""

import pika
import pytest
from http_site import has, names, path, salted_hash


def test_vhost_lifecycle(site, api):
    name = site.unique("vhosts")
    where, body = path("vhosts", name), {"description": "billing", "tags": "prod,eu"}
    api.expect(201, "PUT", where, body)
    api.expect(204, "PUT", where, body)
    has(api.get(where), name=name, description="billing", tags=["prod", "eu"], tracing=False)
    assert name in names(api.get("vhosts"))
    has(api.get(path("permissions", name, "guest")), configure=".*", write=".*", read=".*")
    api.delete(where)
    api.expect(404, "DELETE", where)


def test_user_lifecycle_with_tags_as_string_or_list(site, api):
    name = site.unique("users")
    where = path("users", name)
    api.expect(201, "PUT", where, {"password": "first-pw", "tags": "management, monitoring"})
    has(api.get(where), name=name, tags=["management", "monitoring"])
    api.expect(204, "PUT", where, {"password": "second-pw", "tags": ["policymaker"]})
    assert "second-pw" not in api.expect(200, "GET", "users").text
    has(site.on(login=(name, "second-pw")).get("whoami"), name=name, tags=["policymaker"])
    api.delete(where)
    site.on(login=(name, "second-pw")).expect(401, "GET", "whoami")


def test_salted_sha256_hash_can_be_imported(site, api):
    name, digest = site.unique("users"), salted_hash("sha256", "moved-over")
    api.put(path("users", name), {"password_hash": digest, "tags": "management"})
    has(api.get(path("users", name)), password_hash=digest, hashing_algorithm="rabbit_password_hashing_sha256")
    has(site.on(login=(name, "moved-over")).get("whoami"), name=name)
    site.on(login=(name, digest)).expect(401, "GET", "whoami")


def test_permission_lifecycle(site, api):
    name = site.unique("users")
    api.put(path("users", name), {"password": "pw", "tags": ""})
    where, rights = site.at("permissions", name), {"configure": "^app", "write": ".*", "read": ""}
    api.expect(201, "PUT", where, rights)
    api.expect(204, "PUT", where, rights)
    record = {"user": name, "vhost": site.vhost, **rights}
    assert api.get(where) == record
    assert api.get(path("users", name, "permissions")) == [record]
    assert record in api.get(site.at("vhosts", "permissions")) and record in api.get("permissions")
    api.delete(where)
    api.expect(404, "GET", where)
    api.expect(400, "PUT", site.at("permissions", site.prefix), rights)


def test_untagged_user_has_amqp_within_its_permissions_and_no_http(site):
    login = site.user(configure=r"^app\.")
    site.on(login=login).expect(401, "GET", "overview")
    channel = site.channel(1, login=login)
    channel.queue_declare("app.jobs")
    with pytest.raises(pika.exceptions.ChannelClosedByBroker) as refusal:
        channel.queue_declare("other")
    assert refusal.value.reply_code == 403


def test_management_tag_sees_only_its_vhosts(site):
    foreign = site.new_vhost()
    user = site.on(login=site.user("management"))
    assert names(user.get("vhosts")) == [site.vhost]
    user.expect(201, "PUT", site.at("queues", "q"), {})
    for where in ("nodes", "users", "permissions", "definitions", path("queues", foreign)):
        user.expect(401, "GET", where)
    user.expect(401, "PUT", site.at("policies", "p"), {"pattern": ".", "definition": {"ha-mode": "all"}})


def test_policymaker_tag_sets_policies_in_its_vhosts(site):
    foreign = site.new_vhost()
    user = site.on(login=site.user("policymaker"))
    body = {"pattern": ".", "definition": {"max-length": 1}}
    user.expect(201, "PUT", site.at("policies", "p"), body)
    user.expect(401, "PUT", path("policies", foreign, "p"), body)
    user.expect(401, "PUT", site.at("operator-policies", "p"), body)
    user.expect(401, "GET", "nodes")


def test_monitoring_tag_sees_nodes_and_all_vhosts_but_no_users(site):
    foreign = site.new_vhost()
    user = site.on(login=site.user("monitoring"))
    assert len(user.get("nodes")) == 3
    assert foreign in names(user.get("vhosts"))
    user.expect(401, "GET", "users")
    user.expect(401, "DELETE", path("vhosts", foreign))


def test_queue_limit_of_a_vhost(site, api):
    api.put(site.at("vhost-limits", "max-queues"), {"value": 1})
    assert api.get(site.at("vhost-limits")) == [{"vhost": site.vhost, "value": {"max-queues": 1}}]
    site.queue("first")
    api.expect(400, "PUT", site.at("queues", "second"), {})
    api.delete(site.at("vhost-limits", "max-queues"))
    api.expect(201, "PUT", site.at("queues", "second"), {})


def test_global_parameter_holds_any_json(site, api):
    name, value = site.unique("global-parameters"), {"owner": "ops", "window": [1, 2.5, True]}
    where = path("global-parameters", name)
    api.expect(201, "PUT", where, {"value": value})
    assert api.get(where) == {"name": name, "value": value}
    assert name in names(api.get("global-parameters"))
    api.delete(where)
    api.expect(404, "GET", where)
