"""Photographs every view of a busy cluster, healthy and with a node down, for a person to look at.

PYTHONPATH=tests/system .venv/bin/python tests/browser/screenshots.py FOLDER
"""

import contextlib
import itertools
import math
import re
import sys
import tempfile
import threading
import time
from pathlib import Path

import pika
import shop
from console_page import Console, chromium
from playwright.sync_api import expect

from support import Cluster

LOOKS = {"light": ("light", 1360), "dark": ("dark", 1360), "phone": ("light", 390)}
KEYS = ["order.placed.eu", "order.paid.eu", "order.placed.us", "order.paid.us", "order.placed.eu", "order.cancelled.eu"]


def trade(node):
    """Publishes in waves. Nobody consumes the audit trail, so that one queue grows."""
    connection = node.connect(client_properties={"connection_name": "storefront"})
    channel = connection.channel()
    channel.basic_qos(prefetch_count=50)
    for queue in shop.ROUTES.keys() - {"audit.trail"}:
        channel.basic_consume(queue, lambda channel, delivery, *_: channel.basic_ack(delivery.delivery_tag))
    keys = itertools.cycle(KEYS)
    with contextlib.suppress(pika.exceptions.AMQPConnectionError):  # The last pictures are of a cluster that is down.
        while True:
            for _ in range(round(12 + 5 * math.sin(time.monotonic() / 5))):
                channel.basic_publish("shop", next(keys), b'{"total": 42}', pika.BasicProperties(delivery_mode=2))
            connection.sleep(0.1)


def photograph(console, folder, state, name):
    console.wait_until_loaded()
    for look, (scheme, width) in LOOKS.items():
        console.page.emulate_media(color_scheme=scheme)
        console.page.set_viewport_size({"width": width, "height": 900})
        console.page.screenshot(path=folder / f"{state}-{look}-{name}.png", full_page=not console.dialog.count())
    console.page.set_viewport_size({"width": 1360, "height": 900})


def photograph_views(console, folder, state):
    for address, heading in shop.views("/").items():
        console.visit(address)
        expect(console.page.get_by_role("heading", level=1)).to_have_text(heading)
        photograph(console, folder, state, "-".join(re.findall(r"[a-z]\w*", address)) or "overview")


def photograph_dialogs(console, folder):
    console.visit("queues/%2F/audit.trail")
    for button in ("Publish", "Get", "Browse", "Move messages", "Purge", "Delete", "Move master", "Bind"):
        console.click(button)
        expect(console.dialog).to_be_visible()
        photograph(console, folder, "dialog", button.lower().replace(" ", "-"))
        console.page.keyboard.press("Escape")
        expect(console.dialog).to_be_hidden()


def main(folder):
    with tempfile.TemporaryDirectory() as data, Cluster(Path(data), 3) as cluster, chromium() as browser:
        node = cluster.start()["n1"]
        node.api.put("cluster-name", {"name": "shop-production"})
        shop.furnish(node.api, "/")
        threading.Thread(target=trade, args=[node], daemon=True).start()
        time.sleep(60)  # The charts show a minute.
        console = Console(browser, node.http_url).log_in()
        photograph_views(console, folder, "healthy")
        photograph_dialogs(console, folder)
        cluster["n3"].kill()
        expect(console.menu).to_contain_text("1 down")
        photograph_views(console, folder, "degraded")
        cluster["n2"].kill()
        console.visit("")
        expect(console.main).to_contain_text("n1 is not serving clients")
        photograph(console, folder, "minority", "overview")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
