import pytest


@pytest.fixture
def cluster(tmp_path):
    """A real Dask scheduler and two worker processes, on loopback only."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory=tmp_path / "dask", **options
    ) as running:
        yield running
