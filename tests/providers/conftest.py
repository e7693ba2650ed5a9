import pytest

from tests.support.loopback import KEYS, PREFIXES, Loopback


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture(params=PREFIXES)
def prefix(request):
    return request.param
