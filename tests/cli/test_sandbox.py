"""`sandbox build` and `clean`. Each `clean` has a cache of its own, and so spares the real one."""

import contextlib
import io
import os
import secrets
import subprocess
import tarfile

import pytest

from scipro_agent.sandboxes import cache, engine, image, packages
from scipro_agent.sandboxes.backends import choose_backend
from scipro_agent.sandboxes.leftovers import OWNER_LABEL
from tests.support.cli import cli, cli_process
from tests.support.sandboxes import backend, mark_of


@pytest.fixture
def dead():
    """The mark of a process that has ended."""
    with subprocess.Popen(["true"]) as process:
        return mark_of(process.pid)


@pytest.fixture
def api():
    with engine.connect() as api:
        yield api


def leave_claim(name, mark):
    (claims := cache.cache_root() / "claims" / name).mkdir(parents=True)
    (claims / mark).touch()


@pytest.mark.docker
def test_build_tries_the_image_and_names_it():
    ready = backend("docker").image
    result = cli("sandbox", "build")
    assert (result.stdout, result.stderr) == (f"Ready: {ready}\n", "Sandbox: Docker.\n")


def test_clean_removes_only_folders_that_are_ours_and_not_in_use(monkeypatch, tmp_path, dead):
    monkeypatch.setenv("SCIPRO_CACHE_DIR", str(tmp_path))
    env = {"TMPDIR": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none"}
    alive, current = mark_of(os.getpid()), packages.bridge_name()
    outdated, in_use, elsewhere, foreign = (f"base-{digit * 16}" for digit in "0123")
    owners = {current: dead, outdated: dead, in_use: alive, elsewhere: "another-1"}
    for name, mark in owners.items():
        leave_claim(name, mark)
    folders = {*owners, foreign, f"scipro@{dead}@x", f"scipro@{alive}@x"}
    for name in folders:
        (tmp_path / name).mkdir()

    def gone():
        return {name for name in folders if not (tmp_path / name).exists()}

    assert "Docker was not cleaned" in cli_process("sandbox", "clean", env=env).stdout
    assert gone() == {outdated, f"scipro@{dead}@x"}
    cli_process("sandbox", "clean", "--all", env=env)
    assert gone() == {outdated, f"scipro@{dead}@x", current}


@pytest.mark.docker
def test_clean_removes_only_images_that_are_ours_and_not_in_use(monkeypatch, tmp_path, api, dead):
    real = backend("docker").image
    monkeypatch.setenv("SCIPRO_CACHE_DIR", str(tmp_path))
    outdated, in_use, anothers = tags = [f"image-{secrets.token_hex(8)}" for _ in range(3)]
    leave_claim(outdated, dead)
    leave_claim(in_use, mark_of(os.getpid()))
    tarfile.open(fileobj=(empty := io.BytesIO()), mode="w").close()
    try:
        for tag in tags:
            api.import_image_from_data(empty.getvalue(), image.REPOSITORY, tag, [f"ENV T={tag}"])
        assert "images removed: 1" in cli("sandbox", "clean", "--all").stdout
        assert [tag for tag in tags if api.images(f"{image.REPOSITORY}:{tag}")] == [
            in_use,
            anothers,
        ]
        assert api.inspect_image(real)
    finally:
        for tag in tags:
            with contextlib.suppress(*engine.ENGINE_ERRORS):
                api.remove_image(f"{image.REPOSITORY}:{tag}")


@pytest.mark.docker
def test_the_next_run_removes_what_a_dead_one_created_and_nothing_else(api, dead):
    marks = [{OWNER_LABEL: mark} for mark in (dead, mark_of(os.getpid()), "another-1")] + [{}]
    ready = backend("docker").image
    created = [api.create_container(ready, "true", labels=labels)["Id"] for labels in marks]
    try:
        choose_backend("docker", trusted=False, say=print)
        wanted = {"id": created, "status": "created"}
        left = {container["Id"] for container in api.containers(all=True, filters=wanted)}
        assert left == set(created[1:])
    finally:
        for container in created:
            with contextlib.suppress(*engine.ENGINE_ERRORS):
                api.remove_container(container)
