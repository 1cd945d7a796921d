"""Editors that meet a colleague's change, passwords, permissions and the audit trail."""

import re

import pika
import pytest
from playwright.sync_api import expect

from support import wait_for

EVERYTHING = {"configure": ".*", "write": ".*", "read": ".*"}


@pytest.fixture
def user(api, vhost):
    name = f"clerk-of-{vhost}"
    api.put(f"users/{name}", {"password_hash": "", "tags": ["administrator"]})
    yield name
    api.delete(f"users/{name}")


def test_an_open_editor_undoes_nothing_that_a_colleague_did(console, api, vhost, user):
    api.set_policy("limit", ".*", {"max-length": 5}, vhost)
    console.visit(f"policies/policy/{vhost}/limit")
    console.fill({"Pattern": "^mine"})
    api.delete(f"policies/{vhost}/limit")
    console.click("Save policy")
    expect(console.main.get_by_role("alert")).to_contain_text("has been deleted since it was read")
    expect(console.field("Pattern")).to_have_value("^mine")
    assert api.get(f"policies/{vhost}") == []

    console.visit(f"users/{user}")
    console.click("Edit")
    console.dialog.get_by_label("monitoring").check()
    api.put(f"users/{user}", {"tags": []})
    console.click("Save user")
    expect(console.dialog).to_contain_text(f"Nothing was saved, because user '{user}' has been changed")
    assert api.get(f"users/{user}")["tags"] == []

    console.click("Cancel")
    console.click("Set limits")
    console.fill({"Most channels": "5"})
    api.put(f"user-limits/{user}/max-channels", {"value": 9})
    console.click("Save limits")
    expect(console.dialog).to_contain_text("Nothing was saved")


def test_a_new_password_can_close_the_users_connections(console, api, shared_cluster, vhost, user):
    api.put(f"users/{user}", {"password": "old"})
    api.put(f"permissions/{vhost}/{user}", EVERYTHING)
    connection = shared_cluster["n2"].connect(vhost, (user, "old"))
    console.visit(f"users/{user}")
    console.click("Edit")
    console.fill({"Password": "new", "Password again": "new"})
    console.field("Close their open connections").check()
    expect(console.dialog).to_contain_text(f"The password of user '{user}' will be replaced")
    expect(console.dialog).to_contain_text(re.compile(r"Connection '.*' in vhost '.*' will be closed"))
    console.submit("Save user")
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker, match="password was changed"):
        wait_for(lambda: connection.process_data_events(0))


def test_editing_a_permission_names_the_consumers_that_it_cancels(console, api, shared_cluster, vhost, user):
    api.put(f"users/{user}", {"password": "old"})
    api.put(f"permissions/{vhost}/{user}", EVERYTHING)
    api.put(f"queues/{vhost}/orders")
    with shared_cluster["n2"].connect(vhost, (user, "old")) as connection:
        connection.channel().basic_consume("orders", print)
        console.visit(f"users/{user}")
        console.click(f"Edit {vhost}")
        console.fill({"Read": "^invoices"})
        expect(console.dialog).to_contain_text("1 consumer of queue 'orders' will be cancelled")
        console.fill({"Read": "("})
        expect(console.dialog.get_by_role("alert")).to_contain_text("(")
        expect(console.button("Save permissions")).to_be_disabled()


def test_the_only_administrator_is_told_before_giving_up_the_tag(open_console, node):
    console = open_console(node).log_in()
    console.visit("users/guest")
    console.click("Edit")
    console.dialog.get_by_label("administrator: does everything").uncheck()
    expect(console.dialog).to_contain_text("nobody who can administer")
    expect(console.button("Save user")).to_be_disabled()


def test_a_grant_presumes_nothing_fits_a_phone_and_is_audited(console, api, vhost, user):
    console.visit(f"users/{user}")
    console.click("Grant")
    expect(console.button("Save permissions")).to_be_disabled()
    expect(console.field("Read")).to_have_value("")
    console.field("Vhost").select_option(vhost)
    console.click("Allow everything")
    console.fill({"Configure": "^" + "a_long_prefix" * 4})
    console.submit("Save permissions")
    assert api.get(f"permissions/{vhost}/{user}")["read"] == ".*"

    console.page.set_viewport_size({"width": 375, "height": 900})
    for action in ("Edit", "Revoke"):
        expect(console.button(f"{action} {vhost}")).to_be_in_viewport(ratio=1)

    console.visit(f"events?kind=access&search={user}")
    expect(console.rows("Events").first).to_contain_text(f"The permissions of user '{user}'")
    expect(console.rows("Events").first).to_contain_text("over HTTP (console)")


def test_topic_permissions_are_set_changed_and_lifted(console, api, vhost, user):
    console.follow("Users")
    console.follow("Topic permissions")
    console.click("Limit topics")
    console.field("User").select_option(user)
    console.field("Vhost").select_option(vhost)
    console.fill({"Exchange": "amq.topic", "Write": "^eu"})
    expect(console.dialog).to_contain_text("will be limited to some routing keys on exchange 'amq.topic'")
    console.submit("Save topic permission")
    console.click(f"Edit {user} on amq.topic")
    console.fill({"Read": "^us"})
    console.submit("Save topic permission")
    [stored] = api.get(f"topic-permissions/{vhost}/{user}")
    assert (stored["write"], stored["read"]) == ("^eu", "^us")

    console.click(f"Lift {user} on amq.topic")
    expect(console.dialog).to_contain_text(f"User '{user}' will be able to use any routing key on exchange 'amq.topic'")
    console.submit("Lift")
    assert api.get(f"users/{user}/topic-permissions") == []


def test_events_spell_a_nodes_name_as_it_is_even_after_it_has_left(console):
    left = {"id": 1, "timestamp": 0, "kind": "membership", "severity": "info", "count": 1, "name": None, "node": None}
    console.page.route("**/api/events?*", lambda route: route.fulfill(json=[left | {"text": "n9 was removed"}]))
    console.follow("Events")
    expect(console.rows("Events")).to_contain_text(["n9 was removed"])
