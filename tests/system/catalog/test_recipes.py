"""The commands in docs/recipes.md do what the page says."""

import os
import re
import subprocess
import time
from pathlib import Path

from support import PATIENCE, wait_for

PAGE = (Path(__file__).parents[3] / "docs" / "recipes.md").read_text()
INTRODUCTION, *SECTIONS = PAGE.split("\n## ")


def commands_in(text):
    return "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))


def follow(site, title):
    [section] = [each for each in SECTIONS if each.startswith(title)]
    script = commands_in(INTRODUCTION) + commands_in(section)
    script = script.replace("http://127.0.0.1:15672", site.node.http_url).replace("%2F", site.vhost)
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    result = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, timeout=PATIENCE, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def publish_by_customer(site, exchange):
    sent = {f"customer-{key}": [f"customer-{key}/{turn}" for turn in range(3)] for key in range(12)}
    for turn in range(3):
        for key, bodies in sent.items():
            site.publish(key, bodies[turn], exchange)
    return sent


def assert_each_customer_is_in_one_queue(site, queues, sent):
    held = [site.drain(queue) for queue in queues]
    assert sum(map(bool, held)) > 1
    for bodies in sent.values():
        assert bodies in [[body for body in queue if body in bodies] for queue in held]


def wait_for_jobs(site):
    [job] = [job for job in site.api.get("jobs") if job["vhost"] == site.vhost]
    assert site.ended(job["id"])["state"] == "done"


def test_process_in_order(site):
    follow(site, "Process in order")
    sent = publish_by_customer(site, "by-customer")
    assert_each_customer_is_in_one_queue(site, [f"lane-{i}" for i in range(1, 5)], sent)


def test_spread_one_queue(site):
    follow(site, "Spread one queue")
    for node in site.cluster:
        assert site.cluster.wait_for_mirrors(f"sharding: images - {node.name} - 1", 1, site.vhost)["node"] == node.name


def test_publish_idempotently(site):
    follow(site, "Publish idempotently")
    assert site.drain("payments") == ["pay 42"]


def test_deliver_later(site):
    follow(site, "Deliver later")
    assert site.take("reminders")[2] == b"call back"


def test_retry_with_back_off(site):
    follow(site, "Retry with back-off")
    site.publish("emails", "hello")
    method = site.take("emails", auto_ack=False)[0]
    began = time.monotonic()
    site.channel.basic_nack(method.delivery_tag)
    assert site.take("emails")[1].headers["x-delivery-count"] == 1
    assert time.monotonic() - began >= 0.99


def test_clear_a_backlog(site):
    site.declare("reports")
    site.channel.queue_bind("reports", "amq.fanout")
    sent = publish_by_customer(site, "amq.fanout")
    follow(site, "Clear a backlog")
    wait_for_jobs(site)
    assert_each_customer_is_in_one_queue(site, [f"reports-{i}" for i in range(10)], sent)
    assert site.depth("reports") == 0


def test_replay_expired_orders(site):
    site.declare("orders.dead")
    site.declare("orders", {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "orders.dead"})
    site.publish("orders", "refused")
    site.channel.basic_reject(site.take("orders", auto_ack=False)[0].delivery_tag, requeue=False)
    for body in ("one", "two"):
        site.publish("orders", body, expiration="1")
    wait_for(lambda: site.depth("orders.dead") == 3, "the orders to die")

    shown = follow(site, "Replay expired orders")
    assert '"one"' in shown and '"refused"' not in shown
    wait_for_jobs(site)
    assert (site.drain("orders"), site.drain("orders.dead")) == (["one", "two"], ["refused"])
