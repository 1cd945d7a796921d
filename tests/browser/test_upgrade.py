"""What an operator sees during an upgrade."""

from playwright.sync_api import expect


def test_the_nodes_page_shows_the_level_each_release_and_what_holds_the_level(start_cluster, open_console):
    cluster = start_cluster(3, start=False)
    holder = cluster["n2"]
    holder.env["WARREN_HOLD_LEVEL"] = "true"
    console = open_console(cluster.start()["n1"]).log_in()
    release = holder.api.get("overview")["product_version"]

    console.follow("Nodes")
    expect(console.region("Releases")).to_contain_text("1 of 2")
    expect(console.region("Releases")).to_contain_text(cluster["n1"].api.get("feature-level")["waiting_for"])
    expect(console.row("Release of each node", "n2")).to_contain_text(f"{release}2Yes")
    expect(console.row("Release of each node", "n3")).to_contain_text(f"{release}2No")
    assert console.serious_findings() == []

    del holder.env["WARREN_HOLD_LEVEL"]
    holder.restart()
    expect(console.region("Releases")).to_contain_text("2 of 2")
    expect(console.region("Releases")).not_to_contain_text("Not rising")

    holder.env["WARREN_CLUSTER_SECRET"] = "another"
    holder.restart(wait=False)
    expect(console.main).to_contain_text("node n2 has a different cluster secret")
