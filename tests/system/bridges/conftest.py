import pytest
from bridge_support import Place


@pytest.fixture(scope="module")
def other_site(start_shared_cluster):
    node = start_shared_cluster(1)[0]
    node.api.put("cluster-name", {"name": "far"})
    return node


@pytest.fixture
def here(shared_cluster):
    place = Place(shared_cluster[1])
    yield place
    place.remove()


@pytest.fixture
def there(other_site):
    place = Place(other_site)
    yield place
    place.remove()
