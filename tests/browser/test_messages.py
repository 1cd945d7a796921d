"""Looking at messages and moving them harms none, and a queue's page says truly where they are."""

import pika
import requests
from playwright.sync_api import expect

from support import wait_for

ACCOUNT = "Where the messages went"
TO_PARKED = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "parked"}


def fill(node, vhost, queue, count, **properties):
    with node.connect(vhost) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        for number in range(count):
            channel.basic_publish("", queue, f"order {number}", pika.BasicProperties(delivery_mode=2, **properties))


def reject(api, vhost, queue, count):
    assert len(api.post(f"queues/{vhost}/{queue}/get", {"count": count, "ackmode": "reject_requeue_false"})) == count


def test_the_page_warns_of_a_missing_dead_letter_exchange_and_shows_what_it_cost(console, api, vhost, shared_cluster):
    console.visit(f"queues?vhost={vhost}")
    console.click("New queue")
    console.fill({"Name": "orders"})
    console.field("Add a setting").select_option(label="Dead-letter exchange")
    console.fill({"Dead-letter exchange": "retries"})
    expect(console.dialog).to_contain_text("'retries'")
    console.submit("Create queue")
    expect(console.main).to_contain_text("The dead-letter exchange 'retries' does not exist")

    fill(shared_cluster[0], vhost, "orders", 10)
    reject(api, vhost, "orders", 2)
    expect(console.row(ACCOUNT, "Dropped").get_by_role("cell")).to_have_text(
        ["Dropped", "Rejected by a consumer", "2", "20%"]
    )

    api.put(f"exchanges/{vhost}/retries", {"type": "fanout"})
    api.put(f"queues/{vhost}/parked")
    api.post(f"bindings/{vhost}/e/retries/q/parked", {})
    reject(api, vhost, "orders", 3)
    expect(console.row(ACCOUNT, "Dead-lettered")).to_contain_text("30%")
    expect(console.row(ACCOUNT, "Still here")).to_contain_text("50%")
    expect(console.region(ACCOUNT)).to_contain_text("10 messages came since")
    expect(console.main).not_to_contain_text("dead letters are dropped")
    assert console.serious_findings() == []


def test_a_look_uses_up_no_delivery_and_a_double_click_takes_once(console, api, vhost, shared_cluster):
    api.put(f"queues/{vhost}/orders", {"arguments": {"x-delivery-limit": 2}})
    fill(shared_cluster[0], vhost, "orders", 12)
    console.visit(f"queues/{vhost}/orders")
    console.click("Get")
    for count in (1, 2, 3, 4):
        console.fill({"How many": str(count)})
        console.click("Get messages")
        expect(console.dialog.locator("pre")).to_have_text([f"order {number}" for number in range(count)])
    expect(console.dialog).not_to_contain_text("redelivered")

    console.fill({"How many": "5"})
    console.field("Remove them for good").check()
    button = console.button("Get and remove")
    button.click()
    expect(console.dialog.locator("pre")).to_have_count(5)
    expect(button).to_have_attribute("aria-busy", "false")
    # A person's second click comes after the node has answered the first.
    button.hover()
    console.page.mouse.down(click_count=2)
    console.page.mouse.up(click_count=2)
    console.wait_for_refreshes(f"queues/{vhost}/orders")
    assert api.queue("orders", vhost)["messages"] == 7

    # These two come before the page can be drawn again.
    button.evaluate("button => { button.click(); button.click(); }")
    expect(console.dialog.locator("pre").first).to_have_text("order 5")
    console.wait_for_refreshes(f"queues/{vhost}/orders")
    assert api.queue("orders", vhost)["messages"] == 2


def test_dead_letters_that_cannot_go_back_stay_and_hold_up_no_other(console, api, vhost, shared_cluster):
    api.put(f"queues/{vhost}/parked")
    api.put(f"queues/{vhost}/retired", {"arguments": TO_PARKED})
    full = {"x-max-length": 5, "x-overflow": "reject-publish-dlx"}
    api.put(f"queues/{vhost}/orders", {"arguments": TO_PARKED | full})
    for queue, count in [("retired", 1), ("orders", 5), ("orders", 3)]:
        fill(shared_cluster[0], vhost, queue, count)
        reject(api, vhost, queue, count)
    wait_for(lambda: api.queue("parked", vhost)["messages"] == 9, "the dead letters")
    api.delete(f"queues/{vhost}/retired")

    console.visit(f"queues/{vhost}/parked")
    console.click("Move messages")
    console.field("The queue in which each dead letter died").check()
    for text in (
        "5 messages will be moved",
        "1 message will stay in queue 'parked': no queue 'retired'",
        "3 messages will stay in queue 'parked': there is no room now in queue 'orders'",
    ):
        expect(console.dialog).to_contain_text(text)
    console.submit("Start moving")

    move = console.row("Moves", "Incomplete")
    for text in ("5 messages moved, 4 stayed", "No queue 'retired'", "queue 'orders' refused a message"):
        expect(move).to_contain_text(text)
    assert [api.queue(name, vhost)["messages"] for name in ("orders", "parked")] == [5, 4]


def test_a_filter_is_counted_carried_to_the_move_and_listed_with_it(console, api, vhost, shared_cluster):
    for name in ("parked", "orders"):
        api.put(f"queues/{vhost}/{name}")
    fill(shared_cluster[0], vhost, "parked", 3)
    fill(shared_cluster[0], vhost, "parked", 12, headers={"urgent": True})
    console.visit(f"queues/{vhost}/parked")

    console.click("Browse")
    expect(console.dialog).to_contain_text("15 messages are ready")
    console.dialog.get_by_text("Only some messages").click()
    console.fill({"With header": "urgent"})
    expect(console.dialog).to_contain_text("12 messages match")
    console.click("Move these")
    expect(console.field("With header")).to_have_value("urgent")
    console.click("Cancel")
    console.click("Move messages")
    expect(console.field("With header")).to_be_visible()
    console.fill({"Its name": "orders"})
    console.submit("Start moving")
    expect(console.row("Moves", "Done")).to_contain_text("header: urgent")
    expect(console.figure("Ready")).to_have_text("3")

    api.delete(f"queues/{vhost}/parked")
    api.put(f"queues/{vhost}/parked")
    expect(console.figure("Ready")).to_have_text("0")
    console.wait_for_refreshes("jobs")
    expect(console.region("Moves")).to_have_count(0)


def test_a_queue_without_a_master_is_never_shown_as_empty(cluster, open_console):
    n1, n2, n3 = cluster
    # Its first master, n2, last saw it empty.
    n2.api.put("queues/%2F/orders", {"durable": True, "node": "n2"})
    wait_for(lambda: n2.api.queue("orders")["account"], "the first master's report")
    assert n2.cli("move-master", "orders", "n1").returncode == 0
    wait_for(lambda: len(n2.api.queue("orders")["replicas"]) == 1, "the copy on n2 to go")
    fill(n1, "/", "orders", 70)
    wait_for(lambda: n2.api.queue("orders")["messages"] == 70, "n2 to hear of the messages")
    # Mirrors that are not in sync keep the queue waiting, even after n1 is removed.
    n1.api.set_policy("manual", "^orders$", {"ha-mode": "all", "ha-sync-mode": "manual"})
    wait_for(lambda: len(n2.api.queue("orders")["replicas"]) == 3, "the mirrors")
    n1.kill()
    n3.kill()
    n3.start()

    known = wait_for(lambda: (shown := n2.api.queue("orders"))["state"] == "down" and shown)
    assert (known["messages"], known["stale"], "figures_as_of" in known) == (70, True, True)
    unknown = n3.api.queue("orders")
    assert [unknown[name] for name in ("messages", "message_bytes", "consumers", "account")] == [None] * 4
    totals = n3.api.get("overview")["queue_totals"]
    assert (totals["messages"], totals["queues_uncounted"]) == (None, 1)
    wait_for(lambda: n3.api.get("history")["publish_rate"][-1] is not None, "a point of history")
    for history in ("history", "queues/%2F/orders/history"):
        assert set(n3.api.get(history)["messages_ready"]) == {None}
    assert n3.api.get("queues", filter="no_consumers") == []
    assert "last 70" in n2.cli("list-queues").stdout and "unknown" in n3.cli("list-queues").stdout
    assert "Messages: unknown" in n3.cli("status").stdout
    assert 'queue="orders"' not in requests.get(f"{n3.http_url}/metrics", auth=("guest", "guest")).text

    console = open_console(n3).log_in()
    expect(console.figure("Ready")).to_have_text("unknown")
    console.visit("queues")
    expect(console.row("Queues", "orders")).to_contain_text("unknown")
    console.follow("orders")
    expect(console.figure("Size")).to_have_text("unknown")

    assert n2.cli("remove-member", "n1", "--accept-loss").returncode == 0
    expect(console.main).to_contain_text("was removed from the cluster and cannot come back")
    console.click("Force a promotion")
    expect(console.button("Promote and accept the loss")).to_be_enabled()
    expect(console.dialog).not_to_contain_text("brought back")


def test_publishing_says_first_what_it_would_push_out(console, api, shared_cluster, vhost):
    api.put(f"queues/{vhost}/latest", {"arguments": {"x-max-length": 1}})
    fill(shared_cluster[0], vhost, "latest", 1)
    console.visit(f"queues/{vhost}/latest")

    console.click("Publish")

    expect(console.dialog).to_contain_text("1 message will be dropped from queue 'latest'")
