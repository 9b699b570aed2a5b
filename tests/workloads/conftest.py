import pytest

from batwise.workloads.read import read_log


@pytest.fixture
def read(tmp_path):
    """Read this text as a log."""

    def read(text, **options):
        (tmp_path / "log").write_text(text, encoding="utf-8")
        return read_log(tmp_path / "log", **options)

    return read
