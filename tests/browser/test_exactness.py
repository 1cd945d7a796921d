"""What the console shows is what is there, and what is typed is what is sent."""

from decimal import Decimal

from playwright.sync_api import expect

LONG = 1234567890123456789


def add_pairs(console, noun, pairs):
    for number, (name, value, kind) in enumerate(pairs, 1):
        console.click(f"Add {noun}")
        console.fill({f"name of {noun} {number}": name, f"value of {noun} {number}": value})
        console.field(f"type of {noun} {number}").select_option(kind)


def bind(api, vhost, source, kind, destination, key=""):
    api.post(f"bindings/{vhost}/e/{source}/{kind}/{destination}", {"routing_key": key})


def test_long_integers_decimals_and_bytes_are_typed_and_shown_exactly(console, api, vhost, shared_cluster):
    api.put(f"queues/{vhost}/q")
    pairs = [("id", str(LONG), "number"), ("price", "1.50", "decimal"), ("mark", "FF 00", "binary")]
    shown = [f"id: {LONG}", "price: 1.50 (decimal)", "mark: ff00 (binary)"]
    console.visit(f"exchanges/{vhost}/amq.headers")
    console.click("Bind")
    console.fill({"Its name": "q"})
    add_pairs(console, "argument", pairs)
    console.submit("Bind")
    for text in shown:
        expect(console.region("Bindings")).to_contain_text(text)

    console.click("Publish")
    add_pairs(console, "header", [("id", str(2**63), "number"), *pairs[1:]])
    console.click("Publish")
    expect(console.dialog).to_contain_text("does not fit a 64-bit integer")
    console.fill({"value of header 1": str(LONG)})
    console.submit("Publish")

    console.visit(f"queues/{vhost}/q")
    console.click("Browse")
    for text in shown:
        expect(console.dialog).to_contain_text(text)
    with shared_cluster[0].connect(vhost) as connection:
        headers = connection.channel().basic_get("q")[1].headers
    assert headers == {"id": LONG, "price": Decimal("1.50"), "mark": b"\xff\x00"}


def test_a_policy_keeps_its_long_integers_through_an_edit(console, api, vhost):
    api.put(f"policies/{vhost}/big", {"pattern": "^a", "priority": LONG, "definition": {"max-length-bytes": LONG}})
    console.visit(f"policies/policy/{vhost}/big")
    expect(console.field("Most bytes")).to_have_value(str(LONG))
    console.fill({"Most bytes": str(LONG + 1)})
    console.click("Save policy")
    expect(console.main).to_contain_text(f"max-length-bytes: {LONG + 1}")
    assert api.get(f"policies/{vhost}/big")["priority"] == LONG


def test_the_tester_lights_what_matched_and_looks_behind_a_delay(console, api, vhost):
    api.put(f"queues/{vhost}/all")
    api.put(f"exchanges/{vhost}/x", {"type": "x-delayed-message", "arguments": {"x-delayed-type": "topic"}})
    api.put(f"exchanges/{vhost}/orders", {"type": "fanout"})
    bind(api, vhost, "x", "q", "all", "a")
    bind(api, vhost, "x", "e", "orders", "order.#")
    bind(api, vhost, "x", "e", "orders", "refund.#")
    bind(api, vhost, "orders", "q", "all")
    routing = console.region("Routing")

    console.visit(f"exchanges/{vhost}/x?key=order.x")
    add_pairs(console, "header", [("x-delay", "5000", "number")])
    expect(routing.get_by_role("status")).to_have_text(
        "It reaches 1 queue: all. The exchange x would hold it first, for its delay."
    )
    expect(routing.locator("mark")).to_have_text(["order.#"])
    expect(routing.get_by_role("listitem").filter(has_text="reached")).to_have_text(["order.#, refund.#ordersreached"])
    console.fill({"Try a routing key": "other"})
    expect(routing).to_contain_text("reaches no queue")
    expect(routing.locator("mark")).to_have_count(0)


def test_publishing_says_who_took_the_message_and_who_did_not(console, api, vhost):
    queues = {"full": {"x-max-length": 1, "x-overflow": "reject-publish"}, "once": {"x-message-deduplication": True}}
    for name, arguments in (queues | {"roomy": {}}).items():
        api.put(f"queues/{vhost}/{name}", {"arguments": arguments})
        bind(api, vhost, "amq.fanout", "q", name)
    console.visit(f"exchanges/{vhost}/amq.fanout")

    console.click("Publish")
    add_pairs(console, "header", [("x-deduplication-header", "one", "text")])
    console.submit("Publish")
    expect(console.page.get_by_text("Published. Taken by full, once and roomy.")).to_be_visible()
    console.click("Publish")
    add_pairs(console, "header", [("x-deduplication-header", "one", "text")])
    console.click("Publish")
    expect(console.dialog.get_by_role("alert")).to_have_text(
        "Refused by full: full, or without a master. Dropped as a duplicate by once. Taken by roomy."
    )


def test_a_client_is_found_by_its_name_and_is_open_though_it_is_anothers(
    console, open_console, api, vhost, shared_cluster
):
    client = f"packer-{vhost}"
    with shared_cluster["n2"].connect(vhost, client_properties={"connection_name": client}) as connection:
        channel = connection.channel()
        channel.queue_declare("orders")
        for _ in range(7):
            channel.basic_publish("", "orders", b"")
        channel.basic_consume("orders", lambda *_: None)

        console.follow("Connections")
        console.fill({"Search connections": f" {client} "})
        expect(console.rows("Connections")).to_have_count(1)
        expect(console.row("Connections", client).get_by_role("cell", name="7", exact=True)).to_be_visible()
        console.page.get_by_role("group", name="Show").get_by_role("button", name="Channels").click()
        expect(console.row("Channels", client)).to_contain_text(f"guest{vhost}")

        api.put(f"users/{vhost}", {"password": "secret", "tags": "management"})
        api.put(f"permissions/{vhost}/{vhost}", {"configure": "", "write": "", "read": ""})
        neighbour = open_console(shared_cluster[0]).log_in(vhost, "secret")
        neighbour.visit(f"queues/{vhost}/orders")
        expect(neighbour.row("Consumers", client).get_by_role("cell", name="7", exact=True)).to_be_visible()
        expect(neighbour.row("Consumers", client).get_by_role("link")).to_have_count(0)
        neighbour.visit("connections/" + api.get("connections", client_name=client)[0]["name"])
        expect(neighbour.main).to_contain_text("This is another user's connection")
        api.delete(f"users/{vhost}")


def test_names_are_trimmed_or_marked_and_refusals_are_sentences(console, api, vhost):
    api.put(f"queues/{vhost}/pat%20")
    api.put(f"queues/{vhost}/%20")
    console.visit(f"queues?vhost={vhost}")
    console.click("New queue")
    console.fill({"Name": "  "})
    expect(console.field("Name")).to_have_value("")
    console.fill({"Name": " pat "})
    console.field("Add a setting").select_option("x-message-ttl")
    console.fill({"Message lifetime (ms)": "-1"})
    console.click("Create queue")
    expect(console.dialog.get_by_role("alert")).to_contain_text("it cannot be negative")
    console.fill({"Message lifetime (ms)": "1"})
    console.submit("Create queue")

    expect(console.rows("Queues").get_by_role("link")).to_have_text(["␣", "pat", "pat␣"])
    console.fill({"Search queues": " pat  "})
    expect(console.rows("Queues").get_by_role("link")).to_have_text(["pat", "pat␣"])

    console.follow("API")
    with console.page.expect_download() as download:
        console.follow("OpenAPI document")
    assert download.value.suggested_filename == "openapi.json"


def test_the_overview_says_when_confirms_wait(open_console, cluster):
    cluster[0].api.set_policy("strict", "", {"ha-mode": "all", "ha-min-in-sync": 3})
    cluster[0].api.put("queues/%2F/orders", {"durable": True, "node": "n1"})
    cluster.wait_for_mirrors("orders", 2)
    console = open_console(cluster[0]).log_in()

    cluster[2].kill()
    console.region("Safety").get_by_role("link", name="Confirms are waiting in 1 queue").click()
    expect(console.rows("Queues")).to_contain_text(["orders"])
