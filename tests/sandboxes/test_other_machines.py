"""What other engines and systems do, each put in at the nearest seam."""

import os
import threading
from dataclasses import replace

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import bubblewrap, containers, engine
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.sandboxes.protocol import Limits, SandboxFault
from scipro_agent.solvers import resources
from tests.support.sandboxes import backend, containers_of, opened, output_of


@pytest.mark.docker
def test_under_snap_the_bridge_forbids_new_privileges_itself():
    snap = containers._variant({"DockerRootDir": "/var/snap/docker/common"})
    with opened(replace(backend("docker"), variant=snap)) as sandbox, engine.client() as api:
        assert "NoNewPrivs:\t1" in output_of(sandbox, "print(open('/proc/self/status').read())")
        (container,) = containers_of(os.getpid())
        assert not api.inspect_container(container)["HostConfig"]["SecurityOpt"]


def test_podman_is_given_no_owner_for_a_folder_in_memory():
    podman = containers._variant({"BuildahVersion": "1.28"})
    config = containers._host_config(engine.client("1.41"), Limits(), podman)
    assert "id=" not in str(config["Tmpfs"]) and "size=" in config["Tmpfs"]["/data"]


@pytest.mark.docker
def test_a_cell_is_ended_where_the_stream_cannot_be_shut_down(monkeypatch):
    monkeypatch.setattr(containers.Container, "_can_shut_down", False)
    with Pool(backend("docker")) as pool, pool.lease({}) as sandbox:
        output_of(sandbox, "1")
        threading.Timer(0.2, sandbox.release).start()
        with pytest.raises(SandboxFault):
            sandbox.run("import time; time.sleep(200)", 200)
    assert not containers_of(os.getpid())


def test_an_engine_over_ssh_goes_through_the_ssh_program(tmp_path, monkeypatch):
    (ssh := tmp_path / "ssh").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/called')
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", "ssh://me@engine.invalid")
    with pytest.raises(UsageError, match="over ssh"):
        engine.connect()
    assert "docker system dial-stdio" in (tmp_path / "called").read_text()


def test_apparmors_refusal_comes_with_its_profile(tmp_path, monkeypatch):
    (switch := tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", switch)
    monkeypatch.setattr(bubblewrap.shutil, "which", lambda name: "/usr/bin/bwrap")
    monkeypatch.setattr(bubblewrap, "_failure", lambda command: "Permission denied")
    with pytest.raises(UsageError, match="profile bwrap /usr/bin/bwrap"):
        bubblewrap.find_bubblewrap()


def test_baselines_need_no_nice(monkeypatch):
    monkeypatch.delattr(os, "nice")
    monkeypatch.setattr(resources.signal, "signal", lambda *_: ignored.append(True))
    ignored = []
    resources._give_way()
    assert ignored
