"""What is allowed, and yet most likely a mistake or a risk, keeps its status and is pointed out."""

import json


def preview(api, method, path, body):
    return api.post("preview", {"method": method, "path": f"/api/{path}", "body": body})


def warnings_in(answer):
    return [each["text"] for each in answer["consequences"] if each["severity"] == "warning"]


def test_an_unrelated_file_is_said_to_hold_no_definitions(site, tmp_path):
    unrelated = {"name": "shop", "version": "1.0.0"}
    caution = "the file holds no definitions to import"
    assert site.api.expect(204, "POST", "definitions", unrelated).headers["Warning"] == f'299 - "{caution}"'
    assert preview(site.api, "POST", "definitions", unrelated)["cautions"] == [caution]
    assert "Warning" not in site.api.expect(204, "POST", site.at("definitions"), {"queues": [{"name": "q"}]}).headers

    (tmp_path / "package.json").write_text(json.dumps(unrelated))
    imported = site.cluster[0].cli("import", tmp_path / "package.json")
    assert (imported.returncode, imported.stderr) == (0, f"Warning: {caution}.\n")


def test_a_name_with_blanks_around_it_is_taken_as_it_is_and_pointed_out(site):
    [warning] = warnings_in(preview(site.api, "PUT", site.at("queues", " "), {}))
    assert warning.startswith("Queue ' ' will have a blank")
    assert "ends with a blank" in site.api.expect(201, "PUT", site.at("queues", " "), {}).headers["Warning"]
    assert "Warning" not in site.api.expect(201, "PUT", site.at("queues", "a b"), {}).headers
    imported = site.api.expect(204, "POST", site.at("definitions"), {"queues": [{"name": "pat "}]})
    assert "ends with a blank" in imported.headers["Warning"]
    assert "ends with a blank" in site.cluster[0].cli("declare-queue", " pat", "--vhost", site.vhost).stderr
    assert {queue["name"] for queue in site.api.get(site.at("queues"))} == {" ", "a b", "pat ", " pat"}


def test_a_new_administrator_is_a_warning_however_it_is_made(site):
    clerk, _ = site.user()
    for name, method, path, body in [
        (clerk, "PUT", f"users/{clerk}", {"tags": "administrator"}),
        ("heir", "PUT", "users/heir", {"password": "new", "tags": "administrator"}),
        ("heir", "POST", "definitions", {"users": [{"name": "heir", "password": "new", "tags": "administrator"}]}),
    ]:
        answer = preview(site.api, method, path, body)
        assert warnings_in(answer) == [f"User '{name}' will gain the tag administrator, and with it every right."]


def test_a_limit_says_whether_it_is_reached_already(site):
    user, _ = login = site.user()
    site.queue("a")
    site.queue("b")
    first, second = site.connect(node=1, login=login), site.connect(node=2, login=login)
    for connection in (first, first, second):
        connection.channel()

    for path, subject, limit, used in [
        (site.at("vhost-limits"), f"Vhost '{site.vhost}'", "queues", 2),
        (site.at("vhost-limits"), f"Vhost '{site.vhost}'", "connections", 2),
        (f"user-limits/{user}", f"User '{user}'", "connections", 2),
        (f"user-limits/{user}", f"User '{user}'", "channels", 3),
    ]:
        roomy, tight = (preview(site.api, "PUT", f"{path}/max-{limit}", {"value": n}) for n in (used + 1, used))
        assert warnings_in(roomy) == [f"{subject} will be limited to max-{limit} {used + 1}."]
        assert warnings_in(tight)[1].startswith(f"{subject} will have no room left, with {used} {limit} now.")

    site.api.put(f"user-limits/{user}/max-channels", {"value": 1})
    [lifted] = preview(site.api, "DELETE", f"user-limits/{user}/max-channels", None)["consequences"]
    assert lifted["text"] == f"User '{user}' will no longer be limited by max-channels."
