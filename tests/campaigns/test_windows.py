import pandas as pd
import pytest

from batwise.campaigns.windows import excerpt, window_rows, window_seconds
from batwise.errors import BatwiseError
from batwise.workloads.workload import Workload


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("15d", 1296000),
        (" 15 Days", 1296000),
        ("1.5h", 5400),
        ("2w", 1209600),
        ("30min", 1800),
        ("90", 90),
        ("90s", 90),
        ("90 seconds", 90),
        (90.0, 90),
    ],
)
def test_window_lengths(text, seconds):
    assert window_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "0d", "-1d", "d", "1 month", "5ms", "nan"])
def test_a_window_that_is_no_plain_length_is_refused(text):
    with pytest.raises(BatwiseError, match="a window is a length"):
        window_seconds(text)


def workload(submits, procs=1):
    return Workload("w", pd.DataFrame({"submit": submits, "procs": procs}))


def test_windows_count_from_the_first_job_and_skip_empty_ones():
    rows = window_rows(workload([5.0, 14, 15, 99]), 10, procs=4)
    assert rows == [slice(0, 2), slice(2, 3), slice(3, 4)]


def test_a_window_in_which_nothing_fits_joins_its_neighbour():
    rows = window_rows(workload([0.0, 10, 20, 30], procs=[9, 1, 9, 1]), 10, procs=4)
    assert rows == [slice(0, 3), slice(3, 4)]


def test_a_load_factor_divides_the_gaps():
    pressed = excerpt(workload([100.0, 120, 160]), slice(1, 3), load=2)
    assert pressed.jobs["submit"].to_dict() == {0: 110, 1: 130}
