"""The Migration page, with a second Warren as the old broker."""

from bridge_support import Place, numbers
from playwright.sync_api import expect


def test_the_page_leads_from_the_check_to_the_finish(open_console, start_cluster, node):
    old = Place(start_cluster(1)[0])
    old.declare("orders")
    old.publish("orders", numbers(3))
    console = open_console(node).log_in()
    console.follow("Migration")
    console.fill({"Management URL": old.api.url, "Administrator there": "guest", "Their password": "wrong"})
    console.click("Check")
    expect(console.main.get_by_role("alert")).to_contain_text("refuses user 'guest'")
    expect(console.button("Start the migration")).to_have_count(0)

    console.fill({"Their password": "guest"})
    console.click("Check")
    expect(console.rows("Queues without mirrors")).to_contain_text(["only one node"])
    assert console.serious_findings() == []

    with old.node.connect(old.vhost, client_properties={"connection_name": "the till"}):
        console.click("Start the migration")
        expect(console.figure("Moved")).to_have_text("3")
        expect(console.rows("Still connected to the old broker")).to_contain_text(["the till"])
        assert console.serious_findings() == []
        console.click("Finish")
        expect(console.main.get_by_role("alert")).to_contain_text("still in use")

    console.click("Stop")
    expect(console.dialog).to_contain_text("stays in the source queue")
    console.submit("Stop carrying")
    expect(console.row("Queues", "stopped")).to_be_visible()
    console.click("Start again")
    console.click("Start")
    console.submit("Close")
    expect(console.row("Queues", "empty")).to_be_visible()
    expect(console.main).not_to_contain_text("Before it can finish")
    console.click("Finish")
    expect(console.main).to_contain_text("The migration is finished.")
    assert Place(node, old.vhost).bodies("orders", 3) == numbers(3)
