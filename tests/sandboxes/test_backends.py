"""The rule for `auto`, and what a user is told when a back end cannot be had."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import cache, packages
from scipro_agent.sandboxes.backends import choose_backend
from tests.support.sandboxes import backend


@pytest.fixture
def no_docker(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")


@pytest.fixture
def no_bubblewrap(monkeypatch, tmp_path):
    backend("local")
    monkeypatch.setenv("PATH", str(tmp_path))


def choose(name, *, trusted=False):
    said = []
    return choose_backend(name, trusted=trusted, say=said.append).name, " ".join(said)


@pytest.mark.docker
def test_auto_takes_docker_and_does_not_build_twice():
    backend("docker")
    assert choose("auto") == ("docker", "Sandbox: Docker.")


@pytest.mark.usefixtures("no_docker")
def test_without_docker_auto_takes_bubblewrap_and_says_why():
    backend("bubblewrap")
    name, said = choose("auto")
    assert name == "bubblewrap"
    assert "engine is not running" in said
    with pytest.raises(UsageError, match="not running"):
        choose("docker")


@pytest.mark.usefixtures("no_docker", "no_bubblewrap")
def test_with_neither_only_our_own_code_runs_unasked():
    assert choose("auto", trusted=True)[0] == "local"
    with pytest.raises(UsageError, match=r"(?s)not running.*not installed.*--sandbox local"):
        choose("auto")
    name, said = choose("local")
    assert name == "local"
    assert "no isolation" in said


@pytest.mark.usefixtures("no_bubblewrap")
@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [("Unknown option --disable-userns", "0.8 or later"), ("No permissions", "user namespaces")],
)
def test_a_bubblewrap_that_does_not_work_comes_with_its_remedy(monkeypatch, complaint, remedy):
    with tempfile.TemporaryDirectory() as folder:  # Where a user other than root can run it.
        (program := Path(folder, "bwrap")).write_text(f"#!/bin/sh\necho {complaint} >&2; exit 1")
        for path in (program, program.parent):
            path.chmod(0o755)
        monkeypatch.setenv("PATH", folder)
        with pytest.raises(UsageError, match=f"{complaint}.*{remedy}"):
            choose("bubblewrap")


def test_a_cache_that_cannot_be_made_is_named(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SCIPRO_CACHE_DIR", str(tmp_path / "file/cache"))
    with pytest.raises(UsageError, match="SCIPRO_CACHE_DIR"):
        choose("local")


def test_packages_that_cannot_be_fetched_are_named_and_leave_no_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("SCIPRO_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(UsageError, match="No matching distribution"):
        choose("local")
    assert not (tmp_path / packages.packages_name(packages.HOST_PYTHON)).exists()


def test_of_many_who_want_a_folder_one_builds_it_and_none_sees_half(monkeypatch, tmp_path):
    def build(folder):
        builds.append(folder)
        time.sleep(0.1)
        (folder / "whole").touch(0o600)

    def mode_of_file(_):
        return (cache.cached_folder("base-x", build) / "whole").stat().st_mode & 0o777

    monkeypatch.setenv("SCIPRO_CACHE_DIR", str(tmp_path / "new"))
    builds = []
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(mode_of_file, range(4))) == {0o644}
    assert len(builds) == 1


def test_a_python_that_the_pins_have_no_wheels_for_is_named():
    with pytest.raises(UsageError, match=r"would run Python 3\.99, .* for 3\.11 to"):
        packages.packages_folder(packages.Python("3.99", "linux", "x86_64"), print)
