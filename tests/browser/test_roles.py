"""Logging in and out, and what each role is offered."""

from playwright.sync_api import expect


def test_logging_in_by_keyboard_leads_to_the_page_that_was_asked_for(open_console, shared_cluster):
    console = open_console(shared_cluster[0])
    console.visit("users")
    console.fill({"User name": "guest", "Password": "wrong"})
    console.page.keyboard.press("Enter")
    expect(console.main.get_by_role("alert")).to_be_visible()
    assert console.serious_findings() == []

    console.fill({"Password": "guest"})
    console.page.keyboard.press("Enter")
    expect(console.row("Users", "guest")).to_be_visible()
    assert console.page.evaluate("document.cookie") == ""

    console.click("Log out")
    expect(console.button("Log in")).to_be_visible()
    console.page.reload()
    expect(console.button("Log in")).to_be_visible()


def test_a_management_user_is_offered_only_what_they_may_do(log_in_as, api, vhost):
    api.put(f"queues/{vhost}/orders")
    console = log_in_as("management", configure="^$")

    expect(console.menu).not_to_contain_text("Users")
    expect(console.menu).not_to_contain_text("Nodes")
    expect(console.menu).not_to_contain_text("Bridges")
    expect(console.menu).not_to_contain_text("Migration")
    console.visit(f"queues/{vhost}/orders")
    expect(console.button("Purge")).to_be_visible()
    expect(console.button("Delete")).to_have_count(0)
    console.wait_for_refreshes(f"queues/{vhost}/orders/master")  # The replicas' actions come with this answer.
    expect(console.button("Move master")).to_have_count(0)
    console.follow("Policies")
    expect(console.main).to_contain_text("There are no policies")
    expect(console.main.get_by_role("link", name="New policy")).to_have_count(0)
    console.visit("users")
    expect(console.main).to_contain_text("This page needs the administrator tag")

    api.delete(f"users/{vhost}")
    expect(console.button("Log in")).to_be_visible()


def test_a_user_who_may_only_read_is_not_offered_to_declare_bind_or_move(log_in_as, api, vhost):
    api.put(f"queues/{vhost}/orders")
    console = log_in_as("management", configure="", write="^$")

    console.visit(f"queues?vhost={vhost}")
    expect(console.row("Queues", "orders")).to_be_visible()
    expect(console.button("New queue")).to_have_count(0)
    console.follow("orders")
    expect(console.button("Browse")).to_be_visible()
    expect(console.button("Move messages")).to_have_count(0)
    console.visit(f"exchanges?vhost={vhost}")
    expect(console.row("Exchanges", "amq.topic")).to_be_visible()
    expect(console.button("New exchange")).to_have_count(0)
    console.follow("amq.topic")
    expect(console.region("Bindings")).to_be_visible()
    expect(console.button("Bind")).to_have_count(0)


def test_a_user_without_a_vhost_is_not_offered_to_make_anything(log_in_as, api, vhost):
    console = log_in_as("policymaker")
    api.delete(f"permissions/{vhost}/{vhost}")

    console.visit("queues")
    console.page.reload()
    expect(console.field("Search queues")).to_be_visible()
    expect(console.button("New queue")).to_have_count(0)
    console.follow("Policies")
    expect(console.main).to_contain_text("There are no policies")
    expect(console.main.get_by_role("link", name="New policy")).to_have_count(0)


def test_a_policymaker_can_choose_nodes_without_the_right_to_monitor_them(log_in_as, api, vhost):
    console = log_in_as("policymaker")

    console.follow("Policies")
    console.follow("New policy")
    console.fill({"Name": "on-n2"})
    console.field("On chosen nodes").check()
    console.field("n2").check()
    console.click("Save policy")

    expect(console.row("Policies", "on-n2")).to_contain_text("On n2")
    expect(console.main.get_by_role("link", name="New operator policy")).to_have_count(0)
