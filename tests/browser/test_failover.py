"""What an operator sees when nodes fail."""

import pika
from playwright.sync_api import expect


def test_a_policy_made_in_the_browser_saves_every_message_from_the_masters_death(cluster, open_console):
    console = open_console(cluster["n2"]).log_in()
    cluster["n1"].api.put("queues/%2F/orders", {"durable": True, "node": "n1"})
    expect(console.region("Safety")).to_contain_text("No queue is mirrored")

    console.follow("Mirror queues")
    console.fill({"Name": "two-copies", "Pattern": "^orders$"})
    console.field("On a number of nodes").check()
    console.click("Save policy")
    expect(console.row("Policies", "two-copies")).to_contain_text("2 copies")
    [mirror] = cluster.wait_for_mirrors("orders", 1)["synchronised_slave_nodes"]

    bodies = [f"order {number}".encode() for number in range(100)]
    channel = cluster["n3"].connect().channel()
    channel.confirm_delivery()
    for body in bodies:
        channel.basic_publish("", "orders", body, pika.BasicProperties(delivery_mode=2))
    console.follow("Overview")
    expect(console.region("Safety")).to_contain_text("The mirrored queue has its copies")

    assert cluster.master_of("orders").name == "n1"
    cluster["n1"].kill()

    expect(console.region("Node n1")).to_contain_text("Down")
    console.follow("1 queue is down to one copy")
    expect(console.row("Queues", "orders")).to_contain_text("1 of 2")
    console.follow("orders")
    expect(console.row("Replicas", mirror)).to_contain_text("Master")
    expect(console.main).to_contain_text("This queue is down to one copy. n1 is down.")
    expect(console.row("Events", "Promotion")).to_contain_text(mirror)
    expect(console.figure("Ready")).to_have_text("100")
    assert console.serious_findings() == []

    deliveries = channel.consume("orders", auto_ack=True)
    assert [next(deliveries)[2] for _ in bodies] == bodies
    expect(console.figure("Ready")).to_have_text("0")

    cluster["n1"].start()
    console.follow("Overview")
    expect(console.region("Safety")).to_contain_text("The mirrored queue has its copies")


def test_a_node_says_when_it_has_no_majority_and_the_page_when_it_has_no_node(cluster, open_console):
    console = open_console(cluster["n1"]).log_in()
    expect(console.main).to_contain_text("The default password is still in use")

    cluster["n2"].kill()
    cluster["n3"].kill()
    expect(console.main.get_by_role("alert")).to_contain_text("n1 is not serving clients")
    expect(console.main.get_by_role("alert")).to_contain_text("majority")
    expect(console.region("Safety")).to_contain_text("cannot tell whether the queues are safe")
    expect(console.region("Node n1")).to_contain_text("Not serving")
    expect(console.region("Node n2")).to_contain_text("Out of reach")

    cluster["n1"].kill()
    expect(console.main.get_by_role("alert")).to_contain_text("n1 has not answered since")
    expect(console.region("Node n2")).to_be_visible()

    cluster.start()
    expect(console.region("Safety")).to_contain_text("All 3 nodes are running")
    expect(console.main.get_by_role("alert")).to_have_count(0)


def test_a_failure_of_many_queues_is_one_event_and_a_forced_promotion_names_its_cost(cluster, open_console):
    api = cluster["n1"].api
    api.set_policy("on-n1-too", "^bulk", {"ha-mode": "nodes", "ha-params": ["n3", "n1"]})
    names = [f"bulk-{number}" for number in range(15)]
    for name in [*names, "lagging"]:
        api.put(f"queues/%2F/{name}", {"durable": True, "node": "n3"})
    for name in names:
        cluster.wait_for_mirrors(name, 1)
    channel = cluster["n1"].connect().channel()
    channel.confirm_delivery()
    channel.basic_publish("", "lagging", b"only on n3", pika.BasicProperties(delivery_mode=2))
    api.set_policy("manual", "^lagging", {"ha-mode": "all", "ha-sync-mode": "manual"})
    console = open_console(cluster["n1"]).log_in()
    console.visit("queues/%2F/lagging")
    expect(console.row("Replicas", "n1")).to_contain_text("Not in sync")

    cluster["n3"].kill()

    console.follow("Overview")
    promotions = console.row("Events", "Promotion")
    expect(promotions).to_contain_text("n1 became the master of bulk-")
    expect(promotions).to_contain_text("and 14 more like it")
    assert console.serious_findings() == []
    console.follow("1 queue has no master")
    expect(console.rows("Queues")).to_have_count(1)
    console.follow("lagging")
    console.click("Force a promotion")
    expect(console.dialog).to_contain_text("lost")
    console.submit("Promote and accept the loss")
    expect(console.row("Events", "Promotion")).to_contain_text("an operator forced it · by guest")


def test_a_queue_says_that_confirms_wait_only_when_they_do(cluster, open_console):
    api = cluster["n1"].api
    api.put("queues/%2F/orders", {"durable": True, "node": "n1"})
    channel = cluster["n1"].connect().channel()
    channel.confirm_delivery()
    channel.basic_publish("", "orders", b"before the policy")
    rule = {"ha-mode": "nodes", "ha-params": ["n1", "n3"], "ha-min-in-sync": 2, "ha-sync-mode": "manual"}
    api.set_policy("both", "^orders", rule)
    console = open_console(cluster["n1"]).log_in()
    console.visit("queues/%2F/orders")

    expect(console.main.get_by_role("alert")).to_have_text("This queue is down to one copy.")
    channel.basic_publish("", "orders", b"confirmed by one copy")
    console.click("Sync")
    cluster.wait_for_mirrors("orders", 1)
    cluster["n3"].kill()

    expect(console.main).to_contain_text("Publishers wait for their confirms until 2 copies are in sync")


def test_an_alarm_is_shown_and_the_default_password_is_changed(start_cluster, open_console):
    node = start_cluster(1, "--disk-free-limit", "1000TiB")[0]
    console = open_console(node).log_in()
    expect(console.main.get_by_role("alert")).to_contain_text("n1 is short of disk space")
    expect(console.region("Node n1")).to_contain_text("Alarm")

    console.follow("Change it")
    console.click("Edit")
    console.fill({"Password": "a long secret", "Password again": "a long secret"})
    console.submit("Save user")
    expect(console.button("Log in")).to_be_visible()
    console.visit("")
    console.log_in("guest", "a long secret")

    expect(console.main).not_to_contain_text("default password")


def test_a_node_is_drained_resumed_and_at_last_removed(cluster, open_console):
    api = cluster["n1"].api
    api.set_policy("mirrored", "^orders", {"ha-mode": "all"})
    for name in ("orders.eu", "orders.us", "orders.asia", "scratch"):
        api.put(f"queues/%2F/{name}", {"durable": True, "node": "n3"})
    console = open_console(cluster["n1"]).log_in()

    console.follow("n3")
    expect(console.region("Can I stop this node?")).to_contain_text("Not without harm")
    expect(console.row("Affected queues", "scratch")).to_contain_text("Stops")
    console.click("Drain n3")
    console.submit("Drain node")
    expect(console.main).to_contain_text("n3 is drained")
    expect(console.region("Can I stop this node?")).to_contain_text("Yes.")

    console.click("Resume")
    expect(console.button("Drain n3")).to_be_visible()
    console.follow("Nodes")
    console.click("Rebalance masters")
    console.submit("Rebalance")
    expect(console.region("Node n3")).to_contain_text("1 master")

    api.delete("queues/%2F/scratch")
    cluster["n3"].kill()
    console.follow("n3")
    expect(console.main).to_contain_text("n3 cannot be reached")
    console.click("Remove")
    console.submit("Remove node")
    console.follow("Overview")
    expect(console.region("Safety")).to_contain_text("All 3 mirrored queues have their copies")
    expect(console.region("Safety")).to_contain_text("All 2 nodes are running")
