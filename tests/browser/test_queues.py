"""The list of queues, and what can be done to one."""

import pytest
from playwright.sync_api import expect

from support import path_of

MARKUP = "<img src=x onerror=alert(1)>"


def publish(api, vhost, queue, *payloads, **properties):
    for payload in payloads:
        body = {"routing_key": queue, "properties": properties, "payload": payload, "payload_encoding": "string"}
        api.post(f"exchanges/{vhost}/amq.default/publish", body)


def test_a_queue_named_and_filled_with_markup_is_only_ever_text(console, api, vhost):
    console.visit(f"queues?vhost={vhost}")
    console.click("New queue")
    console.fill({"Name": MARKUP})
    console.submit("Create queue")
    console.follow(MARKUP)
    expect(console.page.get_by_role("heading", level=1)).to_have_text(MARKUP)

    console.click("Publish")
    console.click("Add header")
    console.fill({"Payload": MARKUP, "name of header 1": MARKUP, "value of header 1": MARKUP})
    console.submit("Publish")
    console.click("Get")
    console.click("Get messages")
    expect(console.dialog.locator("pre")).to_have_text(MARKUP)
    expect(console.dialog).to_contain_text(f"{MARKUP}: {MARKUP}")
    expect(console.main.locator("img")).to_have_count(0)
    console.page.keyboard.press("Escape")
    expect(console.button("Get")).to_be_focused()

    console.click("Purge")
    expect(console.dialog).to_contain_text("1 message will be removed")
    console.submit("Purge queue")
    expect(console.figure("Ready")).to_have_text("0")
    console.click("Delete")
    console.submit("Delete queue")
    assert api.get(f"queues/{vhost}") == []


@pytest.mark.parametrize("name", ["a/b?c#d %2F+é", "../x"])
def test_any_name_has_an_address_that_survives_a_reload(console, api, vhost, name):
    api.put(path_of("queues", vhost, name))

    console.visit(f"queues?vhost={vhost}")
    console.follow(name)
    console.page.reload()

    expect(console.page.get_by_role("heading", level=1)).to_have_text(name)
    expect(console.figure("Ready")).to_have_text("0")


def test_a_name_that_a_browser_would_take_for_a_folder_is_refused(console, vhost):
    console.visit(f"queues?vhost={vhost}")
    console.click("New queue")
    console.fill({"Name": "."})
    console.click("Create queue")
    expect(console.dialog).to_contain_text("A browser cannot address")

    console.visit("definitions?vhost=.")
    expect(console.dialog).to_be_hidden()
    expect(console.main).to_contain_text("A browser cannot address")
    expect(console.region("Export")).to_have_count(0)


def test_the_list_is_paged_searched_sorted_and_filtered(console, api, vhost):
    queues = [{"name": f"queue-{number:02}", "durable": True} for number in range(60)]
    api.post(f"definitions/{vhost}", {"queues": queues})
    api.set_policy("mirrored", "^queue-0", {"ha-mode": "all"}, vhost)
    publish(api, vhost, "queue-57", "one", "two")
    rows = console.rows("Queues")

    console.visit(f"queues?vhost={vhost}")
    expect(rows).to_have_count(50)
    console.click("Next")
    expect(rows).to_have_count(10)
    console.click("Ready")
    expect(rows.first).to_contain_text("queue-57")
    console.fill({"Search queues": "7"})
    expect(rows).to_have_count(6)
    console.click("Not mirrored")
    expect(rows).to_have_count(5)
    console.page.reload()
    expect(rows).to_have_count(5)
    console.fill({"Search queues": "nothing"})
    expect(console.main).to_contain_text("No queues match")


def test_live_updates_disturb_neither_typing_nor_a_selection(console, api, vhost):
    api.put(f"queues/{vhost}/orders")
    console.visit(f"queues?vhost={vhost}")
    ready = console.row("Queues", "orders").get_by_role("cell").nth(5)
    expect(ready).to_have_text("0")

    console.field("Search queues").press_sequentially("ord")
    publish(api, vhost, "orders", "one")
    expect(ready).to_have_text("1")
    console.page.keyboard.type("ers")
    expect(console.field("Search queues")).to_have_value("orders")

    ready.select_text()
    publish(api, vhost, "orders", "two")
    console.wait_for_refreshes("queues/")
    assert console.page.evaluate("getSelection().toString()").strip() == "1"
    console.page.get_by_role("heading", level=1).click()
    expect(ready).to_have_text("2")


def test_a_mirror_is_filled_on_request_and_then_made_master(console, api, vhost):
    api.put(f"queues/{vhost}/orders", {"durable": True, "node": "n1"})
    publish(api, vhost, "orders", "one", "two")
    api.set_policy("manual", ".*", {"ha-mode": "all", "ha-sync-mode": "manual"}, vhost)

    console.visit(f"queues/{vhost}/orders")
    expect(console.row("Replicas", "n3")).to_contain_text("Not in sync")
    console.click("Sync")
    expect(console.row("Replicas", "n3")).to_contain_text("In sync")
    console.click("Move master")
    console.dialog.get_by_label("n3").check()
    console.submit("Move master")

    expect(console.row("Replicas", "n3")).to_contain_text("Master")
    expect(console.figure("Ready")).to_have_text("2")


def test_a_backlog_is_browsed_and_then_moved(console, api, vhost):
    api.put(f"queues/{vhost}/parked")
    api.put(f"queues/{vhost}/orders")
    publish(api, vhost, "parked", *(f"order {number}" for number in range(12)))
    console.visit(f"queues/{vhost}/parked")

    console.click("Browse")
    expect(console.dialog.locator("pre")).to_have_count(10)
    console.click("Next")
    expect(console.dialog.locator("pre")).to_have_text(["order 10", "order 11"])
    console.dialog.get_by_text("Only some messages").click()
    console.fill({"With routing key": "another"})
    expect(console.dialog).to_contain_text("There are no such messages")
    console.click("Close")

    console.click("Move messages")
    console.fill({"Its name": "orders", "At most": "9", "With routing key": ""})
    console.submit("Start moving")
    expect(console.row("Moves", "Done")).to_contain_text("9 messages moved")
    expect(console.figure("Ready")).to_have_text("3")


def test_expired_messages_are_sent_back_to_where_they_died(console, api, vhost):
    dead_letters = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "parked"}
    api.put(f"queues/{vhost}/parked")
    api.put(f"queues/{vhost}/orders", {"arguments": dead_letters})
    publish(api, vhost, "orders", "one", "two", expiration="1")
    console.visit(f"queues/{vhost}/parked")
    expect(console.figure("Ready")).to_have_text("2")
    expect(console.figure("Oldest message")).to_contain_text(" s")
    expect(console.figure("Time to drain")).to_have_text("Not falling")

    console.click("Move messages")
    console.field("The queue in which each dead letter died").check()
    console.submit("Start moving")

    expect(console.row("Moves", "Done")).to_contain_text("2 messages moved")
    console.visit(f"queues/{vhost}/orders")
    expect(console.figure("Ready")).to_have_text("2")


def test_a_queue_made_to_drop_duplicates_counts_them(console, api, vhost):
    console.visit(f"queues?vhost={vhost}")
    console.click("New queue")
    console.fill({"Name": "orders"})
    console.field("Add a setting").select_option(label="Drop duplicates")
    console.submit("Create queue")
    publish(api, vhost, "orders", "first", "again", "and again", message_id="order-1")

    console.follow("orders")

    expect(console.figure("Duplicates dropped")).to_have_text("2")
    expect(console.figure("Ready")).to_have_text("1")


def test_a_shard_without_a_consumer_is_warned_of(console, api, vhost):
    api.put(f"exchanges/{vhost}/images", {"type": "x-modulus-hash"})
    api.set_policy("sharded", "^images$", {"shards-per-node": 1}, vhost)

    console.page.get_by_role("link", name="shards have no consumer").click()
    console.follow("sharding: images - n1 - 0")

    expect(console.main).to_contain_text("This shard has no consumer")
