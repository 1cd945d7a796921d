"""What `cpack` and `cmake --install` make of the build runs a cluster, far from the checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest
import requests
from stress import publish_all, take_all

from support import run_warren, warren_binary

NOTICES = {"libraft-dev", "nlohmann-json3-dev", "libcli11-dev", "libfmt-dev", "libspdlog-dev", "preact", "uplot"}


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def build():
    folder = warren_binary().parent
    if not (folder / "CPackConfig.cmake").exists():
        pytest.skip("WARREN names a program outside its build directory")
    return folder


def check_installation(prefix, start_cluster, monkeypatch):
    assert {notice.stem for notice in (prefix / "share/doc/warren/licences").iterdir()} >= NOTICES
    assert (prefix / "share/bash-completion/completions/warren").is_file()
    monkeypatch.setenv("WARREN", str(prefix / "bin/warren"))
    monkeypatch.chdir(prefix)
    assert run_warren("serve", "--check", "--config", "share/doc/warren/packaging/warren.conf").returncode == 0

    cluster = start_cluster(3)
    cluster[0].api.set_policy("ha", "", {"ha-mode": "all"})
    publish_all(cluster[0], "orders", [b"two lamps"])
    cluster[0].kill()
    assert take_all(cluster[1], "orders") == [b"two lamps"]
    assert "<title>Warren</title>" in requests.get(cluster[2].http_url, timeout=60).text


def test_the_debian_package(build, tmp_path, start_cluster, monkeypatch):
    if not shutil.which("dpkg-deb"):
        pytest.skip("this is no Debian")
    output_of("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("warren_*.deb")
    root = tmp_path / "root"
    output_of("dpkg-deb", "--raw-extract", package, root)

    assert output_of("dpkg-deb", "--field", package, "Version").strip() in run_warren("--version").stdout
    assert "libsqlite3-0" in output_of("dpkg-deb", "--field", package, "Depends")
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/warren/warren.conf\n"
    assert (root / "etc/warren/warren.conf").is_file()
    assert "ExecStart=/usr/bin/warren serve" in (root / "usr/lib/systemd/system/warren.service").read_text()
    check_installation(root / "usr", start_cluster, monkeypatch)


@pytest.mark.parametrize("existing", ["", "passwd", "group", "passwd group"])
def test_the_install_script_makes_whichever_of_user_and_group_is_missing(tmp_path, existing):
    stand_ins = {"getent": f'echo " {existing} " | grep -q " $1 "'}
    for command in ("groupadd", "useradd", "install", "chown", "chmod", "systemctl"):
        stand_ins[command] = f"echo {command}"
    functions = "".join(f"{name}() {{ {body}; }}\n" for name, body in stand_ins.items())
    script = tmp_path / "postinst"
    script.write_text(functions + (Path(__file__).parents[3] / "packaging/debian/postinst").read_text())
    ran = output_of("sh", script, "configure").split()
    assert ("groupadd" in ran, "useradd" in ran) == ("group" not in existing, "passwd" not in existing)


def test_cmake_install(build, tmp_path, start_cluster, monkeypatch):
    output_of("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    check_installation(tmp_path / "prefix", start_cluster, monkeypatch)
