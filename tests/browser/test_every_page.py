"""What holds everywhere: accessibility, both themes, a phone's width and a small download."""

import gzip

import requests
import shop
from playwright.sync_api import expect


def test_every_page_is_accessible_in_both_themes_and_fits_a_phone(console, shared_cluster, api, vhost):
    shop.furnish(api, vhost)
    with shared_cluster[0].connect(vhost) as connection:
        connection.channel().basic_consume("orders.billing", print)
        for address, heading in shop.views(vhost).items():
            console.visit(address)
            expect(console.page.get_by_role("heading", level=1)).to_have_text(heading)
            console.wait_until_loaded()
            expect(console.main.get_by_role("alert")).to_have_count(0)

            console.page.emulate_media(color_scheme="light")
            console.page.set_viewport_size({"width": 1360, "height": 900})
            assert console.serious_findings() == [], address

            console.page.emulate_media(color_scheme="dark")
            console.page.set_viewport_size({"width": 375, "height": 700})
            assert console.serious_findings(["color-contrast"]) == [], address
            assert console.page.evaluate("document.documentElement.scrollWidth") <= 375, address


def test_dialogs_are_accessible(console, api, vhost):
    api.put(f"queues/{vhost}/orders")
    console.visit(f"queues/{vhost}/orders")
    for button in ("Publish", "Get", "Delete", "Move master", "Bind"):
        console.click(button)
        expect(console.dialog).to_be_visible()
        assert console.serious_findings() == [], button
        console.page.keyboard.press("Escape")
        expect(console.dialog).to_be_hidden()


def test_the_whole_console_is_under_150_kb_compressed(console):
    loaded = console.page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    files = {console.url, *(url for url in loaded if "/api/" not in url)}
    with requests.Session() as session:
        session.trust_env = False
        sizes = [len(gzip.compress(session.get(url).content)) for url in files]

    assert len(sizes) >= 3
    assert sum(sizes) < 150_000
