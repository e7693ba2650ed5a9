"""CI runs no benchmark, so nothing else would notice one that a rename has broken."""

import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
SCRIPTS = [*FOLDER.glob("*.py"), FOLDER / "frontier" / "__main__.py"]


@pytest.mark.parametrize(
    "script",
    sorted(path for path in SCRIPTS if path.stem not in ("support", "trl_step")),
    ids=lambda path: str(path.relative_to(FOLDER)),
)
def test_a_benchmark_imports(script, monkeypatch):
    """`trl_step.py` is left out, since it needs PyTorch."""
    monkeypatch.syspath_prepend(FOLDER)
    assert callable(runpy.run_path(str(script))["main"])
