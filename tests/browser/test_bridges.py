"""The Bridges page: shovels, federation links and upstreams."""

from playwright.sync_api import expect

from support import wait_for


def local_shovel(vhost, **keys):
    """An underscore in a key stands for a hyphen."""
    keys = {"src_uri": f"amqp:///{vhost}", "dest_uri": f"amqp:///{vhost}"} | keys
    return {key.replace("_", "-"): value for key, value in keys.items()}


def test_a_shovel_is_made_watched_stopped_started_and_deleted(console, api, vhost):
    api.put(f"queues/{vhost}/in")
    message = {"routing_key": "in", "payload": "", "payload_encoding": "string", "properties": {}}
    api.post(f"exchanges/{vhost}/amq.default/publish", message)
    here = f"amqp:///{vhost}"
    console.visit(f"bridges?vhost={vhost}")
    console.click("New shovel")
    console.fill({"Name": "a/b", "Source URI": here, "Source queue": "in", "Destination queue": "out"})
    console.fill({"Destination URI": "http://east"})
    expect(console.dialog.get_by_role("alert")).to_contain_text("it must begin with amqp://")
    console.fill({"Destination URI": here})
    console.field("Add a setting").select_option("dest-queue-args")
    console.fill({"Arguments of the destination queue": '{"x-max-length": 7}'})
    expect(console.dialog).to_contain_text("will take the messages")
    assert console.serious_findings() == []
    console.submit("Save shovel")

    row = console.row("Shovels", "running")
    expect(row).to_contain_text(f"to queue out at {here}")
    expect(row.get_by_role("cell").nth(4)).to_have_text("1")
    assert api.queue("out", vhost)["arguments"] == {"x-max-length": 7}

    console.visit(f"connections?search={vhost}")
    console.rows("Connections").filter(has_text="Shovel a/b").get_by_role("link").first.click()
    expect(console.region("Details")).to_contain_text("Direct: a bridge's end")
    expect(console.region("Details")).not_to_contain_text("Heartbeat")

    console.visit(f"bridges?vhost={vhost}")
    console.click("Stop a/b")
    expect(console.dialog).to_contain_text("stays in the source queue")
    console.submit("Stop shovel")
    expect(console.main).to_contain_text("Stopped: 1 shovel.")
    console.click("Start a/b")
    console.submit("Start shovel")
    expect(row).to_be_visible()
    console.click("Delete a/b")
    console.submit("Delete shovel")
    assert api.get(f"parameters/shovel/{vhost}") == []


def test_an_edit_hides_passwords_and_undoes_nothing_that_a_colleague_did(console, api, vhost):
    path = f"parameters/shovel/{vhost}/s"
    uris = [f"amqp://guest:hunter2@/{vhost}", f"amqp://guest:hunter3@/{vhost}"]
    value = local_shovel(vhost, src_queue="in", dest_uri=uris, dest_exchange="", dest_exchange_key="", prefetch_count=3)
    api.put(path, {"value": value})
    console.visit(f"bridges?vhost={vhost}")
    console.click("Edit s")
    expect(console.field("Destination URI")).to_have_value(" ".join([f"amqp://guest:••••@/{vhost}"] * 2))
    assert "hunter" not in console.page.content()

    api.post(f"{path}/stop")
    expect(console.dialog).to_contain_text("saving does not start it")
    console.fill({"Source queue": "other"})
    console.submit("Save shovel")
    assert (api.get(path)["value"], api.get(path)["stopped"]) == (value | {"src-queue": "other"}, True)

    console.click("Edit s")
    console.click("Show and edit Destination URI")
    expect(console.field("Destination URI")).to_have_value(" ".join(uris))
    api.put(path, {"value": value, "stopped": True})
    console.click("Save shovel")
    expect(console.dialog.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert api.get(path)["value"] == value


def test_a_policymaker_federates_an_exchange_without_seeing_its_links(log_in_as, api, vhost):
    api.put(f"exchanges/{vhost}/news", {"type": "topic"})
    console = log_in_as("policymaker")
    console.follow("Bridges")
    console.click("New upstream")
    console.fill({"Name": "east", "URI": f"amqp://guest:guest@/{vhost}"})
    console.field("Add a setting").select_option("exchange")
    console.fill({"Exchange upstream": "amq.topic"})
    console.submit("Save upstream")
    expect(console.row("Upstreams", "started")).to_contain_text("amqp://guest:••••@")
    expect(console.region("Federation links")).to_have_count(0)
    expect(console.main.get_by_role("alert")).to_have_count(0)

    console.visit("policies/policy")
    console.fill({"Name": "federate", "Pattern": "^news$"})
    console.field("Applies to").select_option("exchanges")
    console.field("Add a setting").select_option("federation-upstream")
    console.fill({"Federate from one upstream": "east"})
    console.click("Save policy")
    links = f"federation-links/{vhost}"
    wait_for(lambda: [link["status"] for link in api.get(links)] == ["running"], "the link to run")


def test_the_overview_leads_a_monitor_to_what_has_failed_among_many(log_in_as, api, vhost):
    idle = {"component": "shovel", "value": local_shovel(vhost, src_queue="in"), "stopped": True}
    api.post(f"definitions/{vhost}", {"parameters": [idle | {"name": f"idle-{n}"} for n in range(200)]})
    copier = local_shovel(vhost, src_exchange="amq.topic", dest_queue="copies")
    api.put(f"parameters/shovel/{vhost}/copier", {"value": copier})
    api.put(f"parameters/federation-upstream/{vhost}/east", {"value": {"uri": f"amqp://guest:hunter2@/{vhost}"}})
    api.put(f"policies/{vhost}/f", {"pattern": "^amq.fanout$", "definition": {"federation-upstream": "east"}})

    console = log_in_as("monitoring")
    expect(console.main).to_contain_text("200 bridges are stopped")
    console.follow("1 bridge has failed or is blocked")
    expect(console.row("Federation links", "failed")).to_contain_text("amq.fanout")
    expect(console.region("Shovels")).to_contain_text("None match.")
    expect(console.button("New shovel")).to_have_count(0)
    console.click("Restart the link from east to amq.fanout")
    console.submit("Restart link")

    console.click("All")
    expect(console.region("Shovels")).to_contain_text("1–20 of 201")
    console.fill({"Search bridges": "copies"})
    expect(console.row("Shovels", "running").get_by_role("button")).to_have_text(["Restart"])
    console.click("Restart copier")
    expect(console.dialog.get_by_role("alert")).to_contain_text("will be lost")
