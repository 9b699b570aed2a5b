import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real logs and recorded runs."""
    folder = os.environ.get("BATWISE_TEST_DATA")
    if not folder:
        pytest.skip("BATWISE_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def archive_log(data):
    """Find an archive log by the start of its name."""
    return lambda name: next((data / "swf").glob(f"{name}*"))


@pytest.fixture(scope="session")
def batsim():
    return shutil.which("batsim") or pytest.skip("batsim is not on PATH")


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a scratch folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "batwise", *map(str, arguments)]
        result = subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, timeout=300, **options
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def cluster(tmp_path):
    """A real Dask scheduler and two worker processes, on loopback only."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory=tmp_path / "dask", **options
    ) as running:
        yield running
