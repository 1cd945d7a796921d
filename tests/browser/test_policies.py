"""Making, previewing, editing and deleting policies."""

from playwright.sync_api import expect


def declare(api, vhost, *names):
    for name in names:
        api.put(f"queues/{vhost}/{name}", {"durable": True, "node": "n1"})


def test_mirrors_follow_a_policy_as_it_is_made_edited_and_deleted(console, api, vhost):
    declare(api, vhost, "orders", "logs")
    orders = console.row("Queues", "orders")

    console.visit(f"policies?vhost={vhost}")
    console.follow("New policy")
    console.fill({"Name": "mirrored", "Pattern": "^ord"})
    expect(console.region("What it would do")).to_contain_text("Applies to 1 queue. 1 gains mirrors")
    expect(console.row("Affected queues", "orders")).to_contain_text("1 → 3")
    console.click("Save policy")
    expect(console.row("Policies", "mirrored")).to_contain_text("Every node")
    console.visit(f"queues?vhost={vhost}")
    expect(orders.get_by_role("cell").nth(1)).to_have_text("3 of 3")
    expect(console.row("Queues", "logs")).to_contain_text("Not mirrored")

    console.visit(f"policies?vhost={vhost}")
    console.follow("Edit mirrored")
    console.field("On chosen nodes").check()
    console.field("n1").check()
    console.field("n3").check()
    console.field("Add a setting").select_option("max-length")
    console.fill({"Most messages": "5000"})
    expect(console.row("Affected queues", "orders")).to_contain_text("−n2")
    console.click("Save policy")
    expect(console.row("Policies", "mirrored")).to_contain_text("On n1 and n3")
    definition = api.get(f"policies/{vhost}/mirrored")["definition"]
    assert definition == {"ha-mode": "nodes", "ha-params": ["n1", "n3"], "max-length": 5000}
    console.visit(f"queues?vhost={vhost}")
    expect(orders.locator(".chip")).to_have_text(["master", "mirror"])
    expect(orders.get_by_role("cell").nth(3)).to_be_empty()

    console.visit(f"policies?vhost={vhost}")
    console.click("Delete mirrored")
    expect(console.dialog).to_contain_text("Queue 'orders' will lose mirrors: only one copy will be left")
    console.submit("Delete policy")
    assert api.get(f"policies/{vhost}") == []


def test_a_policy_that_would_take_anothers_mirrors_away_says_so_first(console, api, vhost):
    declare(api, vhost, "orders")
    api.set_policy("mirrored", ".*", {"ha-mode": "all"}, vhost)

    console.visit(f"policies/policy?vhost={vhost}")
    console.fill({"Name": "short-lived", "Priority": "5"})
    console.field("No mirrors").check()
    console.field("Add a setting").select_option("message-ttl")
    console.fill({"Message lifetime (ms)": "60000"})

    expect(console.region("What it would do")).to_contain_text("1 loses mirrors")
    expect(console.main.locator("form")).to_contain_text("Queue 'orders' will lose mirrors")
    expect(console.row("Affected queues", "shadows mirrored")).to_contain_text("3 → 1")
    console.click("Save policy")
    expect(console.row("Policies", "short-lived")).to_be_visible()
    console.visit(f"queues/{vhost}/orders")
    expect(console.region("Policy")).to_contain_text("'short-lived' has the higher priority")
    expect(console.main).to_contain_text("Policy 'mirrored' would mirror this queue, but 'short-lived' outranks it")
    console.visit(f"queues?vhost={vhost}")
    expect(console.row("Queues", "orders")).to_contain_text("Not mirrored: policy shadowed")


def test_a_refused_policy_keeps_what_was_typed_and_replaces_nothing(console, api, vhost):
    api.set_policy("mirrored", "^orders", {"ha-mode": "all"}, vhost)
    console.visit(f"policies/policy?vhost={vhost}")

    console.fill({"Name": "other", "Pattern": "(unclosed"})
    expect(console.region("What it would do").get_by_role("alert")).to_contain_text("parenthesis")
    console.click("Save policy")
    expect(console.main.locator("form").get_by_role("alert")).to_contain_text("parenthesis")
    console.fill({"Name": "mirrored", "Pattern": "^other"})

    expect(console.main).to_contain_text("That name is taken")
    expect(console.button("Save policy")).to_be_disabled()
    expect(console.field("Pattern")).to_have_value("^other")
    assert api.get(f"policies/{vhost}/mirrored")["pattern"] == "^orders"


def test_editing_keeps_the_keys_that_were_not_touched(console, api, vhost):
    definition = {"ha-mode": "exactly", "ha-params": 2, "ha-sync-batch-size": 50, "overflow": "reject-publish"}
    api.set_policy("mirrored", "^orders", definition, vhost)

    console.visit(f"policies/policy/{vhost}/mirrored")
    console.fill({"Number of copies": "3"})
    console.click("Save policy")

    expect(console.row("Policies", "mirrored")).to_contain_text("3 copies")
    assert api.get(f"policies/{vhost}/mirrored")["definition"] == definition | {"ha-params": 3}
