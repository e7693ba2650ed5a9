import re
import shutil

import pytest

from scipro_agent.sandboxes import upkeep
from tests.support.cli import cli
from tests.support.sandboxes import backend, need_bubblewrap

WIDE = {"COLUMNS": "400"}


def verdicts(result):
    found = re.findall(r"^(ok|note|fault) +(\w+) +(.*)", result.stdout, re.MULTILINE)
    return {subject: f"{verdict}: {text}" for verdict, subject, text in found}


@pytest.mark.docker
def test_a_ready_machine_passes_and_no_key_is_shown():
    backend("docker")
    result = cli("doctor", env=WIDE | {"OPENAI_API_KEY": "made-up-key"})
    found = verdicts(result)
    assert re.match("ok: .*ran a trial cell", found["Image"])
    assert found["Keys"].startswith("ok: Set: OPENAI_API_KEY")
    assert "Not set: ANTHROPIC_API_KEY" in result.stdout
    assert "made-up-key" not in result.stdout


@pytest.mark.docker
def test_a_missing_image_is_noted_and_not_built(monkeypatch):
    monkeypatch.setenv("SCIPRO_BASE_IMAGE", "never-built")
    (finding,) = [found for found in upkeep.check_sandboxes() if found.subject == "Image"]
    assert finding.verdict == "note"
    assert "sandbox build" in finding.text


def test_a_stopped_engine_is_a_fault_only_without_bubblewrap(tmp_path):
    need_bubblewrap()
    stopped = WIDE | {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    assert re.match("note: .*use bubblewrap", verdicts(cli("doctor", env=stopped))["Docker"])
    found = verdicts(cli("doctor", env=stopped | {"PATH": str(tmp_path)}, status=1))
    assert re.match("fault: .*Start it", found["Docker"])
    assert re.match("fault: .*apt install bubblewrap", found["bubblewrap"])


def test_a_full_disk_is_a_fault_with_its_remedy(monkeypatch, tmp_path):
    usage = shutil.disk_usage(tmp_path)._replace(free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    finding = upkeep.check_disk("Cache", tmp_path / "not/yet", "Free some.")
    assert finding.verdict == "fault"
    assert re.fullmatch(r"Only 0.1 GB .*not/yet. Free some.", finding.text)


def test_a_folder_that_cannot_be_made_is_a_fault(tmp_path):
    (tmp_path / "file").touch()
    finding = upkeep.check_disk("Cache", tmp_path / "file/cache", "Choose another.")
    assert (finding.verdict, finding.text[:15]) == ("fault", "Cannot write to")
