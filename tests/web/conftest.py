import pytest

from benchmarks.servers import running


@pytest.fixture
def server(tmp_path):
    with running("serve", "--data", tmp_path / "data") as started:
        yield started
