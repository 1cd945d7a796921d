import secrets

import pytest
from catalog_support import Site


@pytest.fixture
def site(shared_cluster):
    """A fresh vhost on three nodes that stay up."""
    site = Site(shared_cluster, f"catalog-{secrets.token_hex(4)}")
    yield site
    site.api.delete(site.at("vhosts"))


@pytest.fixture
def mirrored(cluster):
    """Three nodes of the test's own, on which everything is mirrored. The site's client uses n2."""
    site = Site(cluster, "/", home=1)
    site.api.set_policy("ha", "", {"ha-mode": "all"})
    return site
