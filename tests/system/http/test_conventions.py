"""What every client assumes: status codes, error bodies, escaping, list options."""

from http_site import has, names, path


def test_missing_or_wrong_login_is_401(site):
    challenge = site.on(login=None).expect(401, "GET", "overview")
    assert challenge.headers["WWW-Authenticate"].startswith("Basic")
    refusal = site.on(login=("guest", "wrong")).expect(401, "GET", "overview").json()
    assert refusal["error"] in ("not_authorised", "not_authorized")
    assert refusal["reason"]


def test_missing_objects_are_404_with_a_json_body(site, api):
    for where in (
        site.at("queues", "absent"),
        site.at("exchanges", "absent"),
        site.at("policies", "absent"),
        path("users", site.prefix),
        path("vhosts", site.prefix),
        path("queues", site.prefix),
    ):
        assert api.expect(404, "GET", where).json() == {"error": "Object Not Found", "reason": "Not Found"}
    api.expect(404, "DELETE", site.at("queues", "absent"))
    api.expect(404, "PUT", path("queues", site.prefix, "q"), {})


def test_wrong_method_is_405_and_names_the_right_ones(api):
    allowed = api.expect(405, "POST", "overview", {}).headers["Allow"]
    assert "GET" in allowed and "POST" not in allowed


def test_malformed_json_is_400_and_creates_nothing(site, api):
    reply = api.expect(
        400, "PUT", site.at("queues", "q"), data='{"durable": tru', headers={"Content-Type": "application/json"}
    )
    assert reply.json()["error"] == "bad_request"
    api.expect(404, "GET", site.at("queues", "q"))


def test_default_vhost_is_addressed_as_percent_2f(api):
    for escape in ("%2F", "%2f"):
        reply = api.expect(200, "GET", f"exchanges/{escape}/amq.topic")
        assert reply.headers["Content-Type"].startswith("application/json")
        has(reply.json(), vhost="/", name="amq.topic", type="topic")


def test_odd_names_survive_the_url(site, api):
    site.vhost = site.new_vhost("/team a")
    odd = ["a/b", "with space", "100%", "what?#", "größe-队列", 'say "hi"']
    for name in odd:
        site.queue(name)
        has(api.get(site.at("queues", name)), name=name, vhost=site.vhost)
    assert sorted(names(api.get(site.at("queues")))) == sorted(odd)


def test_pagination_wraps_the_list(site, api):
    for name in "abcde":
        site.queue(name)
    page = api.get(site.at("queues"), page=2, page_size=2, sort="name")
    has(page, page=2, page_size=2, page_count=3, item_count=2, filtered_count=5, total_count=5)
    assert names(page["items"]) == ["c", "d"]


def test_sort_and_columns(site, api):
    for name in "bca":
        site.queue(name)
    listed = api.get(site.at("queues"), sort="name", sort_reverse="true", columns="name,durable")
    assert listed == [{"name": name, "durable": True} for name in "cba"]


def test_name_filter_by_substring_and_by_regex(site, api):
    for name in ("orders.eu", "orders.us", "old.orders", "mail"):
        site.queue(name)
    plain = api.get(site.at("queues"), page=1, name="orders")
    has(plain, filtered_count=3, total_count=4)
    regex = api.get(site.at("queues"), page=1, name=r"^orders\.", use_regex="true")
    assert sorted(names(regex["items"])) == ["orders.eu", "orders.us"]


def test_empty_sort_and_unknown_options_are_ignored(site, api):
    site.queue("q")
    assert names(api.get(site.at("queues"), sort="", lengths_age=60, lengths_incr=5, unheard_of=1)) == ["q"]


def test_what_is_not_said_to_be_durable_is_not(site, api):
    for where in (site.at("queues", "q"), site.at("exchanges", "x")):
        api.put(where)
        assert api.get(where)["durable"] is False


def test_a_missing_object_that_is_not_the_subject_is_answered_as_by_rabbitmq(site, api):
    assert api.get(site.at("bindings", "e", "absent", "q", "absent")) == []
    body = {"routing_key": "", "payload": "", "payload_encoding": "string"}
    assert "properties" in api.expect(400, "POST", site.at("exchanges", "amq.direct", "publish"), body).text
    refused = api.expect(400, "POST", site.at("exchanges", "absent", "publish"), body | {"properties": {}})
    assert "no exchange 'absent'" in refused.text
    api.expect(400, "PUT", f"permissions/{site.prefix}/guest", {"configure": "", "write": "", "read": ""})


def test_a_binding_key_may_be_a_number(site):
    site.queue("q")
    site.exchange("x", "x-consistent-hash")
    assert site.bind("x", "q", 2).headers["Location"] == "q/2"
