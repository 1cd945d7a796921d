"""Before a change, the console says in the node's words what it will cost."""

import json

from playwright.sync_api import expect

from support import wait_for


def fill(node, vhost, queue, count, arguments=None):
    with node.connect(vhost) as connection:
        channel = connection.channel()
        channel.queue_declare(queue, durable=True, arguments=arguments)
        for _ in range(count):
            channel.basic_publish("", queue, b"x")
    wait_for(lambda: node.api.queue(queue, vhost)["messages"] == count, "the messages to be counted")


def put_policy(api, vhost, name, definition, priority=0, pattern=""):
    api.put(f"policies/{vhost}/{name}", {"pattern": pattern, "definition": definition, "priority": priority})


def test_deleting_a_policy_counts_what_the_next_one_drops(console, shared_cluster, api, vhost):
    api.put(f"exchanges/{vhost}/orders")
    put_policy(api, vhost, "roomy", {"max-length": 1000, "alternate-exchange": "amq.fanout"}, 5, "^orders")
    put_policy(api, vhost, "tight", {"max-length": 100}, 0, "^orders")
    fill(shared_cluster[0], vhost, "orders", 500)
    api.post(f"bindings/{vhost}/e/amq.fanout/q/orders", {})

    console.visit(f"policies?vhost={vhost}")
    console.click("Delete roomy")
    expect(console.dialog.get_by_role("alert")).to_contain_text("400 messages will be dropped from queue 'orders'")
    expect(console.dialog).to_contain_text("Exchange 'orders' will pass from policy 'roomy' to 'tight'")
    expect(console.dialog).to_contain_text("no binding of exchange 'orders' will be dropped")
    expect(console.dialog).not_to_contain_text("No message is lost")
    assert console.serious_findings() == []
    console.submit("Delete policy")
    wait_for(lambda: api.queue("orders", vhost)["messages"] == 100, "the next policy to take over")


def test_the_editor_warns_above_save_even_on_a_phone(console, shared_cluster, api, vhost):
    fill(shared_cluster[0], vhost, "idle", 1200)
    put_policy(api, vhost, "taken", {"max-length": 5000}, -7)
    console.page.set_viewport_size({"width": 375, "height": 700})
    console.visit(f"policies?vhost={vhost}")
    expect(console.row("Policies", "taken").get_by_text("-7", exact=True)).to_be_visible()

    console.follow("New operator policy")
    expect(console.region("What it would do")).to_contain_text("Add a setting")
    expect(console.main.get_by_role("alert")).to_have_count(0)

    console.visit(f"policies/policy?vhost={vhost}")
    form = console.main.locator("form")
    console.fill({"Name": "taken"})
    expect(form).to_contain_text("That name is taken")
    expect(console.button("Save policy")).to_be_disabled()
    console.fill({"Name": "tidy"})
    expect(form).not_to_contain_text("That name is taken")
    console.field("On a number of nodes").check()
    for key, value in [("expires", "240000"), ("ha-min-in-sync", "3")]:
        console.field("Add a setting").select_option(key)
        form.locator(".setting").last.locator("input").fill(value)
    expect(form).to_contain_text("queue 'idle' will be deleted with 1,200 messages after 4 min without use")
    expect(form).to_contain_text("ha-min-in-sync asks for 3 copies, but only 2 will be kept")
    expect(form).to_contain_text("shadows policy 'taken'")


def test_deleting_and_unbinding_say_where_messages_will_go(console, api, vhost):
    api.put(f"queues/{vhost}/parked")
    api.put(f"queues/{vhost}/work", {"arguments": {"x-dead-letter-exchange": "amq.fanout"}})
    api.put(f"exchanges/{vhost}/orders", {"arguments": {"alternate-exchange": "amq.fanout"}})
    api.post(f"bindings/{vhost}/e/amq.fanout/q/parked", {})
    api.post(f"bindings/{vhost}/e/orders/q/work", {})

    console.visit(f"exchanges/{vhost}/orders")
    console.click("Unbind work")
    expect(console.dialog).to_contain_text("will go to the alternate exchange 'amq.fanout'")
    expect(console.dialog).not_to_contain_text("dropped")
    console.visit(f"queues/{vhost}/parked")
    console.click("Delete")
    expect(console.dialog).to_contain_text("Dead letters of queue 'work' will no longer reach queue 'parked'")


def test_an_import_says_what_it_drops_and_whom_it_replaces(node, open_console, tmp_path):
    node.api.put("vhosts/shop")
    node.api.put("operator-policies/shop/cap", {"pattern": "", "definition": {"max-length": 10}})
    fill(node, "/", "orders", 30)
    console = open_console(node).log_in()
    importing = console.region("Import")

    def export(address):
        console.visit(address)
        expect(console.field("Vhost")).to_have_value(address.partition("=")[2])
        with console.page.expect_download() as download:
            console.follow("Download definitions")
        return download.value

    def choose(name, content):
        (tmp_path / name).write_text(json.dumps(content))
        console.field("Definitions file").set_input_files(tmp_path / name)

    of_shop = export("definitions?vhost=shop")
    assert of_shop.suggested_filename == "definitions-vhost-shop.json"
    assert export("definitions").suggested_filename.startswith("definitions-cluster-")
    console.field("Definitions file").set_input_files(of_shop.path())
    expect(importing).to_contain_text("does not say which vhost it is for")
    expect(console.button("Import")).to_be_disabled()
    console.field("Vhost").select_option("/")
    expect(importing).to_contain_text("20 messages will be dropped from queue 'orders'")

    console.field("Vhost").select_option("")
    choose("package.json", {"name": "unrelated"})
    expect(importing).to_contain_text("holds no definitions")
    choose("late.json", {"queues": [{"vhost": "/", "name": "late"}]})
    expect(importing).to_contain_text("Queue 'late' in vhost '/' will be created")
    node.api.put("queues/%2F/late", {"durable": False})
    console.click("Import")
    expect(importing).to_contain_text("inequivalent")

    choose("other.json", {"users": [{"name": "guest", "password": "of the other cluster", "tags": "administrator"}]})
    expect(importing).to_contain_text("The password of user 'guest' will be replaced")
    expect(importing).to_contain_text("will be logged out")
    expect(importing).not_to_contain_text("inequivalent")
    console.click("Import")
    expect(console.main).to_contain_text("Imported 1 user. That ended your login.")


def test_draining_rebalancing_and_removing_nodes_say_what_is_true(cluster, open_console):
    n1, n2, n3 = cluster
    for number in range(9):
        fill(n1, "/", f"q{number}", 2)
    console = open_console(n1).log_in()
    console.visit("nodes")
    console.click("Rebalance masters")
    expect(console.dialog).to_contain_text("6 queues in vhost '/' will move to another node, with 12 messages to copy")
    console.submit("Rebalance")
    expect(console.main).to_contain_text("began 6 moves. Masters now: 3 on n1, 3 on n2 and 3 on n3.")
    wait_for(lambda: all(not queue["slave_nodes"] for queue in n1.api.get("queues")), "the old copies to go")
    assert [queue["messages"] for queue in n1.api.get("queues")] == [2] * 9

    console.visit("nodes/n1")
    expect(console.button("Drain n1")).to_be_visible()
    expect(console.button("Remove")).to_have_count(0)

    n3.kill()
    wait_for(lambda: n1.api.get("overview")["safety"]["no_master"] == 3, "n3 to be missed")
    console.visit("nodes/n3")
    console.click("Drain n3")
    expect(console.dialog).to_contain_text("nothing can move off it")
    expect(console.dialog).not_to_contain_text("No message is lost")
    console.click("Cancel")
    console.click("Remove")
    expect(console.dialog).to_contain_text("No failure will be survived")
    expect(console.button("Remove node")).to_be_disabled()
    console.field("Accept the loss of these messages").check()
    losses = console.dialog.get_by_role("alert")
    expect(losses).to_contain_text("will lose the last copy, with 6 messages at the last count")
    expect(losses.locator("tbody tr")).to_have_count(3)
    console.submit("Remove node")
    console.follow("Overview")
    expect(console.region("Safety").get_by_role("heading")).to_have_text("A cluster of two stops if either node does")

    with n2.connect() as connection:
        connection.channel().queue_declare("replies", exclusive=True)
        n1.api.post("nodes/n2/drain")
        console.visit("nodes")
        expect(console.region("Node n2")).to_contain_text("Drained")
        expect(console.region("Node n2")).to_contain_text("1 master")
    console.click("Drain n1")
    expect(console.dialog).to_contain_text("masters have nowhere to go")
    expect(console.button("Drain anyway")).to_be_visible()

    n3.start(wait=False)
    wait_for(lambda: "removed" in n3.api.get("overview")["service"]["trouble"], "n3 to learn of its removal")
    removed = open_console(n3).log_in()
    expect(removed.main).to_contain_text("n3 is not serving clients. This node was removed")
    expect(removed.main).not_to_contain_text("All 3 nodes are running")


def test_a_yes_to_stopping_a_node_does_not_outlive_the_majority(cluster, open_console):
    console = open_console(cluster["n3"]).log_in()
    console.visit("nodes")
    answer = console.row("Effect of stopping each node", "n3")
    expect(answer).to_contain_text("n3 can stop")
    cluster["n1"].kill()
    cluster["n2"].kill()
    expect(console.main).to_contain_text("is not serving clients")
    expect(answer).not_to_contain_text("can stop")
