"""The console's cookie, passwords, and the headers that protect a browser."""

import requests
from http_site import has, salted_hash

from support import path_of


def log_in(site, login):
    reply = site.on(0, None).expect(200, "POST", "login", {"username": login[0], "password": login[1]})
    return reply.headers["Set-Cookie"]


def cookie_header(cookie):
    return {"Cookie": cookie.split(";")[0]}


def test_bearer_token_is_refused_and_does_not_hide_a_cookie(site):
    login, bearer = site.user("management"), {"Authorization": "Bearer abc"}
    anonymous = site.on(0, None)
    assert "Bearer tokens are not accepted" in anonymous.expect(401, "GET", "whoami", headers=bearer).json()["reason"]
    has(
        anonymous.expect(200, "GET", "whoami", headers=bearer | cookie_header(log_in(site, login))).json(),
        name=login[0],
    )


def test_cookie_works_on_every_node_until_logout(site):
    login = site.user("management")
    cookie = log_in(site, login)
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    for node in range(3):
        has(site.on(node, None).expect(200, "GET", "whoami", headers=cookie_header(cookie)).json(), name=login[0])

    site.on(1, None).expect(204, "POST", "logout", headers=cookie_header(cookie))
    for node in range(3):
        site.on(node, None).expect(401, "GET", "whoami", headers=cookie_header(cookie))


def test_cookie_changes_things_from_its_own_origin_only(site):
    headers, browser = cookie_header(log_in(site, site.user("management"))), site.on(0, None)
    for foreign in ({"Origin": "null"}, {"Origin": "http://127.0.0.1"}, {"Sec-Fetch-Site": "same-site"}):
        browser.expect(401, "PUT", site.at("queues", "q"), headers=headers | foreign)
    browser.expect(201, "PUT", site.at("queues", "q"), headers=headers | {"Origin": browser.url})


def test_console_gets_no_basic_challenge_and_an_untagged_user_no_cookie(site):
    body = dict(zip(("username", "password"), site.user(), strict=True))
    refused = site.on(0, None).expect(401, "POST", "login", body, headers={"X-Requested-With": "warren"})
    assert "WWW-Authenticate" not in refused.headers and "Set-Cookie" not in refused.headers


def test_console_is_served_under_a_strict_policy(site):
    page = requests.get(site.api.url)
    assert page.headers["Content-Type"].startswith("text/html")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert requests.get(site.api.url, headers={"If-None-Match": page.headers["ETag"]}).status_code == 304


def test_new_password_gets_a_slow_hash_and_stays_out_of_the_logs(site, api):
    name, password = site.unique("users"), "größe:with a colon"
    api.put(path_of("users", name), {"password": password, "tags": "management"})
    has(api.get(path_of("users", name)), hashing_algorithm="warren_password_hashing_pbkdf2")
    api.put(path_of("users", name), {"tags": "monitoring"})
    has(site.on(1, (name, password)).get("whoami"), tags=["monitoring"])

    site.on(1, (name, password + "!")).expect(401, "GET", "whoami")
    site.on(1, (password[:5], name)).expect(401, "GET", "whoami")
    assert name in site.cluster[1].log() and "größe" not in site.cluster[1].log()


def test_hashes_of_other_algorithms_are_imported_and_bad_ones_refused(site, api):
    name = site.unique("users")
    where = path_of("users", name)
    for algorithm in ("sha512", "md5"):
        stored = {"password_hash": salted_hash(algorithm, algorithm), "tags": "management"}
        api.put(where, stored | {"hashing_algorithm": f"rabbit_password_hashing_{algorithm}"})
        site.on(0, (name, algorithm)).get("whoami")
    api.expect(400, "PUT", where, {"password_hash": "plain text"})
    api.put(where, {"password_hash": ""})
    site.on(0, (name, "")).expect(401, "GET", "whoami")


def test_setting_picks_rabbitmqs_hash_and_a_new_password_ends_the_warning(start_cluster):
    api = start_cluster(1, "--password-hashing", "sha256")[0].api
    assert api.get("overview")["default_password_in_use"]
    api.put("users/guest", {"password": "better"})
    api.login = ("guest", "better")
    has(api.get("users/guest"), hashing_algorithm="rabbit_password_hashing_sha256", tags=["administrator"])
    assert not api.get("overview")["default_password_in_use"]
