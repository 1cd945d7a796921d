"""If-Match and If-None-Match."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import path_of

KINDS = {
    "policies": lambda n: {"pattern": "^q", "definition": {"max-length": n}},
    "operator-policies": lambda n: {"pattern": "^q", "definition": {"max-length": n}},
    "permissions": lambda n: {"configure": f"{n}", "write": "", "read": ""},
    "topic-permissions": lambda n: {"exchange": "amq.topic", "write": f"{n}", "read": ""},
    "users": lambda n: {"tags": f"team{n}"},
    "vhosts": lambda n: {"description": f"{n}"},
    "global-parameters": lambda n: {"value": n},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_change_goes_ahead_only_on_the_version_that_was_read(site, api, kind):
    if kind.endswith("permissions"):
        user = site.unique("users")
        api.put(path_of("users", user), {"password_hash": ""})
        where = site.at(kind, user)
    else:
        where = site.at(kind, "p") if kind.endswith("policies") else path_of(kind, site.unique(kind))
    body, only_new = KINDS[kind], {"If-None-Match": "*"}

    def as_read():
        return {"If-Match": site.on(1).expect(200, "GET", where).headers["ETag"]}

    api.expect(201, "PUT", where, body(1), headers=only_new)
    api.expect(412, "PUT", where, body(2), headers=only_new)
    first = as_read()
    api.expect(204, "PUT", where, body(2), headers=first)
    second = as_read()
    assert "has been changed" in api.expect(412, "PUT", where, body(3), headers=first).json()["reason"]
    api.expect(412, "DELETE", where, headers=first)
    api.expect(204, "DELETE", where, headers=second)
    assert "has been deleted" in api.expect(412, "PUT", where, body(3), headers=second).json()["reason"]
    api.expect(404, "GET", where)


def test_a_limit_takes_the_tag_of_its_list(site, api):
    read = {"If-Match": api.expect(200, "GET", site.at("vhost-limits")).headers["ETag"]}
    api.expect(204, "PUT", site.at("vhost-limits", "max-queues"), {"value": 5}, headers=read)
    api.expect(412, "PUT", site.at("vhost-limits", "max-queues"), {"value": 6}, headers=read)


def test_of_simultaneous_edits_through_three_nodes_one_wins(site, api):
    where, body = site.at("policies", "p"), KINDS["policies"]
    api.put(where, body(100))
    read = {"If-Match": api.expect(200, "GET", where).headers["ETag"]}
    with ThreadPoolExecutor(6) as pool:
        statuses = list(
            pool.map(lambda n: site.on(n % 3).request("PUT", where, body(n), headers=read).status_code, range(6))
        )
    assert sorted(statuses) == [204] + [412] * 5
    assert api.get(where)["definition"] == {"max-length": statuses.index(204)}
