"""One Chromium for all the browser tests, and a tab for each."""

import secrets

import pytest
from console_page import Console, chromium

from support import path_of


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def open_console(browser):
    """open_console(node) gives a Console at its login."""
    consoles = []

    def open_console(node):
        consoles.append(Console(browser, node.http_url))
        return consoles[-1]

    yield open_console
    for console in consoles:
        console.page.close()
    assert [fault for console in consoles for fault in console.faults] == []


@pytest.fixture
def console(open_console, shared_cluster):
    """The administrator's tab on the shared cluster."""
    return open_console(shared_cluster[0]).log_in()


@pytest.fixture
def api(shared_cluster):
    return shared_cluster[0].api


@pytest.fixture
def vhost(api):
    name = f"shop-{secrets.token_hex(3)}"
    api.put(path_of("vhosts", name))
    yield name
    api.request("DELETE", path_of("vhosts", name))


@pytest.fixture
def log_in_as(open_console, shared_cluster, api, vhost):
    def log_in_as(tag, **patterns):
        api.put(f"users/{vhost}", {"password": "a long secret", "tags": [tag]})
        api.put(f"permissions/{vhost}/{vhost}", {"configure": ".*", "write": ".*", "read": ".*"} | patterns)
        return open_console(shared_cluster[1]).log_in(vhost, "a long secret")

    yield log_in_as
    api.request("DELETE", f"users/{vhost}")
