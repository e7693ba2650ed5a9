"""Finding the engine, and what becomes of an attempt when the engine lets it down."""

import ctypes
import dataclasses
import hashlib
import json
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from docker import APIClient
from docker.errors import APIError

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import containers, engine, image, pool
from scipro_agent.sandboxes.backend import MachineCapacity
from scipro_agent.sandboxes.containers import outside_cause_in
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.sandboxes.protocol import SandboxFault
from tests.support.cli import COMMAND
from tests.support.engines import relay, socket_path
from tests.support.loopback import Loopback, Step
from tests.support.runs import only_row, run_model
from tests.support.sandboxes import (
    PATIENCE,
    SMALL,
    backend,
    containers_of,
    eventually,
    opened,
    output_of,
    run,
)


@pytest.fixture
def docker():
    ready = backend("docker")
    before = our_containers()
    yield ready
    eventually(lambda: our_containers() <= before)


def our_containers():
    return {container["Id"] for container in containers_of(os.getpid())}


def name_by_context(folder, url):
    """The files that `docker context create` and `docker context use` write."""
    meta = folder / "contexts/meta" / hashlib.sha256(b"mine").hexdigest()
    meta.mkdir(parents=True)
    endpoints = {"docker": {"Host": url, "SkipTLSVerify": False}}
    context = {"Name": "mine", "Metadata": {}, "Endpoints": endpoints}
    (meta / "meta.json").write_text(json.dumps(context))
    (folder / "config.json").write_text('{"currentContext": "mine"}')


@pytest.mark.docker
def test_an_engine_named_by_a_context_is_found_and_may_dribble(docker, tmp_path):
    with relay(piece=5) as server, pytest.MonkeyPatch.context() as patch:
        name_by_context(tmp_path, server.url)
        patch.setenv("DOCKER_CONFIG", str(tmp_path))
        for variable in ("DOCKER_HOST", "DOCKER_CONTEXT"):
            patch.delenv(variable, raising=False)
        with opened(docker) as sandbox:
            assert output_of(sandbox, "print('γ🙂' * 500)") == "γ🙂" * 500
        assert server.connections


@pytest.mark.docker
def test_twelve_containers_at_once_share_no_pool_of_connections(docker, caplog):
    def attempt(number):
        with sandboxes.lease({}) as sandbox:
            output = output_of(sandbox, str(number))
            all_alive.wait(2 * PATIENCE)
            return int(output)

    all_alive = threading.Barrier(12)
    roomy = dataclasses.replace(docker, machine=MachineCapacity(12, 99_000))
    with Pool(roomy, SMALL) as sandboxes, ThreadPoolExecutor(12) as threads:
        assert list(threads.map(attempt, range(12))) == list(range(12))
    assert not caplog.records


@pytest.mark.docker
def test_an_engine_that_stops_during_an_attempt_is_an_error_and_no_score(docker, tmp_path):
    def script(seen):
        if seen.results:
            server.stop()
        return Step(code="1")

    with relay() as server, Loopback(script) as model, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", server.url)
        run_model(model, tmp_path, mode="sandbox", sandbox="docker")
    row = only_row(tmp_path)
    assert (row["status"], row["score"]) == ("error", None)
    assert "Docker engine stopped" in row["reason"]


@pytest.mark.docker
def test_an_engine_that_freezes_during_a_cell_is_a_fault(docker):
    with relay() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", server.url)
        with opened(docker) as sandbox:
            output_of(sandbox, "1")
            patch.setattr(pool, "SILENCE_SECONDS", 0)
            patch.setattr(pool, "TURN_SECONDS", 0.1)
            sandbox._sandbox.process._api.timeout = 0.2
            server.flowing.clear()
            with pytest.raises(SandboxFault, match="did not answer in time"):
                run(sandbox, "1", 0.1)
            server.stop()


@pytest.mark.docker
def test_a_container_killed_from_outside_is_a_fault(docker):
    with opened(docker) as sandbox, engine.client() as api:
        output_of(sandbox, "1")
        api.kill(sandbox._sandbox.process.id)
        with pytest.raises(SandboxFault, match="from outside"):
            run(sandbox, "1")


@pytest.mark.docker
def test_a_removed_container_leaves_no_connection_open(docker):
    container = docker.start(SMALL)
    container.remove()
    assert container._socket.fileno() == -1


@pytest.mark.docker
def test_where_no_registry_answers_the_base_is_made_here(monkeypatch):
    def pull(*_, **__):
        raise APIError("500", explanation="no route to the registry")

    monkeypatch.setattr(APIClient, "pull", pull)
    monkeypatch.setattr(image, "SLIM_BASE", "absent:1")
    said = []
    with engine.connect() as api:
        monkeypatch.delenv("SCIPRO_BASE_IMAGE")
        assert image._available_base(api, said.append) == "host"
        assert "No registry supplies absent:1" in said[-1]
        monkeypatch.setenv("SCIPRO_BASE_IMAGE", "absent:2")
        with pytest.raises(UsageError, match="Cannot pull absent:2: no route"):
            image._available_base(api, said.append)


@pytest.mark.docker
def test_the_dockerfile_builds_though_a_credential_helper_is_missing(docker, monkeypatch, tmp_path):
    """On our usual image, for want of a registry. That one has the packages already."""
    config = {"credsStore": "absent", "auths": {"registry.invalid": {}}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (packages := tmp_path / "packages").mkdir()
    monkeypatch.setattr(image, "packages_folder", lambda *_: packages)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("SCIPRO_BASE_IMAGE", docker.image)
    with engine.connect() as api:
        built = image.ensure_image(api, print)
        try:
            assert built != docker.image
            with (
                Pool(dataclasses.replace(docker, image=built)) as sandboxes,
                sandboxes.lease({}) as sandbox,
            ):
                assert sandbox.run("6 * 7", 60).output == "42"
        finally:
            api.remove_image(built, force=True)


@pytest.mark.docker
def test_an_image_removed_during_a_run_is_a_fault(docker):
    gone = containers.Docker(f"sha256:{'0' * 64}", docker.api_version, docker.machine)
    with opened(gone) as sandbox, pytest.raises(SandboxFault, match="No such image"):
        run(sandbox, "1")


@pytest.mark.parametrize(
    ("before", "status", "is_outside"),
    [([], 1, False), (["oom"], 137, False), ([], 137, True), (["kill"], 1, True), ([], 0, True)],
)
def test_the_engines_events_say_who_ended_a_container(before, status, is_outside):
    actor = {"Attributes": {"exitCode": str(status)}}
    events = [{"Action": action, "time": 0, "Actor": actor} for action in (*before, "die")]
    assert bool(outside_cause_in(events)) == is_outside


@pytest.fixture
def dead_socket(monkeypatch):
    with socket_path() as path, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        monkeypatch.setenv("DOCKER_HOST", f"unix://{path}")
        yield path, listener


def test_a_stopped_or_silent_engine_is_named(dead_socket, monkeypatch):
    path, listener = dead_socket
    with pytest.raises(UsageError, match="not running"):
        engine.connect()
    listener.listen()
    monkeypatch.setattr(engine, "_FIRST_CONTACT_SECONDS", 0.1)
    with pytest.raises(UsageError, match="did not answer in time"):
        engine.connect()
    path.unlink()
    with pytest.raises(UsageError, match="not running"):
        engine.connect()


def test_no_permission_on_the_socket_is_named(dead_socket):
    def heed_permissions():
        """Even as root: drop CAP_DAC_OVERRIDE from the bounding set."""
        libc.prctl(24, 1, 0, 0, 0)

    libc = ctypes.CDLL(None)
    dead_socket[0].chmod(0)
    command = [*COMMAND, "sandbox", "build", "--sandbox", "docker"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=heed_permissions)
    assert result.returncode == 2
    assert "docker group" in result.stderr


@pytest.mark.parametrize("variables", [{"DOCKER_HOST": "nonsense://"}, {"DOCKER_CONTEXT": "typo"}])
def test_a_misnamed_engine_is_refused_and_no_other_is_used(monkeypatch, tmp_path, variables):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    for variable, value in (variables | {"DOCKER_CONFIG": str(tmp_path)}).items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=r"nonsense|typo"):
        engine.connect()
