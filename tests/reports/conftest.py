import pytest

from tests.support import reports


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return reports.study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    return reports.hostile_store(tmp_path_factory.mktemp("hostile"))
