"""The console behind nginx, over plain HTTP and under another host name than the node's."""

import pytest
from console_page import REMOTE_HOST, Console
from playwright.sync_api import expect

from support.proxies import nginx


@pytest.mark.parametrize("prefix", ["", "/warren"])
def test_the_login_and_the_default_vhost_work(browser, start_cluster, tmp_path, prefix):
    cluster = start_cluster(1, "--http-prefix", prefix)
    cluster[0].api.put("queues/%2F/orders")
    with nginx(cluster, tmp_path, prefix or "/") as port:
        console = Console(browser, f"http://{REMOTE_HOST}:{port}{prefix}").log_in()
        console.visit("queues")
        console.follow("orders")
        expect(console.button("Purge")).to_be_visible()
        console.page.close()
    assert console.faults == []
