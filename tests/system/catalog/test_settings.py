"""Policy previews, parameters and limits."""

from support import path_of, wait_for


def test_preview_foretells_what_the_policy_then_does(site):
    site.declare("orders")
    site.declare("scratch")
    site.publish("orders", "x" * 1000)
    policy = {"pattern": "^orders", "definition": {"ha-mode": "exactly", "ha-params": 2}}

    def preview():
        shown = site.api.post(site.at("policies", "ha", "preview"), policy)
        return shown["bytes_to_copy"] == 1000 and shown

    shown = wait_for(preview, "the message to be counted")
    [queue] = shown["queues"]
    assert (queue["name"], queue["copies_before"], queue["copies_after"], shown["warnings"]) == ("orders", 1, 2, [])
    assert site.api.get(site.at("policies")) == []

    site.api.put(site.at("policies", "ha"), policy)
    assert site.cluster.wait_for_mirrors("orders", 1, site.vhost)["slave_nodes"] == queue["mirrors_gained"]
    [event] = [each for each in site.api.get("events", vhost=site.vhost) if each["kind"] == "policy"]
    assert event["author"] == "guest"


def test_preview_refuses_what_put_refuses(site):
    policy = {"pattern": "", "definition": {"ha-mode": "some"}}
    previewed = site.api.request("POST", site.at("policies", "p", "preview"), policy)
    put = site.api.request("PUT", site.at("policies", "p"), policy)
    assert (previewed.status_code, previewed.json()) == (400, put.json())
    assert "all, exactly, nodes" in put.json()["reason"]


def test_limits_and_operator_policies_are_parameters_too(site):
    limits = path_of("parameters", "vhost-limits", site.vhost, "limits")
    cap = path_of("parameters", "operator_policy", site.vhost, "cap")
    site.api.put(site.at("vhost-limits", "max-connections"), {"value": 5})
    site.api.put(limits, {"value": {"max-queues": 7}})
    site.api.put(cap, {"value": {"pattern": "", "definition": {"max-length": 3}}})
    assert site.api.get(site.at("vhost-limits")) == [{"vhost": site.vhost, "value": {"max-queues": 7}}]
    assert site.api.get(site.at("operator-policies", "cap"))["definition"] == {"max-length": 3}

    policymaker = site.user("policymaker")
    for where in (limits, cap):
        assert site.api.request("DELETE", where, auth=policymaker).status_code == 401
        site.api.delete(where)
        assert site.api.request("GET", where).status_code == 404


def test_a_plugins_parameter_is_refused_rather_than_kept_idle(site):
    response = site.api.request("PUT", path_of("parameters", "lvc", site.vhost, "s"), {"value": {}})
    assert response.status_code == 400
    assert "does not run the component 'lvc'" in response.json()["reason"]


def test_user_limits(site):
    name, _ = site.user("management")
    site.api.put(path_of("user-limits", name, "max-channels"), {"value": 4})
    assert {"user": name, "value": {"max-channels": 4}} in site.api.get("user-limits")
    assert site.api.request("PUT", path_of("user-limits", name, "max-queues"), {"value": 4}).status_code == 400
    site.api.delete(path_of("user-limits", name, "max-channels"))
    assert site.api.get(path_of("user-limits", name)) == []
