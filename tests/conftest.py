import functools
import gc
import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

os.environ["SCIPRO_BASE_IMAGE"] = "host"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A shell starts background jobs with SIGINT ignored, and commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No test may reach a real provider, whatever the developer's shell holds.
_PROVIDERS = ("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "DEEPSEEK_", "OPENROUTER_", "OLLAMA_")
for _name in [name for name in os.environ if name.startswith((*_PROVIDERS, "SCIPRO_API_KEY"))]:
    del os.environ[_name]


def pytest_collection():
    gc.disable()


def pytest_collection_finish():
    """The SDKs' classes last as long as the process, and each sweep over them takes a second."""
    gc.freeze()
    gc.enable()


@functools.cache
def _docker_answers():
    import docker

    try:
        return docker.from_env(timeout=10).ping()
    except docker.errors.DockerException:
        return False


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and not os.environ.get("CI") and not _docker_answers():
        pytest.skip("no Docker engine")


@pytest.fixture(autouse=True, scope="session")
def _own_secret_seeds(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def sandboxes(monkeypatch):
    """Runs in this process get these in place of real ones."""
    from scipro_agent.solvers.resources import Resources
    from tests.support.fakes import FakeSandboxes

    fakes = FakeSandboxes()
    monkeypatch.setattr(Resources, "open_sandboxes", lambda *_, **__: None)
    monkeypatch.setattr(Resources, "sandboxes", lambda *_: fakes)
    return fakes


@pytest.fixture
def figures_as_text(monkeypatch):
    """A figure's file holds only its words, which is quick to write and can be searched."""
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    def save(figure, file, **_):
        file.write("\n".join(text.get_text() for text in figure.findobj(Text)).encode())

    monkeypatch.setattr(Figure, "savefig", save)


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr("scipro_agent.providers.retry.FIRST_DELAY", 0.001)
