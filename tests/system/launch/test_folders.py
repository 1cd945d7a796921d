"""The rules of cmake/folders.cmake, tried on a project of a few lines."""

import subprocess
from pathlib import Path

import pytest

RULES = Path(__file__).parents[3] / "cmake" / "folders.cmake"
SOURCES = {
    "CMakeLists.txt": f"""
        cmake_minimum_required(VERSION 3.25)
        project(sample LANGUAGES CXX)
        include("{RULES}")
        warren_folder(low)
        warren_folder(low/extra USES low)
        warren_folder(middle USES low)
        warren_folder(high USES middle)
    """,
    "low/low.hpp": "",
    "low/part/part.cpp": '#include "low/low.hpp"',
    "low/extra/extra.hpp": "",
    "low/extra/extra.cpp": '#include "low/low.hpp"',
    "middle/middle.hpp": "",
    "high/high.hpp": "",
    "high/high.cpp": '#include "low/low.hpp"',
}


def build(project: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["cmake", "--build", project / "build"], capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def project(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("project")
    for name, text in SOURCES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    subprocess.run(["cmake", "-S", root, "-B", root / "build", "-G", "Ninja"], capture_output=True, check=True)
    built = build(root)
    assert built.returncode == 0, built.stdout
    return root


def test_a_subfolder_is_part_of_its_library_unless_it_is_declared(project: Path) -> None:
    unit = (project / "build/units/low.cpp").read_text()
    assert "low/part/part.cpp" in unit
    assert "low/extra/extra.cpp" not in unit


@pytest.mark.parametrize(
    ("include", "complaint"),
    [
        ('"high/high.hpp"', "middle does not use high"),
        ("<high/high.hpp>", "middle does not use high"),
        ('"low/extra/extra.hpp"', "middle does not use low/extra"),
        ('"../high/high.hpp"', "write its path from the root"),
    ],
)
def test_the_build_refuses_an_include_that_points_the_wrong_way(project: Path, include: str, complaint: str) -> None:
    header = project / "middle/middle.hpp"
    header.write_text(f"#include {include}\n")
    refused = build(project)
    assert refused.returncode != 0
    assert f"middle/middle.hpp includes {include[1:-1]}" in refused.stdout
    assert complaint in refused.stdout

    header.write_text("")
    assert build(project).returncode == 0
