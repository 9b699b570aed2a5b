import errno
import os
import resource
import stat
from pathlib import Path

import pytest

from batwise import BatwiseError
from batwise.files.outputs import replacing, write_text

LOG = Path(__file__).parents[1] / "stored/v1/log.swf.gz"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o755])
def test_a_file_keeps_its_mode_and_is_private_meanwhile(tmp_path, mode):
    (file := tmp_path / "a").touch()
    file.chmod(mode)
    with replacing(file) as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)


@pytest.mark.parametrize("exists", [True, False])
def test_a_symbolic_link_stays_and_its_target_is_written(tmp_path, exists):
    (tmp_path / "link.gz").symlink_to("target")
    if exists:
        (tmp_path / "target").write_text("old")
    with replacing(tmp_path / "link.gz") as scratch:
        assert scratch.suffix == ".gz"
        scratch.write_text("new")
    assert (tmp_path / "link.gz").is_symlink() and (tmp_path / "target").read_text() == "new"


def test_a_fifo_stays_and_its_reader_gets_the_content(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_text(tmp_path / "pipe", "new")
    assert os.read(reader, 9) == b"new" and (tmp_path / "pipe").is_fifo()
    os.close(reader)


def test_a_device_is_written_to():
    reader, terminal = os.openpty()
    write_text(os.ttyname(terminal), "new")
    assert os.read(reader, 9) == b"new"
    os.close(reader), os.close(terminal)


def test_standard_output_is_appended_to(capfd):
    os.write(1, b"before, ")
    write_text("/dev/fd/1", "new")
    assert capfd.readouterr().out == "before, new"


def test_the_longest_name_can_be_written(tmp_path):
    write_text(tmp_path / ("a" * 255), "new")
    assert [len(path.name) for path in tmp_path.iterdir()] == [255]


def test_a_failed_write_is_an_os_error_too(tmp_path):
    with pytest.raises(BatwiseError, match="cannot be written: Is a directory") as caught:
        write_text(tmp_path, "new")
    assert isinstance(caught.value, OSError)
    assert (caught.value.errno, caught.value.filename) == (errno.EISDIR, str(tmp_path))


def test_a_failed_write_names_its_file_and_leaves_the_old_one(cli, tmp_path):
    (tmp_path / "jobs.swf").write_text("old")
    result = cli(
        *("convert", LOG, "-o", "jobs.swf"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert result.stderr == "error: jobs.swf: cannot be written: File too large\n"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
